"""Load a program into a guest, passing over the top-level statements that fail."""

import ast
from collections.abc import Iterator

from grader import limits
from grader.sandbox.guest import Guest
from grader.sandbox.protocol import Load, Raised, Step
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.program import Program
from grader.submission.statement import Broken, Definition, Import, Parsed

_PRELOAD = "_preload"

# A step without a statement is an import from inside a function.
_Group = list[tuple[Parsed | None, Step]]


class Loader:
    def __init__(self, program: Program) -> None:
        self.faults: dict[Parsed, Raised | Stopped] = {}
        self._program = program
        self._fatal: set[bytes] = set()
        self._finished: set[Parsed | None] = set()

    @property
    def has_given_up(self) -> bool:
        return len(self._fatal) > 3 * limits.SLOW_STATEMENTS

    def load(self, guest: Guest) -> bool:
        """False if a statement took the guest down. It is left out of the next try."""
        for_imports = Budget(limits.IMPORT_SECONDS, limits.SLOW_STATEMENTS)
        for_others = Budget(limits.STATEMENT_SECONDS, limits.SLOW_STATEMENTS)
        for group in self._groups():
            last, last_step = group[-1]
            budget = for_imports if last is None or isinstance(last.node, Import) else for_others
            request = Load([step for _, step in group], self._program.main.name)
            try:
                answers = guest.ask(request, budget)
            except Stopped as stopped:
                self._fatal.add(last_step.code)
                if last:
                    self.faults[last] = stopped
                return False
            self._finished.add(last)
            for (statement, _), answer in zip(group, answers, strict=True):
                if statement and answer.raised:
                    self.faults[statement] = answer.raised
        return True

    def _groups(self) -> Iterator[_Group]:
        """Each ends with its only statement that could hang or crash, so the blame is clear."""
        group: _Group = []
        for statement, step, node in self._steps():
            if step.code not in self._fatal:
                group.append((statement, step))
                if not _is_harmless(node):
                    yield group
                    group = []
        if group:
            yield group

    def _steps(self) -> Iterator[tuple[Parsed | None, Step, ast.stmt]]:
        for module, statement in self._program.steps:
            if not self._is_worth_trying(statement):
                continue
            # An import inside a function happens now, where a slow one has time enough.
            for node in statement.imports if statement.is_definition else ():
                if not isinstance((early := Parsed(statement.cell, node)).compiled, Broken):
                    yield None, Step(_PRELOAD, module.package, early.marshalled), node
            yield statement, Step(module.name, module.package, statement.marshalled), statement.node

    def _is_worth_trying(self, statement: Parsed) -> bool:
        """The more statements have hung, the fewer get the benefit of the doubt."""
        node, strikes = statement.node, len(self._fatal) // limits.SLOW_STATEMENTS
        if strikes == 0 or statement in self._finished:
            return True
        if _is_harmless(node) or isinstance(node, Definition | Import):
            return True
        return strikes == 1 and not statement.binds.isdisjoint(self._program.needed)


def _is_harmless(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(decorator_list=[], args=ast.arguments(defaults=defaults)):
            return all(isinstance(it, ast.Constant) for it in defaults)
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module)):
            return module.partition(".")[0] in ("numpy", "math", "typing")
        case ast.Assign(value=ast.Constant()):
            return True
    return isinstance(node, ast.Pass)
