"""Signs that the files on disk are behind what the student sees in an editor or a notebook."""

import ast
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.student.state import recall, remember
from grader.student.work import Work
from grader.submission.cells import is_notebook
from grader.submission.finder import SubmissionFiles
from grader.submission.statement import Parsed

# Where Vim, nano, Kate, Emacs and Jupyter keep changes that are not yet in the file.
_DRAFTS = (".{}.swp", ".{}.swo", "{}.save", ".{}.kate-swp", "#{}#", ".#{}", ".~{}")
_SWAP_START, _SWAP_MODIFIED_AT = b"b0", 1007


class _Checked(Struct):
    """The definitions that a check cell last tested: a digest of each, by name."""

    time: float
    digests: dict[str, int]


def remember_checked(course: Course, exercise: Exercise, definitions: dict[str, Parsed]) -> None:
    digests = {name: _digest(statement) for name, statement in definitions.items()}
    with suppress(OSError):  # no reason to withhold a check's result
        remember(course, f"checked-{exercise.id}", _Checked(time.time(), digests))


def unsaved(work: Work, files: dict[str, bytes]) -> Iterator[str]:
    for name in files:
        if draft := _draft_of(work.folder / name):
            yield f"{name} may have changes that your editor has not saved: it keeps {draft.name}."
    notebooks = {name: data for name, data in files.items() if is_notebook(name)}
    for exercise in work.exercises:
        if checked := recall(work.course, f"checked-{exercise.id}", _Checked):
            yield from _behind_kernel(work, notebooks, exercise, checked)


def _draft_of(file: Path) -> Path | None:
    for draft in (file.with_name(pattern.format(file.name)) for pattern in _DRAFTS):
        with suppress(OSError):
            if draft.lstat().st_mtime >= file.stat().st_mtime and not _is_clean_swap(draft):
                return draft
    return None


def _is_clean_swap(draft: Path) -> bool:
    """Whether it is a swap file without changes. Vim and nano keep one for every open file."""
    if not draft.is_file():
        return False
    with draft.open("rb") as stream:
        header = stream.read(_SWAP_MODIFIED_AT + 1)
    return header.startswith(_SWAP_START) and header[_SWAP_MODIFIED_AT:] == b"\0"


def _behind_kernel(
    work: Work, notebooks: dict[str, bytes], exercise: Exercise, checked: _Checked
) -> Iterator[str]:
    """A warning if the saved notebook lacks definitions that its check cell has tested since."""
    submitted = SubmissionFiles(notebooks)
    sources = submitted.candidates(exercise.id, exercise.outline.members)
    sources += [submitted.source(file) for file in submitted.readable if exercise.is_named_by(file)]
    paths = [path for source in sources if (path := work.folder / source.file).is_file()]
    if not paths or any(path.stat().st_mtime > checked.time for path in paths):
        return
    saved = {
        _digest(statement)
        for source in sources
        for statement in source.statements
        if isinstance(statement, Parsed)
    }
    if names := [name for name, digest in checked.digests.items() if digest not in saved]:
        yield (
            f"{sources[0].file} does not hold the {quoted(names)} that its check cell last tested. "
            "Save the notebook."
        )


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _digest(statement: Parsed) -> int:
    return zlib.crc32(ast.unparse(statement.node).encode(errors="replace"))
