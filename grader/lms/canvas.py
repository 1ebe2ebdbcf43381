"""Canvas's download and its gradebook.

A download has files like `quillmara_LATE_4412_90031_hw1.py`: the student's name, a flag if the
work is late, the user's id, the attachment's id and the file's name. The gradebook has a row per
user id, and headings like `Lab 1 (5567)`. An upload can excuse a student, but carries no comments.
"""

import re
from collections import Counter
from collections.abc import Iterator

from grader.errors import UsageError
from grader.lms.entries import Download, Entry, StaffWarning
from grader.lms.folders import is_work
from grader.lms.layout import Layout, Named, grouped
from grader.lms.roster import Grade, Gradebook, Row, Wanted, parse_maximum
from grader.lms.spreadsheets import Table, squash, write_csv
from grader.lms.tree import Node, sources_of

_NAME = re.compile(
    r"(?:(?P<hidden_late>LATE_)?anon_(?P<anonymous>[A-Za-z0-9]{5})"
    r"|(?P<name>[^.]*?)(?P<late>_LATE|_late)?_(?P<user>[1-9]\d{0,19}))"
    r"_(?:(?P<attachment>[1-9]\d{0,19})_(?P<file>.+)|(?:text|link)\.html)",
    re.DOTALL,
)
# Canvas numbers a file whose name the student has used before, anywhere in the course.
_REPEAT = re.compile(r"-(?:[1-7]|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(?:\.\w+)+$)")


def _read(nodes: list[Node]) -> Download | None:
    groups = grouped(nodes, _NAME, "name", "user", "anonymous")
    users = {group[0][0]["user"] or group[0][0]["anonymous"] for group in groups}
    # Names such as lab_1_2_alice.py and lab_1_3_bob.py fit the pattern by chance. They give
    # themselves away by all having the same user id.
    if len(users) == 1 and len(nodes) > 1 and (len(groups) > 1 or len(min(users)) < 3):
        return None
    download = Download("Canvas")
    for group in groups:
        _add(group, download)
    if len(groups) == 1 and len(nodes) > 1:
        text = f"All {len(nodes)} files are named as one Canvas user's, and were graded together."
        download.attention.append(StaffWarning(download.entries[0].student, text))
    return download


def _add(group: list[Named], download: Download) -> None:
    first = group[0][0]
    student = f"{first['name']}_{first['user']}" if first["user"] else f"anon_{first['anonymous']}"
    group.sort(key=lambda named: int(named[0]["attachment"] or 0))
    newest = {match["file"] or node.name: node for match, node in group}
    uses = Counter(_REPEAT.sub("", name) for name in newest)
    if len(newest) < len(group):
        text = "The download holds a file twice. The later upload was graded."
        download.attention.append(StaffWarning(student, text))
    if repeated := [name for name in newest if uses[name] > 1]:
        text = f"The download holds several versions of {repeated[0]}. Check which one counted."
        download.attention.append(StaffWarning(student, text))
    latest = group[-1][0]
    download.entries.append(
        Entry(
            student=student,
            name=first["name"] or "",
            ids={"canvas": (first["user"] or student,)},
            has_late_flag=True,
            late=bool(latest["late"] or latest["hidden_late"]),
            files=sources_of(original_names(newest)),
        )
    )


def original_names(files: dict[str, Node]) -> Iterator[tuple[str, Node]]:
    """One upload's files, without the numbers that Canvas added to their names."""
    plain = {name: _REPEAT.sub("", name) for name in files}
    uses = Counter(plain.values())
    for name, node in files.items():
        chosen = plain[name] if uses[plain[name]] == 1 else name
        yield chosen, node
        # Keep a data file under both names: the student may have called it part-1.csv.
        if chosen != name and not is_work(node):
            yield name, node


# Ordinary file names can look like Canvas's, so a tie is not enough.
LAYOUT = Layout(_NAME, _read, margin=1)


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
        telltales = table.columns("sisuserid|sisloginid") or (
            table.columns("section") and table.columns("student|lastname")
        )
        return bool(table.columns("id") and telltales)

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        columns = [self.table.column(squash(heading)) for heading in self._IDENTITY]
        lines = [
            [
                row.name,
                *("" if column is None else row.cells[column] for column in columns),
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
        row.name = ", ".join(cells[column] for column in reversed(self.names))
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
                return parse_maximum(line.cells[column])
        return None
