"""Follow a notebook's names from cell to cell, to find where each test gets each of its own.

In the old tool, tests and answers shared one namespace. Here a name that a test needs is one of:

- an import, which the judge repeats;
- a helper or constant that the author wrote, which is copied into the test;
- a value that an earlier test left in the judge;
- or else the student's.
"""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum

from grader.importing.code import Code, Definition, Import, code_to_edit, global_uses
from grader.importing.libraries import Imported, Libraries
from grader.importing.model import Cell, Notebook, Test

_CHECKS = re.compile(r"\bassert|AssertionError")
_NAMED_AS_CHECK = re.compile(r"(?i)check|test|assert|close|equal|hash|compare|verify|grade")
_SOLUTION = re.compile(r"^\s*# begin solution$.*?^\s*# end solution$", re.MULTILINE | re.DOTALL)
# A function of the test file, which notes a value for the importer.
NOTE = "note_for_importer"
_CHANGING_METHODS = {"pop", "popleft", "popitem", "send", "read", "readline", "dequeue", "step"}
_BUILTINS = {*vars(builtins), NOTE}


class Side(IntEnum):
    """Where a test runs. Each is tried on the reference in turn."""

    JUDGE = 0
    # In the judge too, but with the student's libraries, random generators and given helpers.
    MIXED = 1
    BESIDE = 2
    BROKEN = 3


@dataclass(frozen=True)
class Copied:
    source: str
    # Unlike a test's helper, a cell's is also in the student's program.
    in_program: bool


@dataclass(eq=False)
class Step:
    """A test, and the origins of its names."""

    test: Test
    side: Side
    # With the copied helpers, and without the imports.
    code: Code
    imports: dict[str, Imported] = field(default_factory=dict)
    # The names that it reads or assigns in the student's program.
    students: set[str] = field(default_factory=set)
    # The names that it takes from earlier tests, or leaves to later ones.
    shared: set[str] = field(default_factory=set)
    depends_on: list["Step"] = field(default_factory=list)


Origin = Imported | Copied | Step


class Program:
    """A notebook's code, with each test's side, by its position in `notebook.tests`."""

    def __init__(self, notebook: Notebook, sides: Sequence[Side]) -> None:
        self.notebook = notebook
        self.libraries = Libraries(notebook.files | notebook.grading_files)
        self._sides = sides
        self._cells = [
            (cell, Code.or_empty(cell.text if cell.kind == "code" else ""))
            for cell in notebook.cells
        ]
        self._bound = {name for _, code in self._cells for name in code.binds}
        self._needed_later: dict[int, set[str]] = {}
        # By a test cell's name: what the program keeps of it.
        self.setups: dict[str, str] = {}
        self._look_ahead()

    def steps(self, tests: Mapping[int, tuple[str, Side]]) -> dict[int, Step]:
        """Trace a run of the notebook in which the tests at these positions run these texts."""
        origins: dict[str, Origin] = {}
        read_by_functions: set[str] = set()
        steps = {}
        for part in self._in_order():
            if isinstance(part, tuple):
                self._run_cell(*part, origins)
                functions = (use for use in part[1].uses if use.is_deferred)
                read_by_functions |= {use.name for use in functions}
                continue
            test = self.notebook.tests[part]
            text, side = tests.get(part, (test.visible, Side.BROKEN))
            if side < Side.BROKEN:
                kept = origins if test.is_cell else dict(origins)
                wanted = read_by_functions | self._needed_later[part] if test.is_cell else set()
                steps[part] = self._run_test(test, text, side, kept, wanted)
            elif test.is_cell:
                self._run_cell(Cell("code", ""), Code(self.setups[test.after]), origins)
                self._define(Code.or_empty(text), origins, test)
        return steps

    def _in_order(self) -> Iterator[tuple[Cell, Code] | int]:
        waiting = dict(enumerate(self.notebook.tests))
        for cell, code in self._cells:
            yield cell, code
            for position in [at for at, test in waiting.items() if cell.name == test.after != ""]:
                del waiting[position]
                yield position
        yield from waiting

    def _look_ahead(self) -> None:
        """Go backwards, to find which names later cells take from each test."""
        by_functions = {use.name for _, code in self._cells for use in code.uses if use.is_deferred}
        needed: set[str] = set()
        needed_by_tests: set[str] = set()
        for part in reversed(list(self._in_order())):
            if isinstance(part, tuple):
                code = part[1]
                calls = by_functions - self._bound if code.needs & self._bound else set()
                needed = needed - code.binds | code.needs | calls
                needed_by_tests -= code.binds
                continue
            test = self.notebook.tests[part]
            self._needed_later[part] = needed
            whole = Code.or_empty(test.code)
            if test.is_cell:
                # A broken test never runs, so only its cell can leave names to later tests.
                wanted = needed | needed_by_tests if self._sides[part] is Side.BROKEN else needed
                setup = self._setup(Code.or_empty(test.visible), wanted, whole.needs)
                self.setups[test.after] = setup.text
                needed = needed - setup.binds | setup.needs
                needed_by_tests -= whole.binds
            needed_by_tests |= whole.needs

    def _setup(self, code: Code, wanted: set[str], inputs: set[str]) -> Code:
        """The statements that give these names their values, and the imports."""
        # The test runs after the set-up, and must still find the earlier values of its inputs.
        own = code.binds - code.needs - inputs
        wanted, kept = wanted & own, []
        for statement in reversed(code.tree.body):
            part = Code(code.source_of(statement))
            if isinstance(statement, Import):
                keep = any(
                    imported.name in wanted or not imported.is_only_for_tests
                    for imported in self.libraries.bindings(statement)
                )
            else:
                changed = part.binds | changed_in_place(statement)
                keep = bool(changed & wanted) and part.binds <= own
            if keep:
                kept.append(part.text)
                wanted = (wanted - part.binds if isinstance(statement, ast.Assign) else wanted) | (
                    part.needs & own
                )
        return Code("\n".join(reversed(kept)))

    def _run_cell(self, cell: Cell, code: Code, origins: dict[str, Origin]) -> None:
        for name in code.needs:
            if isinstance(step := origins.get(name), Step):
                _hand_to_student(step, name, origins)
        regions = "\n".join(_SOLUTION.findall(cell.text))
        is_given = cell.access != "private" and not regions and not cell.manual
        for statement in code.tree.body:
            source = code.source_of(statement)
            for use in global_uses(statement):
                if use.binds and isinstance(use.node, Import):
                    self._import(use.node, origins, is_solution=source in regions)
                elif use.binds and not use.is_deferred:
                    origins.pop(use.name, None)
                    if is_given and _is_authors(statement, source, cell, origins):
                        origins[use.name] = Copied(source, in_program=True)

    def _import(self, statement: Import, origins: dict[str, Origin], **facts: bool) -> None:
        for imported in self.libraries.bindings(statement):
            earlier = origins.get(imported.name)
            found = replace(imported, **facts)  # type: ignore[arg-type]
            if isinstance(earlier, Imported) and earlier.path == found.path:
                # After `import a.b`, a plain `import a` leaves `a.b` at hand.
                found = replace(
                    found,
                    module=max(earlier.module, found.module, key=len),
                    in_program=earlier.in_program or found.in_program,
                    is_solution=earlier.is_solution and found.is_solution,
                )
            origins[imported.name] = found

    def _define(self, code: Code, origins: dict[str, Origin], test: Test) -> None:
        """Note a test's imports and helpers."""
        setup = self.setups.get(test.after, "") if test.is_cell else ""
        for statement in code.tree.body:
            source = code.source_of(statement)
            if isinstance(statement, Import):
                self._import(statement, origins, in_program=source in setup)
            elif isinstance(statement, Definition):
                origins[statement.name] = Copied(source, in_program=False)

    def _run_test(
        self, test: Test, text: str, side: Side, origins: dict[str, Origin], wanted: set[str]
    ) -> Step:
        """`wanted` are the names that the student's program may read afterwards."""
        written = code_to_edit(text)
        imports = [statement for statement in written.tree.body if isinstance(statement, Import)]
        prose = [written.tree.body[0]] if ast.get_docstring(written.tree) is not None else []
        self._define(Code("\n".join(map(written.source_of, imports))), origins, test)
        code = _with_helpers(written.without([*imports, *prose]), origins, side)
        step = Step(test, side, code)
        for name in sorted(code.needs):
            match origin := origins.get(name):
                case Imported() if name not in code.binds:
                    step.imports[name] = origin
                case Step() if side < Side.BESIDE:
                    step.shared.add(name)
                    origin.shared.add(name)
                    step.depends_on.append(origin)
                case Step():
                    _hand_to_student(origin, name, origins)
                    step.depends_on.append(origin)
                    step.students.add(name)
                case _ if name not in _BUILTINS or name in self._bound or name in code.binds:
                    step.students.add(name)
        own = code.binds & written.binds
        step.students |= own if side is Side.BESIDE else own & wanted - step.shared
        step.shared |= code.declared_global - step.students
        for name in own:
            origins[name] = step
        self._define(written.without(imports), origins, test)
        for name in own & step.students:
            origins.pop(name)
        return step


def _hand_to_student(step: Step, name: str, origins: dict[str, Origin]) -> None:
    """Have the tests that share this name keep it in the student's program instead."""
    origins.pop(name, None)
    step.students.add(name)
    step.shared.discard(name)
    for earlier in step.depends_on if name in step.code.needs else []:
        if name in earlier.shared:
            _hand_to_student(earlier, name, origins)


def _is_authors(statement: ast.stmt, source: str, cell: Cell, origins: dict[str, Origin]) -> bool:
    """Whether tests should keep to the author's version, whatever a student does to the name."""
    match statement:
        case ast.FunctionDef(name=name, decorator_list=[]) if not Code(source).declared_global:
            if _CHECKS.search(source) and _NAMED_AS_CHECK.search(name):
                return True
            is_pure = all(
                isinstance(origins.get(needed), Imported | Copied) or needed in _BUILTINS
                for needed in Code(source).needs
            )
            return is_pure and (cell.access == "locked" or bool(_NAMED_AS_CHECK.search(name)))
        case ast.Assign([ast.Name()], value) if cell.access == "locked":
            with suppress(ValueError, TypeError):
                return isinstance(ast.literal_eval(value), int | float | str)
    return False


def _with_helpers(code: Code, origins: Mapping[str, Origin], side: Side) -> Code:
    """The code, with the helpers and constants that it needs put before it."""
    for name in sorted(code.needs - code.binds):
        origin = origins.get(name)
        if isinstance(origin, Copied) and (
            side is Side.JUDGE or not origin.in_program or _NAMED_AS_CHECK.search(name)
        ):
            return _with_helpers(code_to_edit(f"{origin.source}\n\n{code.text}"), origins, side)
    return code


def changed_in_place(statement: ast.AST) -> set[str]:
    """The names whose values the statement may change, as in `rows.sort()` or `fill(grid)`."""
    changed = set()
    for node in ast.walk(statement):
        parts: list[ast.expr] = []
        match node:
            case ast.Expr(ast.Call(function, arguments)):
                if not re.search(r"assert|print|display|^ok_|^eq_", ast.unparse(function)):
                    parts = [*arguments, *([function] * isinstance(function, ast.Attribute))]
            case ast.Call(ast.Attribute(owner, method)) if method in _CHANGING_METHODS:
                parts = [owner]
            case ast.Call(ast.Name("next"), arguments):
                parts = arguments
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store()):
                parts = [node]
        for part in parts:
            while isinstance(part, ast.Attribute | ast.Subscript):
                part = part.value
            changed |= {part.id} if isinstance(part, ast.Name) else set()
    return changed
