import openpyxl
import pytest

from grader.errors import UsageError
from grader.lms.spreadsheets import read_table


def test_a_formula_without_a_result_is_not_taken_for_a_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in (["student", "adjustment"], ["ada", "=1+1"]):
        book.active.append(row)
    book.save(tmp_path / "overrides.xlsx")
    with pytest.raises(UsageError, match="B2 has no saved result"):
        read_table(tmp_path / "overrides.xlsx", "student")
