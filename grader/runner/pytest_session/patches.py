"""Tell an author that a test changes the judge's process, which student code never sees."""

import builtins
import importlib
import inspect
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from itertools import takewhile
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, Self

import msgspec
import numpy as np
import pytest

from grader.errors import GraderError
from grader.runner.context import TestContext
from grader.runner.remote.handles import Mirror
from grader.runner.student_fixture import Function

_APART = "Student code runs in a process of its own"
_INPUT = 'Give it typed input with `student.stdin("4\\n")` before the call.'
_PRINTED = "Read what it prints from `student.f.call(...).printed`, or with `capsys`."
_FILES = (
    "Reach its working folder with `student.write_file(name, content)` and "
    "`student.read_file(name)`, and pass it the bare name."
)
_CHANCE = "Let the function take a seed, or replace the draw with `student.patch(...)`."
_WARNINGS = (
    'Make a warning raise there with `student.patch("warnings.warn", side_effect=UserWarning)`, '
    "and check the values that it returns."
)
_FIXES = {
    "builtins.input": _INPUT,
    "sys.stdin": _INPUT,
    "builtins.print": _PRINTED,
    "builtins.open": _FILES,
}
# For a test that fails on the reference: what its source shows, and the likely reason.
_ADVICE = {
    r"\btmp_path|\btmpdir|\btempfile|\bopen\(|\bPath\(|\bos\.(path|listdir)|\.read_(?!file)": (
        f"{_APART}, with its own files. {_FILES}"
    ),
    r"\bseed\(": f"{_APART}, which a seed in the test does not reach. {_CHANCE}",
    r"(?<!student\.)\bpatch\b|\bmonkeypatch": f"{_APART}. Patch it with `student.patch(...)`.",
}


@dataclass(frozen=True)
class _Patch:
    name: str
    is_in_place: Callable[[], bool]
    fix: str


# Kept for the session, since the patch of a module's fixture outlives the test that set it up.
_PATCHES = pytest.StashKey[list[_Patch]]()


class PatchDetector:
    """Notes the patches of one test, and objects if one is in place while student code runs."""

    def __init__(self, item: pytest.Item, is_own_module: Callable[[object], bool]) -> None:
        self._item = item
        self._is_own_module = is_own_module
        self._patches = item.config.stash.setdefault(_PATCHES, [])
        self._hooks = pytest.MonkeyPatch()
        self._fault: GraderError | None = None
        self._folder = os.getcwd()  # noqa: PTH109
        self._stdin = sys.stdin
        self._numpy_errors = np.geterr()
        self._filters = list(warnings.filters)
        self._show_warning = vars(warnings).get("_showwarnmsg_impl")
        # A plain assignment, such as `np.convolve = None`, passes through no hook.
        imported = [builtins, *vars(getattr(item, "module", builtins)).values()]
        self._libraries = {
            module: dict(vars(module))
            for module in imported
            if isinstance(module, ModuleType)
            and not is_own_module(module)
            and module not in (sys, warnings, pytest)
        }

    def __enter__(self) -> Self:
        if "unittest.mock" in sys.modules or b"mock" in self._item.path.read_bytes():
            patcher = importlib.import_module("unittest.mock")._patch
            self._before(patcher, "__enter__", self._note_mock)
        self._before(type(os.environ), "__setitem__", self._note_variable)
        self._before(pytest.MonkeyPatch, "delattr", self._note_monkeypatch)
        self._before(pytest.MonkeyPatch, "setattr", self._note_monkeypatch)
        return self

    def __exit__(self, *exception: object) -> None:
        self._hooks.undo()
        self._patches[:] = [patch for patch in self._patches if patch.is_in_place()]

    @contextmanager
    def checking(self, context: TestContext) -> Iterator[None]:
        """Check before each request to student code."""
        process = context.process
        vars(process)["ask"] = _preceded(process.ask, self._check)
        try:
            yield
        finally:
            del vars(process)["ask"]

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Raise the fault even if the test caught it, and explain a failure where we can."""
        __tracebackhide__ = True
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            if not self._fault:
                self._advise(error)
                raise
        if self._fault:
            raise self._fault from None

    def _advise(self, error: BaseException) -> None:
        with suppress(OSError, TypeError):  # there is no source
            source = inspect.getsource(getattr(self._item, "function"))  # noqa: B009
            for pattern, advice in _ADVICE.items():
                if re.search(pattern, source):
                    error.add_note(advice)

    def _before(self, owner: type, name: str, note: Callable[..., None]) -> None:
        self._hooks.setattr(owner, name, _preceded(getattr(owner, name), note))

    def _note_mock(self, patcher: Any) -> None:
        self._note(patcher.getter(), patcher.attribute)

    def _note_monkeypatch(
        self, _: object, target: Any, name: Any = "", *__: Any, **___: Any
    ) -> None:
        if isinstance(target, str):
            path, _, name = target.rpartition(".")
            target = resolve_name(path)
        self._note(target, name)

    def _note(self, target: Any, attribute: str) -> None:
        if isinstance(target, Function | Mirror):  # undoing it would delete the attribute
            name = f"{target.__name__}.{attribute}"
            raise self._object(f"Patching `{name}`", f"Assign `student.{name}` and put it back.")
        if isinstance(target, ModuleType):
            module, name = target, f"{target.__name__}.{attribute}"
        elif isinstance(target, type) and target.__module__ in sys.modules:
            module = sys.modules[target.__module__]
            name = f"{target.__module__}.{target.__qualname__}.{attribute}"
        else:
            return
        # What student code prints does reach a replaced `sys.stdout`.
        if not self._is_own_module(module) and name != "sys.stdout":
            original = vars(target).get(attribute)

            def is_in_place() -> bool:
                return vars(target).get(attribute) is not original

            self._patches.append(_Patch(f"Patching `{name}`", is_in_place, _patch_there(name)))

    def _note_variable(self, _: object, name: str, value: str) -> None:
        if name == "PYTEST_CURRENT_TEST" or not isinstance(name, str):
            return
        # Libraries set variables for themselves while they are imported.
        frames = takewhile(
            lambda frame: frame.f_code.co_name != "runtestprotocol",
            (frame for frame, _ in traceback.walk_stack(None)),
        )
        if not any("importlib" in frame.f_code.co_filename for frame in frames):
            original = os.environ.get(name)
            fix = f'Use `with student.patch("os.environ", new={{"{name}": ...}}):`.'
            self._patches.append(
                _Patch(f"Setting `{name}`", lambda: os.environ.get(name) != original, fix)
            )

    def _check(self, *arguments: object, **_: object) -> None:
        __tracebackhide__ = True
        for change, fix in self._changes(arguments):
            raise self._object(change, fix)

    def _changes(self, arguments: tuple[object, ...]) -> Iterator[tuple[str, str]]:
        yield from ((patch.name, patch.fix) for patch in self._patches if patch.is_in_place())
        for module, before in self._libraries.items():
            now = vars(module)
            for attribute, value in before.items():
                if now.get(attribute) is not value and callable(value) and attribute[0] != "_":
                    name = f"{module.__name__}.{attribute}"
                    yield f"Replacing `{name}`", _patch_there(name)
        if sys.stdin is not self._stdin:
            yield "Replacing `sys.stdin`", _INPUT
        if os.getcwd() != self._folder:  # noqa: PTH109
            yield "Changing the folder", _FILES
        if self._is_given_a_temporary_path(arguments):
            yield "A file under `tmp_path`", _FILES
        if "raise" in {mode for _, mode in np.geterr().items() - self._numpy_errors.items()}:
            yield "Making numpy raise", "Check the values that it returns, as with `np.isfinite`."
        if self._catches_warnings():
            yield "Catching warnings", _WARNINGS
        if "caplog" in getattr(self._item, "fixturenames", ()):
            yield "`caplog`", _patch_there("logging.warning")

    def _is_given_a_temporary_path(self, arguments: tuple[object, ...]) -> bool:
        factory = getattr(self._item.config, "_tmp_path_factory", None)
        if (folder := getattr(factory, "_basetemp", None)) is None:
            return False
        return folder.name.encode() in msgspec.json.encode(arguments, enc_hook=repr)

    def _catches_warnings(self) -> bool:
        graded_exercises = self._item.iter_markers("filterwarnings")
        added = [rule for rule in warnings.filters if rule not in self._filters]
        return (
            any(str(rule).startswith("error") for mark in graded_exercises for rule in mark.args)
            or any(rule[0] == "error" and rule[2].__module__ == "builtins" for rule in added)
            or vars(warnings).get("_showwarnmsg_impl") != self._show_warning
        )

    def _object(self, change: str, fix: str) -> GraderError:
        self._fault = GraderError(f"{change} cannot take effect. {_APART}. {fix}")
        return self._fault


def _patch_there(name: str) -> str:
    return _FIXES.get(name, f'Use `with student.patch("{name}", side_effect=...):`.')


def _preceded(function: Callable[..., Any], first: Callable[..., None]) -> Callable[..., Any]:
    @wraps(function)
    def both(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        first(*arguments, **keywords)
        return function(*arguments, **keywords)

    return both
