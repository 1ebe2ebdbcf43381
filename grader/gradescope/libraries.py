"""The Python and the libraries that an autograder installs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from grader.authoring.versions import environment_of, used_modules
from grader.course.course import Course
from grader.course.environment import read_released, series
from grader.course.exercise import Exercise
from grader.text import decode_unicode

_BY_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~;@])")


def library_files(
    course: Course, exercises: Sequence[Exercise], code: Sequence[Path], wheel: str
) -> dict[str, str]:
    """The versions are those that students were told, or else this machine's.

    `code` are the course's Python files that the exercises need.
    """
    here = environment_of(used_modules(course, exercises, code))
    released = read_released(course.folder)
    python, pinned = here.versions.python, dict(here.versions.libraries)
    for told in (released[exercise.id] for exercise in exercises if exercise.id in released):
        python = told.python
        pinned |= told.libraries
    required = {_key(name): f"{name}=={version}" for name, version in pinned.items()}
    required = _listed_by_the_instructor(course) | required
    others = {
        f"{library.name}=={library.version}"
        for library in here.modules.values()
        if _key(library.name) not in {*map(_key, pinned), "rectify-grader"}
    }
    return {
        "python-version": f"{series(python)}\n",
        "requirements.txt": _lines([f"./{wheel}", *required.values()]),
        # pip applies these to whatever else it has to install.
        "constraints.txt": _lines(sorted(others)),
    }


def _listed_by_the_instructor(course: Course) -> dict[str, str]:
    """The course's requirements.txt also names libraries that only students' code may use."""
    lines = []
    with suppress(FileNotFoundError):
        lines = decode_unicode(
            course.folder.with_name("requirements.txt").read_bytes()
        ).splitlines()
    listed: dict[str, str] = {}
    for line in (line.partition(" #")[0].strip(" \t\\") for line in lines):
        if (named := _BY_NAME.match(line)) and (key := _key(named[1])) != "rectify-grader":
            # A library may have a line for each version of Python.
            listed[key] = f"{listed[key]}\n{line}" if key in listed else line
    return listed


def _key(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _lines(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
