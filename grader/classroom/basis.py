"""All that a grade rests on, as digests. Work is graded again when one of them changes."""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.classroom.dependencies import CourseFiles, children, read_files, walk
from grader.course.exercise import Exercise
from grader.course.model import Course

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
            "the choice of exercises": digest([ids, config.exercises]),
            "the sandbox": digest(sandbox),
            "the grader": grading_code(),
            "Python or a library": digest([sys.version, _installed()]),
        },
        exercises={name: digest(files.behind(name)) for name in ids},
        renderer=digest(read_files(_PACKAGE, walk(_PACKAGE / "report"))),
    )


def grading_code() -> str:
    """Stands for the grader's version, which an editable or git install never changes."""
    parts = [part for part in children(_PACKAGE) if part.name not in _AFTER_GRADING]
    files = read_files(_PACKAGE, (path for part in parts for path in walk(part)))
    # Git may change line endings, and a wheel's are Unix's.
    return digest({name: code.replace(b"\r\n", b"\n") for name, code in files.items()})


def _installed() -> list[str]:
    """Every distribution with its version, since student code may import any of them."""
    folders = [Path(entry) for entry in sys.path if Path(entry).is_dir()]
    return sorted({found.name for folder in folders for found in folder.glob("*.*-info")})
