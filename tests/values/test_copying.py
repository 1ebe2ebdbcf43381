"""Values on their way to a real guest and back."""

import io

import msgspec
import numpy as np
import pytest

from grader.sandbox.protocol import Answer, Reply
from grader.values import framing, serialize
from tests.tables import grade, open_judge, scores, write_course

REFERENCE = '''
"""# Values"""
import datetime

def doubled(volume):
    """Twice each value."""
    return volume * 2

def totals(sales):
    """The sum of each shop."""
    return sales.groupby("shop")[["sold"]].sum()

def later(start):
    """A week on."""
    return start + datetime.timedelta(weeks=1)

def summary(n):
    """Population and growth."""
    return 5e6 * n + 0.5, 0.01 * n
'''
TESTS = '''
import datetime, zoneinfo
import numpy as np
import pandas as pd

def test_volume(student):
    """A large array"""
    volume = np.random.default_rng(0).normal(size=(224, 224, 64))
    call = student.doubled.call(volume)
    assert (call.result == volume * 2).all() and not call.changed_arguments

def sales(rng, size):
    return {"sales": pd.DataFrame({"shop": list("aba"), "sold": rng.integers(1, 9, 3)})}

def test_totals(student):
    """A table"""
    student.totals.agrees(on=sales, cases=4, keeps_arguments=True)
    table = student.totals(pd.DataFrame({"shop": ["a", "a"], "sold": [1, 2]}))
    pd.testing.assert_frame_equal(table, pd.DataFrame({"sold": [3]}, pd.Index(["a"], name="shop")))

def test_later(student):
    """A date"""
    zone = zoneinfo.ZoneInfo("Europe/Berlin")
    assert student.later(datetime.datetime(2030, 3, 28, tzinfo=zone)).isoformat() == "2030-04-04T00:00:00+02:00"

def test_summary(student):
    """Unlike numbers"""
    student.summary.agrees(on=lambda rng, size: {"n": size + 1}, cases=4)
'''


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    hidden = "import pytest\npytestmark = pytest.mark.points(1)\n" + TESTS
    files = {"tables": REFERENCE, "test_public": "", "test_hidden": hidden, "mistakes": ""}
    with open_judge(
        write_course(tmp_path_factory.mktemp("values"), "[limits]\nseconds = 3", **files)
    ) as opened:
        yield opened


def test_right_values_earn_their_marks(judge):
    assert scores(grade(judge, REFERENCE)) == {"doubled": 1, "totals": 1, "later": 1, "summary": 1}


def test_wrong_values_earn_none_and_no_false_pattern(judge):
    wrong = REFERENCE.replace("volume * 2", "volume.__imul__(2)").replace(".sum()", ".max()")
    result = grade(judge, wrong.replace("weeks", "days").replace("0.01 * n", "-3.0"))
    assert set(scores(result).values()) == {0}
    headlines = {finding.function: finding.headline for finding in result.exercises[0].findings}
    assert "returns a wrong result" in headlines["summary"]


def test_large_buffers_travel_raw_in_pieces_of_any_size():
    data = np.random.default_rng(0).bytes(framing.BLOCK_BYTES)
    value = serialize.encode([np.frombuffer(data, "u1"), data, "#1\n"])
    assert len(value) < 2.01 * len(data)
    replies = [
        Reply(1, [Answer(value, after=value)]),
        Reply(2, [Answer()]),
        Reply(3, [Answer(value)]),
    ]
    stream = b"".join(piece for reply in replies for piece in framing.frame(reply))
    decode = msgspec.json.Decoder(Reply).decode
    assert [
        framing.decode(message, decode) for message in framing.messages(io.BytesIO(stream))
    ] == replies
    for size in (7, 65536, len(stream)):
        reader, chunks = (
            framing.Reader(),
            (stream[at : at + size] for at in range(0, len(stream), size)),
        )
        assert [
            framing.decode(message, decode)
            for chunk in chunks
            for message in reader.messages_ended_by(chunk)
        ] == replies


def test_a_stored_value_is_plain_json_and_the_same_value():
    value = serialize.encode(array := np.arange(100_000.0))
    stored = msgspec.json.decode(framing.as_json(value), type=msgspec.Raw)
    assert framing.are_same(value, stored) and not framing.are_same(
        serialize.encode(array + 1), stored
    )
    np.testing.assert_array_equal(serialize.decode(stored), array, strict=True)


def test_a_block_cannot_be_used_twice():
    with pytest.raises(serialize.Malformed):
        serialize.decode(b"[" + serialize.encode(bytes(framing.BLOCK_BYTES)) + b',{"bytes":0}]')


@pytest.mark.parametrize(
    "items", [["a", "", None, "é"], ["a", "\ud800"], ["\ud83d", "\ude00"], ["a", np.str_("b"), 1]]
)
def test_a_list_of_texts_arrives_as_its_items_do_singly(items):
    singly = [serialize.decode(serialize.encode(item)) for item in items]
    assert repr(serialize.decode(serialize.encode(items))) == repr(singly)


def test_arrays_of_any_layout_travel_in_blocks():
    cells = np.random.default_rng(0).integers(10**9, size=(400, 300))
    arrays = [
        cells.T,
        cells[::-1, ::2],
        cells.astype("M8[s]"),
        cells.astype(">f4"),
        cells.astype("U9"),
    ]
    (piece,) = framing.frame(Reply(1, [Answer(serialize.encode(arrays))]))[1:]
    [answer] = framing.decode(piece, msgspec.json.Decoder(Reply).decode).answers
    for sent, received in zip(arrays, serialize.decode(answer.value), strict=True):
        np.testing.assert_array_equal(received, sent)
