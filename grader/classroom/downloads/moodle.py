"""Moodle: `Mara Quill_731_assignsubmission_file`, as a folder or at the start of a file's name."""

import re

from grader.classroom.downloads.entries import Download, Entry
from grader.classroom.downloads.tree import Node, grouped, sources_of

# The default team has no number.
NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<number>\d*))?_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?", re.DOTALL
)


def read(nodes: list[Node]) -> Download:
    download = Download("Moodle")
    for group in grouped(nodes, NAME, "name", "number"):
        name, number = group[0][0].group("name", "number")
        download.entries.append(
            Entry(
                student=f"{name}_{number}" if number else name,
                name=name,
                ids={"participant": (number or "",)},
                files=sources_of((match["file"], node) for match, node in group),
            )
        )
    return download
