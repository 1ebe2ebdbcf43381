"""A guest that runs in the user's own process, and leaves it as it was found."""

import asyncio
import builtins
import copy
import random
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NoReturn, Self
from unittest import mock

import numpy as np

from grader.errors import UsageError
from grader.sandbox.client import CallbackHandler, FolderContents, refuse_callback
from grader.sandbox.guest.modules import imports_reported
from grader.sandbox.guest.runtime import Runtime
from grader.sandbox.protocol import Answer, Call, Load, Request
from grader.sandbox.watchdog import TICK, GuestStopped, TimeLimit

_CALLER = Runtime._answer_of.__code__


def no_input(prompt: object = "") -> NoReturn:
    """What `input` does in grading, where nobody is there to type."""
    raise EOFError("EOF when reading a line")


def absolute_search_path() -> list[str]:
    """`sys.path` made absolute, so that a notebook's modules are found from another folder."""
    return [str(Path(entry).absolute()) for entry in sys.path]


class InProcessClient:
    """Calls the notebook's functions directly. The caller must restore the random generators."""

    def __init__(self, namespace: dict[str, Any], contents: FolderContents) -> None:
        self._runtime = Runtime(namespace, lambda callback: self._lender(callback))
        self._lender: CallbackHandler = refuse_callback
        with ExitStack() as undo:
            undo.enter_context(_scratch_folder(contents))
            undo.enter_context(_figures_closed())
            undo.enter_context(mock.patch.object(builtins, "input", no_input))
            undo.enter_context(mock.patch.dict(namespace))
            undo.callback(self._runtime.fixtures.restore)
            self._undo = undo.pop_all()
        self._copies = _Copies(namespace, self._undo)
        random.seed(0)
        np.random.seed(0)

    def ask(
        self,
        request: Request,
        time_limit: TimeLimit,
        handle_callback: CallbackHandler = refuse_callback,
    ) -> list[Answer]:
        if not isinstance(request, Load) and isinstance(request.target, str):
            self._copies.protect(request.target)
        self._lender = handle_callback
        answers: list[Answer] = []
        try:
            time_limit.start_request()
            with (
                imports_reported(time_limit.note_import),
                _no_running_loop(),
                _Alarm(time_limit) as alarm,
            ):
                for answer in self._runtime.answer(request):
                    alarm.raise_if_fired()
                    answers.append(answer)
                    time_limit.start_call()
        except GuestStopped as stopped:
            if isinstance(request, Call):
                stopped.case = request.cases[min(len(answers), len(request.cases) - 1)]
            raise
        return answers

    def close(self) -> None:
        self._undo.close()


@contextmanager
def _scratch_folder(contents: FolderContents) -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True) as scratch,
        mock.patch.object(sys, "path", absolute_search_path()),
        chdir(scratch),
    ):
        contents.write_into(scratch)
        yield


@contextmanager
def _no_running_loop() -> Iterator[None]:
    """Hide the kernel's event loop, which would forbid the guest to run its own."""
    running = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(running)


@contextmanager
def _figures_closed() -> Iterator[None]:
    """Close the figures that the checked function draws, or the notebook would show them all."""

    def figures() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums() if pyplot else ())

    before = figures()
    try:
        yield
    finally:
        for number in figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)


class _Copies:
    """Replaces each global that a function can reach with a copy, until `undo` is closed."""

    def __init__(self, namespace: dict[str, Any], undo: ExitStack) -> None:
        self._namespace = namespace
        self._undo = undo
        self._protected: set[str] = set()
        self._visited: set[int] = set()
        # Shared, so that two names for one array are still two names for one copy.
        self._memo: dict[int, Any] = {}

    def protect(self, name: str) -> None:
        if name in self._namespace and name not in self._protected:
            self._protected.add(name)
            self._namespace[name] = self._copy_of(self._namespace[name])

    def _copy_of(self, value: Any) -> Any:
        self._visit(value)
        if isinstance(value, FunctionType | ModuleType | type):
            return value
        try:
            return copy.deepcopy(value, self._memo)
        except Exception:  # an open file, say
            return value

    def _visit(self, value: Any) -> None:
        """Follow a value to the code that it can run, and that code to the names it uses."""
        if isinstance(value, ModuleType | str | int | float) or id(value) in self._visited:
            return
        self._visited.add(id(value))
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            self._visit_class(value)
        elif isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                if callable(item):
                    self._visit(item)
        else:
            self._visit(type(value))
            for wrapped in ("__wrapped__", "__func__", "func", "pyfunc", "fget"):
                with suppress(Exception):
                    if callable(inner := getattr(value, wrapped)):
                        self._visit(inner)

    def _visit_function(self, function: FunctionType) -> None:
        if wrapped := vars(function).get("__wrapped__"):
            self._visit(wrapped)
        if function.__globals__ is not self._namespace:
            return
        for name in _names_in(function.__code__):
            self.protect(name)
        for attribute in ("__defaults__", "__kwdefaults__", "__dict__"):
            self._swap(function, attribute)
        for cell in function.__closure__ or ():
            self._swap(cell, "cell_contents")

    def _visit_class(self, cls: type) -> None:
        notebook = self._namespace["__name__"]
        for owner in (base for base in cls.__mro__ if base.__module__ == notebook):
            for name, value in list(vars(owner).items()):
                if hasattr(value, "__get__") or name[0] == name[-1] == "_":
                    self._visit(value)
                else:
                    self._swap(owner, name)

    def _swap(self, owner: object, attribute: str) -> None:
        with suppress(AttributeError, TypeError, ValueError):  # read-only, or an empty cell
            original = getattr(owner, attribute)
            setattr(owner, attribute, self._copy_of(original))
            self._undo.callback(setattr, owner, attribute, original)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class _Interrupted(BaseException):
    """Raised inside the student's code to stop it."""


class _Alarm:
    """Stops a call at its time limit with SIGINT, which works everywhere, even in `sleep`."""

    def __init__(self, time_limit: TimeLimit) -> None:
        if threading.current_thread() is not threading.main_thread():
            raise UsageError("Run the check in the notebook itself, not in a thread or subshell.")
        self._time_limit = time_limit
        self._reason: BaseException | None = None
        self._is_over = threading.Event()
        self._clock = threading.Thread(target=self._keep_time, daemon=True)

    def __enter__(self) -> Self:
        self._tracer = sys.gettrace()
        self._handler = signal.signal(signal.SIGINT, self._interrupt)
        self._clock.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_over.set()
        self._clock.join()
        signal.signal(signal.SIGINT, self._handler)
        sys.settrace(self._tracer)
        self.raise_if_fired()

    def raise_if_fired(self) -> None:
        if self._reason:
            raise self._reason from None

    def _keep_time(self) -> None:
        while not self._is_over.wait(TICK):
            try:
                self._time_limit.charge(TICK)
            except GuestStopped as stopped:
                self._reason = self._reason or stopped
            if self._reason and hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            elif self._reason:
                signal.raise_signal(signal.SIGINT)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self._reason = self._reason or KeyboardInterrupt()
        called = []
        while frame and frame.f_code is not _CALLER:
            called.append(frame)
            frame = frame.f_back
        if frame and called:
            # A bare `except` in a loop would swallow the alarm, so its first line raises again.
            sys.settrace(lambda *event: None)
            for student_frame in called:
                student_frame.f_trace = _raise_again
            raise _Interrupted


def _raise_again(frame: FrameType, event: str, argument: object) -> Any:
    if event == "line":
        raise _Interrupted
    return _raise_again
