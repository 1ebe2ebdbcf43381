"""Choose among a student's attempts: the latest counts, whole."""

from collections.abc import Callable, Mapping
from datetime import datetime

from msgspec.structs import replace

from grader.classroom.downloads.entries import Attention, Download, Entry
from grader.classroom.downloads.plain import is_work
from grader.classroom.downloads.tree import Named, sources_of


def add_latest(
    download: Download,
    entry: Entry,
    group: list[Named],
    parse: Callable[[str], datetime],
    originals: Mapping[str, str] | None = None,
) -> None:
    """Each name in the group has the parts `time` and `file`.

    `originals` has the students' own names for the files that the LMS renamed.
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
    chosen = max(times, key=times.__getitem__, default=next(iter(attempts)))
    latest = attempts.pop(chosen)
    if attempts and not any(is_work(node) for _, node in latest):
        text = "The latest attempt holds no code. Earlier attempts were not graded."
        download.attention.append(Attention(entry.student, text))
    files = sources_of(
        ((originals or {}).get(node.name, match["file"]), node) for match, node in latest
    )
    download.entries.append(replace(entry, submitted=times.get(chosen), files=files))
