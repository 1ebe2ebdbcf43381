"""One program in a guest: loading it, and starting it again after a crash or a timeout."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from grader import limits
from grader.errors import GraderError
from grader.runner.loader import Loader, fault_text
from grader.runner.remote.channel import Channel
from grader.sandbox.backends.base import Backend
from grader.sandbox.client import FolderContents, GuestClient, too_much_data
from grader.sandbox.protocol import FIXTURES, Answer, Call, Raised, Request
from grader.sandbox.trial import Trial, TrialRecord
from grader.sandbox.watchdog import GuestStopped, TimeLimit
from grader.submission.program import Program
from grader.submission.statement import is_import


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
        self.loader = Loader(program, contents, setup_seconds)
        self.load_faults = self.loader.faults
        self.timeouts: Counter[str] = Counter()
        # Timeouts that are not counted, because the call was importing a library.
        self.forgiven_timeouts = 0
        # One of each kind of exception from a call. For staff alone.
        self.raised: dict[tuple[str, str], Raised] = {}
        self.channel = Channel()
        # If set, every call runs its code, and leaves a record.
        self.trial: Trial | None = None
        self.records: list[TrialRecord] = []
        self._received: Counter[str] = Counter()
        self._backend = backend
        self._contents = contents
        self._guest: GuestClient | None = None
        self.has_seen_secrets = False
        self._keeps_guest = False
        # How many of the program's steps the tests should see, and how many the guest has run.
        self._wanted_steps = len(program.steps)
        self._loaded_steps = 0
        # The modules that calls have imported, and whether a secret may have chosen each.
        self._imports: dict[str, bool] = {}
        self._preloaded: list[str] = []

    def unloaded(self) -> "StudentProcess":
        """Another process with the same files, in which none of the program has run."""
        empty = replace(self.program, steps=[])
        other = StudentProcess(
            self._backend, empty, self._contents, 0, is_reference=self.is_reference
        )
        other.timeouts, other.raised = self.timeouts, self.raised
        return other

    def go_to(self, cell: str) -> None:
        """Let later requests see the program after this named cell, or with "" at its end."""
        self._wanted_steps = self.program.steps_until(cell)
        if self._guest and self._wanted_steps < self._loaded_steps:
            self.close()

    def run_to_end(self) -> None:
        """Run all of it where no secret has been, so that every statement's error may be shown."""
        self.go_to("")
        self.prepare(secret=False)
        with suppress(GuestStopped):
            self._loaded_guest(secret=False)

    @contextmanager
    def in_one_guest(self) -> Iterator[None]:
        """Keep a guest that has seen a secret. The caller must show nothing of what it says."""
        self._keeps_guest = True
        try:
            yield
        finally:
            self._keeps_guest = False

    def prepare(self, *, secret: bool) -> None:
        """Replace a guest that has seen a secret, before it is asked anything to be shown."""
        if self.has_seen_secrets and not secret and not self._keeps_guest:
            self.close()

    def ask(
        self, function: str, request: Request, time_limit: TimeLimit, *, secret: bool
    ) -> list[Answer]:
        """Send a request. After a secret one, nothing from that guest may be shown to a student."""
        self.prepare(secret=secret)
        self.channel.last_table = {}
        guest = self._loaded_guest(secret)
        if secret and not _only_looks(request):
            self.has_seen_secrets = True
        if self.trial and isinstance(request, Call):
            request = replace(request, trial=self.trial)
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
        if self.trial:
            self.records += [answer.record or TrialRecord(0) for answer in answers]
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
        guest, self._guest, self.has_seen_secrets = self._guest, None, False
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

    def _loaded_guest(self, secret: bool) -> GuestClient:
        while not (self._guest and self._loaded_steps == self._wanted_steps):
            if self.loader.has_given_up:
                self.close()
                raise GuestStopped(
                    "error", "could not be loaded: too many top-level statements hang or crash"
                )
            if not self._guest:
                self._start(secret)
            if self._guest:
                self._load(self._guest)
        return self._guest

    def _start(self, secret: bool) -> None:
        self._preloaded = [name for name, hidden in self._imports.items() if secret or not hidden]
        guest = self._backend.start_guest(self._contents)
        if self._preloaded and not self.loader.import_libraries(guest, self._preloaded):
            self._imports, self._preloaded = {}, []
            self.forgiven_timeouts = limits.FORGIVEN_TIMEOUTS
            return
        self._guest, self._loaded_steps = guest, 0
        self.has_seen_secrets = secret and any(self._imports.values())

    def _load(self, guest: GuestClient) -> None:
        steps = range(self._loaded_steps, self._wanted_steps)
        # What a guest raises while it loads could tell of a secret that it has seen.
        is_loaded = self.loader.load(guest, steps, keep_exceptions=not self.has_seen_secrets)
        self._loaded_steps = steps.stop
        fault = self._reference_fault(steps.stop) if self.is_reference else None
        if fault or not is_loaded:
            self.close()
        if fault:
            raise fault

    def _reference_fault(self, steps: int) -> GraderError | None:
        """The error for a failed top-level statement, since skipping it could change the answers.

        A failed import is let pass: a function that needs it fails visibly.
        """
        layout = self.program.main.source.layout
        failed_imports = {
            name: failed
            for failed in self.load_faults
            if is_import(failed)
            for name in failed.binds
        }
        for _, statement in self.program.steps[:steps]:
            fault = self.load_faults.get(statement)
            is_let_pass = is_import(statement) or (
                layout and statement.cell.number in layout.may_fail
            )
            if fault and not (is_let_pass and isinstance(fault, Raised)):
                for name in sorted(failed_imports.keys() & statement.uses):
                    cause = fault_text(self.load_faults[failed_imports[name]])
                    return GraderError(
                        f"{failed_imports[name].place}: this import {cause}. "
                        "Install the library beside the grader."
                    )
                otherwise = (
                    "if the error is meant, begin its cell with `# may fail`"
                    if layout
                    else 'if only you need it, put it under `if __name__ == "__main__":`'
                )
                return GraderError(
                    f"{statement.place}: this top-level statement {fault_text(fault)}. "
                    f"Correct it or, {otherwise}."
                )
        return None


def _only_looks(request: Request) -> bool:
    """Whether it holds nothing of the test's: it reads a top-level name, or just catches up."""
    if not isinstance(request, Call) or (request.sharing and request.sharing.changes):
        return False
    if request.target == FIXTURES:
        return request.only_reads or request.attribute == "catch_up"
    is_name = isinstance(request.target, str) and not request.attribute
    return request.only_reads or (is_name and request.operation == "read")
