"""Open a class for grading."""

import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from grader.classroom.downloads.entries import Download
from grader.classroom.downloads.layout import read_layout
from grader.classroom.downloads.naming import assign_ids
from grader.classroom.downloads.tree import Node, folder_tree, zip_tree
from grader.errors import UsageError
from grader.submission.archive import ZIP_FAULTS, Unreadable


@contextmanager
def read_class(
    path: Path, exercises: Collection[str] = (), leave_out: Iterable[Path | None] = ()
) -> Iterator[Download]:
    """The class at `path`. The names of `exercises` help to tell a class from one student."""
    with ExitStack() as stack:
        try:
            root = _open(path, [other for other in leave_out if other], stack)
            download = read_layout(root, {name.lower() for name in exercises})
        except OSError as fault:
            raise UsageError(f"Cannot read {fault.filename or path}: {fault.strerror}.") from None
        except Unreadable as fault:
            raise UsageError(f"Refused {path}. {fault}") from None
        if not download.entries:
            found = "".join(f" {item.text}" for item in download.attention[:3])
            raise UsageError(f"{path} holds no submissions.{found}")
        yield assign_ids(download)


def _open(path: Path, leave_out: list[Path], stack: ExitStack) -> Node:
    if path.is_dir():
        return folder_tree(path.resolve(), leave_out)
    size = path.stat().st_size
    if path.is_file():
        with suppress(*ZIP_FAULTS):
            return zip_tree(stack.enter_context(zipfile.ZipFile(path)), size)
    raise UsageError(
        f"{path} is neither a folder nor a whole zip file. If it is a download, fetch it again. "
        "To grade one submission, use `grader grade`."
    )
