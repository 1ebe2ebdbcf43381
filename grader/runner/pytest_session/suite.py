"""A course's tests, collected once and then run for student after student."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from grader.course.course import load_course
from grader.course.exercise import PUBLIC_TESTS
from grader.errors import GraderError
from grader.runner.comparison import seed_from
from grader.runner.context import TestContext
from grader.runner.pytest_session.imports import Importer, Modules
from grader.runner.pytest_session.session import Session, data_of, is_switched_off, shares_fixtures
from grader.runner.pytest_session.snapshot import Settings, Snapshot, read_settings, write_settings
from grader.sandbox.seeding import seed_all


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
            if is_switched_off(item):
                test.items = []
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
        self._course = course
        self._is_full = trust_conftest
        self._importer = Importer(course)
        self._exercises: dict[str, ExerciseTests] = {}

    def collect(self, file: Path) -> list[Test]:
        name = file.parent.name
        if name not in self._exercises:
            self._exercises[name] = ExerciseTests(
                self._course, self._importer, is_full=self._is_full
            )
        return [replace(test) for test in self._exercises[name].collect(file)]

    def snapshot(self, exercise: str, tests: Iterable[Test]) -> "ExerciseTests":
        """Its `restore` starts a program's turn, and `end_fixtures` ends it."""
        self._exercises[exercise].save()
        return self._exercises[exercise]

    def run(self, item: pytest.Function, context: TestContext) -> None:
        """Raises whatever the test raises."""
        self._exercises[context.exercise.id].run(item, context)

    def end_fixtures(self) -> None:
        """Even those of module and session scope, or they would carry state to the next student."""
        for exercise in self._exercises.values():
            exercise.end_turn()

    def close(self) -> None:
        for exercise in reversed(self._exercises.values()):
            exercise.close()
        self._importer.close()
        importlib.invalidate_caches()


class ExerciseTests:
    """One exercise's pytest session and modules. Exercises share neither, and so no state."""

    def __init__(self, course: Path, importer: Importer, *, is_full: bool) -> None:
        self._course = course
        self._importer = importer
        self._is_full = is_full
        self._seed = load_course(course).seed if is_full else ""
        self._tests: dict[Path, list[Test]] = {}
        self._first_collected: dict[Path, list[pytest.Function]] = {}
        # The judge's own settings, during a turn.
        self._outer_settings: Settings = {}
        self._open()

    def _open(self) -> None:
        self._modules: Modules = {}
        # Those that importing the modules has changed.
        self._settings: Settings = {}
        self._collected: dict[Path, list[pytest.Function]] = {}
        # For each item of a `Test`, the one that stands for it in the present session.
        self._items: dict[pytest.Function, pytest.Function] = {}
        self._following: dict[pytest.Function, pytest.Function] = {}
        self._snapshot: Snapshot | None = None
        self._is_used = False
        with self._importing("conftest.py"):
            self._session = Session(self._course, trust_conftest=self._is_full)

    def collect(self, file: Path) -> list[Test]:
        if file not in self._tests:
            try:
                self._tests[file] = _tests_of(self._load(file), file)
            except GraderError as fault:
                title = "The tests could not be loaded"
                self._tests[file] = [Test(file.name, title, _is_hidden(file), fault=str(fault))]
            self._match_items(file)
        return self._tests[file]

    def save(self) -> None:
        if self._snapshot:  # under another seed, tests have run since
            return
        items = list(self._items.values())
        # A conftest.py may keep its data on the module `pytest`.
        spaces = [vars(module) for module in (*self._modules.values(), pytest)]
        data = [value for item in items for value in data_of(item)]
        self._snapshot = Snapshot([*spaces, *data], self._modules)
        self._following = dict(pairwise(items)) if any(map(shares_fixtures, items)) else {}

    def restore(self) -> None:
        """Bring back the state of a fresh process that has just collected the tests."""
        self._importer.switch_to(self._modules)
        is_restored = self._snapshot and self._snapshot.restore()
        if self._is_used and not is_restored:
            self._import_again()
        self._is_used = True
        self._outer_settings = read_settings()
        write_settings(self._settings)

    def run(self, item: pytest.Function, context: TestContext) -> None:
        if item not in self._items:
            raise GraderError("The file gives other tests each time that it is imported.")
        current = self._items[item]
        self._session.run(current, context, self._following.get(current))

    def end_turn(self) -> None:
        if self._outer_settings:
            self._session.end_fixtures()
            write_settings(self._outer_settings)
            self._outer_settings = {}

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
        """By position, since the names of parameters may differ from one import to the next."""
        now = self._collected.get(file, [])
        first = self._first_collected.setdefault(file, now)
        wanted = {item for test in self._tests[file] for item in test.items if not test.fault}
        if [item.originalname for item in first] == [item.originalname for item in now]:
            self._items |= {old: new for old, new in zip(first, now, strict=True) if old in wanted}

    @contextmanager
    def _importing(self, name: str) -> Iterator[None]:
        self._importer.switch_to(self._modules)
        if self._is_full:  # so that data drawn without a seed is the same for everyone
            seed_all(seed_from(self._seed, name))
        outer = read_settings()
        write_settings(self._settings)
        try:
            yield
        finally:
            self._settings = write_settings(outer)
            self._modules = self._importer.imported()


def _tests_of(items: list[pytest.Function], file: Path) -> list[Test]:
    tests: dict[str, Test] = {}
    for test in map(Test.of, items):
        if test.items and (first := tests.setdefault(test.id, test)) is not test:
            first.items += test.items
            first.fault = first.fault or test.fault
            if not first.fault and first.points != test.points:
                first.fault = "Parameters share a test's points. Split the test instead."
    if not tests and _is_hidden(file):
        raise GraderError(
            "Every test in the file is skipped."
            if items
            else "The file holds no test. Start each one's name with `test_`."
        )
    return list(tests.values())
