"""Run a program's top-level statements in a guest, and keep what went wrong with each."""

import ast
import marshal
from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec.structs import asdict

from grader import limits
from grader.sandbox import refusals
from grader.sandbox.client import FolderContents, GuestClient
from grader.sandbox.protocol import Load, Raised, Step
from grader.sandbox.watchdog import GuestStopped, TimeLimit
from grader.submission.cells import Cell
from grader.submission.program import Module, Program
from grader.submission.statement import Broken, Definition, Import, Parsed, is_harmless
from grader.text import clip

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


class Unreached(Raised):
    """Stands for a statement that did not run, with the error that ended its cell."""

    line: int = 0


class Loader:
    """Leaves out the statements that hung or crashed before.

    In a notebook exercise an error ends its cell, as it does in Jupyter.
    """

    def __init__(self, program: Program, contents: FolderContents, seconds: float) -> None:
        self.faults: dict[Parsed, Raised | GuestStopped] = {}
        # A statement raised in a guest that had seen a secret, so its error was not kept.
        self.has_withheld_errors = False
        self.has_cells = program.main.source.layout is not None
        # The largest share of a time limit that top-level code has used, imports aside.
        self.share_used = 0.0
        self._program = program
        self._contents = contents
        self._folder = contents.placed(contents.working) if contents.is_searched else None
        self._seconds = seconds
        self._fatal: set[bytes] = set()
        self._finished: set[Parsed | None] = set()
        self._is_out_of_time = False
        # The cells that have ended in this load, with the error if it may be shown.
        self._ended: dict[Cell, Unreached | None] = {}
        self._failed_imports: set[str] = set()

    @property
    def has_given_up(self) -> bool:
        return len(self._fatal) > 3 * limits.FATAL_STATEMENTS

    def import_libraries(self, guest: GuestClient, names: Collection[str]) -> bool:
        """Import the modules ahead of the program. False if that hung or crashed the guest."""
        code = marshal.dumps(compile(_IMPORT_EACH.format(list(names)), _PRELOAD, "exec"))
        with suppress(GuestStopped):
            # The import path is still without the student's files.
            request = Load([Step(_PRELOAD, _PRELOAD, code)], self._program.entry)
            return bool(guest.ask(request, TimeLimit(2 * limits.IMPORT_SECONDS)))
        return False

    def load(self, guest: GuestClient, steps: range, *, keep_exceptions: bool) -> bool:
        """Run these steps. False if a statement hung or crashed; the next load leaves it out."""
        if not steps.start:
            self._begin()
        for_imports, for_others = self._time_limits
        for group in self._groups(steps):
            last, last_step = group[-1]
            time_limit = (
                for_imports if last is None or isinstance(last.node, Import) else for_others
            )
            request = Load([step for _, step in group], self._program.entry, self._folder)
            try:
                answers = guest.ask(request, time_limit)
            except GuestStopped as stopped:
                self._fatal.add(last_step.code)
                self._is_out_of_time |= time_limit is for_others and time_limit.is_spent
                if last:
                    self.faults[last] = stopped
                return False
            self._finished.add(last)
            for (statement, _), answer in zip(group, answers, strict=True):
                if statement and answer.raised:
                    self._note(statement, answer.raised, keep_exceptions)
        self.share_used = max(self.share_used, for_others.share_used)
        return True

    def _begin(self) -> None:
        # A second load gets more time, so that what finished before does not time out by chance.
        self._time_limits = (
            TimeLimit(max(limits.IMPORT_SECONDS, self._seconds), limits.SETUP_FACTOR),
            TimeLimit(self._seconds, limits.SETUP_FACTOR + bool(self._finished)),
        )
        statements = self._program.main.source.statements if self.has_cells else []
        self._ended = {
            part.cell: Unreached("SyntaxError", "SyntaxError", part.message, line=part.line)
            for part in reversed(statements)
            if isinstance(part, Broken) and part.cell.number
        }

    def _note(self, statement: Parsed, raised: Raised, is_shown: bool) -> None:
        if is_shown:
            self.faults[statement] = raised
        else:
            self.has_withheld_errors = True
        if not (self.has_cells and statement.cell.number):
            return
        if isinstance(statement.node, Import) and raised.nearest_builtin == "ModuleNotFoundError":
            self._failed_imports |= statement.binds
        elif not self._may_work_elsewhere(statement, raised):
            error = Unreached(**asdict(raised), line=statement.node.lineno)
            self._ended[statement.cell] = error if is_shown else None

    def _may_work_elsewhere(self, statement: Parsed, raised: Raised) -> bool:
        """Whether grading caused the error, so that the student's own run went on."""
        if raised.nearest_builtin == "NameError":
            return not self._failed_imports.isdisjoint(statement.uses)
        refused = (refusals.PROCESSES, refusals.NETWORK, refusals.LINKS)
        return raised.nearest_builtin == "EOFError" or any(r in raised.message for r in refused)

    def _groups(self, steps: range) -> Iterator[_Group]:
        """The steps for each request. Only the last can hang or crash, so the cause is known."""
        group: _Group = []
        for statement, step, node in self._steps(steps):
            if step.code not in self._fatal:
                group.append((statement, step))
                if not is_harmless(node):
                    yield group
                    group = []
        if group:
            yield group

    def _steps(self, steps: range) -> Iterator[tuple[Parsed | None, Step, ast.stmt]]:
        for module, statement in self._program.steps[steps.start : steps.stop]:
            if statement.cell in self._ended:
                if error := self._ended[statement.cell]:
                    self.faults[statement] = error
                continue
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
        return (
            module.source.path.name
            if self._folder is None
            else self._contents.placed(module.source.file)
        )

    def _is_worth_trying(self, statement: Parsed) -> bool:
        """Whether to run it. Each hang costs a whole time limit, so after some, fewer are tried."""
        node, fatal = statement.node, len(self._fatal)
        if statement in self._finished or is_harmless(node):
            return True
        if isinstance(node, Definition | Import):
            return True
        if self._is_out_of_time or fatal >= 2 * limits.FATAL_STATEMENTS:
            return False
        is_needed = not statement.binds.isdisjoint(self._program.needed)
        return is_needed or fatal < limits.FATAL_STATEMENTS


def fault_text(fault: Raised | GuestStopped) -> str:
    """What went wrong, as words that complete "The statement ..."."""
    if isinstance(fault, Unreached):
        return f"did not run, because line {fault.line} of its cell raised {fault.name}"
    if isinstance(fault, Raised):
        return clip(f"raised {fault.name}: {fault.message}".rstrip(":. "), 200)
    return str(fault)
