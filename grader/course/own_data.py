"""Tell a student's own data files from those that the handout or an earlier check put there."""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec

from grader.course import environment, recording
from grader.course.course import CONFIG_NAME, PUBLIC_FOLDER, Course
from grader.errors import UsageError
from grader.submission.files import Reader, Submission, gather
from grader.text import valid_text

MANIFEST_NAME = ".generated.json"

_DRAFTS = ("~", "#", ".save")  # as editors name them
_REPORTS = ("result.json", "report.html", "junit.xml", "summary.md", "staff/report.html")


class _Listing(msgspec.Struct):
    files: dict[str, str]


def read_own(path: Path, course: Course) -> Submission:
    """Read the work at a path that the user typed. If that is a link to a folder, follow it."""
    if not os.path.lexists(path):
        raise UsageError(f"There is no file or folder {path}.")
    if path.is_dir():
        path = path.resolve()
    student, name = (path.name, "") if path.is_dir() else (path.stem, path.name)
    return gather_own(valid_text(student), lambda reader: reader.add_path(str(path), name), course)


def gather_own(student: str, add: Callable[[Reader], None], course: Course) -> Submission:
    def add_own(reader: Reader) -> None:
        add(reader)
        names = {*reader.data, *reader.left_out}
        foreign = {str(path) for name in names for path in _generated(name, names, student, course)}
        foreign |= {name for name in names if name.endswith(_DRAFTS)}
        reader.data = {
            name: content for name, content in reader.data.items() if name not in foreign
        }
        reader.left_out = [name for name in reader.left_out if name not in foreign]

    return gather(student, add_own)


def _generated(name: str, names: set[str], student: str, course: Course) -> Iterator[PurePosixPath]:
    """The generated files that this one implies: `recorded.json` marks a handout's exercise."""
    path = PurePosixPath(name)
    folder = path.parent
    if path.name == "report.html" and str(folder / "result.json") in names:
        yield from (folder / report for report in _REPORTS)
    elif path.name == CONFIG_NAME:
        yield from (path, folder / environment.FILE_NAME)
        if folder.name == PUBLIC_FOLDER:
            yield from (folder.parent / "README.md", folder.parent / "requirements.txt")
    elif path.name.startswith("rectify_grader-") and path.suffix == ".whl":
        yield path
    elif path.name == recording.FILE_NAME:
        # A folder that is handed in by itself gives the submission its name.
        exercise = folder.name or student
        if exercise in course.exercises:
            given = (
                recording.FILE_NAME,
                "hints.toml",
                "exercise.toml",
                *_given_with(exercise, course),
            )
            yield from (PurePosixPath(posixpath.normpath(folder / file)) for file in given)


def _given_with(exercise: str, course: Course) -> list[str]:
    """The exercise's data and figures, by name: a student's own files may lie among them."""
    listed = course.exercises[exercise].handed_out_files
    if course.is_full:
        folder = course.folder / exercise
        paths = (path for part in ("data", "figures") for path in (folder / part).rglob("*"))
        return [*(path.relative_to(folder).as_posix() for path in paths), *listed]
    for top, prefix in ((course.folder, ""), (course.folder.parent, f"{PUBLIC_FOLDER}/")):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            text = (top / MANIFEST_NAME).read_text(encoding="utf-8-sig")
            names = msgspec.json.decode(text, type=_Listing).files
            start = f"{prefix}{exercise}/"
            return [
                *listed,
                *(name.removeprefix(start) for name in names if name.startswith(start)),
            ]
    # Without a manifest, keep the data: one file too many does no harm.
    return [f"figures/{path.name}" for path in (course.folder / exercise).glob("figures/*")]
