"""A class that no LMS laid out: a plain folder with a file, folder or zip per student."""

import re
from collections.abc import Collection

from grader.lms.entries import Download, Entry, StaffWarning, shared_start
from grader.lms.tree import Node, sources_of

# This includes archives that we cannot open, so that their students get a report that says so.
_WORK = re.compile(
    r"\.((py|ipynb)(\.txt|\.json)?|zip|rar|7z|tgz|tbz2|txz|tar(\.(gz|bz2|xz))?)\Z", re.IGNORECASE
)
CLASS_NAME = re.compile(
    r"(?<![a-z])(submissions|submitted|class|students|downloads?|export|handins|repos|clones)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_PROJECT_PARTS = {"exercises", "solutions", "src", "code", "notebooks", "tests", "docs", "data"}


def is_work(node: Node) -> bool:
    """Whether it could be a submission, judging by its kind and suffix."""
    return node.is_folder or node.is_link or bool(_WORK.search(node.name))


def stem(node: Node) -> str:
    return node.name if node.is_folder else _WORK.sub("", node.name)


def stray(node: Node) -> StaffWarning:
    return StaffWarning(
        "", f"Not graded: {node.name} is not a folder, a .py file, a notebook or an archive."
    )


def read_plain(nodes: list[Node], exercises: Collection[str]) -> Download:
    download = Download("folder", attention=[stray(node) for node in nodes if not is_work(node)])
    work = [node for node in nodes if is_work(node)]
    stems = {stem(node) for node in work}
    prefix, suffix = _shared_ends(stems)
    for node in work:
        student = stem(node)
        labels = tuple(dict.fromkeys((student, student.removeprefix(prefix).removesuffix(suffix))))
        files = sources_of([(None, node)])
        download.entries.append(
            Entry(student=student, origin=node.name, ids={"label": labels}, files=files)
        )
        original = re.sub(r"( ?\(\d+\)|( -)? copy( \d+)?)$", "", student, flags=re.IGNORECASE)
        if original != student and original in stems:
            text = f"{node.name} may be a second copy of {original}. Each was graded by itself."
            download.attention.append(StaffWarning(student, text))
        if is_part_of_work(node, exercises):
            text = (
                f"{node.name} was graded as a student, but is named like part of a submission. "
                "To grade one student's files, use `grader grade`."
            )
            download.attention.append(StaffWarning(student, text))
        elif CLASS_NAME.fullmatch(student) or (len(work) == 1 and node.name.endswith(".zip")):
            text = f"{node.name} was graded as one student. If it is a class, give it as the path."
            download.attention.append(StaffWarning(student, text))
    return download


def _shared_ends(stems: set[str]) -> tuple[str, str]:
    """The words that begin and end every name, as hw1- does in hw1-mquill."""
    if len(stems) < 3:
        return "", ""
    start = shared_start(stems)
    end = shared_start([name[::-1] for name in stems])
    return re.sub(r"[^-_ ]*$", "", start), re.sub(r"[^-_ ]*$", "", end)[::-1]


def is_part_of_work(node: Node, exercises: Collection[str]) -> bool:
    """Whether it is named like a part of one submission, such as an exercise or src/."""
    return stem(node).lower() in exercises or (node.is_folder and node.name in _PROJECT_PARTS)
