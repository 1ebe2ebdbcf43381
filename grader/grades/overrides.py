"""The file in which the instructor sets scores, hand-graded points, extensions and comments."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from grader import limits
from grader.course.config import Assignment
from grader.errors import UsageError
from grader.grades.policy import Extension
from grader.lms.dates import parse_date
from grader.lms.entries import Entry, StaffWarning
from grader.lms.match_students import Directory
from grader.lms.roster import Row
from grader.lms.spreadsheets import Line, Table, parse_number, read_table, squash, write_csv
from grader.text import some

_SETTINGS = ("adjustment", "score", "extension", "days_late", "comment", "gradebook_id")
# Columns for the instructor's own use.
_UNREAD = ("name", "note", "notes")
# A submission's id, or the row of a student who has no submission.
Person = str | Row


class Override(Struct, kw_only=True):
    """One row of the file. `place` is its path and row number, for messages."""

    student: str
    place: str
    points: dict[str, float] = {}
    adjustment: float = 0
    score: float | None = None
    excused: bool = False
    extension: Extension | None = None
    days_late: float | None = None
    comment: str = ""
    gradebook_id: str = ""


def blank_overrides(entries: Iterable[Entry], assignment: Assignment) -> bytes:
    header = ["student", "name", *assignment.manual, *_SETTINGS, "notes"]
    rows = ([entry.student, entry.name, *[""] * (len(header) - 2)] for entry in entries)
    return codecs.BOM_UTF8 + write_csv([header, *rows])  # without the mark, Excel garbles accents


def read_overrides(
    path: Path, assignment: Assignment, encoding: str | None = None
) -> tuple[list[Override], list[StaffWarning]]:
    """The rows that set anything, and a remark on each row, column and sheet passed over."""
    if not path.exists() or not (table := read_table(path, "student", encoding)).header:
        return [], []
    student = table.column("student")
    if student is None:
        raise UsageError(f"{path} needs a column headed `student`.")
    columns, unknown = _columns(table, student, assignment)
    overrides = [
        _override(table, line, student, columns, assignment)
        for line in table.lines
        if any(line.cells[column] for column in columns)
    ]
    advice = "Head it `comment` for students to see it, or `notes` if it is your own."
    remarks = [
        *table.remarks,
        *(f"{path}: {text!r} was not read. {advice}" for text in unknown),
        *(
            f"{path}, row {line.number} was not read. If it is no title, move it below the header."
            for line in table.above
            if sum(map(bool, line.cells)) > 1
        ),
        *(
            f"{path}: the sheet {name!r} was not read. Keep all overrides on one visible sheet."
            for name in table.other_sheets
        ),
    ]
    return overrides, [StaffWarning("", text) for text in remarks]


def without_effect(override: Override, assignment: Assignment) -> Iterator[str]:
    """A remark on each cell of the row that cannot change the grade."""
    lateness = {"extension": override.extension, "days_late": override.days_late}
    late = [name for name, value in lateness.items() if value is not None]
    if override.score is not None or override.excused:
        for name in [*override.points, *["adjustment"] * bool(override.adjustment), *late]:
            yield f"The override's {name} has no effect beside its score. Clear one of them."
    elif override.days_late and not assignment.late_penalty:
        yield "The override's days_late has no effect. Set `late_penalty` in course.toml."
    elif len(late) > 1:
        yield "The override's extension has no effect beside its days_late. Clear one of them."


def _columns(
    table: Table, student: int, assignment: Assignment
) -> tuple[dict[int, str], list[str]]:
    """The setting in each filled column, and the headings of those that hold other text."""
    known = {squash(name): name for name in (*_SETTINGS, *assignment.manual)}
    if len(known.keys() - {"student", *_UNREAD}) < len(_SETTINGS) + len(assignment.manual):
        raise UsageError(
            "course.toml: give each part in `manual` a name of its own, other than "
            f"student, {', '.join((*_UNREAD, *_SETTINGS))}."
        )
    columns: dict[int, str] = {}
    unknown = []
    for column, heading in enumerate(table.header):
        used = next((line for line in table.lines if line.cells[column]), None)
        key = squash(heading)
        if used is None or column == student or key in _UNREAD:
            continue
        if not key:
            raise UsageError(
                f"{table.path}, row {used.number}: {used.cells[column]!r} is in a column with no "
                "heading. Put quotes around a cell that holds a comma."
            )
        name = known.get(key) or known.get(key.removesuffix("s"))
        if name is None:
            _refuse_if_meant(table, column, list(known.values()))
            unknown.append(heading)
        elif name in columns.values():
            raise UsageError(f"{table.path}: two columns are headed {heading!r}. Keep one.")
        else:
            columns[column] = name
    return columns, unknown


def _refuse_if_meant(table: Table, column: int, settings: list[str]) -> None:
    """Refuse an unknown column that was probably meant to change grades.

    That is one that holds numbers, or whose heading is close to a setting's name.
    """
    heading = table.header[column]
    close = get_close_matches(heading.lower(), settings, n=1, cutoff=0.75)
    if close or any(re.fullmatch(r"[-+\d.,/% ]+", line.cells[column]) for line in table.lines):
        raise UsageError(
            f"{table.path}: unknown column {heading!r}. Use {' or '.join(close or settings)}, "
            "or head it `notes` if it is your own."
        )


def _override(
    table: Table, line: Line, student: int, columns: dict[int, str], assignment: Assignment
) -> Override:
    override = Override(student=line.cells[student], place=f"{table.path}, row {line.number}")
    if not override.student:
        raise UsageError(f"{override.place}: the `student` cell is empty.")
    for column, name in columns.items():
        if not (text := line.cells[column]):
            continue
        try:
            if name in assignment.manual:
                override.points[name] = _between(text, assignment.manual[name])
            elif name == "score" and squash(text) in ("ex", "excused"):
                override.excused = True
            else:
                setattr(override, name, _value(name, text))
        except ValueError as fault:
            advice = " Give a number of days, or a date like 2026-03-05 23:59." * (
                name == "extension"
            )
            raise UsageError(f"{override.place}: {name} {text!r} {fault}.{advice}") from None
    return override


def _value(name: str, text: str) -> Any:
    match name:
        case "adjustment":
            return parse_number(text)
        case "score":
            return _between(text, float("inf"))
        case "days_late":
            return _between(text, limits.DAYS)
        case "extension":
            days = re.fullmatch(r"([+-]?\d*[.,]?\d+) *(?:d|days?)?", text, re.IGNORECASE)
            return _between(days[1], limits.DAYS) if days else parse_date(text)
    return text


def _between(text: str, most: float) -> float:
    number = parse_number(text)
    if number < 0:
        raise ValueError("is negative")
    if number > most:
        raise ValueError(f"is over the maximum of {most:g}")
    return number


class People:
    """Finds the student whom an override or an extension names."""

    def __init__(
        self,
        entries: list[Entry],
        rows: Mapping[str, list[Row]] | None = None,
        absent: Iterable[Row] = (),
    ) -> None:
        self.attention: list[StaffWarning] = []
        self._entries = {entry.student: entry for entry in entries}
        self._rows = rows or {}
        self._absent = absent

    def overrides(self, listed: list[Override]) -> dict[Person, Override]:
        found: dict[Person, Override] = {}
        for override in listed:
            person = self._find(override.student, override.place)
            if person in found:
                raise UsageError(
                    f"{override.place} and {found[person].place} are both for {person}. "
                    "Join them into one row."
                )
            if person is not None:
                found[person] = override
        return found

    def extensions(self, assignment: Assignment) -> dict[Person, Extension]:
        found: dict[Person, Extension] = {}
        for text, extension in assignment.extensions.items():
            person = self._find(text, "An extension in course.toml")
            if person is not None and found.setdefault(person, extension) != extension:
                raise UsageError(f"course.toml gives {person} two extensions. Keep one.")
        return found

    def _find(self, text: str, place: str) -> Person | None:
        if text in self._entries:
            return text
        found = self._directory.by_id([text]) or self._directory.by_name([text])
        if len(found) == 1:
            return found[0]
        reason = f"could be {some(list(map(str, found)))}" if found else "is no student here"
        self.attention.append(StaffWarning("", f"{place} was not applied: {text} {reason}."))
        return None

    @cached_property
    def _directory(self) -> Directory[Person]:
        directory: Directory[Person] = Directory()
        for student, entry in self._entries.items():
            rows = self._rows.get(student, [])
            # A member's id does not name the team, or their override would apply to all of it.
            own = rows if len(rows) == 1 else []
            labels = [student, *all_ids(entry), *(text for row in own for text in all_ids(row))]
            directory.add(student, labels, own[0].name if own else entry.name)
        for row in self._absent:
            directory.add(row, all_ids(row), row.name)
        return directory


def all_ids(person: Entry | Row) -> list[str]:
    return [text for texts in person.ids.values() for text in texts]
