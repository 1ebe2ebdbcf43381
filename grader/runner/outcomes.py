"""How a test ended, and whether a failure is the student's fault or the test's."""

import errno
import linecache
import re
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import pytest
from msgspec import Struct

from grader import limits
from grader.errors import GraderError
from grader.figures import Figure
from grader.results import Outcome
from grader.runner.comparison import FailureKind, is_authors_fault
from grader.runner.context import TestAborted, TestContext, WrongAnswer
from grader.runner.examples import each_call_text, example_text, transcript
from grader.runner.pytest_session.suite import Test
from grader.runner.rejection import Rejection
from grader.runner.student_fixture import StudentError

# From best to worst. A parametrized test takes the worst outcome among its items.
_SEVERITY: list[Outcome] = ["passed", "not_attempted", "failed", "error", "timeout", "grader_error"]
_FAULTS_OF_THE_MACHINE = {
    *(errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN),
    *(errno.EIO, errno.EPIPE, errno.EROFS),
}


class ItemOutcome(Struct, frozen=True, dict=True):
    """How one pytest item ended. `context` is None if the item did not have to be run."""

    outcome: Outcome
    function: str
    context: TestContext | None = None
    error: BaseException | None = None

    @classmethod
    def of(cls, context: TestContext, error: BaseException | None) -> "ItemOutcome":
        # A test cannot undo `TestAborted` by catching it.
        error = context.aborted or error
        outcome = _outcome(error, context)
        if outcome == "passed" and context.credit < 1:
            outcome = "failed"
        return cls(outcome, context.function, context, error)

    @property
    def is_students_fault(self) -> bool:
        return self.outcome in ("failed", "error", "timeout")

    @property
    def credit(self) -> float:
        return self.context.credit if self.context and self.error is None else 0.0

    @property
    def failure_kinds(self) -> tuple[FailureKind, ...]:
        return (
            self.error.case_result.failure_kinds
            if isinstance(self.error, WrongAnswer)
            else ("values",)
        )

    @property
    def printed(self) -> str:
        """What the last call printed. For staff alone."""
        if isinstance(self.error, WrongAnswer):
            return self.error.case_result.answer.printed
        answers = [call.answer for call in self.context.recorded_calls[-1:]] if self.context else []
        return "".join(answer.printed for answer in answers if answer)

    @property
    def detail(self) -> str:
        """The last calls and the error. For staff alone, since it may hold hidden inputs."""
        if self.context and self.error is None:
            return f"{self._cause}\n\n{each_call_text(self.context.recorded_calls)}".strip()
        calls = transcript(self.context.recorded_calls) if self.context else None
        if calls is None or isinstance(self.error, WrongAnswer | Rejection):
            return self._cause
        return f"{example_text(calls)}\n{self._cause}".strip()

    @property
    def figure(self) -> Figure | None:
        """The student's answer beside the right one. For staff alone."""
        return self.error.figure if isinstance(self.error, Rejection) else None

    @property
    def _cause(self) -> str:
        return "\n".join([self.error_text, *getattr(self.error, "__notes__", ())]).strip()

    @cached_property
    def error_text(self) -> str:
        match self.error:
            case None:
                reason = self.context.reason_for_staff if self.context else ""
                return f"Earned {self.credit:.0%} of the points. {reason}" if self.context else ""
            case StudentError():
                return ""
            case WrongAnswer() | Rejection() | TestAborted() | GraderError():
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
            f"{frame.filename}:{frame.lineno}: {frame.line}"
            for frame in frames
            if Path(frame.filename).name.startswith("test_")
        ]
        return "\n".join([*places[-1:], f"{type(self.error).__name__}: {self.error}"[:4000]])


def _outcome(error: BaseException | None, context: TestContext) -> Outcome:
    match error:
        case None:
            return "passed"
        case TestAborted():
            return error.outcome
        case WrongAnswer():
            return "error" if error.case_result.answer.raised else "failed"
        case StudentError():
            return "error"
        case TestTimeout():
            return "timeout"
        case GraderError() | pytest.exit.Exception():
            return "grader_error"
        case BaseExceptionGroup():
            return max((_outcome(part, context) for part in error.exceptions), key=_SEVERITY.index)
        case pytest.skip.Exception() | pytest.xfail.Exception():
            # A test that gives up on the student's value awards nothing.
            is_for_a_library = str(error).startswith("could not import")
            return "failed" if context.function and not is_for_a_library else "grader_error"
    # The test passes on the reference, so a TypeError or the like comes from the student's value.
    is_broken = is_authors_fault(error) and not _may_come_from_a_value(error, context)
    return "grader_error" if is_broken else "failed"


def _may_come_from_a_value(error: BaseException, context: TestContext) -> bool:
    """Whether a student's value may have caused an error that usually means a broken test.

    A test may pass that value to `open` or `eval`, for example.
    """
    frames = traceback.extract_tb(error.__traceback__)
    course = context.exercise.folder.parent
    own = [frame for frame in frames if course in Path(frame.filename).parents[:2]]
    if not own:
        return False
    line = own[-1].line or ""
    match error:
        case NameError() if line.startswith("raise "):
            return True  # the test has already decided against the student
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
            return context.exercise.has_reference and error.errno not in _FAULTS_OF_THE_MACHINE
        case AttributeError():
            return "getattr(" in line
    return bool(context.function) and not line.startswith(("import ", "from "))


class TestRun(Struct, frozen=True, dict=True):
    """One test's outcomes on one program: one for each set of parameters."""

    test: Test
    item_outcomes: list[ItemOutcome]

    @cached_property
    def worst(self) -> ItemOutcome:
        return max(self.item_outcomes, key=lambda item: _SEVERITY.index(item.outcome))

    @property
    def outcome(self) -> Outcome:
        return self.worst.outcome

    @property
    def credit(self) -> float:
        return sum(item.credit for item in self.item_outcomes) / len(self.item_outcomes)

    @property
    def contexts(self) -> list[TestContext]:
        return [item.context for item in self.item_outcomes if item.context]


class TestTimeout(BaseException):
    """The test's own code ran too long. Not an `Exception`, so that it cannot swallow this."""


def _raise_overtime(*_: object) -> None:
    raise TestTimeout(f"The test computed for over {limits.TEST_SECONDS:g} s on this result.")


@cache
def _install_timer_handler() -> None:
    signal.signal(signal.SIGVTALRM, _raise_overtime)


@contextmanager
def bounded() -> Iterator[None]:
    """Raise `TestTimeout` once the judge has used too much processor time in this block.

    There is no limit on Windows or in a thread, where users only check their own work.
    """
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    _install_timer_handler()
    # The timer repeats, since a test goes on after a subtest has failed.
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.TEST_SECONDS, limits.TEST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
