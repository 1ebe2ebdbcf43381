"""One test's run against one sitting: what it asked of the student, and how that went."""

import sys
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pytest

from grader.course.exercise import Exercise
from grader.course.outline import Member
from grader.errors import GraderError
from grader.judge.channel import NO_ARGUMENTS, Exchange
from grader.judge.example import example_of, example_text
from grader.judge.key import AnswerKey
from grader.judge.probe import Probe
from grader.judge.sheet import Sheet
from grader.judge.sitting import Sitting
from grader.judge.standing import Inspector, Standing, is_in_stub, student_frames
from grader.judge.trial import Trial
from grader.results import Outcome
from grader.sandbox.protocol import SURROUNDINGS, Answer, Call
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
    # It has `capsys` or `capfd`.
    captures_output: bool = False
    credit: float = 1.0
    # The student's function, class or value that was used last.
    function: str = ""
    halt: Halt | None = None
    sheets: dict[Probe, Sheet] = field(default_factory=dict)
    # Of a public test, for the diagnosis.
    shown_trials: dict[Probe, Callable[[], Iterable[Trial]]] = field(default_factory=dict)
    exchanges: list[Exchange] = field(default_factory=list)
    # Calls that `gives` compared.
    trials: list[Trial] = field(default_factory=list)
    # What the test has set up around the code: methods of `Surroundings`, with their arguments.
    setup: list[tuple[Any, ...]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.members: Mapping[str, Member] = self.exercise.outline.members
        self.trust = self.key.trust(self.test_id, self.sitting)
        self._stdout = sys.stdout
        self.sitting.prepare(secret=self.hidden)
        self.sitting.channel.asker = weakref.proxy(self)

    def ask(self, function: str, request: Call, exchange: Exchange | None = None) -> Answer:
        """`function` is empty where the request is about none of the student's own names."""
        self._admit(function)
        self.exchanges += [exchange] if exchange else []
        [answer] = self._answers(request)
        if exchange:
            exchange.answer = answer
        self._check_written([answer])
        return answer

    def run(self, probe: Probe) -> None:
        __tracebackhide__ = True
        function = self.function = probe.member.name
        channel = self.sitting.channel
        if self.exercise.has_reference:
            used, seconds = self.sheets.values(), self.budget.seconds
            sheet, lent = self.key.sheet(probe, seconds, used, hidden=self.hidden)
        else:
            sheet, lent = self.key.recorded(probe, may_depend_on_student=bool(self.exchanges))
        self.sheets[probe] = sheet
        if not sheet.cases:
            raise GraderError("`agrees` has no cases, so it could never fail.")
        self._admit(function)
        calls_by_hand = len(self.exchanges)
        if channel.has_shared_values():
            channel.arrange("catch_up")
        request = probe.request(sheet.arguments, channel.lend(lent), shown=not self.hidden)
        answers = self._answers(request)
        self._check_written(answers)
        if self.hidden:
            failure = sheet.first_failure(probe, answers, channel, lent)
        elif probe.standard.compares_results:
            failure = sheet.first_failure(probe, answers, channel, lent)
            self.shown_trials[probe] = partial(sheet.trials, probe, answers, channel, lent)
        else:
            trials = list(sheet.trials(probe, answers, channel, lent))
            failure = next((trial for trial in trials if trial.flaws), None)
            self.shown_trials[probe] = trials.copy
        del self.exchanges[calls_by_hand:]
        if failure:
            raise Wrong(failure)

    def reload(self) -> None:
        self.sitting.close()
        self.key.rest()
        self.setup.clear()

    def finish(self) -> None:
        """Take away what the test has set up for itself alone."""
        if any(method in ("stdin", "patch") for method, *_ in self.setup):
            self.setup.clear()
            with suppress(Stopped):
                request = Call(SURROUNDINGS, [NO_ARGUMENTS], "restore")
                self.sitting.ask("", request, Budget(self.budget.seconds), secret=self.hidden)

    def _answers(self, request: Call) -> list[Answer]:
        try:
            answers = self.sitting.ask(self.function, request, self.budget, secret=self.hidden)
        except Stopped as stopped:
            raise self._stop(stopped.outcome, stopped.reason) from None
        if self.captures_output or sys.stdout is not self._stdout:
            print(*(answer.printed for answer in answers), sep="", end="", flush=True)
        return answers

    def _admit(self, function: str) -> None:
        if not function:  # even a halted test may undo what it has set up
            return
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
