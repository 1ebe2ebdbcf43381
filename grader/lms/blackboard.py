"""Blackboard's download and its Grade Center export.

A download has files like `Lab 1_mquill_attempt_2026-03-03-21-05-09_hw1.py`, and a `.txt` receipt
for each attempt. The gradebook has a row per username, and headings like
`Lab 1 [Total Pts: 10 Score] |5567`. An upload can carry comments.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from grader import limits
from grader.lms.entries import Download, Entry, StaffWarning, shared_start
from grader.lms.layout import Layout, Named, add_uploads, grouped
from grader.lms.roster import Grade, Gradebook, Row, as_html
from grader.lms.spreadsheets import Table, write_csv
from grader.lms.tree import Node
from grader.submission.files import Unreadable

_NAME = re.compile(
    r"(?P<head>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)?", re.DOTALL
)
_SIGNED = re.compile(r"[^:\n]{1,40}: *(?P<name>[^\n]{0,200}) \((?P<user>[^()\n]+)\)\s*$", re.M)
# In any language, a receipt gives each file's original name, and below it the stored one.
_RENAMED = re.compile(
    r"^\t[^:\n]+: *(?P<original>[^/\\\r\n]+)\r?\n\t[^:\n]+: *(?P<stored>.+_attempt_[^\r\n]+)", re.M
)


def _read(nodes: list[Node]) -> Download:
    groups = {group[0][0]["head"]: group for group in grouped(nodes, _NAME, "head")}
    signed = {head: found for head, group in groups.items() if (found := _signature(head, group))}
    # Titles and usernames may both hold underscores. Receipts show where one ends.
    titles = {head.removesuffix(user) for head, (_, user) in signed.items()}
    shared = shared_start(groups)
    title = min(titles) if len(titles) == 1 else shared[: shared.rfind("_") + 1]
    download = Download("Blackboard")
    if len(titles) > 1:
        mixed = ", ".join(prefix[:-1] for prefix in sorted(titles)[:5])
        text = f"The download mixes assignments: {mixed}."
        download.attention.append(StaffWarning("", text))
    for head, group in groups.items():
        name, user = signed.get(head, ("", head.removeprefix(title)))
        entry = Entry(student=user, name=name, origin=head, ids={"label": (user,)})
        add_uploads(download, entry, group, _time, _originals(group))
    return download


def _signature(head: str, group: list[Named]) -> tuple[str, str] | None:
    """The name and username on a receipt."""
    for receipt in _receipts(group):
        line = _SIGNED.match(receipt.lstrip())
        if line and head.endswith(f"_{line['user']}"):
            return line["name"], line["user"]
    return None


def _originals(group: list[Named]) -> dict[str, str]:
    """The student's own name for each stored file, since their code opens data by that name."""
    pairs = (pair for receipt in _receipts(group) for pair in _RENAMED.finditer(receipt))
    return {pair["stored"]: pair["original"] for pair in pairs}


def _receipts(group: list[Named]) -> Iterator[str]:
    for match, node in group:
        if not match["file"]:
            with suppress(Unreadable, OSError):
                yield node.read(limits.MB).decode(errors="replace")


def _time(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")


LAYOUT = Layout(_NAME, _read)


class Blackboard(Gradebook):
    kind = "blackboard"
    item = r"(?P<title>.+?)(?: \[[^\[\]:]*: *(?:up to )?(?P<most>[\d.,]+)?[^\[\]]*\])? ?\|\d+"

    @classmethod
    def fits(cls, table: Table) -> bool:
        telltales = table.columns("lastaccess|availability") or any(
            re.search(r"\|\d+$", heading) for heading in table.header
        )
        return bool(table.columns("username") and telltales)

    def upload(self, grades: dict[Row, Grade], total: float) -> bytes:
        kept = sorted({*self.names, *self.labels})
        header = [*(self.table.header[column] for column in kept), self.heading]
        comments = any(grade.comment for grade in grades.values())
        extra = ["Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"]
        lines: list[list[str | float]] = [[*header, *extra * comments]]
        for row, grade in grades.items():
            if grade.score is not None:
                feedback = ["", "", as_html(grade.comment), "HTML"] * comments
                lines.append([*(row.cells[column] for column in kept), grade.score, *feedback])
        return write_csv(lines, quote_all=True)
