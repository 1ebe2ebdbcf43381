"""Brightspace's download and its grade export.

A download has a folder like `5120-8841 - Mara Quill - Mar 3, 2026 105 PM` for each attempt, or
files whose names start that way. The gradebook has a row per OrgDefinedId or username, and
headings like `Lab 1 Points Grade`. An upload carries no comments.
"""

import re
from datetime import datetime

from grader.errors import UsageError
from grader.lms.dates import parse_lms_time
from grader.lms.entries import Download, Entry
from grader.lms.layout import Layout, add_uploads, grouped
from grader.lms.roster import Grade, Gradebook, Row, Wanted
from grader.lms.spreadsheets import Table, squash, write_csv
from grader.lms.tree import Node
from grader.text import some

_NAME = re.compile(
    r"(?P<user>\d+)-(?P<assignment>\d+) - (?P<name>.{1,200}?) ?- "
    # No dash with a space follows in the time, so a name or a student number is not taken for it.
    r"(?P<time>(?:(?!- ).){0,30}20\d\d(?:(?!- ).){0,20}?\s(?:(?!- ).){0,8}?\d\d(?:(?! - ).){0,12})"
    r"(?: - (?P<file>.+))?",
    re.DOTALL,
)
# File names cannot hold the colon, so 1:05 PM arrives as 105 PM.
_CLOCK = re.compile(r"(?<=\s)(\d{1,2})[_.h]?(\d\d)(?=\s*(?:[AP]\.?M\.?)?$)", re.IGNORECASE)


def _read(nodes: list[Node]) -> Download:
    assignments = [group[0][0]["assignment"] for group in grouped(nodes, _NAME, "assignment")]
    if len(assignments) > 1:
        raise UsageError(
            f"This Brightspace download mixes several assignments: {some(assignments)}. "
            "That is the second number in each name. Keep one assignment's files, or download "
            "it again by itself."
        )
    download = Download("Brightspace")
    for group in grouped(nodes, _NAME, "user"):
        name, user = group[0][0].group("name", "user")
        # Some sites put a username or student number before the name, or a number after it.
        label, _, rest = name.partition(" - ")
        if re.search(r"\d", rest) and not re.search(r"\d", label):
            label, rest = rest, label
        is_username = label.islower() and " " not in label and not rest.islower()
        if not is_username and not re.search(r"[\d@_]", label):
            rest = ""  # the dash is part of the name, as in Mary - Jo Kim
        entry = Entry(
            student=f"{rest or name}_{user}",
            name=rest or name,
            ids={"label": (label,)} if rest else {},
        )
        add_uploads(download, entry, group, _time)
    return download


def _time(text: str) -> datetime:
    return parse_lms_time(_CLOCK.sub(r"\1:\2", text))


LAYOUT = Layout(_NAME, _read, own_files=("index.html",))


class Brightspace(Gradebook):
    kind = "brightspace"
    item = r"(?P<title>.+) Points Grade(?: <(?:[^>]*Max ?Points: ?(?P<most>[\d.,]+))?[^>]*>)?"

    @classmethod
    def fits(cls, table: Table) -> bool:
        telltales = table.columns("orgdefinedid|endoflineindicator")
        return bool(telltales and table.columns("orgdefinedid|username"))

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        kept = self.table.columns("orgdefinedid|username")
        names = [
            "Username" if "user" in squash(self.table.header[column]) else "OrgDefinedId"
            for column in kept
        ]
        header = [*names, re.sub(r" <[^<]*>$", "", self.heading), "End-of-Line Indicator"]
        lines: list[list[str | float]] = [
            [*(row.cells[column] for column in kept), grade.score, "#"]
            for row, grade in grades.items()
            if grade.score is not None
        ]
        return write_csv([header, *lines])

    def _new_heading(self, wanted: Wanted) -> str:
        return f"{super()._new_heading(wanted).removesuffix(' Points Grade')} Points Grade"
