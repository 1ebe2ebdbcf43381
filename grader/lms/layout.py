"""What the LMSs' downloads have in common: names that tell whose file it is, and of when."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from grader.lms.entries import Download, Entry
from grader.lms.tree import Node, sources_of

# A file or folder, with the match of its name against an LMS's pattern.
Named = tuple[re.Match[str], Node]


class Layout(Struct, frozen=True):
    """How to recognise and read one LMS's download."""

    # Matches the name of each file or folder that holds a student's work.
    pattern: re.Pattern[str]
    # Takes the nodes that match. Returns None if they are not from this LMS after all.
    read: Callable[[list[Node]], Download | None]
    # Files that the LMS adds, which belong to no student.
    own_files: tuple[str, ...] = ()
    # The matching names must outnumber the other submissions by at least this many.
    margin: int = 0

    def matches(self, node: Node) -> bool:
        return bool(self.pattern.fullmatch(node.name))


def grouped(nodes: list[Node], pattern: re.Pattern[str], *keys: str) -> list[list[Named]]:
    """The nodes whose names match, gathered by the named parts of the pattern."""
    groups: dict[tuple[str, ...], list[Named]] = {}
    for node in nodes:
        if match := pattern.fullmatch(node.name):
            groups.setdefault(tuple(match[key] for key in keys), []).append((match, node))
    return list(groups.values())


def add_uploads(
    download: Download,
    entry: Entry,
    group: list[Named],
    parse: Callable[[str], datetime],
    originals: Mapping[str, str] | None = None,
) -> None:
    """Add `entry` to the download, with the files and the times of the student's uploads.

    Each match in `group` has the parts `time`, which `parse` reads, and `file`. `originals` has
    the student's own names for the files that the LMS renamed.
    """
    attempts: dict[str, list[Named]] = {}
    for named in group:
        attempts.setdefault(named[0]["time"], []).append(named)
    times = {}
    for text in attempts:
        try:
            times[text] = parse(text).replace(tzinfo=None)
        except ValueError as fault:
            if len(attempts) > 1:
                problem = f"The latest attempt is unknown, because the date {text} {fault}."
                download.entries.append(replace(entry, problem=problem))
                return
    uploads = []
    for text in sorted(attempts, key=lambda text: times.get(text, datetime.min)):
        files = sources_of(
            ((originals or {}).get(node.name, match["file"]), node)
            for match, node in attempts[text]
        )
        uploads.append(replace(entry, submitted=times.get(text), files=files))
    download.entries.append(latest_of(uploads))


def latest_of(uploads: list[Entry]) -> Entry:
    """The last of a student's uploads, which carries the others."""
    return replace(uploads[-1], earlier=tuple(uploads[:-1]))
