"""nbgrader's `submitted/<student>/<assignment>/`, where `timestamp.txt` says when work arrived."""

import re
import zoneinfo
from collections.abc import Collection
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import UsageError
from grader.lms.dates import parse_date
from grader.lms.entries import Download, Entry, StaffWarning
from grader.lms.folders import is_work, stray
from grader.lms.tree import Node, sources_of
from grader.submission.files import Unreadable
from grader.text import decode_unicode, some

_TIMESTAMP = "timestamp.txt"
_TIMESTAMP_BYTES = 1000
_OWN_FILES = (_TIMESTAMP, "submission_secret.txt")
_ZONE = re.compile(r"(?<= )([A-Z]\w+(/[\w+-]+)+|[A-Z]{3,5}|ChST)(?= |$)")


class Wanted(Struct, frozen=True):
    """The assignment to take from a folder that holds several."""

    # Empty if the instructor named none.
    name: str = ""
    zone: tzinfo | None = None
    # The names of all the course's assignments.
    among: Collection[str] = ()


def is_submitted_folder(folder: Node, wanted: Wanted) -> bool:
    """Most students must fit, so that one student's files cannot decide it."""
    students = [_inside(node) for node in folder.children if is_work(node)]
    students = [nodes for nodes in students if nodes] or [[]]
    if 2 * sum(any(map(_timestamp_file, nodes)) for nodes in students) > len(students):
        return True
    # Work that was collected by hand has no timestamps.
    names = {name.casefold() for name in wanted.among}
    named = [
        [node.is_folder and node.name.casefold() in names for node in nodes] for nodes in students
    ]
    if folder.name == "submitted":
        return 2 * sum(map(any, named)) > len(students)
    is_found = any(_is_named(node, wanted.name) for nodes in students for node in nodes)
    return is_found and all(map(all, named))


def refuse_whole_course(folder: Node) -> None:
    """Its `source` and `release` would be graded as students."""
    names = {node.name for node in folder.children}
    if "submitted" in names and names & {"source", "nbgrader_config.py"}:
        raise UsageError(
            "This is a whole nbgrader course. Give its folder `submitted` as the path."
        )


def read_submitted(folder: Node, wanted: Wanted) -> Download:
    name = _choose(folder, wanted)
    download = Download("nbgrader")
    for student in folder.children:
        if is_work(student):
            _add_student(download, student, name, wanted.zone)
        else:
            download.attention.append(stray(student))
    return download


def _choose(folder: Node, wanted: Wanted) -> str:
    found = [node for student in folder.children for node in _inside(student) if node.is_folder]
    names = sorted({node.name for node in found})
    if any(_is_named(node, wanted.name) for node in found):
        return wanted.name
    if wanted.name:
        raise UsageError(
            f"No student has a folder for the assignment {wanted.name}. Found: {some(names)}."
        )
    if len(names) > 1:
        raise UsageError(f"The folder holds work on {some(names)}. Choose one with -a.")
    return names[0]


def _add_student(download: Download, student: Node, name: str, zone: tzinfo | None) -> None:
    def warn(text: str) -> None:
        download.attention.append(StaffWarning(student.name, text))

    entry = Entry(student=student.name, origin=student.name, ids={"label": (student.name,)})
    try:
        nodes: list[Node] = list(student.children)
    except OSError as fault:
        problem = f"The submission could not be read: {fault.strerror}."
        download.entries.append(replace(entry, problem=problem))
        return
    folders = [node for node in nodes if _is_named(node, name)]
    folders.sort(key=lambda node: node.name != name)
    if not folders:
        found = f" Found: {some([node.name for node in nodes])}." if nodes else ""
        text = f"No submission from {student.name}, who has no folder {name}.{found}"
        download.attention.append(StaffWarning("", text))
        return
    work, *twins = folders
    if outside := [node.name for node in nodes if not node.is_folder or node in twins]:
        warn(f"Only the folder {work.name} was graded, not {some(outside)}.")
    submitted = None
    try:
        if file := _timestamp_file(work):
            submitted = parse_timestamp(decode_unicode(file.read(_TIMESTAMP_BYTES)), zone)
    except (ValueError, Unreadable, OSError) as fault:
        reason = fault if isinstance(fault, ValueError) else "cannot be read"
        warn(f"The time in {_TIMESTAMP} {reason}, so there is no late penalty.")
    try:
        files = sources_of((node.name, node) for node in work.children if _is_students(node))
    except OSError:  # reported when the student is graded
        files = sources_of([(None, work)])
    download.entries.append(replace(entry, submitted=submitted, files=files))


def parse_timestamp(text: str, near: tzinfo | None) -> datetime:
    """A time without a zone is in UTC, as nbgrader takes it.

    An abbreviation such as CST has several meanings, of which the closest to `near` is taken.
    """
    text = " ".join(text.split())
    found = _ZONE.search(text)
    if not found or found[0] in ("UTC", "GMT"):
        time = parse_date(text)
        return time.replace(tzinfo=time.tzinfo or UTC)
    time = parse_date(text.replace(found[0], " "))
    if time.tzinfo:
        return time
    if "/" in found[0] and found[0] in _zones():
        return time.replace(tzinfo=zoneinfo.ZoneInfo(found[0]))
    offsets = _abbreviations(time.year).get(found[0])
    if not offsets:
        raise ValueError(f"has the unknown zone {found[0]}")
    local = time.replace(tzinfo=near).utcoffset() or timedelta()
    return time.replace(tzinfo=timezone(min(sorted(offsets), key=lambda one: abs(one - local))))


_zones = cache(zoneinfo.available_timezones)


@cache
def _abbreviations(year: int) -> dict[str | None, set[timedelta]]:
    offsets: dict[str | None, set[timedelta]] = {}
    for zone in map(zoneinfo.ZoneInfo, _zones()):
        for time in (datetime(year, month, 15, tzinfo=zone) for month in (1, 7)):
            offsets.setdefault(time.tzname(), set()).add(time.utcoffset() or timedelta())
    return offsets


def _inside(node: Node) -> list[Node]:
    try:
        return list(node.children)
    except OSError:
        return []


def _is_named(node: Node, name: str) -> bool:
    return node.is_folder and node.name.casefold() == name.casefold()


def _is_students(node: Node) -> bool:
    return node.name.lower() not in _OWN_FILES


def _timestamp_file(folder: Node) -> Node | None:
    return next((node for node in _inside(folder) if node.name.lower() == _TIMESTAMP), None)
