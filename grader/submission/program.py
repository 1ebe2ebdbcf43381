"""Choose the top-level statements that an exercise's functions need, and order them.

The rest (plots, downloads, training loops, the student's own checks) is never run, so it can
neither cost points nor time. In doubt, a statement runs.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from types import CodeType

from grader import limits
from grader.submission.cells import Cell, is_notebook
from grader.submission.effects import Effects
from grader.submission.source import Source
from grader.submission.statement import Import, Parsed, Statement

FindHelper = Callable[[str, Source], Source | None]

# What a relative import in a top-level file is relative to: deep enough for `from ...x`.
_PACKAGE = "_submission._submission._submission"
_LOOKS_UP_BY_TEXT = frozenset({"globals", "eval", "exec", "vars", "__dict__", "getattr"})
_GLOBAL_SETTING = re.compile(
    r"(sys\.)?setrecursionlimit\(|((np|numpy)\.)?(random\.seed|seterr|set_printoptions)\("
    r"|(decimal\.)?getcontext\("
)


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    source: Source

    @property
    def is_package(self) -> bool:
        return self.source.path.name == "__init__.py"

    @property
    def package(self) -> str:
        return self.name if self.is_package else self.name.rpartition(".")[0] or _PACKAGE


@dataclass(frozen=True)
class Program:
    main: Module
    steps: list[tuple[Module, Parsed]]
    modules: list[Module]
    # The global names that those steps use.
    needed: set[str]

    @property
    def cells(self) -> dict[str, Cell]:
        """The student's own cells, by the label that tracebacks give them."""
        return {cell.label: cell for module in self.modules for cell in module.source.cells}

    def reached_from(self, name: str) -> set[str]:
        """The names that its definition uses, those that theirs use, and so on."""
        uses: dict[str, set[str]] = {}
        for _, statement in self.steps:
            for bound in statement.binds:
                uses.setdefault(bound, set()).update(statement.uses)
        reached, pending = set(), [name]
        while pending:
            pending += (new := uses.pop(pending.pop(), set()))
            reached |= new
        return reached


def plan(source: Source, wanted: Collection[str], given: Source, find: FindHelper) -> Program:
    """`given` holds the stub's imports and given code, for whatever the student deleted."""
    main = Module("__main__" if is_notebook(source.file) else "submission", source)
    return _Planner(main, given, find).plan(wanted)


class _Planner:
    def __init__(self, main: Module, given: Source, find: FindHelper) -> None:
        self._main = main
        self._find = find
        self._modules = {main.name: main}
        self._given = given
        # The statements chosen so far, each with the helper modules that it imports.
        self._chosen: dict[Parsed, list[Module]] = {}
        self._pending = [(main, it) for it in main.source.parsed if _is_setting(it)]
        self._needed: dict[Module, set[str]] = {main: set()}
        self._effects = {main: Effects(main.source)}
        self._mentioned: set[str] = set()

    def plan(self, wanted: Collection[str]) -> Program:
        self._need(self._main, {*wanted, "*"})
        self._mention({*wanted, "*"})
        while self._pending:
            self._choose(*self._pending.pop())
        supplied = [(self._main, it) for it in self._given.parsed if it in self._chosen]
        steps = [*supplied, *self._ordered(self._main, set())]
        return Program(self._main, steps, list(self._needed), set().union(*self._needed.values()))

    def _need(self, module: Module, names: Collection[str]) -> None:
        for name in set(names) - self._needed[module]:
            self._needed[module].add(name)
            effects = self._effects[module]
            found = [*module.source.bindings.get(name, []), *effects.changers_of(name)]
            if any(it.is_definition and name in it.binds for it in found):
                found += effects.calls_on(name)
            elif module is self._main and not _imports(found, name):
                supplied = self._given.bindings.get(name, [])
                found += supplied if not found or _imports(supplied, name) else []
            self._pending += [(module, it) for it in found if isinstance(it, Parsed)]

    def _mention(self, names: Collection[str]) -> None:
        """A helper's names are reached in too many ways to follow, so any mention counts."""
        self._mentioned.update(names)
        for module in self._needed.keys() - {self._main}:
            self._need(module, names)

    def _choose(self, module: Module, statement: Parsed) -> None:
        if statement in self._chosen:
            return
        found = (it for node in statement.imports for it in self._imported_by(node, module))
        self._chosen[statement] = list(filter(None, found))
        if self._chosen[statement] and isinstance(statement.node, Import):
            calls = (it for name in statement.binds for it in self._effects[module].calls_on(name))
            self._pending += [(module, it) for it in calls]
        self._need(module, module.source.globals_of(statement))
        if (statement.uses & _LOOKS_UP_BY_TEXT) - self._mentioned:
            for each in self._needed:
                self._need(each, each.source.declared)
        self._mention(statement.uses)

    def _imported_by(self, node: Import, importer: Module) -> Iterator[Module | None]:
        """Parents first, as Python loads them."""
        if isinstance(node, ast.Import):
            paths = [alias.name.split(".") for alias in node.names]
        else:
            base = importer.package.rsplit(".", node.level - 1)[0].split(".") if node.level else []
            paths = [[*base, *(node.module.split(".") if node.module else [])]]
        for parts in paths:
            found = [self._helper(".".join(parts[: n + 1]), importer) for n in range(len(parts))]
            yield from found
            # What comes after `import` can be a module only if what comes before is a folder.
            if isinstance(node, ast.ImportFrom) and (found[-1] is None or found[-1].is_package):
                yield from (
                    self._helper(".".join([*parts, it.name]), importer) for it in node.names
                )

    def _helper(self, name: str, importer: Module) -> Module | None:
        is_new = name not in self._modules and len(self._modules) < limits.HELPER_MODULES
        if is_new and (source := self._find(name.replace("_submission.", ""), importer.source)):
            module = self._modules[name] = Module(name, source)
            self._needed[module], self._effects[module] = set(), Effects(source)
            self._need(module, self._mentioned)
        return self._modules.get(name)

    def _ordered(self, module: Module, started: set[Module]) -> Iterator[tuple[Module, Parsed]]:
        """A helper runs where it is first imported, as in Python."""
        started.add(module)
        if module is not self._main:
            yield module, _CREATE_MODULE
        for statement in module.source.parsed:
            if statement in self._chosen and isinstance(statement.compiled, CodeType):
                for helper in self._chosen[statement]:
                    if helper not in started:
                        yield from self._ordered(helper, started)
                yield module, statement


_CREATE_MODULE = Parsed(Cell("", None, "pass"), ast.parse("pass").body[0])


def _imports(statements: list[Statement], name: str) -> bool:
    nodes = (it.node for it in statements if isinstance(it, Parsed) and name in it.binds)
    return any(isinstance(node, Import) for node in nodes)


def _is_setting(statement: Parsed) -> bool:
    return bool(_GLOBAL_SETTING.match(statement.first_line))
