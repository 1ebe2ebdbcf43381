"""Blackboard: `Lab 1_mquill_attempt_2026-03-03-21-05-09_hw1.py`, and a `.txt` receipt beside it."""

import re
from contextlib import suppress
from datetime import datetime

from grader import limits
from grader.classroom.downloads.attempts import add_latest
from grader.classroom.downloads.entries import Attention, Download, Entry
from grader.classroom.downloads.naming import shared_start
from grader.classroom.downloads.tree import Named, Node, grouped
from grader.submission.archive import Unreadable

NAME = re.compile(
    r"(?P<head>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)?", re.DOTALL
)
_SIGNED = re.compile(r"[^:\n]{1,40}: *(?P<name>[^\n]{0,200}) \((?P<user>[^()\n]+)\)\s*$", re.M)


def read(nodes: list[Node]) -> Download:
    groups = {group[0][0]["head"]: group for group in grouped(nodes, NAME, "head")}
    signed = {head: found for head, group in groups.items() if (found := _signature(head, group))}
    # Titles and usernames may both hold underscores. Receipts show where one ends.
    titles = {head.removesuffix(user) for head, (_, user) in signed.items()}
    shared = shared_start(groups)
    title = min(titles) if len(titles) == 1 else shared[: shared.rfind("_") + 1]
    download = Download("Blackboard")
    if len(titles) > 1:
        text = f"The download mixes assignments: {', '.join(t[:-1] for t in sorted(titles)[:5])}."
        download.attention.append(Attention("", text))
    for head, group in groups.items():
        name, user = signed.get(head, ("", head.removeprefix(title)))
        entry = Entry(student=user, name=name, origin=head, ids={"label": (user,)})
        add_latest(download, entry, group, _time)
    return download


def _signature(head: str, group: list[Named]) -> tuple[str, str] | None:
    """The name and username on a receipt."""
    for match, node in group:
        if not match["file"]:
            with suppress(Unreadable, OSError):
                line = _SIGNED.match(node.read(limits.MB).decode(errors="replace").lstrip())
                if line and head.endswith(f"_{line['user']}"):
                    return line["name"], line["user"]
    return None


def _time(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
