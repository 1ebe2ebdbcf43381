"""Whose fault it is when a test does not pass."""

import errno
import linecache
import re
import traceback
from dataclasses import dataclass
from pathlib import Path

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
_FAULTS_OF_THE_MACHINE = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN),
    *(errno.EIO, errno.EPIPE, errno.EROFS),
}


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
        outcome = _outcome(error, attempt)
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
        return "\n".join([self._error_text, *getattr(self.error, "__notes__", ())]).strip()

    @property
    def _error_text(self) -> str:
        match self.error:
            case None:
                return f"Earned {self.credit:.0%} of the points." if self.attempt else ""
            case StudentError():
                return ""
            case Wrong() | Halt() | GraderError():
                return str(self.error)
            case pytest.skip.Exception() | pytest.xfail.Exception():
                return (
                    f"The test gave up while it ran, which earns no points: {self.error}\n"
                    "To leave a test out for everyone, mark it with `pytest.mark.skip`."
                )
            case pytest.FixtureLookupError():
                return f"The test asks for a fixture `{self.error.argname}`, and there is none."
        frames = traceback.extract_tb(self.error.__traceback__)
        places = [
            f"{it.filename}:{it.lineno}: {it.line}" for it in frames if "test_" in it.filename
        ]
        return "\n".join([*places[-1:], f"{type(self.error).__name__}: {self.error}"[:4000]])


def _outcome(error: BaseException | None, attempt: Attempt) -> Outcome:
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
        case GraderError() | pytest.exit.Exception():
            return "grader_error"
        case BaseExceptionGroup():
            return max((_outcome(part, attempt) for part in error.exceptions), key=_GRAVITY.index)
        case pytest.skip.Exception() | pytest.xfail.Exception():
            # A test that gives up on the student's value awards nothing.
            is_for_a_library = str(error).startswith("could not import")
            return "failed" if attempt.function and not is_for_a_library else "grader_error"
    # The test passes on the reference, so a TypeError or the like comes from the student's value.
    is_broken = is_authors_fault(error) and not _may_come_from_a_value(error, attempt)
    return "grader_error" if is_broken else "failed"


def _may_come_from_a_value(error: BaseException, attempt: Attempt) -> bool:
    """For errors that usually mean a broken test, as `open(name)` or `eval(text)` may raise."""
    frames = traceback.extract_tb(error.__traceback__)
    course = attempt.exercise.folder.parent
    own = [frame for frame in frames if course in Path(frame.filename).parents[:2]]
    if not own:
        return False
    line = own[-1].line or ""
    match error:
        case NameError():
            # Either the name is in evaluated text, or the test assigns it on some other path.
            source = "".join(linecache.getlines(own[-1].filename))
            return (
                frames[-1].filename == "<string>"
                or str(error).startswith("cannot access")
                or bool(re.search(rf"\bglobal .*\b{error.name}\b", source))
            )
        case OSError():
            # Without a reference, nothing has shown that the test's own files are there.
            return attempt.exercise.has_reference and error.errno not in _FAULTS_OF_THE_MACHINE
        case AttributeError():
            return "getattr(" in line
    return bool(attempt.function) and not line.startswith(("import ", "from "))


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
