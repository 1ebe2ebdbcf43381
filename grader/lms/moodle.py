"""Moodle's download, its grading worksheet and its zip of feedback files.

A download has a folder like `Mara Quill_731_assignsubmission_file` for each student or team, or
files whose names start that way. The number is the participant id, which identifies the student's
row in the worksheet. Only the worksheet has the time of submission. An upload can carry comments.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.errors import UsageError
from grader.files import replacing
from grader.lms.entries import Download, Entry, safe_name
from grader.lms.layout import Layout, grouped
from grader.lms.roster import Grade, Roster, Row, Wanted, as_html, parse_maximum, without_formula
from grader.lms.spreadsheets import Table, squash, write_csv
from grader.lms.tree import Node, sources_of

FEEDBACK_NAME = "moodle-feedback.zip"
# The default team has no number.
_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>\d*))?_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?", re.DOTALL
)
_PARTICIPANT = re.compile(r"(\D+?) ?(\d+)")
_GROUP = "group|team|gruppe|groupe|grupo|gruppo|groep|grupp|grupa|группа"
_STATUS = "status|statut|stato|estado|estat|статус|состояние|状態|状态|狀態"
_SCALE = "scale|skala|bareme|escala|scala|schaal|шкала|尺度"
_NO = "no|nein|non|nao|nee|nej|nei|nie|ne|ei|нет|いいえ|否"
# In any language: "Submitted for grading - Graded - Extension granted until: <a date>".
_STATUS_JOINT = re.compile(r"\s[-–—]\s|\n")
_EXTENSION = re.compile(r"(?:\D*[:：]\s*|\D*)(?P<date>.*\d{4}.*)", re.DOTALL)
_BRACKETED_END = re.compile(r"[(（].*[)）]$")


def _read(nodes: list[Node]) -> Download:
    download = Download("Moodle")
    for group in grouped(nodes, _NAME, "name", "number"):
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


LAYOUT = Layout(_NAME, _read)


class Worksheet(Roster):
    """The grading worksheet. Its headings may be translated, so position and content also count."""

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
        self._changeable = table.column("gradecanbechanged")
        if self._changeable is None and dated:
            self._changeable = min(dated) - 1
        self._group = table.column(_GROUP)
        super().__init__(table, wanted)
        self._read_statuses()
        if most is not None:
            maxima = (parse_maximum(row.cells[most]) for row in self.rows)
            self.maximum = next(filter(None, maxima), None)
        self._teams: dict[str, list[Row]] = {}
        for row in self.rows:
            if team := squash(self._team_name(row)):
                self._teams.setdefault(team, []).append(row)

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
                comment = as_html(grade.comment) or without_formula(row.cells[self._feedback])
                cells[self._feedback] = comment
            lines.append(cells)
        return write_csv([self.table.header, *lines])

    def team_of(self, entry: Entry) -> list[Row]:
        return self._teams.get(squash(entry.name), []) if "participant" in entry.ids else []

    def could_be(self, entry: Entry, row: Row) -> bool:
        """A team's number can equal a participant's id, so the names must agree too."""
        if not row.name and not self._team_name(row):
            return True
        name = squash(entry.name)
        # Under blind marking, the download has the identifier's word in place of a name.
        blind = any(squash(label).rstrip("0123456789") == name for label in row.ids["label"])
        words = [word for word in map(squash, row.name.split()) if len(word) > 1]
        return blind or name == squash(row.name) or any(word in name for word in words)

    @property
    def has_teams(self) -> bool:
        return bool(self._teams)

    def _read_statuses(self) -> None:
        column = self.table.column(_STATUS)
        if column is None:
            column = max(self.names + self.labels) + 1
            if column >= self._grade or column == self._group:
                return
        statuses = {row: _split_status(row.cells[column]) for row in self.rows}
        # The status of a draft ends in brackets in most languages: "Draft (not submitted)".
        drafts = {state for state, _ in statuses.values() if _BRACKETED_END.search(state)}
        others = Counter(
            state for row, (state, _) in statuses.items() if row.submitted and state not in drafts
        )
        usual = max(
            others, key=lambda state: (state == "Submitted for grading", others[state]), default=""
        )
        for row, (state, extension) in statuses.items():
            row.extension = extension
            if state in drafts or (row.submitted and state != usual):
                row.remark = (
                    f"Moodle's status is “{state}”, and the work was graded as if submitted. "
                    "If it should not count, set score in the overrides file."
                )

    def _team_name(self, row: Row) -> str:
        return "" if self._group is None else row.cells[self._group]

    def _name_columns(self) -> list[int]:
        # Under blind marking the status follows the identifier, and there is no address.
        after = self._identifier + 1
        named = any("@" in cell for line in self.table.lines[:20] for cell in line.cells)
        return super()._name_columns() or [after] * (named and after < self._grade)

    def _label_columns(self) -> list[int]:
        addresses = {
            column
            for line in self.table.lines[:20]
            for column, cell in enumerate(line.cells[: self._grade])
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
        if self._submitted is not None and cells[self._submitted] != "-":
            row.submitted = cells[self._submitted]
        if self._changeable is not None:
            row.is_locked = bool(re.fullmatch(_NO, squash(cells[self._changeable])))
        return row


def _split_status(status: str) -> tuple[str, str]:
    """The state of the submission, and the date of an extension, which Moodle writes last."""
    state, *rest = _STATUS_JOINT.split(status)
    for start, part in enumerate(rest):
        if found := _EXTENSION.fullmatch(part):
            return state, " ".join([found["date"], *rest[start + 1 :]]).strip()
    return state, ""


def _identifier(table: Table) -> int | None:
    """The column that has one word and a number in each row, like Participant 731."""
    headed = [column for column, heading in enumerate(table.header) if heading]
    for column in table.columns("identifier") or headed[:1]:
        found = [_PARTICIPANT.fullmatch(line.cells[column]) for line in table.lines]
        words = [match[1] for match in found if match]
        if len(set(words)) == 1 and len(words[0]) > 2 and 2 * len(words) > len(found):
            is_sure = table.columns("identifier") or _maximum_column(table) or _has_times(table)
            return column if is_sure else None
    return None


def _has_times(table: Table) -> bool:
    """Whether the table ends as a worksheet does, with a time of grading or a dash in each row."""
    dated = _dated(table)
    return len(dated) > 1 and all(
        re.fullmatch(r"-|.*\d{4}.*\d:\d\d.*", line.cells[dated[-1]]) for line in table.lines
    )


def _dated(table: Table) -> list[int]:
    """The columns of dates, the submission's first. In any language they end in brackets."""
    dated = [column for column, text in enumerate(table.header) if _BRACKETED_END.search(text)]
    return sorted(dated, key=lambda column: column not in table.columns("lastmodifiedsubmission"))


def _maximum_column(table: Table) -> int | None:
    """The last column before the dates that holds the same number in every row."""
    dated = _dated(table)
    # Only the marking state and "Grade can be changed" may lie between it and the dates.
    for column in reversed(range(2, dated[0] if dated else 0)[-3:]):
        values = {line.cells[column] for line in table.lines if line.cells[dated[0]]}
        if len(values) == 1 and parse_maximum(values.pop()):
            return column
    return None


def _grade_columns(table: Table) -> tuple[int, int | None]:
    """The column of grades, and that of the maximum grade if there is one."""
    if table.columns(_SCALE):
        raise UsageError(f"{table.path} grades by a scale. Set the assignment to points in Moodle.")
    if table.columns("identifier") and (grade := table.column("grade")) is not None:
        return grade, table.column("maximumgrade")
    if most := _maximum_column(table):
        return most - 1, most
    raise UsageError(
        f"{table.path} has no maximum grade, so it grades by a scale or not at all. "
        "Set the assignment to points in Moodle."
    )


def participants(entry: Entry, rows: list[Row], book: Roster | None) -> Iterator[tuple[str, str]]:
    """The name and number of each folder under which Moodle takes this submission's report.

    Where students submit in teams, Moodle reads the number as a group's id, as in the download.
    """
    by_row = isinstance(book, Worksheet) and not book.has_teams
    people: list[Row] | list[Entry] = rows if by_row else [entry]
    for person in people:
        for participant in filter(None, person.ids.get("participant", ())):
            yield person.name, participant


def write_feedback(path: Path, reports: Iterable[tuple[str, str, Path]]) -> None:
    """Write the zip of feedback files, from each student's name, participant id and report."""
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, participant, report in reports:
            # Moodle splits at underscores and takes the second piece for the id.
            person = safe_name(name).replace("_", " ").lstrip("~ ") or "Participant"
            member = zipfile.ZipInfo(f"{person}_{participant}_assignsubmission_file/feedback.html")
            member.external_attr = 0o644 << 16
            archive.writestr(member, report.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
