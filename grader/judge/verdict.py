"""Whose fault it is when a test does not pass."""

import traceback
from dataclasses import dataclass

import pytest

from grader.errors import GraderError
from grader.judge.attempt import Attempt, Halt, Wrong
from grader.judge.example import example_text
from grader.judge.overtime import Overtime
from grader.judge.proxy import StudentError
from grader.judge.suite import Test
from grader.judge.transcript import transcript
from grader.judge.trial import Aspect, is_authors_fault
from grader.results import Outcome

# From the mildest to the gravest. A test takes the gravest among its parameters.
_GRAVITY: list[Outcome] = ["passed", "not_attempted", "failed", "error", "timeout", "grader_error"]


@dataclass(frozen=True)
class Verdict:
    """On one pytest item. Without an attempt, the item did not have to be run."""

    outcome: Outcome
    function: str
    attempt: Attempt | None = None
    error: BaseException | None = None

    @classmethod
    def on(cls, attempt: Attempt, error: BaseException | None) -> "Verdict":
        # A test cannot undo a halt by catching it.
        error = attempt.halt or error
        outcome = _outcome(error)
        if outcome == "passed" and attempt.credit < 1:
            outcome = "failed"
        return cls(outcome, attempt.function, attempt, error)

    @property
    def is_students_fault(self) -> bool:
        return self.outcome in ("failed", "error", "timeout")

    @property
    def credit(self) -> float:
        return self.attempt.credit if self.attempt and self.error is None else 0.0

    @property
    def aspects(self) -> tuple[Aspect, ...]:
        return self.error.trial.flaws if isinstance(self.error, Wrong) else ("values",)

    @property
    def printed(self) -> str:
        """By the last call. For staff alone."""
        if isinstance(self.error, Wrong):
            return self.error.trial.answer.printed
        answers = [it.answer for it in self.attempt.exchanges[-1:]] if self.attempt else []
        return "".join(answer.printed for answer in answers if answer)

    @property
    def detail(self) -> str:
        """For staff alone: it may hold hidden inputs."""
        calls = transcript(self.attempt.exchanges) if self.attempt else None
        if calls is None or isinstance(self.error, Wrong):
            return self._cause
        return f"{example_text(calls)}\n{self._cause}".strip()

    @property
    def _cause(self) -> str:
        match self.error:
            case None:
                return f"Earned {self.credit:.0%} of the points." if self.attempt else ""
            case StudentError():
                return ""
            case Wrong() | Halt() | GraderError():
                return str(self.error)
        frames = traceback.extract_tb(self.error.__traceback__)
        places = [
            f"{it.filename}:{it.lineno}: {it.line}" for it in frames if "test_" in it.filename
        ]
        return "\n".join([*places[-1:], f"{type(self.error).__name__}: {self.error}"[:4000]])


def _outcome(error: BaseException | None) -> Outcome:
    match error:
        case None:
            return "passed"
        case Halt():
            return error.outcome
        case Wrong():
            return "error" if error.trial.answer.raised else "failed"
        case StudentError():
            return "error"
        case Overtime():
            return "timeout"
    if isinstance(error, GraderError) or is_authors_fault(error):
        return "grader_error"
    # The test passes on the reference, so a TypeError or the like comes from the student's value.
    return "failed" if isinstance(error, Exception | pytest.fail.Exception) else "grader_error"


@dataclass(frozen=True)
class Run:
    """One test's verdicts on one student."""

    test: Test
    verdicts: list[Verdict]

    @property
    def gravest(self) -> Verdict:
        return max(self.verdicts, key=lambda it: _GRAVITY.index(it.outcome))

    @property
    def outcome(self) -> Outcome:
        return self.gravest.outcome

    @property
    def credit(self) -> float:
        return sum(verdict.credit for verdict in self.verdicts) / len(self.verdicts)
