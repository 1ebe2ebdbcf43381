"""The pytest plugin: a course's marks and fixtures, for the judge and for plain `pytest` alike.

Every pytest run in this environment loads it, so it imports the rest only once a test needs it.
"""

import importlib
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import numpy as np

    from grader.judge.attempt import Attempt
    from grader.judge.proxy import Student

# Set by the judge before each test. Under plain pytest, the fixtures make their own.
ATTEMPT = pytest.StashKey["Attempt"]()


def package_of(course: Path) -> str:
    """Each course is a package of its own, so equal file names never clash."""
    name = f"_course_{zlib.crc32(bytes(course)):x}"
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(course)]
    return name


class CourseModule(pytest.Module):
    def _getobj(self) -> ModuleType:
        exercise = self.path.parent
        return importlib.import_module(
            f"{package_of(exercise.parent)}.{exercise.name}.{self.path.stem}"
        )


def pytest_configure(config: pytest.Config) -> None:
    for mark in (
        "points(n): what the test is worth",
        "hint(text): what a student who fails the test is told",
        "seconds(n): the test's time limit per call",
    ):
        config.addinivalue_line("markers", mark)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if not (module_path.parent.parent / "course.toml").is_file():
        return None
    return CourseModule.from_parent(parent, path=module_path)


@pytest.fixture
def _attempt(request: pytest.FixtureRequest) -> "Iterator[Attempt]":
    if ATTEMPT in request.config.stash:
        yield request.config.stash[ATTEMPT]
        return
    from grader.judge.standalone import attempt_for

    with attempt_for(request.node) as attempt:
        yield attempt


@pytest.fixture
def student(_attempt: "Attempt") -> "Student":
    """The student's functions, classes and values, by name."""
    from grader.judge.proxy import Student

    return Student(_attempt)


@pytest.fixture
def rng(_attempt: "Attempt") -> "np.random.Generator":
    """The same for every student, and secret in a hidden test."""
    import numpy as np

    return np.random.default_rng(_attempt.seed)


@pytest.fixture
def credit(_attempt: "Attempt") -> Callable[[float], None]:
    """Award a fraction of the test's points."""

    def award(fraction: float) -> None:
        _attempt.credit = min(float(fraction), 1.0) if fraction > 0 else 0.0

    return award
