"""One test's run against one sitting: what it asked of the student, and how that went."""

from dataclasses import dataclass, field

import pytest
from msgspec import Raw

from grader.course.exercise import Exercise
from grader.course.outline import Member
from grader.errors import GraderError
from grader.judge.example import example_of, example_text
from grader.judge.key import AnswerKey
from grader.judge.probe import Probe
from grader.judge.sitting import Sitting
from grader.judge.standing import Inspector, Standing, is_in_stub, student_frames
from grader.judge.trial import Trial
from grader.results import Outcome
from grader.sandbox.protocol import Answer, Call, Request
from grader.sandbox.watchdog import Budget, Stopped


class Halt(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """Ends the test at once. It is no `Exception`, so `pytest.raises` cannot make it a pass."""

    def __init__(self, outcome: Outcome, function: str, reason: str) -> None:
        super().__init__(f"`{function}` {reason}", pytrace=False)
        self.outcome = outcome
        self.reason = reason


class Wrong(AssertionError):
    """A call fell short of the test's standard."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial

    def __str__(self) -> str:
        return example_text(example_of(self.trial, self.trial.flaws[0]))


@dataclass
class Exchange:
    """A hand-written call or, without a case, a read. It has no answer if the guest was stopped."""

    member: Member
    case: Raw | None
    answer: Answer | None = None


@dataclass
class Attempt:
    exercise: Exercise
    inspector: Inspector
    key: AnswerKey
    sitting: Sitting
    test_id: str
    hidden: bool
    seed: int
    budget: Budget
    # It is hidden, and has parameters or fixtures that a generator could pass on.
    holds_secrets: bool
    credit: float = 1.0
    # The student's function, class or value that was used last.
    function: str = ""
    halt: Halt | None = None
    probes: list[Probe] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    # Calls that `gives` compared.
    trials: list[Trial] = field(default_factory=list)

    def ask(self, function: str, request: Request, exchange: Exchange | None = None) -> Answer:
        self._admit(function)
        self.exchanges += [exchange] if exchange else []
        try:
            [answer] = self.sitting.ask(function, request, self.budget, secret=self.hidden)
        except Stopped as stopped:
            raise self._stop(stopped.outcome, stopped.reason) from None
        if exchange:
            exchange.answer = answer
        self._check_written([answer])
        return answer

    def run(self, probe: Probe) -> None:
        __tracebackhide__ = True
        self.probes.append(probe)
        function = self.function = probe.member.name
        cases = (self.key.graded if self.hidden else self.key.shown)(probe, self.budget.seconds)
        if not cases:
            raise GraderError("`agrees` has no cases, so it could never fail.")
        self._admit(function)
        arguments = [case.arguments for case in cases]
        try:
            if self.hidden:
                request = Call(function, arguments, track_arguments=probe.standard.keeps_arguments)
                answers = self.sitting.ask(function, request, self.budget, secret=True)
            else:
                answers = self.sitting.answer_shown(function, arguments, self.budget)
        except Stopped as stopped:
            raise self._stop(stopped.outcome, stopped.reason) from None
        self._check_written(answers)
        if trial := self.key.first_failure(probe, cases, answers):
            raise Wrong(trial)

    def _admit(self, function: str) -> None:
        if self.halt:
            raise self.halt
        self.function = function
        if self.sitting.has_used_up_its_time(function):
            raise self._stop("timeout", "has already run out of time twice")
        standing = self.inspector.standing(self.sitting.program.source_of(function), function)
        if standing is not Standing.WRITTEN:
            raise self._stop(standing.outcome, standing.reason)

    def _check_written(self, answers: list[Answer]) -> None:
        for raised in filter(None, (answer.raised for answer in answers)):
            if raised.missing:
                if self.function not in self.sitting.program.source_of(self.function).bindings:
                    raise self._stop("not_attempted", Standing.UNWRITTEN.reason)
                raise self._stop("error", "is not defined")
            if raised.nearest_builtin == "NotImplementedError":
                frames = student_frames(self.sitting.program, raised)
                if len(frames) == 1 and is_in_stub(self.sitting.program, frames[0]):
                    raise self._stop("not_attempted", Standing.UNWRITTEN.reason)
                raise self._stop("error", "raised NotImplementedError")

    def _stop(self, outcome: Outcome, reason: str) -> Halt:
        self.halt = Halt(outcome, self.function, reason)
        return self.halt
