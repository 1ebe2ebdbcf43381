"""Read an xlsx workbook as the text that its cells show."""

import io
import re
import warnings
import zipfile
from datetime import datetime, time
from pathlib import Path
from typing import Any

from grader import limits
from grader.classroom.moments import INSTRUCTOR_EXTRA
from grader.errors import UsageError
from grader.submission.archive import check_expansion


def read_workbook(path: Path, data: bytes) -> list[list[list[str]]]:
    """The rows of each visible sheet."""
    try:
        import openpyxl
    except ImportError:
        raise UsageError(f"To read {path}, run {INSTRUCTOR_EXTRA} or save it as CSV.") from None
    try:
        check_expansion(zipfile.ZipFile(io.BytesIO(data)).infolist())
        # The warnings are about styles and extensions, which hold no values.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except Exception as fault:  # openpyxl passes on whatever its zip and XML readers raise
        raise UsageError(
            f"{path} cannot be read as an xlsx workbook ({fault}). Save it as xlsx or CSV."
        ) from None


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows, cells = [], 0
    for row in sheet.iter_rows():
        cells += len(row) + 1
        if cells > limits.TABLE_CELLS:
            raise ValueError(f"a sheet has over {limits.TABLE_CELLS:,} cells")
        rows.append([_shown(cell) for cell in row])
    return rows


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        date_alone = value.time() == time() and "h" not in cell.number_format.lower()
        return str(value.date() if date_alone else value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in cell.number_format:
            return f"{value * 100:g}%"
        # The format 00000 is how a spreadsheet keeps the leading zeros of an id.
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(digits) if value == int(value) else f"{value:.10g}"
    return str(value)
