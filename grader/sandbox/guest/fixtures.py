"""What a test sets up around the student's code: typed input, files and patches."""

import builtins
import importlib
import io
import linecache
import marshal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

from grader import limits
from grader.sandbox.guest.objects import is_library
from grader.sandbox.guest.plots import Plots
from grader.sandbox.guest.script import Script

Namespace = dict[str, Any]


class GuestFixtures:
    """The judge calls these methods by name, through `Channel.call_fixture`."""

    def __init__(self, namespace: Callable[[], Namespace]) -> None:
        self._namespace = namespace
        self._until_restored = ExitStack()
        self._patches: list[ExitStack] = []
        self.plots = Plots(self._until_restored)
        self._script: Script | None = None
        # The function that `student.beside` is about to call.
        self.chosen: Callable[..., Any] | None = None

    def stdin(self, text: str) -> None:
        typed = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
        self._until_restored.callback(setattr, sys, "stdin", sys.stdin)
        self._until_restored.callback(setattr, builtins, "input", builtins.input)
        sys.stdin, builtins.input = typed, _input  # a notebook has an `input` of its own

    def read_file(self, name: str, binary: bool) -> str | bytes:
        if Path(name).stat().st_size > limits.READ_FILE_BYTES:
            raise ValueError(f"{name} holds over {limits.READ_FILE_BYTES // limits.MB} MB")
        return Path(name).read_bytes() if binary else Path(name).read_text("utf-8")

    def write_file(self, name: str, content: str | bytes) -> None:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)

    def assign(self, name: str, value: Any) -> None:
        for namespace in self._holders_of(name):
            namespace[name] = value

    def delete(self, name: str) -> None:
        for namespace in self._holders_of(name):
            namespace.pop(name, None)

    def names(self) -> list[str]:
        return list(self._namespace())

    def supply(self, name: str, given: str) -> None:
        """Add what the exercise gives, if the student's program lacks this name."""
        if name not in (namespace := self._namespace()):
            own = dict(namespace)
            try:
                exec(compile(given, "<given>", "exec"), namespace)
            finally:
                namespace.update(own)

    def supply_sources(self, sources: dict[str, str]) -> None:
        for label, text in sources.items():
            linecache.cache[label] = len(text), None, f"{text}\n".splitlines(keepends=True), label

    def choose(self, function: Callable[..., Any]) -> None:
        self.chosen = function

    def define(
        self, code: bytes, values: Namespace, modules: dict[str, str], submodules: list[str]
    ) -> None:
        """Make a test's function, with the student's globals. See runner/beside.py."""
        for name in submodules:
            importlib.import_module(name)
        imported = {name: importlib.import_module(module) for name, module in modules.items()}
        made: Namespace = {}
        exec(marshal.loads(code), self._namespace(), made)
        self.chosen = made["make"](**values, **imported)

    def start_plots(self) -> int:
        return self.plots.start()

    def read_plots(self, start: int | list[tuple[str, int, int]]) -> list[dict[str, Any]] | None:
        return self.plots.read(start)

    def prepare_script(
        self,
        libraries: list[str],
        steps: list[Any],
        folder: str | None,
        typed: str,
        files: dict[str, str | bytes],
    ) -> None:
        for name in libraries:  # now, so that they cost the script no time
            with suppress(Exception):
                importlib.import_module(name)
        self.stdin(typed)
        self.plots.start(of_program=True)
        self._script = Script(steps, folder, self._until_restored)
        for name, content in files.items():
            self.write_file(name, content)

    def script(self, method: str, *arguments: Any) -> Any:
        return getattr(self._script, method)(*arguments)

    def patch(self, target: str, arguments: list[Any], options: dict[str, Any]) -> Any:
        """As `mock.patch`, but also wherever the student has imported the target by name."""
        from unittest import mock

        self._patches.append(undo := ExitStack())
        patcher = mock.patch(target, *arguments, **options)
        original = getattr(patcher.getter(), patcher.attribute, None)
        replacement = undo.enter_context(patcher)
        for namespace in self._namespaces():
            for name, value in list(namespace.items()):
                if value is original and (callable(value) or name == patcher.attribute):
                    undo.callback(namespace.__setitem__, name, original)
                    namespace[name] = replacement
        return replacement

    def unpatch(self) -> None:
        if self._patches:
            self._patches.pop().close()

    def catch_up(self) -> None:
        """Do nothing: the request itself brings the values that the test has changed."""

    def restore(self) -> None:
        while self._patches:
            self.unpatch()
        self._until_restored.close()

    def _holders_of(self, name: str) -> list[Namespace]:
        """The main module, and each other module in which the name means the same object."""
        main, *others = self._namespaces()
        return [main, *(other for other in others if other.get(name, ...) is main.get(name, main))]

    def _namespaces(self) -> list[Namespace]:
        """The student's modules, since their functions may be spread over several files."""
        found = [self._namespace()]
        for namespace in found:
            for value in namespace.values():
                if isinstance(value, FunctionType):
                    other = value.__globals__
                else:
                    other = vars(value) if type(value) is type(sys) else namespace
                is_new = not any(other is known for known in found)
                if is_new and not is_library(other.get("__name__", "")):
                    found.append(other)
        return found


def _input(prompt: object = "") -> str:
    print(prompt, end="")
    if not (line := sys.stdin.readline()):
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")
