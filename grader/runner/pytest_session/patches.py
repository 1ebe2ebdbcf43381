"""Tell an author when a test patches or inspects the judge's process instead of the student's."""

import builtins
import importlib
import inspect
import io
import os
import re
import sys
import traceback
import tracemalloc
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from itertools import takewhile
from pathlib import Path, PurePath
from pkgutil import resolve_name
from types import FrameType, FunctionType, ModuleType
from typing import Any, Self, get_args

import msgspec
import numpy as np
import pytest
from msgspec import Struct

from grader.errors import GraderError
from grader.runner.context import TestContext
from grader.runner.remote.handles import HandleClass
from grader.runner.student_fixture import Function
from grader.values.course_classes import is_of_course

_ISOLATED = "Student code runs in a process of its own"
_INPUT = 'Give it typed input with `student.stdin("4\\n")` before the call.'
_PRINTED = "Read what it prints from `student.f.call(...).printed`, or with `capsys`."
_FILES = (
    "Reach its working folder with `student.write_file(name, content)` and "
    "`student.read_file(name)`, and pass it the bare name."
)
_LOOKING_FOR_FILES = (
    "Look into its working folder with `student.read_file(name)`, which raises FileNotFoundError "
    "for a missing file. Find the test's own files from `__file__`."
)
_SEEDING = "Let the function take a seed, or replace the draw with `student.patch(...)`."
_WARNINGS = (
    'Make a warning raise there with `student.patch("warnings.warn", side_effect=UserWarning)`, '
    "and check the values that it returns."
)
_TRACING = (
    "Give it an input that needs too much `memory_mb` or too many `seconds` when done wrongly, "
    "or count calls with `student.patch(...)`."
)
_FIXES = {
    "builtins.input": _INPUT,
    "sys.stdin": _INPUT,
    "builtins.print": _PRINTED,
    "builtins.open": _FILES,
}
# These read the judge's state, not the student's. Each has the function to patch instead.
_PROCESS_STATE = {
    "sys.getrecursionlimit": "sys.setrecursionlimit",
    "random.getstate": "random.seed",
    "threading.active_count": "threading.Thread",
}
_TAKING_A_PATH = {
    os: ("stat", "lstat", "access", "listdir", "scandir", "getcwd"),
    io: ("open",),
    builtins: ("open",),
}
# A test's question about a path may pass through these.
_PATH_MODULES = {"os", "genericpath", "posixpath", "ntpath", "pathlib", "glob"}
# For a test that fails on the reference: what its source shows, and the likely reason.
_ADVICE = {
    r"\btmp_path|\btmpdir|\btempfile|\bopen\(|\bPath\(|\bos\.(path|listdir)|\.read_(?!file)": (
        f"{_ISOLATED}, with its own files. {_FILES}"
    ),
    r"\bseed\(": f"{_ISOLATED}, which a seed in the test does not reach. {_SEEDING}",
    r"(?<!student\.)\bpatch\b|\bmonkeypatch": f"{_ISOLATED}. Patch it with `student.patch(...)`.",
    r"\binspect\.|\bweakref\b|\bgc\.|\bpickle\b|\bid\(|\bis\b(?! (not )?(None|True|False))"
    r"|\b(gather|wait_for|create_task)\(|\bstudent\.\w+\(.*\b[A-Z]\w*(Error|Exception)\b": (
        f"{_ISOLATED}, so a test gets copies of its data and handles on its objects. If the test "
        'passes in plain pytest, see "What differs from pytest" in docs/exercises.md, and check '
        "what the code returns or does instead."
    ),
}


class _Patch(Struct, frozen=True):
    name: str
    is_in_place: Callable[[], bool]
    fix: str


# Kept for the session, since the patch of a module's fixture outlives the test that set it up.
_PATCHES = pytest.StashKey[list[_Patch]]()


class PatchDetector:
    """Notes the patches of one test, and raises if one is in place while student code runs."""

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
        self._tracers = _tracers()
        self._was_tracing = tracemalloc.is_tracing()
        self._recursion_limit = sys.getrecursionlimit()
        self._module = getattr(item, "module", builtins)
        self._has_run_student_code = False

    def __enter__(self) -> Self:
        if "unittest.mock" in sys.modules or b"mock" in self._item.path.read_bytes():
            patcher = importlib.import_module("unittest.mock")._patch
            self._hook(patcher, "__enter__", self._note_mock)
        self._hook(type(os.environ), "__setitem__", self._note_variable)
        for module, names in _TAKING_A_PATH.items():
            for name in names:
                self._hook(module, name, self._check_path)
        for reading in _PROCESS_STATE:
            library, _, name = reading.partition(".")
            self._hook(
                importlib.import_module(library), name, partial(self._check_reading, reading)
            )
        self._hook(sys, "setrecursionlimit", self._check_recursion_limit)
        checked = _with_hook(issubclass, self._check_subclass)
        self._hooks.setattr(self._module, "issubclass", checked, raising=False)
        # Last, or they would note the hooks above.
        self._hook(pytest.MonkeyPatch, "delattr", self._note_monkeypatch)
        self._hook(pytest.MonkeyPatch, "setattr", self._note_monkeypatch)
        # A plain assignment, such as `np.convolve = None`, passes through no hook.
        self._libraries = {
            module: dict(vars(module))
            for module in (builtins, *vars(self._module).values())
            if isinstance(module, ModuleType)
            and not self._is_own_module(module)
            and module not in (sys, warnings, pytest)
        }
        return self

    def __exit__(self, *exception: object) -> None:
        self._hooks.undo()
        if tracemalloc.is_tracing() and not self._was_tracing:  # the test ended before it could
            tracemalloc.stop()
        self._patches[:] = [patch for patch in self._patches if patch.is_in_place()]

    @contextmanager
    def checking(self, context: TestContext) -> Iterator[None]:
        """Check for patches before each request to student code."""
        process = context.process
        vars(process)["ask"] = _with_hook(process.ask, self._check)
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

    def _hook(self, owner: object, name: str, note: Callable[..., None]) -> None:
        original = getattr(owner, name)
        self._hooks.setattr(owner, name, hooked := _with_hook(original, note))
        if vars(self._module).get(name) is original:  # as after `from os import listdir`
            self._hooks.setattr(self._module, name, hooked)

    def _check_path(self, path: object = os.curdir, *_: object, **options: object) -> None:
        """Refuse a relative path, unless it leads to a file that the test itself has."""
        if not isinstance(path, str | PurePath) or not _is_called_by_test(_PATH_MODULES):
            return
        path = Path(path)
        if path.is_absolute() or options.get("dir_fd") or str(Path.cwd()) != self._folder:
            return
        if not path.parts or not path.exists():
            raise self._error_for(f"Looking at `{path}`", _LOOKING_FOR_FILES)

    def _check_reading(self, name: str) -> None:
        if self._has_run_student_code and _is_called_by_test():
            fix = f"{_how_to_patch(_PROCESS_STATE[name])} Or read it before the first call."
            raise self._error_for(f"`{name}` after a call", fix)

    def _check_recursion_limit(self, limit: int) -> None:
        if limit < self._recursion_limit and _is_called_by_test():
            fix = "To rule out recursion, give it an input that is over 1,000 levels deep."
            raise self._error_for("Lowering the recursion limit", fix)

    def _check_subclass(self, kind: object, bases: Any) -> None:
        """Refuse a library's class, from which a handle's class never really derives."""
        for base in bases if isinstance(bases, tuple) else get_args(bases) or [bases]:
            if not isinstance(kind, HandleClass) or isinstance(base, HandleClass) or base is object:
                continue
            is_abstract = base.__module__ in ("collections.abc", "numbers", "typing")
            if not is_abstract and not issubclass(base, BaseException):
                fix = f"Write `{base.__name__} in student.{kind.__name__}.__mro__`."
                raise self._error_for(f"`issubclass` with `{base.__name__}`", fix)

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
        if isinstance(target, Function | HandleClass):  # undoing it would delete the attribute
            name = f"{target.__name__}.{attribute}"
            raise self._error_for(f"Patching `{name}`", f"Assign `student.{name}` and put it back.")
        if isinstance(target, ModuleType):
            module, name = target, f"{target.__name__}.{attribute}"
        elif isinstance(target, type) and target.__module__ in sys.modules:
            module = sys.modules[target.__module__]
            name = f"{target.__module__}.{target.__qualname__}.{attribute}"
        else:
            return
        # What student code prints does reach a replaced `sys.stdout`.
        if not self._is_own_module(module) and name != "sys.stdout":
            original = _unhooked(vars(target).get(attribute))

            def is_in_place() -> bool:
                return _unhooked(vars(target).get(attribute)) is not original

            self._patches.append(_Patch(f"Patching `{name}`", is_in_place, _how_to_patch(name)))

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
        self._has_run_student_code = True
        for change, fix in self._changes(arguments):
            raise self._error_for(change, fix)

    def _changes(self, arguments: tuple[object, ...]) -> Iterator[tuple[str, str]]:
        yield from ((patch.name, patch.fix) for patch in self._patches if patch.is_in_place())
        for module, before in self._libraries.items():
            now = vars(module)
            for attribute, value in before.items():
                if now.get(attribute) is not value and callable(value) and attribute[0] != "_":
                    name = f"{module.__name__}.{attribute}"
                    yield f"Replacing `{name}`", _how_to_patch(name)
        if sys.stdin is not self._stdin:
            yield "Replacing `sys.stdin`", _INPUT
        if os.getcwd() != self._folder:  # noqa: PTH109
            yield "Changing the folder", _FILES
        if self._is_given_a_temporary_path(arguments):
            yield "A file under `tmp_path`", _FILES
        if "raise" in {mode for _, mode in np.geterr().items() - self._numpy_errors.items()}:
            yield "Making numpy raise", "Check the values that it returns, as with `np.isfinite`."
        if _tracers() != self._tracers:
            yield "Tracing memory or calls", _TRACING
        if self._catches_warnings():
            yield "Catching warnings", _WARNINGS
        if "caplog" in getattr(self._item, "fixturenames", ()):
            yield "`caplog`", _how_to_patch("logging.warning")

    def _is_given_a_temporary_path(self, arguments: tuple[object, ...]) -> bool:
        factory = getattr(self._item.config, "_tmp_path_factory", None)
        if (folder := getattr(factory, "_basetemp", None)) is None:
            return False
        return folder.name.encode() in msgspec.json.encode(arguments, enc_hook=repr)

    def _catches_warnings(self) -> bool:
        marks = self._item.iter_markers("filterwarnings")
        added = [rule for rule in warnings.filters if rule not in self._filters]
        return (
            any(str(rule).startswith("error") for mark in marks for rule in mark.args)
            or any(rule[0] == "error" and rule[2].__module__ == "builtins" for rule in added)
            or vars(warnings).get("_showwarnmsg_impl") != self._show_warning
        )

    def _error_for(self, change: str, fix: str) -> GraderError:
        self._fault = GraderError(f"{change} cannot take effect. {_ISOLATED}. {fix}")
        return self._fault


def _tracers() -> tuple[object, ...]:
    """Of a tracer only the presence counts, since a coverage tool replaces its own."""
    return tracemalloc.is_tracing(), sys.getprofile(), sys.gettrace() is None


def _is_called_by_test(through: Collection[str] = ()) -> bool:
    """Whether a test has called the hooked function, directly or through those modules."""
    frame: FrameType | None = sys._getframe(3)  # past this function, the check and the hook
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in through:
        frame = frame.f_back
    return bool(frame and is_of_course(frame.f_globals.get("__name__", "")))


def _how_to_patch(name: str) -> str:
    return _FIXES.get(name, f'Use `with student.patch("{name}", side_effect=...):`.')


def _with_hook(function: Callable[..., Any], first: Callable[..., None]) -> Callable[..., Any]:
    """The function, with `first` called on the same arguments before it."""

    @wraps(function)
    def hooked(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        first(*arguments, **keywords)
        return function(*arguments, **keywords)

    return hooked


def _unhooked(value: object) -> object:
    """The function behind one of our hooks, which are made anew for each test."""
    is_hook = isinstance(value, FunctionType) and value.__globals__ is globals()
    return vars(value).get("__wrapped__", value) if is_hook else value
