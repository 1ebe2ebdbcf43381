"""All that a grade rests on, as digests. Work is graded again when one of them changes."""

import hashlib
import re
import sys
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.course.exercise import Exercise
from grader.course.model import CONFIG_NAME, Course
from grader.submission.files import is_clutter

_PACKAGE = Path(__file__).parents[1]
# These parts of the package cannot change a score.
_AFTER_GRADING = {"report", "classroom", "cli", "ci"}


class Basis(Struct, frozen=True):
    # By what to tell the instructor when it changes. These touch every exercise.
    shared: dict[str, str]
    exercises: dict[str, str]
    # The program that renders the pages.
    renderer: str


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()[:32]


def basis_of(
    course: Course, exercises: Sequence[Exercise], *, sandbox: bool, outside: Sequence[Path]
) -> Basis:
    """`outside` are paths that are no part of the course, even if they lie in its folder."""
    config = course.config
    ids = [exercise.id for exercise in exercises]
    files = CourseFiles(course, outside)
    return Basis(
        shared={
            "the seed": digest(str(course.seed)),
            "the limits": digest(config.limits),
            "the course's settings": digest([config.title, config.libraries, config.feedback]),
            # It decides which of a student's files counts for which exercise.
            "the choice of exercises": digest(ids),
            "the sandbox": digest(sandbox),
            "the grader": grading_code(),
            "Python or a library": digest([sys.version, _installed()]),
        },
        exercises={name: digest(files.needed_by([name])) for name in ids},
        renderer=digest(_read(_PACKAGE, _walk(_PACKAGE / "report"))),
    )


def grading_code() -> str:
    """Stands for the grader's version, which an editable or git install never changes."""
    parts = [part for part in _children(_PACKAGE) if part.name not in _AFTER_GRADING]
    return digest(_read(_PACKAGE, (path for part in parts for path in _walk(part))))


class CourseFiles:
    """Which of a course's files its exercises use."""

    def __init__(self, course: Course, outside: Sequence[Path]) -> None:
        self._course = course
        self._folder = course.folder
        self._outside = {path.resolve() for path in outside}
        self._parts = {
            part.name: part
            for part in _children(self._folder)
            if part.name != CONFIG_NAME and part not in self._outside
        }

    def to_ship(self, ids: Sequence[str]) -> dict[str, bytes]:
        """Enough for another machine to open the course and grade these exercises."""
        modules = [exercise.module for exercise in self._course.exercises.values()]
        return _read(self._folder, [self._folder / CONFIG_NAME, *modules]) | self.needed_by(ids)

    def needed_by(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The exercises' folders, the shared modules, and whatever those reach for."""
        files: dict[str, bytes] = {}
        pending = {*ids, *(name for name in self._parts if name.endswith(".py"))}
        unvisited = set(self._parts)
        while pending := pending & unvisited:
            name = pending.pop()
            unvisited.remove(name)
            found = _read(self._folder, _walk(self._parts[name], self._outside))
            files |= found
            for path, data in found.items():
                if path.endswith(".py"):
                    pending |= self._reached(data.decode(errors="replace"), unvisited)
        return dict(sorted(files.items()))

    def _reached(self, source: str, parts: Iterable[str]) -> set[str]:
        """What code may import or open. Too many parts cost time; too few, a stale grade."""
        words = set(re.findall(r"\w+", source))
        # An exercise's id is often a function's name too, so a mere mention of it is not enough.
        if not re.search(r"""__file__|\.\./|\.\.["']""", source):
            source = " ".join(re.findall(r"\bfrom\s*\.[\w. ]*import\s*(?:\([^)]*\)|.*)", source))
        outward = set(re.findall(r"\w+", source))
        return {
            name
            for name in parts
            if set(re.findall(r"\w+", name))
            <= (outward if name in self._course.exercises else words)
        }


def _installed() -> list[str]:
    """Every distribution with its version, since student code may import any of them."""
    folders = [Path(entry) for entry in sys.path if Path(entry).is_dir()]
    return sorted({found.name for folder in folders for found in folder.glob("*.*-info")})


def _children(folder: Path) -> list[Path]:
    return sorted(child for child in folder.iterdir() if not is_clutter(child.name))


def _walk(path: Path, leave_out: Container[Path] = ()) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in _children(path):
            if child not in leave_out:
                yield from _walk(child, leave_out)


def _read(top: Path, paths: Iterable[Path]) -> dict[str, bytes]:
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in paths}
