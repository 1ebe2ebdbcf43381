"""The gradebooks of Canvas, Blackboard and Brightspace."""

import re

from grader.classroom.gradebook.roster import Grade, Roster, Row, Wanted, as_html, positive
from grader.classroom.tables import Table, squash, write_csv
from grader.errors import UsageError


class Gradebook(Roster):
    """An export with a column per assignment, where filling the wrong one overwrites grades."""

    def _grade_heading(self, wanted: Wanted) -> str:
        header = self.table.header
        items = [n for n in range(len(header)) if self._item(n)]
        if not items:
            heading = self._new_heading(wanted)
            self.warnings.append(
                f"{self.table.path} has no column for any assignment, so the upload has a new one, "
                f"{heading}. Better, create the assignment in the LMS and export again."
            )
            return heading
        found = self._search(wanted, items)
        if not found and not wanted.column and len(items) == 1 and self._is_empty(items[0]):
            found = items
            self.warnings.append(f"The upload fills {header[found[0]]}, the only column of grades.")
        if len(found) != 1:
            asked = f" {wanted.column!r}" if wanted.column else " to fill"
            choices = ", ".join(repr(header[n]) for n in found or items)
            raise UsageError(
                f"{self.table.path}: which is the column{asked}? Give --column, or set `column` "
                f"for the assignment in course.toml, to one of: {choices}."
            )
        self.maximum = self._maximum(found[0])
        return header[found[0]]

    def _is_empty(self, column: int) -> bool:
        return not any(
            re.search(r"\d", line.cells[column])
            for line in self.table.lines
            if self._row(line.cells)
        )

    def _maximum(self, column: int) -> float | None:
        item = self._item(column)
        return positive(item["most"] or "") if item else None


class Canvas(Gradebook):
    kind = "canvas"
    imports_excuses = True
    item = r"(?P<title>.+) \(\d+\)"
    # Canvas reads these by position, whatever order a spreadsheet has left them in.
    _IDENTITY = ("ID", "SIS User ID", "SIS Login ID", "Section")

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self._user = table.columns("id")[0]
        super().__init__(table, wanted)

    @classmethod
    def fits(cls, table: Table) -> bool:
        marks = table.columns("sisuserid|sisloginid") or (
            table.columns("section") and table.columns("student|lastname")
        )
        return bool(table.columns("id") and marks)

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        columns = [self.table.column(squash(heading)) for heading in self._IDENTITY]
        lines = [
            [
                row.name,
                *("" if n is None else row.cells[n] for n in columns),
                "EX" if grade.score is None else grade.score,
            ]
            for row, grade in grades.items()
        ]
        header = ["Student", *self._IDENTITY, self.heading]
        return write_csv([header, ["    Points Possible", "", "", "", "", total], *lines])

    def _row(self, cells: list[str]) -> Row | None:
        row = super()._row(cells)
        if row is None or not row.ids["label"]:
            return None
        row.name = ", ".join(cells[n] for n in reversed(self.names))
        row.expected = row.name != "Student, Test"
        row.ids = {"canvas": (cells[self._user],), **row.ids}
        return row

    def _new_heading(self, wanted: Wanted) -> str:
        heading = super()._new_heading(wanted)
        if re.search(r"(Current|Final).*(Score|Points|Grade)", heading):
            raise UsageError(f"Canvas ignores a column named {heading!r}. Give another --column.")
        return heading

    def _maximum(self, column: int) -> float | None:
        for line in self.table.lines[:5]:
            if "pointspossible" in map(squash, line.cells):
                return positive(line.cells[column])
        return None


class Blackboard(Gradebook):
    kind = "blackboard"
    item = r"(?P<title>.+?)(?: \[[^\[\]:]*: *(?:up to )?(?P<most>[\d.,]+)?[^\[\]]*\])? ?\|\d+"

    @classmethod
    def fits(cls, table: Table) -> bool:
        marks = table.columns("lastaccess|availability") or any(
            re.search(r"\|\d+$", heading) for heading in table.header
        )
        return bool(table.columns("username") and marks)

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        kept = sorted({*self.names, *self.labels})
        header = [*(self.table.header[n] for n in kept), self.heading]
        comments = any(grade.comment for grade in grades.values())
        extra = ["Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"]
        lines: list[list[str | float]] = [[*header, *extra * comments]]
        for row, grade in grades.items():
            if grade.score is not None:
                feedback = ["", "", as_html(grade.comment), "HTML"] * comments
                lines.append([*(row.cells[n] for n in kept), grade.score, *feedback])
        return write_csv(lines, quote_all=True)


class Brightspace(Gradebook):
    kind = "brightspace"
    item = r"(?P<title>.+) Points Grade(?: <(?:[^>]*Max ?Points: ?(?P<most>[\d.,]+))?[^>]*>)?"

    @classmethod
    def fits(cls, table: Table) -> bool:
        marks = table.columns("orgdefinedid|endoflineindicator")
        return bool(marks and table.columns("orgdefinedid|username"))

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        kept = self.table.columns("orgdefinedid|username")
        names = [
            "Username" if "user" in squash(self.table.header[n]) else "OrgDefinedId" for n in kept
        ]
        header = [*names, re.sub(r" <[^<]*>$", "", self.heading), "End-of-Line Indicator"]
        lines: list[list[str | float]] = [
            [*(row.cells[n] for n in kept), grade.score, "#"]
            for row, grade in grades.items()
            if grade.score is not None
        ]
        return write_csv([header, *lines])

    def _new_heading(self, wanted: Wanted) -> str:
        return f"{super()._new_heading(wanted).removesuffix(' Points Grade')} Points Grade"
