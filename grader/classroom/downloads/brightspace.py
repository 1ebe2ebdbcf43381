"""Brightspace: `5120-8841 - Mara Quill - Mar 3, 2026 105 PM`, as a folder or before ` - hw1.py`."""

import re
from datetime import datetime

from grader.classroom.downloads.attempts import add_latest
from grader.classroom.downloads.entries import Download, Entry
from grader.classroom.downloads.tree import Node, grouped
from grader.classroom.moments import parse_lms_time

NAME = re.compile(
    r"(?P<user>\d+)-\d+ - (?P<name>.{1,200}?) ?- "
    r"(?P<time>(?:(?! - ).){0,30}20\d\d(?:(?! - ).){0,20}?\d\d(?:(?! - ).){0,12})"
    r"(?: - (?P<file>.+))?",
    re.DOTALL,
)
# File names cannot hold the colon, so 1:05 PM arrives as 105 PM.
_CLOCK = re.compile(r"(?<=\s)(\d{1,2})[_.h]?(\d\d)(?=\s*(?:[AP]\.?M\.?)?$)", re.IGNORECASE)


def read(nodes: list[Node]) -> Download:
    download = Download("Brightspace")
    for group in grouped(nodes, NAME, "user"):
        name, user = group[0][0].group("name", "user")
        # Some sites put a username or student number before the name.
        label, _, rest = name.partition(" - ")
        entry = Entry(
            student=f"{rest or name}_{user}",
            name=rest or name,
            ids={"label": (label,)} if rest else {},
        )
        add_latest(download, entry, group, _time)
    return download


def _time(text: str) -> datetime:
    return parse_lms_time(_CLOCK.sub(r"\1:\2", text))
