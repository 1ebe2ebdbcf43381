"""One program's turn at one exercise: its guest, replaced whenever it must be."""

from collections import Counter
from collections.abc import Callable

from grader import limits
from grader.errors import GraderError
from grader.judge.channel import Channel
from grader.judge.loader import Loader, fault_text
from grader.sandbox.folder import Contents
from grader.sandbox.guest import Guest, too_much_data
from grader.sandbox.hosts import Host
from grader.sandbox.protocol import Answer, Raised, Request
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.program import Program
from grader.submission.statement import Import


class Sitting:
    def __init__(
        self,
        host: Host,
        program: Program,
        contents: Contents,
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
        self._host = host
        self._contents = contents
        self._guest: Guest | None = None
        self._has_seen_secrets = False
        # The modules that calls have imported, and whether a secret may have chosen each.
        self._imports: dict[str, bool] = {}
        self._preloaded: list[str] = []

    def prepare(self, *, secret: bool) -> None:
        """Replace a guest that has seen a secret, before it is asked anything to be shown."""
        if self._has_seen_secrets and not secret:
            self.close()

    def ask(self, function: str, request: Request, budget: Budget, *, secret: bool) -> list[Answer]:
        """Answers to a secret request, and all that follow from that guest, are secret too."""
        self.prepare(secret=secret)
        guest = self._guest = self._guest or self._start(secret)
        self._has_seen_secrets |= secret
        try:
            answers = guest.ask(request, budget, self.channel.call_back)
            self._received[function] += sum(len(it.value) + len(it.after) for it in answers)
            if self._received[function] > limits.FUNCTION_REPLY_BYTES:
                raise too_much_data()
        except Stopped as stopped:
            if stopped.outcome == "timeout":
                self._count_timeout(function, budget, secret)
            self.close()
            raise
        except BaseException:  # the test has ended in the middle of the call
            self.close()
            raise
        for raised in filter(None, (answer.raised for answer in answers)):
            self.raised.setdefault((raised.name, raised.message), raised)
        return answers

    def ask_alone(
        self, function: str, request: Callable[[], Request], budget: Budget
    ) -> list[Answer]:
        """For a request that needs nothing from earlier ones, and so can be made again."""
        self.prepare(secret=False)
        while True:
            forgiven = self.forgiven_timeouts
            try:
                return self.ask(function, request(), budget, secret=False)
            except Stopped:
                if self.forgiven_timeouts == forgiven:
                    raise

    def has_used_up_its_time(self, function: str) -> bool:
        return self.timeouts[function] >= limits.TIMEOUTS_PER_FUNCTION

    def close(self) -> None:
        """The sitting stays usable: the next request starts a fresh guest."""
        guest, self._guest, self._has_seen_secrets = self._guest, None, False
        self.channel.forget_guest()
        if guest:
            guest.close()

    def _count_timeout(self, function: str, budget: Budget, secret: bool) -> None:
        """A call that was importing gets another try, in a guest that has those modules loaded.

        Stopping the clock for an import would be simpler, but any code could claim to be one.
        """
        has_imported = budget.imports.keys() - self._preloaded
        if has_imported and self.forgiven_timeouts < limits.FORGIVEN_TIMEOUTS:
            self.forgiven_timeouts += 1
            for name in budget.imports:
                self._imports[name] = secret and self._imports.get(name, True)
        else:
            self.timeouts[function] += 1

    def _start(self, secret: bool) -> Guest:
        self._preloaded = [name for name, hidden in self._imports.items() if secret or not hidden]
        # What this guest raises while it loads could then tell of a secret.
        is_tainted = secret and any(self._imports.values())
        while not self.loader.has_given_up:
            guest = self._host.start_guest(self._contents)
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
        raise Stopped("error", "could not be loaded: too many top-level statements hang or crash")

    def _reference_fault(self) -> GraderError | None:
        """Going on without a statement could change the answers. A failed import shows itself."""
        for statement, fault in self.load_faults.items():
            if not (isinstance(statement.node, Import) and isinstance(fault, Raised)):
                return GraderError(
                    f"{statement.place}: this top-level statement {fault_text(fault)}. Correct it "
                    'or, if only you need it, put it under `if __name__ == "__main__":`.'
                )
        return None
