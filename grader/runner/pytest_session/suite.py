"""An exercise's tests, collected once and then run for student after student."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest
from msgspec import Struct
from msgspec.structs import replace

from grader.course.course import Course
from grader.course.exercise import PUBLIC_TESTS
from grader.errors import GraderError
from grader.runner.comparison import seed_from
from grader.runner.context import Section, TestContext
from grader.runner.pytest_session.imports import Importer, Modules
from grader.runner.pytest_session.session import Session, data_of, is_switched_off, shares_fixtures
from grader.runner.pytest_session.snapshot import Settings, Snapshot, read_settings, write_settings
from grader.sandbox.seeding import seed_all


class Test(Struct):
    """A test function, with one pytest item per set of parameters."""

    __test__ = False

    id: str
    title: str
    hidden: bool
    points: float | None = None
    hint: str = ""
    seconds: float | None = None
    # The cell after which it looks at the program, and whether the program's end may count too.
    after: str = ""
    or_end: bool = False
    # In a second try: the parts of the notebook in which to look for a plot that has been moved.
    plots_in: Sequence[Section] = ()
    # The reference need not pass it.
    is_unsolved: bool = False
    # It is the visible part of the hidden test of the same name.
    is_preview: bool = False
    items: list[pytest.Function] = []
    # Why the test is broken, if it is. Then it is run on nobody.
    fault: str = ""

    @classmethod
    def of(cls, item: pytest.Function) -> "Test":
        name = item.originalname
        described = (item.function.__doc__ or "").strip().partition("\n")[0]
        title = described or name.removeprefix("test").strip("_").replace("_", " ").capitalize()
        test = cls(item_id(item).partition("[")[0], title, _is_hidden(item.path), items=[item])
        try:
            if is_switched_off(item):
                test.items = []
            test.points = _mark(item, "points", (int, float))
            test.seconds = _mark(item, "seconds", (int, float))
            test.hint = _mark(item, "hint", (str,)) or ""
            test.after = _mark(item, "after", (str,)) or ""
            test.or_end = any(mark.kwargs.get("or_end") for mark in item.iter_markers("after"))
            test.is_unsolved = item.get_closest_marker("unsolved") is not None
            test.is_preview = item.get_closest_marker("preview") is not None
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
    """One exercise's pytest session and test modules, which no other exercise shares."""

    def __init__(self, course: Course, importer: Importer) -> None:
        self._course = course
        self._importer = importer
        self._tests: dict[Path, list[Test]] = {}
        self._first_collected: dict[Path, list[pytest.Function]] = {}
        self._open()

    def _open(self) -> None:
        self._modules: Modules = {}
        # The process settings that importing the modules has changed.
        self._settings: Settings = {}
        self._collected: dict[Path, list[pytest.Function]] = {}
        # Maps each item of a `Test` to its counterpart since the modules were last imported.
        self._items: dict[pytest.Function, pytest.Function] = {}
        self._following: dict[pytest.Function, pytest.Function] = {}
        self._snapshot: Snapshot | None = None
        self._is_used = False
        with self._importing("conftest.py"):
            self._session = Session(self._course.folder, trust_conftest=self._course.is_full)

    def collect(self, file: Path, *, may_be_empty: bool = False) -> list[Test]:
        """The file's tests, as copies: a test may be broken under one seed alone."""
        if file not in self._tests:
            try:
                self._tests[file] = _tests_of(
                    self._load(file), may_be_empty or not _is_hidden(file)
                )
            except GraderError as fault:
                title = "The tests could not be loaded"
                self._tests[file] = [Test(file.name, title, _is_hidden(file), fault=str(fault))]
            self._match_items(file)
        return [replace(test) for test in self._tests[file]]

    def save(self) -> None:
        """Remember the state that `fresh_state` restores."""
        if self._snapshot:  # tests have already run, under another seed
            return
        items = list(self._items.values())
        # A conftest.py may keep its data on the module `pytest`.
        namespaces = [vars(module) for module in (*self._modules.values(), pytest)]
        data = [value for item in items for value in data_of(item)]
        self._snapshot = Snapshot([*namespaces, *data], self._modules)
        self._following = dict(pairwise(items)) if any(map(shares_fixtures, items)) else {}

    @contextmanager
    def fresh_state(self) -> Iterator[None]:
        """Run one program's tests as if they had just been collected in a new process.

        Even session fixtures end afterwards, or they would carry state to the next student.
        """
        self._importer.switch_to(self._modules)
        is_restored = self._snapshot and self._snapshot.restore()
        if self._is_used and not is_restored:
            self._import_again()
        self._is_used = True
        judges_settings = read_settings()
        write_settings(self._settings)
        try:
            yield
        finally:
            self._session.end_fixtures()
            write_settings(judges_settings)

    def run(self, item: pytest.Function, context: TestContext) -> None:
        """Run one item, and raise whatever it raises."""
        if item not in self._items:
            raise GraderError("The file gives other tests each time that it is imported.")
        current = self._items[item]
        self._session.run(current, context, self._following.get(current))

    def close(self) -> None:
        self._session.close()

    def _import_again(self) -> None:
        files = list(self._collected)
        self.close()
        self._open()
        for file in files:
            with suppress(GraderError):  # `run` reports the tests that are missing
                self._load(file)
                self._match_items(file)
        self.save()

    def _load(self, file: Path) -> list[pytest.Function]:
        with self._importing(f"{file.parent.name}/{file.name}"):
            self._collected[file] = self._session.collect(file)
        return self._collected[file]

    def _match_items(self, file: Path) -> None:
        """Pair first and current items by position, since their ids may differ between imports."""
        now = self._collected.get(file, [])
        first = self._first_collected.setdefault(file, now)
        wanted = {item for test in self._tests[file] for item in test.items if not test.fault}
        if [item.originalname for item in first] == [item.originalname for item in now]:
            self._items |= {old: new for old, new in zip(first, now, strict=True) if old in wanted}

    @contextmanager
    def _importing(self, name: str) -> Iterator[None]:
        self._importer.switch_to(self._modules)
        if self._course.is_full:  # so that data drawn without a seed is the same for everyone
            seed_all(seed_from(self._course.seed, name))
        outer = read_settings()
        write_settings(self._settings)
        try:
            yield
        finally:
            self._settings = write_settings(outer)
            self._modules = self._importer.imported()


def _tests_of(items: list[pytest.Function], may_be_empty: bool) -> list[Test]:
    tests: dict[str, Test] = {}
    for test in map(Test.of, items):
        if test.items and (first := tests.setdefault(test.id, test)) is not test:
            first.items += test.items
            first.fault = first.fault or test.fault
            if not first.fault and first.points != test.points:
                first.fault = "Parameters share a test's points. Split the test instead."
    if not tests and (not may_be_empty or (items and _is_hidden(items[0].path))):
        raise GraderError(
            "Every test in the file is skipped."
            if items
            else "The file holds no test. Start each one's name with `test_`."
        )
    return list(tests.values())
