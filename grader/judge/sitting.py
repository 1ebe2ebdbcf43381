"""One program's turn at one exercise: its guest, replaced whenever it must be."""

from collections import Counter
from pathlib import Path

from msgspec import Raw

from grader import limits
from grader.judge.loader import Loader
from grader.sandbox.folder import Contents
from grader.sandbox.guest import Guest, too_much_data
from grader.sandbox.hosts import Host
from grader.sandbox.protocol import Answer, Call, Raised, Request
from grader.sandbox.watchdog import Budget, Stopped
from grader.submission.program import Program


class Sitting:
    def __init__(self, host: Host, program: Program, data: Path | None) -> None:
        self.program = program
        self._loader = Loader(program)
        self.load_faults = self._loader.faults
        self.timeouts: Counter[str] = Counter()
        # One of each kind of exception from a call. For staff alone.
        self.raised: dict[tuple[str, str], Raised] = {}
        self._shown_answers: dict[str, dict[bytes, Answer]] = {}
        self._received: Counter[str] = Counter()
        self._host = host
        self._data = data
        self._guest: Guest | None = None
        self._has_seen_secrets = False

    def ask(self, function: str, request: Request, budget: Budget, *, secret: bool) -> list[Answer]:
        """Answers to a secret request, and all that follow from that guest, are secret too."""
        if self._has_seen_secrets and not secret:
            self.close()
        guest = self._guest = self._guest or self._start()
        self._has_seen_secrets |= secret
        try:
            answers = guest.ask(request, budget)
            self._received[function] += sum(len(it.value) + len(it.after) for it in answers)
            if self._received[function] > limits.FUNCTION_REPLY_BYTES:
                raise too_much_data()
        except Stopped as stopped:
            self.timeouts[function] += stopped.outcome == "timeout"
            self.close()
            raise
        for raised in filter(None, (answer.raised for answer in answers)):
            self.raised.setdefault((raised.name, raised.message), raised)
        return answers

    def answer_shown(
        self, function: str, cases: list[Raw], budget: Budget, *, eager: bool = False
    ) -> list[Answer]:
        """Answers that the student may see. No case is run twice."""
        known = self._shown_answers.setdefault(function, {})
        if new := [case for case in cases if bytes(case) not in known]:
            request = Call(function, new, track_arguments=True, eager=eager)
            answers = self.ask(function, request, budget, secret=False)
            known.update(zip(map(bytes, new), answers, strict=True))
        return [known[bytes(case)] for case in cases]

    def has_used_up_its_time(self, function: str) -> bool:
        return self.timeouts[function] >= limits.TIMEOUTS_PER_FUNCTION

    def close(self) -> None:
        """The sitting stays usable: the next request starts a fresh guest."""
        guest, self._guest, self._has_seen_secrets = self._guest, None, False
        if guest:
            guest.close()

    def _start(self) -> Guest:
        while not self._loader.has_given_up:
            guest = self._host.start_guest(Contents(self._data))
            if self._loader.load(guest):
                return guest
        raise Stopped("error", "could not be loaded: too many top-level statements hang or crash")
