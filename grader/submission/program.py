"""Turn a student's file into the list of top-level statements that a guest runs.

The short program has only the statements that the wanted names seem to need, which spares the
time of plots, downloads and training loops. It is only a first try, so the analysis is simple:
whenever it fails a test, the whole program gets its turn.
"""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from types import CodeType

from msgspec import Struct

from grader import limits
from grader.submission.cells import Cell, is_notebook
from grader.submission.imports import names_reached_from
from grader.submission.source import Source
from grader.submission.statement import Import, Parsed, Statement, is_harmless, is_import

FindHelper = Callable[[str, Source], Source | None]
# The file that holds each of an exercise's names. The first is the main file.
Sources = Mapping[str, Source]

# What a relative import in a top-level file is relative to: deep enough for `from ...x`.
_PACKAGE = "_submission._submission._submission"


class Extent(Enum):
    SHORT = auto()
    # Every statement, as when pytest imports the file.
    IMPORTED = auto()
    # Every statement, as `__main__`.
    SCRIPT = auto()


class Module(Struct, frozen=True, eq=False, dict=True):
    name: str
    source: Source

    @property
    def is_package(self) -> bool:
        return self.source.path.name == "__init__.py"

    @cached_property
    def package(self) -> str:
        return self.name if self.is_package else self.name.rpartition(".")[0] or _PACKAGE


class Program(Struct, frozen=True):
    main: Module
    steps: list[tuple[Module, Parsed]]
    modules: list[Module]
    # The global names that the wanted ones depend on.
    needed: set[str]
    # The module in which tests look names up.
    entry: str
    # The files that supply what the main file lacks, by name.
    elsewhere: Mapping[str, Source] = {}

    @property
    def cells(self) -> dict[str, Cell]:
        """The student's own cells, by the label that tracebacks give them."""
        return {cell.label: cell for module in self.modules for cell in module.source.cells}

    def source_of(self, name: str) -> Source:
        return self.elsewhere.get(name, self.main.source)

    def steps_until(self, cell: str) -> int:
        """How many steps have run after the named cell. Without such a cell, all of them."""
        source = self.main.source
        if not source.layout or cell not in source.layout.ends:
            return len(self.steps)
        above = set(source.statements[: source.layout.ends[cell]])
        return max((n for n, (_, part) in enumerate(self.steps, 1) if part in above), default=0)

    def binders_until(self, cell: str, name: str) -> list[Statement]:
        """The statements up to the named cell that bind the name."""
        source = self.source_of(name)
        if not source.layout:
            return source.bindings.get(name, [])
        return [
            part for part in source.statements[: source.layout.ends.get(cell)] if name in part.binds
        ]

    def reached_from(self, name: str) -> set[str]:
        return names_reached_from(name, [statement for _, statement in self.steps])


def plan(
    sources: Sources,
    given: Source,
    find: FindHelper,
    extent: Extent,
    without: Collection[Statement] = (),
) -> Program:
    """`sources` says which file holds each wanted name; the first is the main file.

    `given` holds the stub's imports and given code, for whatever the student deleted.
    """
    parts = []
    for number, source in enumerate(dict.fromkeys(sources.values())):
        is_main = extent is Extent.SCRIPT or is_notebook(source.file)
        name = f"_part{number}" if number else "__main__" if is_main else "submission"
        wanted = [wanted for wanted, holder in sources.items() if holder is source]
        part = _Planner(Module(name, source), given, find, without).plan(wanted, extent)
        if number and is_main:
            part.steps.insert(0, (part.main, _generated('__name__ = "__main__"')))
        parts.append(part)
    return parts[0] if len(parts) == 1 else _combined(parts, sources)


def _combined(parts: list[Program], sources: Mapping[str, Source]) -> Program:
    """Each file keeps its own globals, and one more module collects the wanted names."""
    entry, main = Module("_parts", Source("")), parts[0].main
    modules = {part.main.source: part.main.name for part in parts}
    imports = (f"from {modules[source]} import {name}" for name, source in sources.items())
    return Program(
        main,
        [step for part in parts for step in part.steps]
        + [(entry, _generated(line)) for line in imports],
        [module for part in parts for module in part.modules],
        set().union(*(part.needed for part in parts)),
        entry.name,
        {name: source for name, source in sources.items() if source is not main.source},
    )


def _generated(line: str) -> Parsed:
    return Parsed(Cell("", None, line), ast.parse(line).body[0])


_CREATE_MODULE = _generated("pass")


class _Planner:
    def __init__(
        self, main: Module, given: Source, find: FindHelper, without: Collection[Statement]
    ) -> None:
        self._main = main
        self._find = find
        self._given = given
        self._without = set(without)
        self._modules = {main.name: main}
        # The statements chosen so far, each with the helper modules that it imports.
        self._chosen: dict[Parsed, list[Module]] = {}
        self._pending: list[tuple[Module, Parsed]] = []
        self._needed: dict[Module, set[str]] = {main: set()}
        self._mentioned: set[str] = set()
        self._followed: set[str] = set()
        self._is_whole = False

    def plan(self, wanted: Collection[str], extent: Extent) -> Program:
        main = self._main
        self._is_whole = extent is not Extent.SHORT
        # A stub left below the student's own definition would replace it.
        self._without.update(main.source.replaced_stubs(wanted))
        self._need(main, {*wanted, "*"})
        self._mention({*wanted, "*"})
        self._choose_pending()
        needed = set().union(*self._needed.values())
        completed: set[Module] = set()
        while self._is_whole and (modules := self._needed.keys() - completed):
            completed |= modules
            self._pending += [(module, part) for module in modules for part in module.source.parsed]
            self._choose_pending()
        # Running these costs nothing, and a file without any others then needs no second try.
        for part in main.source.parsed:
            is_free = is_harmless(part.node) and not (part.is_definition and part.imports)
            if is_free and part not in self._without and not part.stands_in:
                self._chosen.setdefault(part, [])
        steps = list(self._ordered(main, set()))
        return Program(main, steps, list(self._needed), needed, main.name)

    def _need(self, module: Module, names: Collection[str]) -> None:
        for name in set(names) - self._needed[module]:
            self._needed[module].add(name)
            found = module.source.bindings.get(name, [])
            if module is self._main:
                found = [*found, *self._supplied_for(name, found)]
            self._pending += [(module, part) for part in found if isinstance(part, Parsed)]

    def _supplied_for(self, name: str, own: list[Statement]) -> list[Statement]:
        """The given code for a name that the student deleted: its import, or all the rest."""
        given = self._given.bindings.get(name, [])
        if any(map(is_import, given)):
            is_own = any(part.is_definition or is_import(part) for part in own)
            return [] if is_own else given
        if given and not own:
            return [part for part in self._given.parsed if not is_import(part)]
        return []

    def _mention(self, names: Collection[str]) -> None:
        """Keep these names in every helper module: any mention of a name may mean a helper's."""
        self._mentioned.update(names)
        for module in self._needed.keys() - {self._main}:
            self._need(module, names)

    def _choose_pending(self) -> None:
        while self._pending:
            module, statement = self._pending.pop()
            is_replaced = statement.stands_in and self._is_whole
            if statement in self._chosen or statement in self._without or is_replaced:
                continue
            found = (each for node in statement.imports for each in self._imported_by(node, module))
            self._chosen[statement] = list(filter(None, found))
            self._need(module, statement.uses)
            self._mention(statement.uses)
            if not self._is_whole and (statement.is_definition or _is_alias(statement)):
                self._choose_users(module, statement)

    def _choose_users(self, module: Module, statement: Parsed) -> None:
        """Keep the statements that touch a function's data, such as `TABLE.clear()`."""
        for name in filter(
            statement.reads, (statement.uses & module.source.mutable) - self._followed
        ):
            self._followed.add(name)
            users = (part for part in module.source.parsed if not part.is_definition)
            self._pending += [(module, part) for part in users if part.reads(name)]

    def _imported_by(self, node: Import, importer: Module) -> Iterator[Module | None]:
        """The student's modules that the import names, parents first, as Python loads them."""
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
                    self._helper(".".join([*parts, alias.name]), importer) for alias in node.names
                )

    def _helper(self, name: str, importer: Module) -> Module | None:
        is_new = name not in self._modules and len(self._modules) < limits.HELPER_MODULES
        if is_new and (source := self._find(name.replace("_submission.", ""), importer.source)):
            module = self._modules[name] = Module(name, source)
            self._needed[module] = set()
            self._need(module, self._mentioned)
        return self._modules.get(name)

    def _ordered(self, module: Module, started: set[Module]) -> Iterator[tuple[Module, Parsed]]:
        """The chosen statements in order. A helper's come where it is first imported."""
        started.add(module)
        if module is not self._main:
            yield module, _CREATE_MODULE
        supplied = self._given.parsed if module is self._main else []
        for statement in (*supplied, *module.source.parsed):
            if statement in self._chosen and isinstance(statement.compiled, CodeType):
                for helper in self._chosen[statement]:
                    if helper not in started:
                        yield from self._ordered(helper, started)
                yield module, statement


def _is_alias(statement: Parsed) -> bool:
    return isinstance(statement.node, ast.Assign) and isinstance(statement.node.value, ast.Name)
