"""Run a whole program on request, in a guest that has loaded none of it."""

import builtins
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from copy import deepcopy
from types import FunctionType, ModuleType
from typing import Any

from grader import limits
from grader.sandbox.guest.modules import Modules
from grader.sandbox.protocol import Step

MAIN = "__main__"
# What `runner/rules/watching.py` wraps the program's expressions in.
SEEN = "__seen__"


class Script:
    """`undo` leaves a notebook's kernel as it was, should that be the guest."""

    def __init__(self, steps: list[Any], folder: str | None, undo: ExitStack) -> None:
        self._steps = [Step(*step) for step in steps]
        self._undo = undo
        self._modules = Modules()
        self._earlier = vars(sys.modules[MAIN])
        self._before: dict[str, int] = {}
        for name in {MAIN, *(step.module for step in self._steps)}:
            if name in sys.modules:
                undo.callback(sys.modules.__setitem__, name, sys.modules[name])
        self._modules.enter(folder)

    def run(self, argv: list[str]) -> int:
        """As `python` would, but an uncaught exception is passed on. Returns the exit status."""
        self._undo.callback(setattr, sys, "argv", sys.argv)
        sys.argv = argv
        for path in _files():
            # Dated back, since the clock may not have moved on when the program writes the file.
            earlier = os.stat(path).st_mtime - 60
            os.utime(path, (earlier, earlier))
            self._before[path] = os.stat(path).st_mtime_ns
        folder = os.getcwd()
        try:
            for step in self._steps:
                self._modules.run(step)
        except SystemExit as ending:
            if not isinstance(ending.code, int | None):
                print(ending.code, file=sys.stderr)
                return 1
            return (ending.code or 0) % 256
        finally:
            os.chdir(folder)
            self._flush()
        return 0

    def written(self, given: list[str]) -> dict[str, bytes]:
        """The files that `run` has made or changed, and those of `given` that are still there."""
        states = {path: os.stat(path) for path in _files()}
        paths = [
            path
            for path, state in states.items()
            if path in given or state.st_mtime_ns != self._before.get(path)
        ]
        if sum(states[path].st_size for path in paths) > limits.READ_FILE_BYTES:
            raise ValueError(f"the files hold over {limits.READ_FILE_BYTES // limits.MB} MB")
        contents = {}
        for path in paths:
            with open(path, "rb") as file:
                contents[path] = file.read()
        return contents

    def run_past_errors(self) -> None:
        for step in self._steps:
            with suppress(Exception, SystemExit):
                self._modules.run(step)

    def run_again(self, used: list[str]) -> None:
        """Run part of a notebook on the kernel's names, with copies of those that it uses."""
        namespace = self._modules.namespace(MAIN)
        namespace.update(self._earlier)
        for name in used:
            with suppress(Exception):  # as for a module
                namespace[name] = deepcopy(namespace[name])
        self.run_past_errors()

    def first_use(
        self, targets: list[str], calls: list[tuple[str, Any, Any]], counts_top_level: bool
    ) -> tuple[int, str, int] | None:
        """Which of the targets the program first comes by, with the file and the line."""
        from pkgutil import resolve_name

        objects = {}
        for name in (name for name in targets if "." in name):  # a package is known by its name
            with suppress(ImportError, AttributeError):
                objects[name] = resolve_name(name)
        uses: list[tuple[int, str, int]] = []

        def seen(value: Any) -> Any:
            home = value.__module__ if isinstance(value, type | FunctionType) else ""
            home = value.__name__ if isinstance(value, ModuleType) else home
            for index, name in enumerate(targets):
                is_target = value is objects.get(name, objects) or f"{home}.".startswith(f"{name}.")
                if is_target and not uses:
                    frame = sys._getframe(1)
                    uses.append((index, frame.f_code.co_filename, frame.f_lineno))
            return value

        vars(builtins)[SEEN] = seen
        self._undo.callback(vars(builtins).pop, SEEN)
        self.run_past_errors()
        if not counts_top_level:
            uses.clear()
        for name, positional, keywords in calls:
            with suppress(Exception, SystemExit):
                self._modules.namespace(MAIN)[name](*positional, **dict(keywords))
        return uses[0] if uses else None

    def _flush(self) -> None:
        """Python does that on exit, for the files that a program forgets to close."""
        for value in list(self._modules.namespace(MAIN).values()):
            if isinstance(value, io.IOBase):
                with suppress(OSError, ValueError):
                    value.flush()


def _files() -> Iterator[str]:
    """The paths in the working folder. Libraries keep their caches in dot-folders there."""
    for folder, folders, names in os.walk(os.curdir):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            yield os.path.normpath(os.path.join(folder, name)).replace(os.sep, "/")
