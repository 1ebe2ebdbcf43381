"""Make libraries work in a confined guest, or else say why they cannot.

Nothing here is a defence: the kernel refuses the same things, only with a bare "permission denied".
"""

import errno
import importlib
import os
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, NoReturn

from grader.sandbox import refusals
from grader.sandbox.backends.linux.supervisor import THREAD_STACK_BYTES

_TERMINAL_COMMANDS = ("", "clear", "cls", "pause")
_RECURSIVE_MUTEX = 0


def adapt_libraries() -> None:
    """Patch the standard library, once, in the fork server."""
    threading.stack_size(THREAD_STACK_BYTES)  # whatever the machine's `ulimit -s`
    starters = ("fork", "forkpty", "execv", "execve", "posix_spawn", "posix_spawnp")
    vars(os).update(dict.fromkeys(starters, _refuse(refusals.PROCESSES)), system=_system)
    vars(os).update(dict.fromkeys(("link", "symlink"), _refuse(refusals.LINKS)))
    _refuse_network()
    # Each guest that imports matplotlib lists the fonts anew, and a machine may have thousands.
    os.environ["MPL_IGNORE_SYSTEM_FONTS"] = "1"
    for name in _ON_IMPORT.keys() & sys.modules.keys():
        _ON_IMPORT[name](sys.modules[name])
    sys.meta_path.insert(0, _Adapter())


def _refuse(reason: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise PermissionError(errno.EACCES, reason)

    return refuse


def _system(command: str) -> int:
    """Clearing the screen is no reason to fail a program."""
    if command.strip() not in _TERMINAL_COMMANDS:
        raise PermissionError(errno.EACCES, refusals.PROCESSES)
    return 0


def _refuse_network() -> None:
    lookups = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr")
    vars(socket).update(dict.fromkeys(lookups, _refuse(refusals.NETWORK)))
    initialise = socket.socket.__init__

    def explain(*arguments: Any, **keywords: Any) -> None:
        try:
            initialise(*arguments, **keywords)
        except PermissionError:
            raise PermissionError(errno.EACCES, refusals.NETWORK) from None

    socket.socket.__init__ = explain  # type: ignore[method-assign]


class _ThreadSemLock:
    """In place of `_multiprocessing.SemLock`, which needs a file that other processes can reach.

    Even a `ThreadPool` makes one, and a guest has only threads to keep apart.
    """

    SEM_VALUE_MAX = 2**31 - 1
    name = None
    handle = 0

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue = kind, maxvalue
        self._value = value
        self._changed = threading.Condition()
        self._owner = self._depth = 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        with self._changed:
            if not (self.kind == _RECURSIVE_MUTEX and self._is_mine()):
                if not self._changed.wait_for(self._get_value, timeout if block else 0):
                    return False
                self._value -= 1
            self._owner = threading.get_ident()
            self._depth += 1
            return True

    def release(self) -> None:
        with self._changed:
            if self.kind == _RECURSIVE_MUTEX and not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self._value >= self.maxvalue:
                raise ValueError("semaphore or lock released too many times")
            self._depth -= 1
            if self.kind != _RECURSIVE_MUTEX or not self._depth:
                self._value += 1
                self._changed.notify()

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._depth

    def _is_mine(self) -> bool:
        return self._depth > 0 and self._owner == threading.get_ident()

    def _get_value(self) -> int:
        return self._value

    def _is_zero(self) -> bool:
        return not self._value


def _adapt_multiprocessing(module: Any) -> None:
    vars(importlib.import_module("_multiprocessing"))["SemLock"] = _ThreadSemLock
    module.process.BaseProcess.start = _refuse(refusals.PROCESSES)


def _adapt_subprocess(module: Any) -> None:
    module.Popen._execute_child = _refuse(refusals.PROCESSES)


def _adapt_threadpoolctl(module: Any) -> None:
    """It would look in /proc for thread pools to limit, and they have one thread already."""
    module.ThreadpoolController._load_libraries = lambda self: None


_ON_IMPORT: dict[str, Callable[[ModuleType], None]] = {
    "multiprocessing": _adapt_multiprocessing,
    "subprocess": _adapt_subprocess,
    "threadpoolctl": _adapt_threadpoolctl,
}


class _Adapter:
    """Adapts a module when a guest imports it, so that the fork server need not import it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _ON_IMPORT or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            _ON_IMPORT[name](module)

        loader.exec_module = execute_and_adapt
        return spec
