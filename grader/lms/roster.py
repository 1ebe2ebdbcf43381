"""The base classes of gradebooks: `Roster` for any table of students, `Gradebook` for an LMS's."""

import html
import re
import unicodedata
from collections.abc import Iterable
from typing import ClassVar

from msgspec import Struct

from grader.course.config import Assignment
from grader.errors import UsageError
from grader.lms.entries import Entry, Ids
from grader.lms.spreadsheets import Table, is_formula, parse_number, squash, write_csv

# Headings, squashed. Moodle translates them all.
_FIRST = "firstname|givenname|forename|first|vorname|prenom|voornaam|fornamn|imie|имя|名"
_LAST = (
    "lastname|surname|familyname|last|nachname|nomdefamille|apellidos?|cognome|sobrenome|apelido"
    "|achternaam|efternamn|nazwisko|фамилия|姓"
)
_FULL = "(student|full|display|sortable)?name|student|vollstandigername|nom|nombre|nome|naam"
_LABEL = (
    "e?mail(address|adresse)?|user(name)?|(sis)?login(id)?|anmeldename|github(id|user(name)?)?"
    "|(student|sis|sisuser|user|net|uni|university|campus|orgdefined|integration|[sup])?id"
    "|(student|id|roll|candidate|registration|matrikel|matric(ulation)?)(number|no|nr|nummer)"
    "|matric(ula|ola|ule)|identifier|numerodidentification|numerodeid"
)
# Assignments have such titles too, so the cells decide.
_MAYBE_LABEL = (
    "(?!.*(section|course|group|team|phone|room|seat))"
    ".*(email|courriel|correo|почты|メール|login|username|matri[ck]|github).*"
)
_MARK = re.compile(r"-|-?\d{1,3}([.,]\d+)?%?|\d+[.,]\d\d+|[A-F][+-]?|EX|.*\s.*", re.DOTALL)
HEADING = f"{_FIRST}|{_LAST}|{_FULL}|{_LABEL}|{_MAYBE_LABEL}"
_FULL += "|nomcomplet|nombrecompleto|nomecompleto|volledigenaam"


class Row(Struct, eq=False):
    """One student of the gradebook."""

    cells: list[str]
    name: str
    ids: Ids
    # False for an LMS's test student, from whom no work is expected.
    expected: bool = True
    # The time of submission as the gradebook writes it, if it has one.
    submitted: str = ""
    # Likewise the end of an extension that the LMS granted.
    extension: str = ""
    # What the instructor should know if this student has work in the download.
    remark: str = ""
    # What the column to fill holds already.
    mark: str = ""
    is_locked: bool = False

    @property
    def is_excused(self) -> bool:
        return squash(self.mark) in ("ex", "excused", "exempt", "exempted")

    def holds_other_than(self, scores: Iterable[float]) -> bool:
        """Whether it has a mark that is none of these. A word may be an excuse in any language."""
        number = re.search(r"-?\d*[.,]?\d+", self.mark)
        if not number:
            return squash(self.mark) not in ("", "needsgrading", "needsmarking", "inprogress")
        mark = round(float(number[0].replace(",", ".")), 2)
        return all(mark != round(score, 2) for score in scores)

    def __str__(self) -> str:
        ids = [text for texts in self.ids.values() for text in texts if text != self.name]
        return f"{self.name} ({ids[0]})" if self.name and ids else self.name or ids[0]


class Grade(Struct):
    """`score` is None for a student who is excused."""

    score: float | None
    comment: str


class Wanted(Struct):
    """The column to fill: the one that the instructor named, or else one like the assignment."""

    column: str
    hints: list[str]


class Roster:
    """A table with a row per student. Moodle's grade export is read as one too."""

    kind: ClassVar[str] = "gradebook"
    imports_excuses: ClassVar[bool] = False
    # Splits a heading into the `title` of an assignment and, if it is there, its `most` points.
    item: ClassVar[str] = r"(?:[^:]+: )?(?P<title>.+) \([^()]+\)"

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self.table = table
        self.warnings = list(table.remarks)
        self.maximum: float | None = None
        self.names = self._name_columns()
        self.labels = self._label_columns()
        for line in table.lines:
            for column in self.labels:
                # A data frame makes 4412.0 of the ids in a column that has a gap.
                line.cells[column] = re.sub(r"^(\d+)\.0$", r"\1", line.cells[column])
        self.heading = self._grade_heading(wanted)
        rows = [row for line in table.lines if (row := self._row(line.cells))]
        # A student in two sections may have two rows. Equal names alone are two students.
        keys = [(row.name, str(row.ids)) if any(row.ids.values()) else row for row in rows]
        self.rows = list(dict(zip(keys, rows, strict=True)).values())
        if self.heading in table.header:
            column = table.header.index(self.heading)
            for row in self.rows:
                row.mark = row.cells[column]

    @classmethod
    def fits(cls, table: Table) -> bool:
        return bool(table.columns(HEADING))

    @property
    def fills_existing_column(self) -> bool:
        """Whether the upload may overwrite an assignment's grades in the LMS."""
        header = self.table.header
        # Moodle's grade export has headings like "Assignment: Lab 1 (Real)".
        return self.heading in header or any(
            re.fullmatch(r".+: .+ \(.+\)", text) for text in header
        )

    def fills_column_of(self, assignment: Assignment, name: str) -> bool:
        item = self._parse_heading(self.heading)
        titles = {_loose(self.heading), _loose(item["title"] if item else self.heading)}
        declared = [assignment.column] if assignment.column else [assignment.title, name]
        return any(_loose(text) in titles for text in declared if text)

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        """The file for the LMS to import. `total` is the maximum grade."""
        kept = sorted({*self.names, *self.labels})
        header = [*(self.table.header[column] for column in kept), self.heading, "Feedback"]
        lines: list[list[str | float]] = [
            [*(row.cells[column] for column in kept), grade.score, grade.comment]
            for row, grade in grades.items()
            if grade.score is not None
        ]
        # An empty column of feedback would erase what the LMS holds.
        width = len(header) - (not any(grade.comment for grade in grades.values()))
        return write_csv([header[:width], *(line[:width] for line in lines)])

    @property
    def has_teams(self) -> bool:
        return False

    def team_of(self, entry: Entry) -> list[Row]:
        """The rows of its members, if the submission is a team's."""
        return []

    def could_be(self, entry: Entry, row: Row) -> bool:
        """Whether a submission may belong to a row that has the same id in the LMS."""
        return True

    def _name_columns(self) -> list[int]:
        first, last = self.table.column(_FIRST), self.table.column(_LAST)
        full = self.table.column(_FULL)
        if (first is None) != (last is None):
            # "Name" beside "Vorname" is the surname, and "Nombre" beside "Apellidos" is not.
            first, last = (full if first is None else first), (full if last is None else last)
        parts = [column for column in (first, last) if column is not None]
        return parts or ([] if full is None else [full])

    def _label_columns(self) -> list[int]:
        likely = filter(self._holds_ids, self.table.columns(_MAYBE_LABEL))
        return sorted({*self.table.columns(_LABEL), *likely})

    def _holds_ids(self, column: int) -> bool:
        """Unlike grades, most ids differ from each other and do not look like marks."""
        cells = [line.cells[column] for line in self.table.lines if line.cells[column]]
        if any("@" in cell for cell in cells):
            return True
        return 2 * len({cell for cell in cells if not _MARK.fullmatch(cell)}) > len(cells)

    def _row(self, cells: list[str]) -> Row | None:
        name = " ".join(filter(None, (cells[column] for column in self.names)))
        labels = tuple(filter(None, (cells[column].removeprefix("#") for column in self.labels)))
        return Row(cells, name, {"label": labels}) if squash(name + "".join(labels)) else None

    def _grade_heading(self, wanted: Wanted) -> str:
        taken = self.names + self.labels
        columns = [column for column in range(len(self.table.header)) if column not in taken]
        found = self._search(wanted, columns)
        return self.table.header[found[0]] if found else self._new_heading(wanted)

    def _new_heading(self, wanted: Wanted) -> str:
        return wanted.column or next(iter(wanted.hints), "Grade")

    def _search(self, wanted: Wanted, columns: list[int]) -> list[int]:
        header = self.table.header
        titles = {
            column: item["title"] if (item := self._item(column)) else header[column]
            for column in columns
        }
        for text in [wanted.column] if wanted.column else wanted.hints:
            if found := (
                [column for column in columns if header[column] == text]
                or [column for column in columns if titles[column] == text]
                or [
                    column
                    for column in columns
                    if _loose(text) in (_loose(titles[column]), _loose(header[column]))
                ]
            ):
                return found
        return []

    def _item(self, column: int) -> re.Match[str] | None:
        return self._parse_heading(self.table.header[column])

    def _parse_heading(self, heading: str) -> re.Match[str] | None:
        heading = unicodedata.normalize("NFKC", heading)
        return re.fullmatch(self.item, heading, re.IGNORECASE | re.DOTALL)


def parse_maximum(text: str) -> float | None:
    """A maximum as an LMS writes it, perhaps with its thousands grouped."""
    try:
        number = parse_number(re.sub(r"[.,\s](?=\d{3}[.,])", "", text))
    except ValueError:
        return None
    return number if number > 0 else None


def as_html(comment: str) -> str:
    return without_formula(html.escape(comment, quote=False).replace("\n", "<br>"))


def without_formula(markup: str) -> str:
    """The same HTML without what `write_csv` takes for a formula, and marks with an apostrophe."""
    # Such as the `=` of `&lt;=`.
    markup = re.sub(r"(?<=[;\t])[=+@-]+", lambda run: _as_entities(run[0]), markup)
    return f"<p>{markup}</p>" if is_formula(markup) else markup


def _as_entities(text: str) -> str:
    return "".join(f"&#{ord(character)};" for character in text)


def _loose(title: str) -> str:
    """A title in a form to compare by: lab1 equals Lab 1, but Lab 11 differs from Lab 1.1."""
    return "|".join(map(squash, re.split(r"(?<=\d)\W+(?=\d)", title)))


class Gradebook(Roster):
    """An export with a column per assignment, where filling the wrong one overwrites grades."""

    def _grade_heading(self, wanted: Wanted) -> str:
        header = self.table.header
        items = [column for column in range(len(header)) if self._item(column)]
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
            choices = ", ".join(repr(header[column]) for column in found or items)
            raise UsageError(
                f"{self.table.path}: which is the column{asked}? Name the assignment with -a. "
                "Failing that, give --column, or set `column` in course.toml, to one of: "
                f"{choices}."
            )
        self.maximum = self._maximum(found[0])
        return header[found[0]]

    def _holds_ids(self, column: int) -> bool:
        return not self._item(column) and super()._holds_ids(column)

    def _is_empty(self, column: int) -> bool:
        return not any(
            re.search(r"\d", line.cells[column])
            for line in self.table.lines
            if self._row(line.cells)
        )

    def _maximum(self, column: int) -> float | None:
        item = self._item(column)
        return parse_maximum(item["most"] or "") if item else None
