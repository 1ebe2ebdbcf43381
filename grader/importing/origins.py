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
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum

from grader.importing.code import Code, Definition, Import, code_to_edit, global_uses
from grader.importing.libraries import Imported
from grader.importing.model import SOLUTION_REGION, Cell, Test
from grader.importing.program import Program
from grader.submission.magics import import_for_run, magic_call

# A function of the test file, which notes a value for the importer.
NOTE = "note_for_importer"
_BUILTINS = {*vars(builtins), NOTE}
_CHECKS = re.compile(r"\b(assert|raise\b)")
_NAMED_AS_CHECK = re.compile(r"(?i)check|test|assert|close|equal|hash|compare|verify|grade")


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


def trace(program: Program, tests: Mapping[int, tuple[str, Side]]) -> dict[int, Step]:
    """Follow a run in which only the tests at these positions run, with these texts."""
    namespace, steps = _Namespace(program), {}
    for part in program.in_order():
        if isinstance(part, tuple):
            namespace.run_cell(*part)
            continue
        test = program.notebook.tests[part]
        text, side = tests.get(part, (test.visible, Side.BROKEN))
        before = dict(namespace.origins)
        if side < Side.BROKEN:
            steps[part] = namespace.run_test(test, text, side, program.needed_after[part])
        elif test.is_cell:
            namespace.skip_test(test, text)
        if not test.is_cell:
            namespace.origins = before
    return steps


def _replaced_builtins(code: Code) -> set[str]:
    """A test forbids `sum`, which the solution never calls, by putting something in its place."""
    names = set()
    for use in (use for use in code.uses if use.binds and use.name in _BUILTINS):
        match use.node, code.parents[use.node]:
            case (ast.FunctionDef(), _) | (
                _,
                ast.Delete() | ast.Assign(value=ast.Lambda() | ast.Constant(None)),
            ):
                names.add(use.name)
    return names


class _Namespace:
    def __init__(self, program: Program) -> None:
        self._program = program
        # None stands for the student's program.
        self.origins: dict[str, Imported | Copied | Step | None] = {}
        self._read_by_functions: set[str] = set()
        self._steps: list[Step] = []

    def run_cell(self, cell: Cell, code: Code) -> None:
        for name in code.needs:
            if isinstance(step := self.origins.get(name), Step):
                self._hand_to_student(step, name)
        self._read_by_functions |= code.read_by_functions
        solution = "\n".join(SOLUTION_REGION.findall(cell.text))
        is_given = cell.access != "private" and not solution and not cell.manual
        for statement in code.tree.body:
            source = code.source_of(statement)
            if (magic := magic_call(statement)) and (same := import_for_run(*magic)):
                [statement] = Code(same).tree.body
            for use in global_uses(statement):
                if isinstance(use.node, Import):
                    self._import(use.node, in_program=True, is_solution=source in solution)
                elif use.binds and not use.is_deferred:
                    is_copied = is_given and self._is_authors(statement, source, cell)
                    self.origins[use.name] = Copied(source, in_program=True) if is_copied else None
        for name in code.changes - code.binds if solution else ():
            # Such as a table from the instructor's module, which the student is to sort.
            origin = self.origins.get(name)
            if isinstance(origin, Imported) and self._program.libraries.is_instructors(origin):
                self.origins[name] = None

    def skip_test(self, test: Test, text: str) -> None:
        self.run_cell(Cell("code", ""), Code(self._program.setups[test.after]))
        self._note_imports(test)
        self._note_helpers(Code.or_empty(text))

    def run_test(self, test: Test, text: str, side: Side, needed_after: set[str]) -> Step:
        written = code_to_edit(text)
        imports = [statement for statement in written.tree.body if isinstance(statement, Import)]
        docstring = written.tree.body[:1] if ast.get_docstring(written.tree) is not None else []
        written = written.without([*imports, *docstring])
        self._note_imports(test)
        step = Step(test, side, self._with_helpers(written, side))
        self._steps.append(step)
        for name in sorted(step.code.needs):
            self._find_origin(step, name)
        if side is Side.BESIDE:
            step.students |= written.binds
        elif test.is_cell:
            read_later = needed_after | self._read_by_functions
            for name in written.binds & read_later | _replaced_builtins(written):
                self._hand_to_student(step, name)
        step.shared |= step.code.declared_global - step.students
        self.origins |= dict.fromkeys(written.binds, step)
        self._note_helpers(written)
        self.origins |= dict.fromkeys(written.binds & step.students)
        return step

    def _find_origin(self, step: Step, name: str) -> None:
        match origin := self.origins.get(name):
            case Imported() if name not in step.code.binds:
                step.imports[name] = origin
            case Step():
                step.depends_on.append(origin)
                step.shared.add(name)
                origin.shared.add(name)
                if step.side is Side.BESIDE:
                    self._hand_to_student(step, name)
            case _ if name not in _BUILTINS or name in self.origins or name in step.code.binds:
                step.students.add(name)

    def _hand_to_student(self, step: Step, name: str) -> None:
        """Have the tests that share this name keep it in the student's program instead."""
        self.origins[name] = None
        step.students.add(name)
        step.shared.discard(name)
        earlier = step.depends_on if name in step.code.needs else []
        later = [other for other in self._steps if step in other.depends_on]
        for other in (*earlier, *later):
            if name in other.shared:
                self._hand_to_student(other, name)

    def _note_imports(self, test: Test) -> None:
        """Also those of its hidden part, which a later test's visible part may rely on."""
        code, setup = Code.or_empty(test.code), self._program.setups.get(test.after, "")
        for statement in code.tree.body:
            if isinstance(statement, Import):
                in_program = code.source_of(statement) in setup
                self._import(statement, in_program=in_program, is_solution=False)

    def _note_helpers(self, code: Code) -> None:
        for statement in code.tree.body:
            if isinstance(statement, Definition):
                self.origins[statement.name] = Copied(code.source_of(statement), in_program=False)

    def _import(self, statement: Import, *, in_program: bool, is_solution: bool) -> None:
        for found in self._program.libraries.bindings(statement):
            earlier = self.origins.get(found.name)
            if not isinstance(earlier, Imported) or earlier.path != found.path:
                earlier = replace(found, in_program=False, is_solution=True)
            self.origins[found.name] = replace(
                found,
                # After `import a.b`, a plain `import a` leaves `a.b` at hand.
                module=max(earlier.module, found.module, key=len),
                in_program=earlier.in_program or in_program,
                is_solution=earlier.is_solution and is_solution,
            )

    def _is_authors(self, statement: ast.stmt, source: str, cell: Cell) -> bool:
        """Whether tests keep to the author's version, whatever a student does to the name."""
        match statement:
            case ast.FunctionDef(name, decorator_list=[]) if not Code(source).declared_global:
                needs_no_student = all(
                    isinstance(self.origins.get(needed), Imported | Copied) or needed in _BUILTINS
                    for needed in Code(source).needs
                )
                if _NAMED_AS_CHECK.search(name):
                    return needs_no_student or bool(_CHECKS.search(source))
                return needs_no_student and cell.access == "locked"
            case ast.Assign([ast.Name()], value) if cell.access == "locked":
                with suppress(ValueError, TypeError):
                    return isinstance(ast.literal_eval(value), int | float | str)
        return False

    def _with_helpers(self, code: Code, side: Side) -> Code:
        """The code, with the helpers and constants that it needs put before it."""
        for name in sorted(code.needs - code.binds):
            origin = self.origins.get(name)
            if isinstance(origin, Copied) and (
                side is Side.JUDGE or not origin.in_program or _NAMED_AS_CHECK.search(name)
            ):
                return self._with_helpers(code_to_edit(f"{origin.source}\n\n{code.text}"), side)
        return code
