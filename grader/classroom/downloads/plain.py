"""A folder with one entry per student: a file, a zip, a folder or a git clone."""

import re
from collections.abc import Collection

from grader.classroom.downloads.entries import Attention, Download, Entry
from grader.classroom.downloads.tree import Node

# Archives that we cannot open count too: their authors handed something in, and are told so.
_WORK = re.compile(
    r"\.((py|ipynb)(\.txt|\.json)?|zip|rar|7z|tgz|tar(\.(gz|bz2|xz))?)\Z", re.IGNORECASE
)
_CLASS_FOLDER = re.compile(
    r"(?<![a-z])(submissions|submitted|class|students|downloads?|export|handins|repos|clones)"
    r"(?![a-z])",
    re.IGNORECASE,
)
_FEW = 3


def is_work(node: Node) -> bool:
    return node.is_folder or node.is_link or bool(_WORK.search(node.name))


def stem(node: Node) -> str:
    return node.name if node.is_folder else _WORK.sub("", node.name)


def unmatched(node: Node, reason: str) -> Attention:
    return Attention("", f"Not graded: {node.name} {reason}.")


def stray(node: Node) -> Attention:
    return unmatched(node, "is not a folder, a .py file, a notebook or a zip")


def read_plain(nodes: list[Node], exercises: Collection[str]) -> Download:
    download = Download("folder", attention=[stray(node) for node in nodes if not is_work(node)])
    work = [node for node in nodes if is_work(node)]
    stems = {stem(node) for node in work}
    for node in work:
        student = stem(node)
        files = tuple(node.sources("" if node.is_folder else node.name))
        download.entries.append(
            Entry(student=student, origin=node.name, ids={"label": (student,)}, files=files)
        )
        original = re.sub(r"( ?\(\d+\)|( -)? copy( \d+)?)$", "", student, flags=re.IGNORECASE)
        if original != student and original in stems:
            text = f"{node.name} may be a second copy of {original}. Each was graded by itself."
            download.attention.append(Attention(student, text))
        if _is_exercise(node, exercises):
            text = (
                f"{node.name} was graded as a student, though it is named like an exercise. "
                "To grade one student's files, use `grader grade`."
            )
            download.attention.append(Attention(student, text))
        elif _CLASS_FOLDER.fullmatch(student):
            text = f"{node.name} was graded as one student. If it is a class, name it as the path."
            download.attention.append(Attention(student, text))
    return download


def wraps_class(folder: Node, exercises: Collection[str]) -> tuple[bool, bool]:
    """Whether a lone folder holds the class and not one student's work, and whether that is sure."""
    work = [node for node in folder.children if is_work(node)]
    own = [node for node in work if _is_exercise(node, exercises)]
    if own and len(own) == len(work):
        # A folder named after the exercise may itself hold the class.
        inner = len(work) == 1 and work[0].is_folder and wraps_class(work[0], exercises)[0]
        return inner, True
    if _CLASS_FOLDER.search(folder.name):
        return True, True
    if folder.is_clone or 2 * len(own) >= len(work):
        return False, len(work) <= 1 or (folder.is_clone and bool(own))
    if len(work) == 1:
        return work[0].is_folder and _holds_students(work[0], exercises), True
    return True, len(work) > _FEW or all(node.is_folder for node in work)


def _holds_students(folder: Node, exercises: Collection[str]) -> bool:
    return wraps_class(folder, exercises)[0]


def _is_exercise(node: Node, exercises: Collection[str]) -> bool:
    return stem(node).lower() in exercises or node.name == "exercises"
