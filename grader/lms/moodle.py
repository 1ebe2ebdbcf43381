"""Moodle: `Mara Quill_731_assignsubmission_file`, as a folder or at the start of a file's name."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from grader.errors import UsageError
from grader.files import replacing
from grader.lms.entries import Download, Entry, safe_name
from grader.lms.roster import Grade, Roster, Row, Wanted, as_html, positive, unmarked
from grader.lms.spreadsheets import Table, write_csv
from grader.lms.tree import Node, grouped, sources_of

# The default team has no number.
NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>\d*))?_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?", re.DOTALL
)
_PARTICIPANT = re.compile(r"(\D+?) ?(\d+)")
_GROUP = "group|team|gruppe|groupe|grupo|gruppo|groep|grupp|grupa|группа"


def read(nodes: list[Node]) -> Download:
    download = Download("Moodle")
    for group in grouped(nodes, NAME, "name", "number"):
        name, number = group[0][0].group("name", "number")
        download.entries.append(
            Entry(
                student=f"{name}_{number}" if number else name,
                name=name,
                ids={"participant": (number or "",)},
                files=sources_of((match["file"], node) for match, node in group),
            )
        )
    return download


class Worksheet(Roster):
    """Its headings are translated, so columns are also found by their order and content."""

    kind = "moodle"

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self._identifier = table.column("identifier") or _identifier(table) or 0
        self._grade, most = _grade_columns(table)
        # "Last modified (submission)", if there is one, then "Last modified (grade)".
        dated = _dated(table)
        self._submitted = dated[0] if len(dated) > 1 else None
        self._feedback = table.column("feedbackcomments")
        if self._feedback is None and dated and not table.columns("identifier"):
            self._feedback = next(iter(range(dated[-1] + 1, len(table.header))), None)
        self._group = table.column(_GROUP)
        super().__init__(table, wanted)
        if most is not None:
            self.maximum = next(filter(None, (positive(r.cells[most]) for r in self.rows)), None)

    @classmethod
    def fits(cls, table: Table) -> bool:
        return _identifier(table) is not None and bool(_dated(table) or table.columns("grade"))

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        lines = []
        for row in self.rows:
            cells: list[str | float | None] = list(row.cells)
            grade = grades.get(row, Grade(None, ""))
            # Moodle skips a blank grade, and also one over the maximum. A blank comment erases.
            cells[self._grade] = grade.score and min(grade.score, total)
            if self._feedback is not None:
                comment = as_html(grade.comment) or unmarked(row.cells[self._feedback])
                cells[self._feedback] = comment
            lines.append(cells)
        return write_csv([self.table.header, *lines])

    def _name_columns(self) -> list[int]:
        # Under blind marking the status follows the identifier, and there is no address.
        after = self._identifier + 1
        named = any("@" in cell for line in self.table.lines[:20] for cell in line.cells)
        return super()._name_columns() or [after] * (named and after < self._grade)

    def _label_columns(self) -> list[int]:
        addresses = {
            n
            for line in self.table.lines[:20]
            for n, cell in enumerate(line.cells[: self._grade])
            if re.fullmatch(r"[^@\s]+@\S+", cell)
        }
        return sorted({self._identifier, *addresses, *super()._label_columns()})

    def _grade_heading(self, wanted: Wanted) -> str:
        return self.table.header[self._grade]

    def _row(self, cells: list[str]) -> Row | None:
        participant = _PARTICIPANT.fullmatch(cells[self._identifier])
        row = super()._row(cells)
        if not participant or not row:
            return None
        row.ids = {"participant": (participant[2],), **row.ids}
        row.group = "" if self._group is None else cells[self._group]
        row.submitted = "" if self._submitted is None else cells[self._submitted]
        return row


def _identifier(table: Table) -> int | None:
    """The column that has one word and a number in each row, like Participant 731."""
    for column in table.columns("identifier") or [n for n, h in enumerate(table.header) if h][:1]:
        found = [_PARTICIPANT.fullmatch(line.cells[column]) for line in table.lines]
        words = [match[1] for match in found if match]
        if len(set(words)) == 1 and len(words[0]) > 2 and 2 * len(words) > len(found):
            return column if table.columns("identifier") or _maximum_column(table) else None
    return None


def _dated(table: Table) -> list[int]:
    dated = [n for n, text in enumerate(table.header) if re.search(r"[(（].*[)）]$", text)]
    return sorted(dated, key=lambda n: n not in table.columns("lastmodifiedsubmission"))


def _maximum_column(table: Table) -> int | None:
    """The last column before the dates that holds the same number in every row."""
    dated = _dated(table)
    for column in reversed(range(2, dated[0] if dated else 0)):
        values = {line.cells[column] for line in table.lines} - {""}
        if len(values) == 1 and positive(values.pop()):
            return column
    return None


def _grade_columns(table: Table) -> tuple[int, int | None]:
    if table.columns("scale"):
        raise UsageError(f"{table.path} grades by a scale. Set the assignment to points in Moodle.")
    if table.columns("identifier") and (grade := table.column("grade")) is not None:
        return grade, table.column("maximumgrade")
    if most := _maximum_column(table):
        return most - 1, most
    raise UsageError(
        f"{table.path} has no column of grades. Set the assignment to points in Moodle."
    )


def write_feedback(path: Path, reports: Iterable[tuple[str, str, Path]]) -> None:
    """From each student's name, participant id and report."""
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, participant, report in reports:
            # Moodle splits at underscores and takes the second piece for the id.
            person = safe_name(name).replace("_", " ").lstrip("~ ") or "Participant"
            member = zipfile.ZipInfo(f"{person}_{participant}_assignsubmission_file/feedback.html")
            member.external_attr = 0o644 << 16
            archive.writestr(member, report.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
