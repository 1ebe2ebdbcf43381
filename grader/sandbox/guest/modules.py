"""Build the student's modules, one top-level statement at a time."""

import inspect
import marshal
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType
from typing import Any, TextIO

from grader.sandbox.protocol import Step

# In a notebook's kernel an event loop is always running, and these rely on it.
_NEED_A_RUNNING_LOOP = {"create_task", "get_running_loop"}


class Modules:
    def __init__(self) -> None:
        self._modules: dict[str, ModuleType] = {}
        self._root = ""
        # What an earlier statement put in place of `sys.stdout`.
        self._stdout: TextIO | None = None
        self._own_folder = ""
        self._cell = ""

    def enter(self, folder: str | None) -> None:
        """Start in that folder of the student's, as `python file.py` would."""
        self._root = self._root or os.getcwd()
        if folder is not None and not self._own_folder:
            with suppress(OSError, ValueError):  # the folder may have had an illegal name
                os.chdir(folder or os.curdir)
            # Last, so that no file of the student's breaks a library's own imports.
            self._own_folder = os.getcwd()
            sys.path.append(self._own_folder)

    def namespace(self, name: str) -> dict[str, Any]:
        return vars(self._module(name))

    def run(self, step: Step) -> None:
        namespace = self.namespace(step.module)
        namespace["__package__"] = self._module(step.package).__name__
        if "__file__" not in namespace:
            self._place(self._module(step.module), os.path.join(self._root, step.file))
        if step.uses_ipython:
            # Not as a built-in, since pandas and others would call it just to see if it exists.
            namespace["get_ipython"] = partial(_ipython_shell, self._module(step.module))
        # The last statement may have written a module too recently for the cached listing to show.
        sys.path_importer_cache.pop(self._own_folder, None)
        code: CodeType = marshal.loads(step.code)
        if step.uses_ipython and code.co_filename != self._cell:
            self._cell = code.co_filename
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close("all")  # as a kernel does between cells
        ours = sys.stdout
        sys.stdout = self._stdout or ours
        try:
            if code.co_flags & inspect.CO_COROUTINE or _NEED_A_RUNNING_LOOP & {*code.co_names}:
                finish(_run_async(code, namespace))
            else:
                exec(code, namespace)
        finally:
            self._stdout = None if sys.stdout is ours else sys.stdout

    def _place(self, module: ModuleType, file: str) -> None:
        """Give the module its file, so that `importlib` can find its data and submodules."""
        module.__file__ = file
        if self._own_folder and module.__name__ != "__main__":
            module.__spec__ = spec = spec_from_file_location(module.__name__, file)
            module.__path__ = (spec and spec.submodule_search_locations) or []

    def _module(self, name: str) -> ModuleType:
        if name not in self._modules:
            module = sys.modules[name] = self._modules[name] = ModuleType(name)
            module.__path__ = []
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(self._module(parent), child, module)
        return self._modules[name]


async def _run_async(code: CodeType, namespace: dict[str, Any]) -> None:
    if coroutine := eval(code, namespace):
        await coroutine


def finish(awaitable: Awaitable[Any]) -> Any:
    """Await it on the guest's one event loop."""
    return _event_loop().run_until_complete(awaitable)


@cache
def _event_loop() -> Any:
    import asyncio

    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop


@cache
def _ipython_shell(module: ModuleType) -> Any:
    """IPython's own shell, working on this module. Few programs need it, and it starts slowly."""
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.text import SList
    from traitlets.config import Config

    config = Config(HistoryManager={"enabled": False}, ScriptMagics={"script_magics": []})
    folder = os.path.abspath(".ipython")
    os.makedirs(folder, exist_ok=True)
    InteractiveShell.clear_instance()
    shell = InteractiveShell.instance(user_module=module, config=config, ipython_dir=folder)
    # Grading runs no shell command and opens no window, with or without the sandbox.
    shell.system = shell.enable_gui = lambda *_, **__: None
    shell.getoutput = lambda *_, **__: SList()
    return shell


class _ImportReporter:
    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self._report(name)


@contextmanager
def imports_reported(report: Callable[[str], None]) -> Iterator[None]:
    """Call `report` with the name of each module that Python is about to look for."""
    reporter = _ImportReporter(report)
    sys.meta_path.insert(0, reporter)
    try:
        yield
    finally:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not reporter]
