"""A pytest session that is collected once and then run for student after student.

pytest has no public way to keep a session open, so this file makes private calls.
"""

import importlib
import inspect
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import _prepareconfig
from _pytest.skipping import evaluate_skip_marks
from _pytest.tmpdir import tmppath_result_key

from grader.course.exercise import PUBLIC_TESTS
from grader.errors import GraderError
from grader.judge import plugin
from grader.judge.attempt import Attempt
from grader.judge.proxy import Student
from grader.judge.snapshot import Snapshot

_UNWANTED_PLUGINS = """
    cacheprovider debugging doctest faulthandler junitxml logging pastebin setuponly setupplan
    stepwise threadexception unittest unraisableexception
"""


@dataclass
class Test:
    """A test function, with one pytest item per set of parameters."""

    __test__ = False

    id: str
    title: str
    hidden: bool
    points: float | None = None
    hint: str = ""
    seconds: float | None = None
    items: list[pytest.Function] = field(default_factory=list)
    # Why it cannot be run on anyone.
    fault: str = ""

    @classmethod
    def of(cls, item: pytest.Function) -> "Test":
        name = item.originalname
        described = (item.function.__doc__ or "").strip().partition("\n")[0]
        title = described or name.removeprefix("test").strip("_").replace("_", " ").capitalize()
        test = cls(item_id(item).partition("[")[0], title, _is_hidden(item.path), items=[item])
        try:
            test.points = _mark(item, "points", (int, float))
            test.seconds = _mark(item, "seconds", (int, float))
            test.hint = _mark(item, "hint", (str,)) or ""
        except GraderError as fault:
            test.fault = str(fault)
        return test


def _is_hidden(file: Path) -> bool:
    return file.name != PUBLIC_TESTS


def item_id(item: pytest.Item) -> str:
    return f"{item.path.name}::{item.nodeid.partition('::')[2]}"


def _mark(item: pytest.Item, name: str, kinds: tuple[type, ...]) -> Any:
    if (mark := item.get_closest_marker(name)) is None:
        return None
    value = mark.args[0] if len(mark.args) == 1 else None
    if isinstance(value, kinds) and (isinstance(value, str) or 0 <= value < 1e6):  # type: ignore[operator]
        return value
    wanted = "a text" if str in kinds else "a number that is not negative"
    raise GraderError(f"The mark `{name}` takes one argument: {wanted}.")


class Suite:
    def __init__(self, course: Path, *, trust_conftest: bool) -> None:
        self._package = plugin.package_of(course)
        self._plain: set[pytest.Function] = set()
        self._faults: list[str] = []
        self._wanted = course
        self._collected: dict[Path, list[Test]] = {}
        self._snapshots: dict[str, Snapshot] = {}
        # The working folder may be a submission, so nothing is configured from there.
        options = [
            *("-c", os.devnull, f"--rootdir={course}", f"--confcutdir={course}"),
            *("-qq", "--capture=no", "--color=no", "--import-mode=importlib"),
            *("--disable-plugin-autoload", "--strict-markers", "-p", plugin.__name__),
            *(f"-pno:{name}" for name in _UNWANTED_PLUGINS.split()),
            *(() if trust_conftest else ("--noconftest",)),
            str(course),
        ]
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("PYTEST_ADDOPTS", raising=False)
            patch.delenv("PYTEST_PLUGINS", raising=False)
            try:
                self._config = _prepareconfig(options, [self])
            except Exception as fault:
                raise GraderError(f"The course's tests cannot be set up: {fault}") from fault
        self._config._do_configure()
        self._session = pytest.Session.from_config(self._config)
        self._config.hook.pytest_sessionstart(session=self._session)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._faults.append(report.longreprtext)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """For each file, pytest would otherwise make a collector of every other exercise."""
        return None if self._wanted.is_relative_to(collection_path) else True

    def collect(self, file: Path) -> list[Test]:
        if file not in self._collected:
            self._collected[file] = self._collect(file)
        return [replace(test) for test in self._collected[file]]

    def _collect(self, file: Path) -> list[Test]:
        hidden, self._wanted = _is_hidden(file), file
        self._faults.clear()
        try:
            items = self._session.perform_collect([str(file)])
        except pytest.UsageError as fault:
            items, self._faults = [], self._faults or [str(fault)]
        if not items and not self._faults and hidden:
            self._faults.append("The file holds no test. Start each one's name with `test_`.")
        if self._faults:
            return [Test(file.name, "The tests could not be loaded", hidden, fault=self._faults[0])]
        tests: dict[str, Test] = {}
        for item in items:
            if isinstance(item, pytest.Function) and not evaluate_skip_marks(item):
                if _needs_only_the_student(item):
                    self._plain.add(item)
                test = Test.of(item)
                if (first := tests.setdefault(test.id, test)) is not test:
                    first.items.append(item)
                    if first.points != test.points:
                        first.fault = "Parameters share a test's points. Split the test instead."
        return list(tests.values())

    def snapshot(self, exercise: str, tests: Iterable[Test]) -> Snapshot:
        """Of the exercise's test modules, the course's helpers, and the tests' parameters."""
        if exercise in self._snapshots:  # under another seed, tests have run since
            return self._snapshots[exercise]
        spaces = [
            vars(module)
            for name, module in sys.modules.items()
            if name.rpartition(".")[0] in (self._package, f"{self._package}.{exercise}")
        ]
        items = (item for test in tests for item in test.items)
        self._snapshots[exercise] = Snapshot([*spaces, *map(_parameters, items)])
        return self._snapshots[exercise]

    def run(self, item: pytest.Function, attempt: Attempt) -> None:
        """Raises whatever the test raises."""
        if item in self._plain:
            # Setting fixtures up takes pytest longer than a typical test takes to run.
            if item.obj(student=Student(attempt), **_parameters(item)) is not None:
                raise GraderError("The test returns a value. Did you mean `assert`?")
            return
        self._config.stash[plugin.ATTEMPT] = attempt
        state = self._session._setupstate
        state.teardown_exact(item)
        item._initrequest()
        item.stash[tmppath_result_key] = {}
        try:
            state.setup(item)
            item.runtest()
        finally:
            state.teardown_exact(item.parent)  # type: ignore[arg-type]

    def end_fixtures(self) -> None:
        """Even those of module and session scope, or they would carry state to the next student."""
        self._session._setupstate.teardown_exact(None)

    def close(self) -> None:
        self._config._ensure_unconfigure()
        for name in [it for it in sys.modules if it.partition(".")[0] == self._package]:
            del sys.modules[name]
        importlib.invalidate_caches()


def _parameters(item: pytest.Function) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _needs_only_the_student(item: pytest.Function) -> bool:
    """Whether it is a plain function with no fixture but our `student`, and plain parameters."""
    ours = {plugin.__name__, "_pytest.python"}  # pytest makes a fixture of each parameter
    fixtures = item._fixtureinfo.name2fixturedefs
    return (
        item.cls is None
        and {*item._fixtureinfo.argnames} == {"student", *_parameters(item)}
        and all(it[-1].func.__module__ in ours for it in fixtures.values())
        and not inspect.iscoroutinefunction(item.obj)
    )
