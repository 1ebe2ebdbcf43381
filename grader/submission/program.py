"""Choose the top-level statements that an exercise's functions need, and order them.

The rest (plots, downloads, training loops, the student's own checks) is never run, so it can
neither cost points nor time. Names are matched across modules without regard to scope, which
errs towards running a statement.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from types import CodeType

from grader.submission.cells import Cell, is_notebook
from grader.submission.source import Source
from grader.submission.statement import Import, Parsed

FindHelper = Callable[[str, Source], Source | None]

_PACKAGE = "_submission"  # what a relative import in a top-level file is relative to
_LOOKS_UP_BY_TEXT = frozenset({"globals", "eval", "exec", "getattr", "vars"})
_GLOBAL_SETTING = re.compile(
    r"(sys\.)?setrecursionlimit\(|((np|numpy)\.)?(random\.seed|seterr|set_printoptions)\("
    r"|(decimal\.)?getcontext\("
)
_HELPER_MODULES = 100


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    source: Source

    @property
    def package(self) -> str:
        if self.source.path.name == "__init__.py":
            return self.name
        return self.name.rpartition(".")[0] or _PACKAGE


@dataclass(frozen=True)
class Program:
    main: Module
    steps: list[tuple[Module, Parsed]]
    modules: list[Module]

    @property
    def cells(self) -> dict[str, Cell]:
        """The student's own cells, by the label that tracebacks give them."""
        return {cell.label: cell for module in self.modules for cell in module.source.cells}


def plan(source: Source, wanted: Collection[str], given: Source, find: FindHelper) -> Program:
    """`given` holds the stub's imports and given code, for whatever the student deleted."""
    main = Module("__main__" if is_notebook(source.file) else "submission", source)
    return _Planner(main, given, find).plan(wanted)


class _Planner:
    def __init__(self, main: Module, given: Source, find: FindHelper) -> None:
        self._main = main
        self._find = find
        self._modules: dict[str, Module] = {}
        self._bindings: dict[str, list[tuple[Module, Parsed]]] = {}
        self._helpers: dict[Parsed, list[Module]] = {}
        self._needed: set[str] = set()
        self._pending: list[tuple[Module, Parsed]] = []
        self._supplied = [
            it for it in _parsed(given) if it.binds and it.binds.isdisjoint(main.source.bindings)
        ]
        for statement in self._supplied:
            for name in statement.binds:
                self._bindings.setdefault(name, []).append((main, statement))
        self._add_module(main)

    def plan(self, wanted: Collection[str]) -> Program:
        self._need({*wanted, "*"})
        while self._pending:
            while self._pending:
                self._choose(*self._pending.pop())
            self._pending += [it for it in self._indirect() if it[1] not in self._helpers]
        supplied = [(self._main, it) for it in self._supplied if it in self._helpers]
        steps = [*supplied, *self._ordered(self._main, set())]
        return Program(self._main, steps, list(self._modules.values()))

    def _add_module(self, module: Module) -> None:
        self._modules[module.name] = module
        for name, statements in module.source.bindings.items():
            found = [(module, it) for it in statements if isinstance(it, Parsed)]
            self._bindings.setdefault(name, []).extend(found)
            if name in self._needed:
                self._pending += found
        self._pending += [(module, it) for it in _parsed(module.source) if _is_setting(it)]

    def _need(self, names: Collection[str]) -> None:
        for name in set(names) - self._needed:
            self._needed.add(name)
            self._pending += self._bindings.get(name, [])

    def _choose(self, module: Module, statement: Parsed) -> None:
        if statement in self._helpers:
            return
        self._helpers[statement] = []
        for node in statement.imports:
            for name in _imported_modules(node, module.package):
                if helper := self._helper(name, module):
                    self._helpers[statement].append(helper)
        self._need(statement.uses)

    def _helper(self, name: str, importer: Module) -> Module | None:
        if name not in self._modules and len(self._modules) < _HELPER_MODULES:
            source = self._find(name.removeprefix(f"{_PACKAGE}."), importer.source)
            if source:
                self._add_module(Module(name, source))
        return self._modules.get(name)

    def _indirect(self) -> Iterator[tuple[Module, Parsed]]:
        """Statements that matter although they bind no needed name, like `TABLE.append(1)`."""
        everything = [(it, s) for it in self._modules.values() for s in _parsed(it.source)]
        if not self._needed.isdisjoint(_LOOKS_UP_BY_TEXT):
            self._need([name for name, it in self._bindings.items() if _is_declared(it)])
        state = [name for name in self._needed if self._is_mutable(name)]
        state += [name for _, it in everything for name in it.declared_global & self._needed]
        if not state:
            return
        users: dict[str, list[tuple[Module, Parsed]]] = {}
        for module, statement in everything:
            for name in statement.uses:
                users.setdefault(name, []).append((module, statement))
        while state:
            for module, statement in users.pop(state.pop(), []):
                if statement.is_definition:  # whoever calls it reaches the state too
                    state += statement.binds
                if not statement.is_definition or getattr(statement.node, "decorator_list", None):
                    yield module, statement

    def _is_mutable(self, name: str) -> bool:
        for _, statement in self._bindings.get(name, []):
            fixed = isinstance(getattr(statement.node, "value", None), ast.Constant | ast.Lambda)
            if not (fixed or statement.is_definition or isinstance(statement.node, Import)):
                return True
        return False

    def _ordered(self, module: Module, started: set[Module]) -> Iterator[tuple[Module, Parsed]]:
        """A helper runs where it is first imported, as in Python."""
        started.add(module)
        if module is not self._main:
            yield module, _CREATE_MODULE
        for statement in _parsed(module.source):
            if statement in self._helpers and isinstance(statement.compiled, CodeType):
                for helper in self._helpers[statement]:
                    if helper not in started:
                        yield from self._ordered(helper, started)
                yield module, statement


_CREATE_MODULE = Parsed(Cell("", None, "pass"), ast.parse("pass").body[0])


def _parsed(source: Source) -> list[Parsed]:
    return [it for it in source.statements if isinstance(it, Parsed)]


def _is_setting(statement: Parsed) -> bool:
    return bool(_GLOBAL_SETTING.match(statement.cell.lines[statement.node.lineno - 1]))


def _is_declared(bindings: list[tuple[Module, Parsed]]) -> bool:
    return any(it.is_definition or isinstance(it.node, Import | ast.Assign) for _, it in bindings)


def _imported_modules(node: Import, package: str) -> Iterator[str]:
    """Every module that the import may load, parents first."""
    names = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        base = [package.rsplit(".", node.level - 1)[0]] if node.level else []
        names = [".".join([*base, *filter(None, [node.module]), name]) for name in names]
    for name in names:
        parts = name.split(".")
        yield from (".".join(parts[:count]) for count in range(1, len(parts) + 1))
