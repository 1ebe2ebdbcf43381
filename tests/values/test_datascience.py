"""The tables of the datascience library."""

import pytest

from grader.sandbox.shared_values import SharedValues
from grader.values.serialize import Malformed, decode, encode

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "columns",
    [
        [],
        ["n", []],
        ["name", ["a", "bc"], "n", [1, 2], "mixed", [None, 1.5]],
        ["row", [[1], [2, 3]]],
        ["text", ["", "é" * 40, "a\0b"]],
    ],
    ids=["no-columns", "no-rows", "plain", "nested", "wide"],
)
def test_a_table_is_copied(columns):
    datascience = pytest.importorskip("datascience")
    table = datascience.Table().with_columns(columns)
    copy = decode(encode(table))
    assert type(copy) is datascience.Table
    assert repr(copy) == repr(table)
    assert [cells.dtype for cells in copy.columns] == [cells.dtype for cells in table.columns]


def test_padding_is_not_sent_and_cannot_be_asked_for_without_bound():
    datascience = pytest.importorskip("datascience")
    sent = bytes(encode(datascience.Table().with_column("text", ["a" * 5000] + [""] * 1000)))
    assert len(sent) < 10_000
    with pytest.raises(Malformed, match="too costly"):
        decode(sent.replace(b"5000", b"5000000"))


def test_a_table_stays_linked_only_while_it_is_held():
    table = pytest.importorskip("datascience").Table().with_column("n", [1])
    shared = SharedValues(encode, lambda value: False, in_judge=True)
    number = shared.link(table).number
    assert shared.release() == []
    del table
    assert shared.release() == [number]
