"""Load a program into a guest, passing over the top-level statements that fail."""

import ast
import marshal
from collections.abc import Collection, Iterator
from contextlib import suppress

from grader import limits
from grader.judge import show
from grader.sandbox.guest import Guest
from grader.sandbox.protocol import Load, Raised, Step
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.program import Module, Program
from grader.submission.statement import Broken, Definition, Import, Parsed, is_harmless

_PRELOAD = "_preload"
_IMPORT_EACH = """
for name in {!r}:
    try:
        __import__(name)
    except BaseException:
        pass
"""

# A step without a statement is an import from inside a function.
_Group = list[tuple[Parsed | None, Step]]


class Loader:
    """`folder` is where the program runs among the student's files, if the guest has those."""

    def __init__(self, program: Program, folder: str | None, seconds: float) -> None:
        self.faults: dict[Parsed, Raised | Stopped] = {}
        # The largest share of a time limit that top-level code has used, imports aside.
        self.share_used = 0.0
        self._program = program
        self._folder = folder
        self._seconds = seconds
        self._fatal: set[bytes] = set()
        self._finished: set[Parsed | None] = set()
        self._is_out_of_time = False

    @property
    def has_given_up(self) -> bool:
        return len(self._fatal) > 3 * limits.FATAL_STATEMENTS

    def import_libraries(self, guest: Guest, names: Collection[str]) -> bool:
        """False if that took the guest down."""
        code = marshal.dumps(compile(_IMPORT_EACH.format(list(names)), _PRELOAD, "exec"))
        with suppress(Stopped):
            # The import path is still without the student's files.
            request = Load([Step(_PRELOAD, _PRELOAD, code)], self._program.entry)
            return bool(guest.ask(request, Budget(2 * limits.IMPORT_SECONDS)))
        return False

    def load(self, guest: Guest, *, keep_exceptions: bool) -> bool:
        """False if a statement took the guest down. It is left out of the next try."""
        for_imports = Budget(max(limits.IMPORT_SECONDS, self._seconds), limits.SETUP_FACTOR)
        # What has once finished in time gets room to finish again.
        for_others = Budget(self._seconds, limits.SETUP_FACTOR + bool(self._finished))
        for group in self._groups():
            last, last_step = group[-1]
            budget = for_imports if last is None or isinstance(last.node, Import) else for_others
            request = Load([step for _, step in group], self._program.entry, self._folder)
            try:
                answers = guest.ask(request, budget)
            except Stopped as stopped:
                self._fatal.add(last_step.code)
                self._is_out_of_time |= budget is for_others and budget.is_spent
                if last:
                    self.faults[last] = stopped
                return False
            self._finished.add(last)
            for (statement, _), answer in zip(group, answers, strict=True):
                if statement and answer.raised and keep_exceptions:
                    self.faults[statement] = answer.raised
        self.share_used = max(self.share_used, for_others.share_used)
        return True

    def _groups(self) -> Iterator[_Group]:
        """Each ends with its only statement that could hang or crash, so the blame is clear."""
        group: _Group = []
        for statement, step, node in self._steps():
            if step.code not in self._fatal:
                group.append((statement, step))
                if not is_harmless(node):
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
            code, file = statement.marshalled, self._file_of(module)
            step = Step(module.name, module.package, code, file, statement.uses_ipython)
            yield statement, step, statement.node

    def _file_of(self, module: Module) -> str:
        return module.source.path.name if self._folder is None else module.source.file

    def _is_worth_trying(self, statement: Parsed) -> bool:
        """Each statement that hangs costs its whole time limit, so fewer are tried after it."""
        node, strikes = statement.node, len(self._fatal) // limits.FATAL_STATEMENTS
        if statement in self._finished or is_harmless(node):
            return True
        if isinstance(node, Definition | Import):
            return True
        if self._is_out_of_time or strikes > 1:
            return False
        return strikes == 0 or not statement.binds.isdisjoint(self._program.needed)


def fault_text(fault: Raised | Stopped) -> str:
    """Follows "The statement"."""
    if isinstance(fault, Raised):
        return show.clip(f"raised {fault.name}: {fault.message}".rstrip(":. "), 200)
    return str(fault)
