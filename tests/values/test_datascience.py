"""The tables of the datascience library."""

import pytest

from grader.values.serialize import decode, encode

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "columns",
    [
        [],
        ["n", []],
        ["name", ["a", "bc"], "n", [1, 2], "mixed", [None, 1.5]],
        ["row", [[1], [2, 3]]],
    ],
    ids=["no-columns", "no-rows", "plain", "nested"],
)
def test_a_table_is_copied(columns):
    datascience = pytest.importorskip("datascience")
    table = datascience.Table().with_columns(columns)
    copy = decode(encode(table))
    assert type(copy) is datascience.Table
    assert repr(copy) == repr(table)
    assert [cells.dtype for cells in copy.columns] == [cells.dtype for cells in table.columns]
