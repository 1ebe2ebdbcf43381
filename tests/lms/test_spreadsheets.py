import csv
import html
import re

import openpyxl
import pytest

from grader.errors import UsageError
from grader.lms.roster import as_html
from grader.lms.spreadsheets import is_formula, read_table, write_csv


def test_a_formula_without_a_result_is_not_taken_for_a_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in (["student", "adjustment"], ["ada", "=1+1"]):
        book.active.append(row)
    book.save(tmp_path / "overrides.xlsx")
    with pytest.raises(UsageError, match="B2 has no saved result"):
        read_table(tmp_path / "overrides.xlsx", "student")


@pytest.mark.parametrize("comment", ["Use <= here", "x <- 1; y >=-1", "a;=1+1", "=1", "<==", "&@"])
def test_a_comment_reads_the_same_in_the_lms_and_is_no_formula(comment):
    [[cell]] = csv.reader([write_csv([[as_html(comment)]]).decode()])
    assert html.unescape(re.sub("</?p>", "", cell)) == comment
    assert not any(map(is_formula, cell.split(";")))
