"""Read tables as spreadsheets and LMSs save them, and write CSV that holds no formula."""

import csv
import io
import json
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct

from grader import limits
from grader.errors import UsageError
from grader.lms.dates import INSTRUCTOR_EXTRA
from grader.report.wording import number
from grader.submission.files import check_expansion
from grader.text import clip, guess_encoding

_TITLE_ROWS = 20
# A formula that a script wrote, and no spreadsheet has calculated. It would read as a blank.
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')
_NO_TABLE = 'is not a table that can be read. Save it as "CSV UTF-8" or xlsx.'
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?0?\d)?", re.ASCII)


class Line(Struct):
    number: int
    cells: list[str]


class _Sheet(Struct):
    lines: list[Line]
    name: str = ""
    is_visible: bool = True


class Table(Struct):
    """The header and every line have the same number of cells. Blank lines are left out."""

    path: Path
    header: list[str]
    lines: list[Line]
    # Filled rows above the header, and the names of the other sheets that hold anything.
    above: list[Line] = []
    other_sheets: list[str] = []
    # For the instructor, on an encoding that had to be guessed.
    remarks: list[str] = []

    def columns(self, pattern: str) -> list[int]:
        """The columns whose heading, once squashed, is the pattern."""
        return [
            column for column, text in enumerate(self.header) if re.fullmatch(pattern, squash(text))
        ]

    def column(self, pattern: str) -> int | None:
        return next(iter(self.columns(pattern)), None)


def squash(text: str) -> str:
    """Only the letters and digits, without case or accents, to compare names by."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def read_table(path: Path, heading: str, encoding: str | None = None) -> Table:
    """Read a CSV or xlsx file.

    Its header is the first row with a cell that, once squashed, matches the pattern `heading`.
    `encoding` applies only if the file is not Unicode.
    """
    sheets, remarks = _read_sheets(path, encoding)
    lines, start = _find_header(
        [sheet.lines for sheet in sheets if sheet.is_visible],
        lambda cell: bool(re.fullmatch(heading, squash(cell))),
    )
    if not lines:
        return Table(path, [], [])
    width = max(len(line.cells) for line in lines[start:])
    _check_cells(path, width * len(lines))
    for line in lines:
        line.cells += [""] * (width - len(line.cells))
    header = lines[start].cells
    below = [line for line in lines[start + 1 :] if line.cells != header]
    others = [sheet.name for sheet in sheets if sheet.lines and sheet.lines is not lines]
    return Table(path, header, below, lines[:start], others, remarks)


def _check_cells(path: Path, cells: int) -> None:
    if cells > limits.TABLE_CELLS:
        raise UsageError(
            f"{path} has over {limits.TABLE_CELLS:,} cells. Remove unused rows and columns."
        )


def _find_header(sheets: list[list[Line]], known: Callable[[str], bool]) -> tuple[list[Line], int]:
    for lines in sheets:
        counts = [sum(map(bool, line.cells)) for line in lines[:_TITLE_ROWS]]
        for start, count in enumerate(counts):
            if count >= min(2, max(counts)) and any(map(known, lines[start].cells)):
                return lines, start
    lines = max(sheets, key=len, default=[])
    counts = [sum(map(bool, line.cells)) for line in lines[:_TITLE_ROWS]]
    return lines, counts.index(max(counts)) if counts else 0


def _filled(lines: Iterable[Line]) -> list[Line]:
    kept = []
    for line in lines:
        cells = [_plain(cell) for cell in line.cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(Line(line.number, cells))
    return kept


def _plain(cell: str) -> str:
    """Without the marks by which a spreadsheet, or `write_csv`, keeps a cell text."""
    cell = cell.strip().strip("\u200b\ufeff")
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell[1:] if re.match(r"'[=+\-@\d]", cell) else cell


def _read_sheets(path: Path, encoding: str | None) -> tuple[list[_Sheet], list[str]]:
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.TABLE_BYTES + 1)
    except OSError as fault:
        raise UsageError(f"Cannot read {path}: {fault.strerror}.") from None
    if len(data) > limits.TABLE_BYTES:
        raise UsageError(f"{path} is over {limits.TABLE_BYTES // limits.MB} MB.")
    # Go by the content and not the suffix, because Blackboard's .xls is text.
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(path, data), []
    text, remarks = _decode(path, data, encoding)
    return [_Sheet(_filled(_read_csv(path, text)))], remarks


def _decode(path: Path, data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a remark if its encoding was guessed."""
    with suppress(UnicodeError):
        return data.decode(json.detect_encoding(data)), []
    taken = encoding or guess_encoding(data)
    try:
        text = data.decode(taken)
    except UnicodeError:
        advice = f"If it is text, it is not {taken}: give its --encoding."
        raise UsageError(f"{path} {_NO_TABLE} {advice}") from None
    sample = next((word for word in re.findall(r"[^\s,;\"]+", text) if not word.isascii()), "")
    remark = (
        f"{path} is not Unicode, and was read as {taken}. If “{clip(sample, 30)}” is garbled, "
        'give --encoding, or save the file as "CSV UTF-8".'
    )
    return text, [] if encoding else [remark]


def _read_csv(path: Path, text: str) -> list[Line]:
    if "\0" in text:
        raise UsageError(f"{path} {_NO_TABLE}")
    csv.field_size_limit(limits.TABLE_BYTES)  # Moodle puts a student's whole online text in a cell
    delimiter = max(",;\t|", key=lambda delimiter: _fit(text, delimiter))
    text = text.rstrip(f"{delimiter}\r\n")  # a spreadsheet may save a million empty rows
    _check_cells(path, text.count(delimiter) + max(map(text.count, "\r\n")))
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    lines: list[Line] = []
    try:
        for cells in reader:
            lines.append(Line(len(lines) + 1, cells))
    except csv.Error as fault:
        raise UsageError(f"{path}, row {len(lines) + 1}: check the quotes ({fault}).") from None
    return lines


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """Rate a delimiter: how many of the first rows it splits, then how evenly it splits them."""
    reader = csv.reader(io.StringIO(text[:50_000], newline=None), delimiter=delimiter)
    widths = Counter(len(cells) for cells in islice(reader, 50) if len(cells) > 1)
    return widths.total(), max((count * width for width, count in widths.items()), default=0)


def parse_number(text: str) -> float:
    """Read a number with a decimal point or comma.

    The message of a ValueError continues the sentence "The value ...".
    """
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if not _NUMBER.fullmatch(text) or len(text) > 30:
        raise ValueError("is not a plain number")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("could hold a decimal comma or a thousands mark")
    return float(text.replace(",", "."))


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would compute it. Moodle needs its lone dash as it is."""
    start = text.lstrip()
    risky = start.startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return risky and text != "-" and not re.fullmatch(r"-\d+([.,]\d+)?", text)


def write_csv(rows: Iterable[Iterable[str | float | None]], quote_all: bool = False) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([_cell(value) for value in row] for row in rows)
    return stream.getvalue().encode(errors="replace")


def _cell(value: str | float | None) -> str:
    if value is None or value == "":
        return ""
    if isinstance(value, str):
        # Where lists are split at semicolons, a spreadsheet starts a cell after each one.
        value = re.sub(r"(?<=[;\t])(?=[=+@-])", "'", value)
        return f"'{value}" if is_formula(value) else value
    return number(value)


def _read_workbook(path: Path, data: bytes) -> list[_Sheet]:
    try:
        import openpyxl
    except ImportError:
        raise UsageError(f"To read {path}, run {INSTRUCTOR_EXTRA} or save it as CSV.") from None
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_expansion(archive.infolist())
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            if formula := _UNCALCULATED.search(archive.read(name)):
                raise ValueError(f"the formula in {formula[1].decode()} has no saved result")
        # The warnings are about styles and extensions, which hold no values.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [
                _Sheet(_filled(_lines(sheet)), sheet.title, sheet.sheet_state == "visible")
                for sheet in book.worksheets
            ]
    except Exception as fault:  # openpyxl passes on whatever its zip and XML readers raise
        raise UsageError(
            f"{path} cannot be read as an xlsx workbook ({fault}). Save it as xlsx or CSV."
        ) from None


def _lines(sheet: Any) -> list[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    lines, cells = [], 0
    for row_number, row in enumerate(sheet.iter_rows(), 1):
        cells += len(row) + 1
        if cells > limits.TABLE_CELLS:
            raise ValueError(f"a sheet has over {limits.TABLE_CELLS:,} cells")
        lines.append(Line(row_number, [_shown(cell) for cell in row]))
    return lines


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
