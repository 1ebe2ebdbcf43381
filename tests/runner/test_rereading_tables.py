"""A table that a test names twice in a row is copied once, and means what it does in Python."""

import pytest

from tests.runner.one_exercise import Marked, changed, judge_of

pytestmark = pytest.mark.slow

REFERENCE = """
import pandas as pd
table = pd.DataFrame({"n": [1, 2]})
def total(): return int(table.n.sum())
def replace():
    global table
    table = pd.DataFrame({"n": [7]})
"""
PUBLIC = """
def test_same(student):
    assert student.table is student.table
    assert (student.table.n * student.table.n).sum() == 5

def test_changed(student):
    student.table.loc[0, "n"] = 10
    assert student.table.n[0] == 10
    assert student.total() == 12

def test_replaced(student):
    assert len(student.table) == 2
    student.replace()
    assert len(student.table) == 1

def test_reloaded(student):
    assert len(student.table) == 1
    student.reload()
    assert len(student.table) == 2
"""


@pytest.mark.parametrize("is_kept", [True, False], ids=["kept", "copied-again"])
def test_outcomes_do_not_depend_on_it(tmp_path_factory, monkeypatch, is_kept):
    if not is_kept:
        monkeypatch.setattr("grader.runner.remote.channel._is_table", lambda value: False)
    hidden = "def test_total(student): assert student.total() == 3"
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, hidden) as judge:
        assert not Marked(judge, REFERENCE).failed
        unchanged = changed(REFERENCE, "    global table\n", "")
        assert Marked(judge, unchanged).failed == {"replaced", "reloaded", "total"}
