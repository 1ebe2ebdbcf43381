"""Any table with a row per student. Each LMS's gradebook is a special case of it."""

import html
import re
import unicodedata
from typing import ClassVar

from msgspec import Struct

from grader.errors import UsageError
from grader.lms.entries import Ids
from grader.lms.spreadsheets import Table, is_formula, parse_number, squash, write_csv

# Headings, squashed. Moodle translates them all.
FIRST = "firstname|givenname|forename|first|vorname|prenom|voornaam|fornamn|imie|имя|名"
LAST = (
    "lastname|surname|familyname|last|nachname|nomdefamille|apellidos?|cognome|sobrenome|apelido"
    "|achternaam|efternamn|nazwisko|фамилия|姓"
)
FULL = "(student|full|display|sortable)?name|student|vollstandigername|nom|nombre|nome|naam"
LABEL = (
    "(?!.*(section|course|group|team|phone|room|seat))"
    "(.*(email|courriel|correo|почты|メール|login|username|matri[ck]).*|mail|user|anmeldename"
    "|(student|sis|sisuser|user|net|uni|university|campus|orgdefined|integration|[sup])?id"
    "|(student|id|roll|candidate|registration)(number|no|nr|nummer)|identifier|numerodidentification"
    "|numerodeid|github.*)"
)
HEADING = f"{FIRST}|{LAST}|{FULL}|{LABEL}"
FULL += "|nomcomplet|nombrecompleto|nomecompleto|volledigenaam"


class Row(Struct, eq=False):
    """One student of the gradebook."""

    cells: list[str]
    name: str
    ids: Ids
    # Canvas adds a test student, from whom no work is expected.
    expected: bool = True
    # Known for Moodle only.
    group: str = ""
    submitted: str = ""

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
    """Also Moodle's grade export, whose import asks which column is which."""

    kind: ClassVar[str] = "gradebook"
    imports_excuses: ClassVar[bool] = False
    # Splits a heading into the `title` of an assignment and, if it is there, its `most` points.
    item: ClassVar[str] = r"(?:[^:]+: )?(?P<title>.+) \([^()]+\)"

    def __init__(self, table: Table, wanted: Wanted) -> None:
        self.table = table
        self.warnings: list[str] = []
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

    @classmethod
    def fits(cls, table: Table) -> bool:
        return bool(table.columns(HEADING))

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        kept = sorted({*self.names, *self.labels})
        header = [*(self.table.header[n] for n in kept), self.heading, "Feedback"]
        lines: list[list[str | float]] = [
            [*(row.cells[n] for n in kept), grade.score, grade.comment]
            for row, grade in grades.items()
            if grade.score is not None
        ]
        # An empty column of feedback would erase what the LMS holds.
        width = len(header) - (not any(grade.comment for grade in grades.values()))
        return write_csv([header[:width], *(line[:width] for line in lines)])

    def _name_columns(self) -> list[int]:
        first, last = self.table.column(FIRST), self.table.column(LAST)
        full = self.table.column(FULL)
        if (first is None) != (last is None):
            # "Name" beside "Vorname" is the surname, and "Nombre" beside "Apellidos" is not.
            first, last = (full if first is None else first), (full if last is None else last)
        return [n for n in (first, last) if n is not None] or ([] if full is None else [full])

    def _label_columns(self) -> list[int]:
        return self.table.columns(LABEL)

    def _row(self, cells: list[str]) -> Row | None:
        name = " ".join(filter(None, (cells[n] for n in self.names)))
        labels = tuple(filter(None, (cells[n].removeprefix("#") for n in self.labels)))
        return Row(cells, name, {"label": labels}) if squash(name + "".join(labels)) else None

    def _grade_heading(self, wanted: Wanted) -> str:
        columns = [n for n in range(len(self.table.header)) if n not in self.names + self.labels]
        found = self._search(wanted, columns)
        return self.table.header[found[0]] if found else self._new_heading(wanted)

    def _new_heading(self, wanted: Wanted) -> str:
        return wanted.column or next(iter(wanted.hints), "Grade")

    def _search(self, wanted: Wanted, columns: list[int]) -> list[int]:
        header = self.table.header
        titles = {n: item["title"] if (item := self._item(n)) else header[n] for n in columns}
        for text in [wanted.column] if wanted.column else wanted.hints:
            if found := (
                [n for n in columns if header[n] == text]
                or [n for n in columns if titles[n] == text]
                or [n for n in columns if _loose(text) in (_loose(titles[n]), _loose(header[n]))]
            ):
                return found
        return []

    def _item(self, column: int) -> re.Match[str] | None:
        heading = unicodedata.normalize("NFKC", self.table.header[column])
        return re.fullmatch(self.item, heading, re.IGNORECASE | re.DOTALL)


def positive(text: str) -> float | None:
    """A maximum as an LMS writes it, perhaps with its thousands grouped."""
    try:
        number = parse_number(re.sub(r"[.,\s](?=\d{3}[.,])", "", text))
    except ValueError:
        return None
    return number if number > 0 else None


def as_html(comment: str) -> str:
    return unmarked(html.escape(comment, quote=False).replace("\n", "<br>"))


def unmarked(markup: str) -> str:
    """HTML that is no formula without the apostrophe, which the student would see."""
    return f"<p>{markup}</p>" if is_formula(markup) else markup


def _loose(title: str) -> str:
    """Makes lab1 equal Lab 1, but not Lab 11 equal Lab 1.1."""
    return "|".join(map(squash, re.split(r"(?<=\d)\W+(?=\d)", title)))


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
