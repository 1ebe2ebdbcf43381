"""One program in a guest: loading it, and starting it again after a crash or a timeout."""

import ast
import marshal
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from grader import limits
from grader.errors import GraderError
from grader.runner.remote.channel import Channel
from grader.sandbox.backends.base import Backend
from grader.sandbox.client import FolderContents, GuestClient, too_much_data
from grader.sandbox.protocol import Answer, Load, Raised, Request, Step
from grader.sandbox.watchdog import GuestStopped, TimeLimit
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


class StudentProcess:
    def __init__(
        self,
        backend: Backend,
        program: Program,
        contents: FolderContents,
        setup_seconds: float,
        *,
        is_reference: bool = False,
    ) -> None:
        self.program = program
        self.is_reference = is_reference
        self.loader = Loader(program, contents.working if contents.files else None, setup_seconds)
        self.load_faults = self.loader.faults
        self.timeouts: Counter[str] = Counter()
        # Timeouts that are not counted, because the call was importing a library.
        self.forgiven_timeouts = 0
        # One of each kind of exception from a call. For staff alone.
        self.raised: dict[tuple[str, str], Raised] = {}
        self.channel = Channel()
        self._received: Counter[str] = Counter()
        self._backend = backend
        self._contents = contents
        self._guest: GuestClient | None = None
        self._has_seen_secrets = False
        # The modules that calls have imported, and whether a secret may have chosen each.
        self._imports: dict[str, bool] = {}
        self._preloaded: list[str] = []

    def prepare(self, *, secret: bool) -> None:
        """Replace a guest that has seen a secret, before it is asked anything to be shown."""
        if self._has_seen_secrets and not secret:
            self.close()

    def ask(
        self, function: str, request: Request, time_limit: TimeLimit, *, secret: bool
    ) -> list[Answer]:
        """Send a request. After a secret one, nothing from that guest may be shown to a student."""
        self.prepare(secret=secret)
        guest = self._guest = self._guest or self._start(secret)
        self._has_seen_secrets |= secret
        try:
            answers = guest.ask(request, time_limit, self.channel.call_back)
            self._received[function] += sum(
                len(answer.value) + len(answer.after) for answer in answers
            )
            if self._received[function] > limits.FUNCTION_REPLY_BYTES:
                raise too_much_data()
        except GuestStopped as stopped:
            if stopped.outcome == "timeout":
                self._count_timeout(function, time_limit, secret)
            self.close()
            raise
        except BaseException:  # the test has ended in the middle of the call
            self.close()
            raise
        for raised in filter(None, (answer.raised for answer in answers)):
            self.raised.setdefault((raised.name, raised.message), raised)
        return answers

    def ask_alone(
        self, function: str, request: Callable[[], Request], time_limit: TimeLimit
    ) -> list[Answer]:
        """Ask what depends on no earlier request, and ask again if only an import timed out."""
        self.prepare(secret=False)
        while True:
            forgiven = self.forgiven_timeouts
            try:
                return self.ask(function, request(), time_limit, secret=False)
            except GuestStopped:
                if self.forgiven_timeouts == forgiven:
                    raise

    def has_used_up_its_time(self, function: str) -> bool:
        return self.timeouts[function] >= limits.TIMEOUTS_PER_FUNCTION

    def close(self) -> None:
        """End the guest. The next request starts a fresh one."""
        guest, self._guest, self._has_seen_secrets = self._guest, None, False
        self.channel.forget_guest()
        if guest:
            guest.close()

    def _count_timeout(self, function: str, time_limit: TimeLimit, secret: bool) -> None:
        """Count a timeout, unless the call was importing: that gets a retry with those preloaded.

        Stopping the clock for an import would be simpler, but any code could claim to be one.
        """
        has_imported = time_limit.imports.keys() - self._preloaded
        if has_imported and self.forgiven_timeouts < limits.FORGIVEN_TIMEOUTS:
            self.forgiven_timeouts += 1
            for name in time_limit.imports:
                self._imports[name] = secret and self._imports.get(name, True)
        else:
            self.timeouts[function] += 1

    def _start(self, secret: bool) -> GuestClient:
        self._preloaded = [name for name, hidden in self._imports.items() if secret or not hidden]
        # What this guest raises while it loads could then tell of a secret.
        is_tainted = secret and any(self._imports.values())
        while not self.loader.has_given_up:
            guest = self._backend.start_guest(self._contents)
            if self._preloaded and not self.loader.import_libraries(guest, self._preloaded):
                self._imports, self._preloaded = {}, []
                self.forgiven_timeouts = limits.FORGIVEN_TIMEOUTS
                continue
            is_loaded = self.loader.load(guest, keep_exceptions=not is_tainted)
            if self.is_reference and (fault := self._reference_fault()):
                guest.close()
                raise fault
            if is_loaded:
                return guest
        raise GuestStopped(
            "error", "could not be loaded: too many top-level statements hang or crash"
        )

    def _reference_fault(self) -> GraderError | None:
        """The error for a failed top-level statement, since skipping it could change the answers.

        A failed import is let pass: a function that needs it fails visibly.
        """
        for statement, fault in self.load_faults.items():
            if not (isinstance(statement.node, Import) and isinstance(fault, Raised)):
                return GraderError(
                    f"{statement.place}: this top-level statement {fault_text(fault)}. Correct it "
                    'or, if only you need it, put it under `if __name__ == "__main__":`.'
                )
        return None


class Loader:
    """Runs a program's top-level statements in a guest, except those that hung or crashed.

    `folder` is the working folder among the student's files, if the guest has those.
    """

    def __init__(self, program: Program, folder: str | None, seconds: float) -> None:
        self.faults: dict[Parsed, Raised | GuestStopped] = {}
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

    def import_libraries(self, guest: GuestClient, names: Collection[str]) -> bool:
        """Import the modules ahead of the program. False if that hung or crashed the guest."""
        code = marshal.dumps(compile(_IMPORT_EACH.format(list(names)), _PRELOAD, "exec"))
        with suppress(GuestStopped):
            # The import path is still without the student's files.
            request = Load([Step(_PRELOAD, _PRELOAD, code)], self._program.entry)
            return bool(guest.ask(request, TimeLimit(2 * limits.IMPORT_SECONDS)))
        return False

    def load(self, guest: GuestClient, *, keep_exceptions: bool) -> bool:
        """Run the program. False if a statement hung or crashed; the next load leaves it out."""
        for_imports = TimeLimit(max(limits.IMPORT_SECONDS, self._seconds), limits.SETUP_FACTOR)
        # A second load gets more time, so that what finished before does not time out by chance.
        for_others = TimeLimit(self._seconds, limits.SETUP_FACTOR + bool(self._finished))
        for group in self._groups():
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
                if statement and answer.raised and keep_exceptions:
                    self.faults[statement] = answer.raised
        self.share_used = max(self.share_used, for_others.share_used)
        return True

    def _groups(self) -> Iterator[_Group]:
        """The steps for each request. Only the last can hang or crash, so the cause is known."""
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
    if isinstance(fault, Raised):
        return clip(f"raised {fault.name}: {fault.message}".rstrip(":. "), 200)
    return str(fault)
