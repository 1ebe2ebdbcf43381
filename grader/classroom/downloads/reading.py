"""Open a class for grading."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.classroom.downloads.entries import Download
from grader.classroom.downloads.layout import read_layout
from grader.classroom.downloads.naming import assign_ids
from grader.classroom.downloads.sources import close_zip
from grader.classroom.downloads.tree import folder_tree, zip_tree
from grader.errors import UsageError
from grader.submission.archive import Unreadable


@contextmanager
def read_class(
    path: Path, exercises: Collection[str] = (), leave_out: Iterable[Path | None] = ()
) -> Iterator[Download]:
    """The class at `path`. The names of `exercises` help to tell a class from one student."""
    path = path.resolve()
    try:
        yield _read(path, {name.lower() for name in exercises}, [p for p in leave_out if p])
    finally:
        close_zip(str(path))


def _read(path: Path, exercises: Collection[str], leave_out: list[Path]) -> Download:
    try:
        root = folder_tree(path, leave_out) if path.is_dir() else zip_tree(path)
        download = read_layout(root, exercises)
    except OSError as fault:
        raise UsageError(f"Cannot read {fault.filename or path}: {fault.strerror}.") from None
    except Unreadable as fault:
        raise UsageError(f"Refused {path}. {fault}") from None
    if not download.entries:
        found = "".join(f" {item.text}" for item in download.attention[:3])
        raise UsageError(f"{path} holds no submissions.{found}")
    return assign_ids(download)
