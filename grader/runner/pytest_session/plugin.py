"""The pytest plugin: a course's marks and fixtures, for the judge and for plain `pytest` alike.

Every pytest run in this environment loads it, so it imports the rest only once a test needs it.
"""

import inspect
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

from grader.runner.pytest_session.imports import import_tests, is_of_course
from grader.runner.pytest_session.stash import CONTEXT, DETECTOR

if TYPE_CHECKING:
    import numpy as np

    from grader.runner.context import TestContext
    from grader.runner.student_fixture import Student


class CourseModule(pytest.Module):
    def _getobj(self) -> ModuleType:
        return import_tests(self.path)


def pytest_configure(config: pytest.Config) -> None:
    for mark in (
        "points(n): what the test is worth",
        "hint(text): what a student who fails the test is told",
        "seconds(n): the test's time limit per call",
        "after(cell, or_end=False): the test looks at the program after this named cell",
        "preview: the visible part of the hidden test of the same name, which must not affect it",
        "unsolved: the reference has no answer to this test, which grades students all the same",
        "asyncio: not needed, since an `async def` test runs without it",
    ):
        config.addinivalue_line("markers", mark)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if not (module_path.parent.parent / "course.toml").is_file():
        return None
    return CourseModule.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """Watch for patches while a test runs on the reference, from before its first fixture."""
    context = item.config.stash.get(CONTEXT, None)
    if not item.getparent(CourseModule) or (context and not context.process.is_reference):
        return (yield)
    from grader.runner.pytest_session.patches import PatchDetector

    with PatchDetector(item, partial(is_of_course, course=item.path.parents[1])) as detector:
        item.stash[DETECTOR] = detector
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    __tracebackhide__ = True
    detector = item.stash.get(DETECTOR, None)
    with detector.reporting() if detector else nullcontext():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """Run an `async def` test in an event loop of its own."""
    __tracebackhide__ = True
    test = pyfuncitem.obj
    if not pyfuncitem.getparent(CourseModule) or not inspect.iscoroutinefunction(test):
        return (yield)
    import asyncio

    pyfuncitem.obj = lambda **fixtures: asyncio.run(test(**fixtures))
    try:
        return (yield)
    finally:
        pyfuncitem.obj = test


@pytest.fixture
def _context(request: pytest.FixtureRequest) -> "Iterator[TestContext]":
    with ExitStack() as cleanup:
        if (context := request.config.stash.get(CONTEXT, None)) is None:
            from grader.runner.pytest_session.standalone import context_for

            context = cleanup.enter_context(context_for(request.node))
        if DETECTOR in request.node.stash and context.process.is_reference:
            cleanup.enter_context(request.node.stash[DETECTOR].checking(context))
        yield context


@pytest.fixture
def student(_context: "TestContext") -> "Student":
    """The student's functions, classes and values, by name."""
    from grader.runner.student_fixture import Student

    return Student(_context)


@pytest.fixture
def rng(_context: "TestContext") -> "np.random.Generator":
    """A random generator, seeded alike for every student. In a hidden test its seed is secret."""
    import numpy as np

    return np.random.default_rng(_context.seed)


@pytest.fixture
def credit(_context: "TestContext") -> Callable[..., None]:
    """Award a fraction of the test's points. In a hidden test, only staff read the `reason`."""

    def award(fraction: float, reason: str = "", *, for_student: str = "") -> None:
        _context.credit = min(float(fraction), 1.0) if fraction > 0 else 0.0
        _context.reason_for_staff = str(reason or for_student)
        _context.reason_for_student = str(for_student or ("" if _context.hidden else reason))

    return award
