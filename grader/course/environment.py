"""The Python and the libraries that grade a course, as `grader release` found them.

They are a file of their own, not part of `course.toml`, which older graders read strictly.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from grader.course.course import Course
from grader.course.exercise import Exercise

# In a handout, beside course.toml: an `Environment`.
FILE_NAME = "grading-environment.json"
# In the full course, beside course.toml: each released exercise's `Versions`, by its id.
RELEASED_NAME = "released-versions.json"
_T = TypeVar("_T")


class Library(Struct, frozen=True):
    """Under the name that pip knows."""

    name: str
    version: str


class Versions(Struct, frozen=True):
    python: str
    # Those that the course itself uses, by the name that pip knows.
    libraries: dict[str, str]


class Environment(Struct, frozen=True, kw_only=True):
    format: int = 1
    versions: Versions
    # The lines for pip that install those libraries.
    requirements: list[str]
    # All that can be imported: the standard library, and what provides each other module.
    standard_modules: list[str]
    modules: dict[str, Library]


def read_environment(course_folder: Path) -> Environment | None:
    """None for an edition that was only built, or that an older grader released."""
    return _read(course_folder / FILE_NAME, Environment)


def read_released(course_folder: Path) -> dict[str, Versions]:
    return _read(course_folder / RELEASED_NAME, dict[str, Versions]) or {}


def _read(path: Path, shape: type[_T]) -> _T | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=shape)
    return None


def python_version() -> str:
    return ".".join(map(str, sys.version_info[:3]))


def installed_version(name: str) -> str | None:
    """Without a build's label, such as `+cpu`."""
    from importlib import metadata  # slow to import

    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(name).partition("+")[0]
    return None


def series(version: str) -> str:
    """The `2.4` of `2.4.1`. Releases within one series only correct faults."""
    return ".".join(version.split(".")[:2])


def distributions(modules: Iterable[str]) -> list[str]:
    """The names under which pip knows them: `sklearn.svm` comes with scikit-learn."""
    tops = {module.partition(".")[0] for module in modules}
    return sorted({name for top in tops for name in providers().get(top, ()) if name})


@cache
def providers() -> Mapping[str, list[str]]:
    """The names of the installed libraries, by the module that they provide."""
    from importlib import metadata

    return metadata.packages_distributions()


def departures(course: Course, exercises: Sequence[Exercise]) -> list[str]:
    """A line for the instructor on each difference that can change a grade."""
    released = read_released(course.folder)
    told = [released[exercise.id] for exercise in exercises if exercise.id in released]
    texts = [
        f"The handout was released with Python {python}, and this is {series(python_version())}. "
        f"Right work may lose points. Grade again with Python {python}."
        for python in sorted({series(versions.python) for versions in told})
        if python != series(python_version())
    ]
    for name, version in sorted({pair for versions in told for pair in versions.libraries.items()}):
        here = installed_version(name)
        if here is None or series(here) != series(version):
            texts.append(
                f"The handout was released with {name} {version}, and this machine has "
                f"{here or 'none'}. Right work may lose points. "
                f"Run `pip install {name}=={version}` and grade again."
            )
    return texts
