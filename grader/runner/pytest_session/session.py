"""A pytest session that is held open, so that its tests can run again and again.

pytest has no public way to do that, so this file makes private calls.
"""

import inspect
import os
import warnings
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import _prepareconfig
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from grader.errors import GraderError
from grader.runner.context import TestContext
from grader.runner.pytest_session.imports import import_tests
from grader.runner.pytest_session.stash import CONTEXT
from grader.runner.student_fixture import Student

_PLUGIN = "grader.runner.pytest_session.plugin"
_UNWANTED_PLUGINS = """
    assertion cacheprovider debugging doctest faulthandler junitxml pastebin setuponly setupplan
    stepwise terminal terminalprogress threadexception unraisableexception
"""
_MARKS_WITHOUT_EFFECT = {
    "points",
    "hint",
    "after",
    "seconds",
    "unsolved",
    "preview",
    "parametrize",
    "skipif",
}
_RETURNS_A_VALUE = "The test returns a value. Did you mean `assert`?"


class Session:
    def __init__(self, course: Path, *, trust_conftest: bool) -> None:
        self._file_to_collect = course
        self._faults: list[str] = []
        self._errors: list[BaseException] = []
        self._plain_items: set[pytest.Function] = set()
        # The working folder may be a submission, so nothing is configured from there.
        options = [
            *("-c", os.devnull, f"--rootdir={course}", f"--confcutdir={course}"),
            *("--capture=no", "--import-mode=importlib", "--strict-markers"),
            *("--disable-plugin-autoload", "-p", _PLUGIN),
            *("-W", "error::pytest.PytestReturnNotNoneWarning"),
            *(f"-pno:{name}" for name in _UNWANTED_PLUGINS.split()),
            *(() if trust_conftest else ("--noconftest",)),
            str(course),
        ]
        with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
            patch.delenv("PYTEST_ADDOPTS", raising=False)
            patch.delenv("PYTEST_PLUGINS", raising=False)
            try:
                self._config = _prepareconfig(options, [self])
                # The other styles are slow, and show the student's objects by calling them.
                self._config.option.tbstyle = "native"
                self._config.option.trace = self._config.option.usepdb = False  # read for unittest
                self._config._do_configure()
                self._session = pytest.Session.from_config(self._config)
                self._config.hook.pytest_sessionstart(session=self._session)
            except Exception as fault:
                raise GraderError(f"The course's tests cannot be set up: {fault}") from fault
        self._plugins = self._config.pluginmanager.get_plugins()

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Ignore all but the path to the file, or pytest would visit every other exercise too."""
        return None if self._file_to_collect.is_relative_to(collection_path) else True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._faults.append(report.longreprtext)
        elif report.skipped and isinstance(report.longrepr, tuple):
            self._faults.append(
                f"The whole file is skipped, so it would grade nothing. {report.longrepr[2]}"
            )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Note each failure of set-up, test, subtest or teardown."""
        report = yield
        if not report.passed:
            self._errors.append(
                call.excinfo.value if call.excinfo else AssertionError(report.longreprtext)
            )
        return report

    def collect(self, file: Path) -> list[pytest.Function]:
        self._file_to_collect, self._faults = file, []
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                found = self._session.perform_collect([str(file)])
            except pytest.UsageError as fault:
                found, self._faults = [], self._faults or [str(fault)]
        self._faults += [
            f"{file.name}: {warning.message}"
            for warning in caught
            if warning.category is pytest.PytestCollectionWarning and _hides_tests(warning, file)
        ]
        if self._faults:
            raise GraderError(self._faults[0])
        items = [item for item in found if isinstance(item, pytest.Function)]
        self._plain_items.update(filter(_needs_only_the_student, items))
        # Hooks from a conftest.py or from `pytest_plugins` may change any test.
        manager = self._config.pluginmanager
        if manager._conftest_plugins or manager.get_plugins() != self._plugins:
            self._plain_items.clear()
        return items

    def run(
        self, item: pytest.Function, context: TestContext, following: pytest.Function | None
    ) -> None:
        """Run the item and raise whatever it raises. Fixtures that `following` shares stay up."""
        is_plain = item in self._plain_items and not self._session._setupstate.stack
        if is_plain and not context.process.is_reference:
            # Call it directly: pytest's own protocol takes longer than a typical test does.
            with warnings.catch_warnings():
                if item.obj(student=Student(context), **_parameters(item)) is not None:
                    raise GraderError(_RETURNS_A_VALUE)
            return
        self.end_fixtures(keep_for=item)
        self._config.stash[CONTEXT] = context
        self._errors = []
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        finally:
            _forget_run(item)
        if any(isinstance(error, pytest.PytestReturnNotNoneWarning) for error in self._errors):
            raise GraderError(_RETURNS_A_VALUE)
        if self._errors:
            raise self._errors[0]

    def end_fixtures(self, keep_for: pytest.Function | None = None) -> None:
        # Fixtures are left over only for a test that was not run, so their errors change no score.
        with suppress(Exception, BaseExceptionGroup, pytest.fail.Exception, pytest.skip.Exception):
            self._session._setupstate.teardown_exact(keep_for)

    def close(self) -> None:
        self.end_fixtures()
        with warnings.catch_warnings():
            self._config._ensure_unconfigure()


def is_switched_off(item: pytest.Function) -> bool:
    """Whether its author has marked it to be skipped. Raises for marks that cannot be graded."""
    try:
        skipped, expected_to_fail = evaluate_skip_marks(item), evaluate_xfail_marks(item)
    except (TypeError, pytest.fail.Exception) as fault:
        raise GraderError(str(fault)) from None
    if skipped and skipped.reason.startswith("got empty parameter set"):
        raise GraderError("The test has no parameters to run on, so it could never fail.")
    if skipped or any(getattr(owner, "__unittest_skip__", False) for owner in (item.obj, item.cls)):
        return True
    if expected_to_fail:
        raise GraderError(
            "A test marked `xfail` cannot tell right from wrong. Remove the mark, or use `skip`."
        )
    return False


def shares_fixtures(item: pytest.Function) -> bool:
    """Whether the item has a fixture that may outlive it."""
    return (
        "request" in item._fixtureinfo.argnames
        or any(isinstance(node, pytest.Package) for node in item.listchain())
        or any(
            fixture.scope != "function" or not _is_built_in(fixture) for fixture in _fixtures(item)
        )
    )


def data_of(item: pytest.Function) -> Iterator[Any]:
    """The parameters, marks and fixtures that pytest holds for the item, which it could mutate."""
    yield from (_parameters(item), item.own_markers)
    for fixture in _fixtures(item):
        if not _is_built_in(fixture):
            yield from (fixture.func, fixture.params)


def _forget_run(item: pytest.Function) -> None:
    item._report_sections.clear()
    item.user_properties.clear()
    item.stash = pytest.Stash()
    if item.cls:  # each run gets a new instance of the class
        vars(item).pop("_instance", None)
        item._obj = None


def _hides_tests(warning: warnings.WarningMessage, file: Path) -> bool:
    """Whether the class that pytest could not collect has tests, unlike a helper `TestData`."""
    name = str(warning.message).partition("'")[2].partition("'")[0]
    found = getattr(import_tests(file), name, None)
    return isinstance(found, type) and any(member.startswith("test") for member in dir(found))


def _parameters(item: pytest.Function) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _fixtures(item: pytest.Function) -> list[pytest.FixtureDef[Any]]:
    return [fixture for chain in item._fixtureinfo.name2fixturedefs.values() for fixture in chain]


def _is_built_in(fixture: pytest.FixtureDef[Any]) -> bool:
    """Whether the fixture is our plugin's, or one that pytest makes of a plain parameter."""
    function = fixture.func
    return (
        function.__module__ == _PLUGIN
        or getattr(function, "__name__", "") == "get_direct_param_fixture_func"
    )


def _needs_only_the_student(item: pytest.Function) -> bool:
    """Whether pytest would do nothing but call it with our `student` and plain parameters."""
    arguments = {"student", *_parameters(item)}
    return (
        type(item) is pytest.Function
        and item.cls is None
        and "student" not in _parameters(item)
        and {*item._fixtureinfo.argnames} == arguments
        and {*item.fixturenames} == {*arguments, "_context", "request"}
        and not shares_fixtures(item)
        and all(mark.name in _MARKS_WITHOUT_EFFECT for mark in item.iter_markers())
        and not inspect.iscoroutinefunction(inspect.unwrap(item.obj))
        and not inspect.iscoroutinefunction(item.obj)
    )
