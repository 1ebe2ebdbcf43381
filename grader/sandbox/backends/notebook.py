"""Guests that call a notebook's functions as they stand in its running kernel.

The code is the user's own, so nothing is confined. On Linux a guest is a fork of the kernel, and
whatever it does ends with it. Other systems cannot fork safely, so there it runs in the kernel.
"""

import builtins
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NoReturn

import psutil
from msgspec.structs import replace

from grader.limits import MB, Limits
from grader.sandbox.backends.base import Forked
from grader.sandbox.backends.in_process import InProcessClient, absolute_search_path, no_input
from grader.sandbox.client import (
    CallbackHandler,
    FolderContents,
    GuestClient,
    ProcessClient,
    refuse_callback,
)
from grader.sandbox.guest.runtime import serve
from grader.sandbox.protocol import Answer, Call, Load, Request
from grader.sandbox.seeding import seed_all
from grader.sandbox.watchdog import TICK, TimeLimit
from grader.values import serialize

# A file name and a line number.
Frame = tuple[str, int]


class NotebookBackend:
    """`locate` turns a frame of the kernel into one of the submission that the judge reads."""

    def __init__(
        self, namespace: dict[str, Any], allowed: Limits, locate: Callable[[Frame], Frame]
    ) -> None:
        self._namespace = namespace
        self._allowed = allowed
        self._locate = locate

    def start_guest(self, contents: FolderContents) -> GuestClient:
        is_forkable = sys.platform == "linux" and hasattr(os, "fork")
        guest = self._fork(contents) if is_forkable else InProcessClient(self._namespace, contents)
        return _Loaded(guest, self._locate)

    def close(self) -> None:
        pass

    def _fork(self, contents: FolderContents) -> GuestClient:
        scratch = tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True)
        ours, theirs = socket.socketpair()
        if (pid := os.fork()) == 0:
            ours.close()
            _serve_and_exit(theirs, self._namespace, scratch.name)
        theirs.close()
        ours.settimeout(TICK)

        def end() -> int:
            os.kill(pid, signal.SIGKILL)
            with scratch:
                return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

        # What the kernel already holds is not the checked function's doing.
        memory = self._allowed.memory_mb + psutil.Process().memory_info().rss // MB
        allowed = replace(self._allowed, memory_mb=memory)
        return ProcessClient(Forked(ours, pid, scratch.name, end), allowed, contents)


def _serve_and_exit(channel: socket.socket, namespace: dict[str, Any], scratch: str) -> NoReturn:
    try:
        sys.path[:] = absolute_search_path()
        os.chdir(scratch)
        builtins.input = no_input
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        seed_all(0)
        serve(channel.makefile("rb"), channel.makefile("wb"), namespace)
    finally:
        os._exit(0)  # none of the kernel's own clean-up may run here


class _Loaded:
    """Wraps a guest that already has the notebook's names, so that they are not loaded again."""

    def __init__(self, guest: GuestClient, locate: Callable[[Frame], Frame]) -> None:
        self._guest = guest
        self._locate = locate

    def ask(
        self,
        request: Request,
        time_limit: TimeLimit,
        handle_callback: CallbackHandler = refuse_callback,
    ) -> list[Answer]:
        if isinstance(request, Load):
            # Only do the imports inside functions, so that they are not charged to a first call.
            for step in request.steps:
                if step.module != request.main:
                    self._guest.ask(_running(step.code), time_limit)
            return [Answer() for _ in request.steps]
        answers = self._guest.ask(request, time_limit, handle_callback)
        for raised in filter(None, (answer.raised for answer in answers)):
            raised.frames = [self._locate(frame) for frame in raised.frames]
        return answers

    def close(self) -> None:
        self._guest.close()


def _running(code: bytes) -> Call:
    """A call that runs marshalled code, and binds no name in the notebook."""
    arguments = ["import marshal; exec(marshal.loads(code))", {"code": code}]
    return Call("__builtins__", [serialize.encode([arguments, []])], attribute="exec")
