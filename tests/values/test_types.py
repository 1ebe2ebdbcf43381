"""Each type is copied as it is, compared by what it holds, and shown so that it can be pasted."""

import array
import copy
import datetime
import enum
import itertools
import math
import random
import subprocess
import sys
import zoneinfo
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import msgspec
import numpy as np
import pandas as pd
import pytest

from grader.values import serialize, show
from grader.values.compare import Tolerance, difference, has_float_for_integer, wrong_type

# The sources below, and the calls that are pasted, use these.
EVALUATED = (array, zoneinfo, ChainMap, PurePosixPath, PureWindowsPath)

Pair = namedtuple("Pair", "x count")
Colour = enum.Enum("Colour", "RED BLUE")
Level = enum.IntEnum("Level", "LOW HIGH")


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    note: object = field(default=None, compare=False)


STANDARD = {
    "date": "datetime.date(2030, 1, 2)",
    "time": "datetime.time(1, 2, 3, 4, datetime.UTC)",
    "zoned": "datetime.datetime(2030, 10, 27, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo('Europe/Berlin'))",
    "timedelta": "datetime.timedelta(-1, 2, 3)",
    "range": "range(9, 0, -2)",
    "slice": "slice(1, None, 2)",
    "deque": "deque([1, (2, 3)], 5)",
    "ordered": "OrderedDict(b=1, a=2)",
    "counter": "Counter('abca')",
    "defaultdict": "defaultdict(list, a=[1])",
    "chain": "ChainMap({'a': 1}, {'a': 2, 'b': 3})",
    "keys": "{'a': 1}.keys()",
    "items": "{'a': [1]}.items()",
    "bytearray": "bytearray(b'ab')",
    "array": "array.array('d', [1, 2])",
    "pure_path": "PurePosixPath('a/b')",
    "windows_path": "PureWindowsPath('C:/a')",
    "datetime64": "np.datetime64('2030-01-02T03:04:05.000000006')",
    "timedelta64": "np.timedelta64(3, 'D')",
}
ARRAYS = {
    "text": "np.array([['a', 'bcé']])",
    "bytes": "np.array([b'a', b'bc'])",
    "dates": "np.array(['2030-01-02', 'NaT'], 'M8[D]')",
    "durations": "np.array([1, 2], 'm8[s]')",
    "objects": "np.array([1, 'a', None], object)",
    "fields": "np.array([(1, 'a')], [('n', 'i4'), ('s', 'U2')])",
    "masked": "np.ma.array([1.0, 2.0], mask=[0, 1])",
}
COLUMNS = {
    "float32": "np.float32([1, np.nan, 3])",
    "text": "['a', None, 'c']",
    "mixed": "[1, 'a', (2, 3)]",
    "object_text": "pd.Series(['a', 'b', 'c'], dtype=object)",
    "string": "pd.array(['a', None, 'c'], 'string')",
    "nullable": "pd.array([1, None, 2**60 + 1], 'Int64')",
    "boolean": "pd.array([True, None, False], 'boolean')",
    "category": "pd.Categorical(['b', None, 'a'], ['c', 'b', 'a'], ordered=True)",
    "dates": "pd.date_range('2030-01-01', periods=3, freq='B')",
    "missing_date": "pd.to_datetime(['2030-01-01', None, '2031-01-01'])",
    "zoned": "pd.date_range('2030-03-30', periods=3, tz='Europe/Berlin')",
    "utc": "pd.date_range('2030-03-30', periods=3, tz='UTC')",
    "durations": "pd.to_timedelta([1, 2, None], unit='h')",
    "periods": "pd.period_range('2030-01', periods=3, freq='Q')",
    "intervals": "pd.interval_range(0, 3)",
    "bins": "pd.cut([1, 5, 9], 2)",
    "sparse": "pd.arrays.SparseArray([0, 0, 1])",
}
TABLES = {
    "empty": "pd.DataFrame()",
    "no_columns": "pd.DataFrame(index=[1, 2])",
    "twin_columns": "pd.DataFrame([[1, 2.5]], columns=['a', 'a'])",
    "grouped": "pd.DataFrame({'a': [1, 1, 2], 'b': list('xyx'), 'c': 1.5}).groupby(['a', 'b']).agg(['sum', 'max'])",
}


def sent(value, **options):
    return serialize.decode(
        serialize.encode(value, lambda _: serialize.Remote(0, "object"), by_content=True), **options
    )


def copied(value):
    """A copy by way of the encoding, after checking what must hold for every type."""
    before = serialize.encode(value)
    back = serialize.decode(before)
    assert type(back) is type(value)
    assert show.value_text(back).text
    assert not serialize.handles_in(back)
    assert difference(back, serialize.decode(before), Tolerance(0, 0)) is None
    assert (
        serialize.encode(back)
        == serialize.encode(value)
        == serialize.encode(copy.copy(value) if hasattr(value, "copy") else value)
        == before
    )
    assert difference(pasted(back), back, Tolerance(0, 0)) is None
    return back


def pasted(value, **names):
    return eval(show.call_text("f", {"x": value}, ()), globals() | names | {"f": lambda x: x})


@pytest.mark.parametrize("source", STANDARD.values(), ids=STANDARD)
def test_standard_types_are_copied(source):
    value = eval(source)
    back = copied(value)
    assert back == value
    assert repr(back) == repr(value)


@pytest.mark.parametrize("source", ARRAYS.values(), ids=ARRAYS)
def test_arrays_of_any_dtype_are_copied(source):
    assert repr(copied(eval(source))) == repr(eval(source))


@pytest.mark.parametrize("source", COLUMNS.values(), ids=COLUMNS)
def test_pandas_keeps_every_dtype(source):
    series = pd.Series(eval(source), name="a")
    pd.testing.assert_series_equal(copied(series), series, check_exact=True)
    index = pd.Index(eval(source), name="i")
    frame = series.to_frame().set_axis(index).assign(b=1)
    pd.testing.assert_frame_equal(copied(frame), frame, check_exact=True)
    for cell in series:
        assert repr(sent(cell)) == repr(cell)
    assert difference(sent(series[::-1].reset_index(drop=True)), sent(series), Tolerance())


@pytest.mark.parametrize("source", TABLES.values(), ids=TABLES)
def test_pandas_keeps_every_layout(source):
    pd.testing.assert_frame_equal(copied(eval(source)), eval(source), check_index_type=True)


def test_tensors_keep_dtype_and_gradient():
    torch = pytest.importorskip("torch")
    for dtype in (torch.bfloat16, torch.float64, torch.int8, torch.bool):
        tensor = torch.arange(6).reshape(2, 3).T.to(dtype)
        torch.testing.assert_close(sent(tensor), tensor, rtol=0, atol=0)
        torch.testing.assert_close(pasted(sent(tensor), torch=torch), tensor, rtol=0, atol=0)
    weight = torch.nn.Parameter(torch.ones(2))
    (loss := (weight * 3).sum()).backward()
    assert sent(loss).requires_grad and sent(weight).grad.tolist() == [3, 3]
    assert difference(sent(loss), 6.0, Tolerance()) is None
    assert difference(sent(weight), torch.tensor([1, 1.1]), Tolerance()).path == (1,)


def test_numpy_numbers_stay_numpy_numbers_unless_asked():
    numbers = [np.float32(0.1), np.int64(3), np.True_, np.float64("inf"), np.complex64(1j)]
    assert repr(sent(numbers)) == repr(numbers)
    plain = serialize.decode(serialize.encode(numbers, python_numbers=True))
    assert [*map(type, plain)] == [float, int, bool, float, complex]


def test_a_librarys_own_numbers_arrive_as_pythons():
    sympy = pytest.importorskip("sympy")
    numbers = [sympy.factorial(25), sympy.Integer(0), sympy.Rational(1, 3), sympy.Float(1.5)]
    assert repr(sent(numbers)) == repr([math.factorial(25), 0, Fraction(1, 3), 1.5])
    assert serialize.handles_in(sent(sympy.Symbol("x")))


def test_a_named_tuple_keeps_its_fields():
    back = sent(Pair(1, 2))
    assert (back, back.x, back.count, back._replace(x=5)._asdict()) == (
        (1, 2),
        1,
        2,
        {"x": 5, "count": 2},
    )


def test_a_defaultdict_keeps_its_default():
    assert sent(defaultdict(lambda: defaultdict(int)))["a"]["b"] == 0
    numbers = itertools.count()
    sent(defaultdict(lambda: next(numbers)))
    assert next(numbers) == 0


def test_a_guests_path_opens_no_file_of_the_judge():
    back = sent(Path(__file__))
    assert isinstance(back, Path) and back == Path(__file__)
    with pytest.raises(OSError, match="sandbox"):
        (back.parent / back.name).read_text()


def test_records_arrive_as_the_receivers_class_or_as_stand_ins():
    values = [Point(1, 2, "a"), Colour.RED, Level.HIGH, Pair(1, 2), SimpleNamespace(a=1)]
    own = sent(values, classes=globals().get)
    assert own == values and [*map(type, own)] == [*map(type, values)] and own[0].note == "a"
    point, colour, level, *_ = stand_ins = sent(values)
    assert stand_ins == values and pasted(stand_ins) == values
    assert (point.x, colour.name, colour.value, level + 1) == (1, "RED", 1, 3)
    assert serialize.encode(stand_ins, by_content=True) == serialize.encode(values, by_content=True)


def test_without_by_content_they_are_handles():
    values = [Point(1, 2), Colour.RED, iter([1]), SimpleNamespace()]
    assert (
        len(
            serialize.handles_in(
                serialize.decode(serialize.encode(values, lambda _: serialize.Remote(0, "")))
            )
        )
        == 4
    )


def test_handles_are_found_at_any_depth_and_never_agree():
    value = sent([Point(object(), 0, object()), deque([{1: object()}]), pd.Series([object()])])
    assert len(serialize.handles_in(value)) == 3
    assert all(difference(part, part, Tolerance()) for part in value)


def test_iterators_are_bounded_and_may_raise():
    for endless in (
        itertools.count(),
        (2**n for n in itertools.count()),
        map(itertools.count, itertools.count()),
    ):
        assert serialize.handles_in(sent(endless))
    with pytest.raises(ZeroDivisionError):
        sent([(1 / n for n in (1, 0))])


FRAME = pd.DataFrame({"x": [1, 2], "y": [0.5, 1.5]}, index=["a", "b"])
NOON = datetime.datetime(2030, 1, 2, 12, tzinfo=datetime.UTC)
TOKYO = NOON.astimezone(datetime.timezone(datetime.timedelta(hours=9)))
COMPARISONS = {
    "same_offset": (pd.Timestamp(NOON).tz_convert("Asia/Tokyo"), TOKYO, ""),
    "other_offset": (pd.Timestamp(NOON), pd.Timestamp(TOKYO), "The result is pd.Timestamp('2030-01-02 12:00:00+00:00'), but should be pd.Timestamp('2030-01-02 21:00:00+09:00')."),
    "offset_of_a_datetime": (NOON, TOKYO, "The result is 2030-01-02 12:00:00+00:00, but should be 2030-01-02 21:00:00+09:00."),
    "float_key": ({3 * 0.1: 1}, {0.3: 1}, "The result lacks the key 0.3. It has 0.30000000000000004, but keys must match exactly."),
    "boolean": (None, False, "The result is None, but should be False."),
    "generator_and_list": ((n for n in (1, 2)), [1, 2], ""),
    "map_and_range": (map(abs, (0, -1)), range(2), ""),
    "groups": (itertools.groupby("aab"), [("a", ["a", "a"]), ("b", ["b"])], ""),
    "extra_item": (iter([1, 2, 3]), iter([1, 2]), "The result has shape (3,), but should have (2,)."),
    "uncompared_field": (Point(0.1 + 0.2, 1, "a"), Point(0.3, 1, "b"), ""),
    "field": (Point(1, 2), Point(1, 3), "The field `y` of the result is 2, but should be 3."),
    "nested_field": ([Pair(1, 2)], [Pair(1, 3)], "At [0].count, the result is 2, but should be 3."),
    "class": (SimpleNamespace(x=1, y=2), Point(1, 2), "The result is a SimpleNamespace, but should be a Point."),
    "member": (Colour.RED, Colour.BLUE, "The result is Colour.RED, but should be Colour.BLUE."),
    "int_enum": (2, Level.HIGH, ""),
    "zero_count": (Counter(a=1, b=0), Counter(a=1), ""),
    "counter_and_dict": ({"a": 1}, Counter("a"), ""),
    "key_order": (OrderedDict(a=1, b=2), OrderedDict(b=2, a=1), "The result has the keys ['a', 'b'], but should have ['b', 'a']."),
    "timestamp": (pd.Timestamp("2030-01-02"), datetime.datetime(2030, 1, 2), ""),
    "datetime64": (np.datetime64("2030-01-02", "ns"), datetime.datetime(2030, 1, 2), ""),
    "mask": (np.array([1, 2]), np.ma.array([1, 2], mask=[0, 1]), "At [1], the result is a single number, but should be masked."),
    "under_the_mask": (np.ma.array([1, 9], mask=[0, 1]), np.ma.array([1, 2], mask=[0, 1]), ""),
    "dtypes": (FRAME.astype("Float32"), FRAME, ""),
    "cell": (FRAME.replace(1.5, 7), FRAME, "At row 'b', column 'y', the result is 7, but should be 1.5."),
    "series": (FRAME.x * 2, FRAME.x, "At row 'a', the result is 2, but should be 1."),
    "column_order": (FRAME[["y", "x"]], FRAME, "The result has the columns ['y', 'x'], but should have ['x', 'y']."),
    "empty_frame": (pd.DataFrame(), FRAME, "The result lacks the column 'x'."),
    "rows": (FRAME[:1], FRAME, "The result has 1 row, but should have 2."),
    "index": (FRAME.reset_index(drop=True), FRAME, "The result lacks the row label 'a'."),
    "series_for_frame": (FRAME.x, FRAME[["x"]], "The result is a Series, but should be a DataFrame."),
    "integer_among_floats": ([10**9 + 1, 0.5], [10**9, 0.5], "At [0], the result is 1000000001, but should be 1000000000."),
}  # fmt: skip


@pytest.mark.parametrize(("actual", "expected", "text"), COMPARISONS.values(), ids=COMPARISONS)
def test_a_difference_names_its_place(actual, expected, text):
    found = difference(sent(actual), sent(expected), Tolerance())
    assert (show.difference_text(found) if found else "") == text


def test_the_wrong_cell_of_a_long_table_is_marked():
    table = pd.DataFrame({"x": range(100), "y": 0.5})
    wrong = table.replace({"x": {77: -1}})
    shown = show.value_text(wrong, difference(wrong, table, Tolerance()))
    assert shown.text[slice(*shown.mark)] == "-1"


def test_containers_can_be_held_to_their_type():
    found = wrong_type({"a": [(1, 2)]}, {"a": [[1, 2]]})
    assert (
        show.difference_text(found) == "At ['a'][0], the result is a tuple, but should be a list."
    )
    assert wrong_type(sent(iter([1])), [1]) and wrong_type([1], np.array([1]))
    assert not wrong_type(sent([Pair(1.0, 2), Counter("a")]), [(1, 2), {"a": 1}])


def test_any_two_types_can_be_compared_and_shown():
    sources = [
        *STANDARD.values(),
        *ARRAYS.values(),
        *TABLES.values(),
        "pd.NA",
        "pd.NaT",
        "np.ma.masked",
        "Point(1, 2)",
    ]
    sources += [
        "Level.LOW",
        "Pair(1, 2)",
        "iter([1, 2])",
        "1.0",
        "[1, 2]",
        "{1}",
        "np.ones(2)",
        "pd.Index([1, 2])",
    ]
    for actual, expected in itertools.product([sent(eval(source)) for source in sources], repeat=2):
        if found := difference(actual, expected, Tolerance()):
            assert actual is not expected
            assert show.difference_text(found) and show.value_text(actual, found).text
        else:
            assert not (has_float_for_integer(actual, expected) and actual is expected)
            assert not (wrong_type(actual, expected) and actual is expected)


def damaged(packed, spare, rng):
    if not packed or not isinstance(packed, list | dict) or rng.random() < 0.15:
        return rng.choice(spare)
    key = rng.choice(list(packed) if isinstance(packed, dict) else range(len(packed)))
    packed = copy.copy(packed)
    packed[key] = damaged(packed[key], spare, rng)
    return packed


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_value_is_malformed_or_can_be_compared_and_shown():
    values = [eval(source) for source in (STANDARD | ARRAYS | TABLES).values()]
    values += [pd.Series(eval(source)) for source in COLUMNS.values()] + [
        Point(1, 2),
        Level.LOW,
        Pair(1, 2),
    ]
    packed = [msgspec.json.decode(serialize.encode(value, by_content=True)) for value in values]
    spare, rng = [None, -1, 10**12, "", "a", [], [[]], True, *packed], random.Random(0)
    for value, whole in list(zip(map(sent, values), packed, strict=True)) * 20:
        with suppress(serialize.Malformed):
            back = serialize.decode(msgspec.json.encode(damaged(whole, spare, rng)))
            found = difference(back, value, Tolerance())
            assert show.value_text(back, found).text and not serialize.handles_in(back)
            assert not found or show.difference_text(found)


COSTLY = {
    "range": {"builtins.range": [0, 10**12, 1]},
    "bytearray": {"builtins.bytearray": [10**12]},
    "zone": {"datetime.tzinfo": ["../../etc/passwd"]},
    "text": {"array": ["<U1", [1], "/////w=="]},
    "array_interface": {"record": ["P", {"dict": ["__array_interface__", 1]}, {"dict": []}]},
    "unlisted_class": {"subprocess.Popen": ["true"]},
}


@pytest.mark.parametrize("packed", COSTLY.values(), ids=COSTLY)
def test_a_short_message_cannot_build_a_costly_or_unsafe_value(packed):
    with pytest.raises(serialize.Malformed):
        serialize.decode(msgspec.json.encode(packed))


def test_no_library_is_loaded_before_its_type_appears():
    code = (
        "import sys, datetime; from grader.values import serialize\n"
        "serialize.decode(serialize.encode([datetime.date.min, range(2), object()], lambda _: serialize.Remote(0, '')))\n"
        "assert not {'pandas', 'torch', 'zoneinfo'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
