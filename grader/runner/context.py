"""The state of one running test: what it has asked of the student's code, and how that went."""

import sys
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import pytest
from msgspec import Struct, field
from msgspec.structs import replace

from grader import limits
from grader.course.exercise import Exercise
from grader.course.outline import RequiredName
from grader.errors import GraderError
from grader.results import Outcome
from grader.runner.answer_key import AnswerKey
from grader.runner.case_set import CaseSet
from grader.runner.comparison import CaseResult, Comparison
from grader.runner.definition_status import (
    DefinitionChecker,
    DefinitionStatus,
    is_in_stub,
    student_frames,
)
from grader.runner.examples import example_of, example_text
from grader.runner.remote.channel import NO_ARGUMENTS, RecordedCall
from grader.runner.remote.handles import StudentError
from grader.runner.student_process import StudentProcess
from grader.sandbox.protocol import FIXTURES, OUTPUT_BYTES, Answer, Call, Output
from grader.sandbox.watchdog import GuestStopped, TimeLimit
from grader.submission.statement import Statement


class TestAborted(pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """Ends the test at once. Not being an `Exception`, it escapes the test's `pytest.raises`."""

    def __init__(self, outcome: Outcome, function: str, reason: str) -> None:
        super().__init__(f"`{function}` {reason}", pytrace=False)
        self.outcome = outcome
        self.function = function
        self.reason = reason


class WrongAnswer(AssertionError):
    """A call did not give what the test expects."""

    def __init__(self, case_result: CaseResult) -> None:
        self.case_result = case_result

    def __str__(self) -> str:
        return example_text(example_of(self.case_result, self.case_result.failure_kinds[0]))


class Section(NamedTuple):
    """The student's own statements from one named cell to the next."""

    statements: list[Statement]
    # Its last figure answers another question.
    has_other_plot: bool


class TestContext(Struct, dict=True, weakref=True):
    exercise: Exercise
    checker: DefinitionChecker
    key: AnswerKey
    process: StudentProcess
    test_id: str
    hidden: bool
    seed: int
    time_limit: TimeLimit
    # The test is hidden, and has parameters or fixtures that a generator could pass on.
    holds_secrets: bool
    # The test uses `capsys` or `capfd`.
    captures_output: bool = False
    # The named cell after which the test looks at the program.
    after: str = ""
    plots_in: Sequence[Section] = ()
    reads_plots: bool = False
    credit: float = 1.0
    # What the test said when it awarded that credit.
    reason_for_staff: str = ""
    reason_for_student: str = ""
    # The student's function, class or value that was used last.
    function: str = ""
    aborted: TestAborted | None = None
    # In a notebook exercise: what missing work the test has met. It counts if the test fails.
    unwritten: TestAborted | None = None
    case_sets: dict[Comparison, CaseSet] = {}
    # The results of a public test's cases, computed when the diagnosis asks for them.
    shown_results: dict[Comparison, Callable[[], Iterable[CaseResult]]] = field(
        default_factory=dict
    )
    recorded_calls: list[RecordedCall] = []
    # Calls that `gives` compared.
    case_results: list[CaseResult] = []
    # What the test has set up around the code: methods of `GuestFixtures`, with their arguments.
    setup: list[tuple[Any, ...]] = []

    def __post_init__(self) -> None:
        self.members: Mapping[str, RequiredName] = self.exercise.outline.members
        self.trust = self.key.trust(self.test_id, self.process)
        self._streams = sys.stdout, sys.stderr
        self.process.prepare(secret=self.hidden)
        self.process.go_to(self.after)
        self.process.channel.start_test(weakref.proxy(self))

    def ask(self, function: str, request: Call, recorded: RecordedCall | None = None) -> Answer:
        """Send one request. `function` is empty if it is about none of the student's names."""
        self._check_callable(function)
        self.recorded_calls += [recorded] if recorded else []
        [answer] = self._answers(request)
        if recorded:
            recorded.answer = replace(answer, output=None) if answer.output else answer
        self._check_written([answer])
        return answer

    def run(self, comparison: Comparison) -> None:
        """Run one `agrees`, and raise `WrongAnswer` for its first failing case."""
        __tracebackhide__ = True
        function = self.function = comparison.member.name
        channel = self.process.channel
        if self.exercise.has_reference:
            used, seconds = self.case_sets.values(), self.time_limit.seconds
            case_set, test_objects = self.key.case_set(
                comparison, seconds, used, hidden=self.hidden
            )
        else:
            case_set, test_objects = self.key.recorded(
                comparison, may_depend_on_student=bool(self.recorded_calls)
            )
        self.case_sets[comparison] = case_set
        if not case_set.cases:
            raise GraderError("`agrees` has no cases, so it could never fail.")
        self._check_callable(function)
        calls_by_hand = len(self.recorded_calls)
        if channel.has_shared_values():
            channel.call_fixture("catch_up")
        request = comparison.request(
            case_set.arguments, channel.add_test_objects(test_objects), shown=not self.hidden
        )
        answers = self._answers(request)
        self._check_written(answers)
        if self.hidden:
            failure = case_set.first_failure(comparison, answers, channel, test_objects)
        elif comparison.options.compares_results:
            failure = case_set.first_failure(comparison, answers, channel, test_objects)
            self.shown_results[comparison] = partial(
                case_set.case_results, comparison, answers, channel, test_objects
            )
        else:
            case_results = list(case_set.case_results(comparison, answers, channel, test_objects))
            failure = next((result for result in case_results if result.failure_kinds), None)
            self.shown_results[comparison] = case_results.copy
        del self.recorded_calls[calls_by_hand:]
        if failure:
            raise WrongAnswer(failure)

    def output_of(self, answer: Answer) -> Output:
        """All that the call printed. A test must not pass on just a part of it."""
        output = answer.output or Output()
        if output.is_cut or max(len(output.stdout), len(output.stderr)) > OUTPUT_BYTES:
            most = f"{OUTPUT_BYTES // limits.MB} MB"
            raise self._abort(
                "error", f"printed over {most} in one call, more than a test can read"
            )
        return output

    def forget_answers(self) -> None:
        """Drop what the guest said, so that no finding can quote it."""
        self.shown_results.clear()
        self.recorded_calls.clear()
        self.case_results.clear()

    def reload(self) -> None:
        self.process.close()
        self.key.close_guests()
        self.setup.clear()

    def finish(self) -> None:
        """Send the test's last changes, and undo its `student.stdin` and `student.patch`."""
        channel = self.process.channel
        # A hidden test's change to a shared value is a secret, and must not travel with a public
        # test. And the cells below a test must see what it has changed.
        may_leak = self.hidden and not self.process.has_seen_secrets and channel.has_shared_values()
        if may_leak or (self.after and channel.has_unsent_changes()):
            with suppress(TestAborted, StudentError):
                channel.call_fixture("catch_up")
        if any(method in ("stdin", "patch") for method, *_ in self.setup):
            self.setup.clear()
            with suppress(GuestStopped):
                request = Call(FIXTURES, [NO_ARGUMENTS], "restore")
                self.process.ask(
                    "", request, TimeLimit(self.time_limit.seconds), secret=self.hidden
                )

    def _answers(self, request: Call) -> list[Answer]:
        reads_stdout = self.captures_output or sys.stdout is not self._streams[0]
        reads_stderr = self.captures_output or sys.stderr is not self._streams[1]
        request.keeps_output |= reads_stdout or reads_stderr
        try:
            answers = self.process.ask(self.function, request, self.time_limit, secret=self.hidden)
        except GuestStopped as stopped:
            raise self._abort(stopped.outcome, stopped.reason) from None
        for answer in answers if reads_stdout or reads_stderr else ():
            output = self.output_of(answer)
            if reads_stdout:
                print(output.stdout, end="", flush=True)
            if reads_stderr:
                print(output.stderr, end="", flush=True, file=sys.stderr)
        return answers

    def _check_callable(self, function: str) -> None:
        """Abort the test if the function is not written, or has used up its time."""
        if not function:  # even an aborted test may undo what it has set up
            return
        if self.aborted:
            raise self.aborted
        self.function = function
        if self.process.has_used_up_its_time(function):
            raise self._abort("timeout", "has already run out of time twice")
        status = self.checker.status(self.process.program.source_of(function), function)
        if status is not DefinitionStatus.WRITTEN:
            self._lacks_work(status.outcome, status.reason)

    def _check_written(self, answers: list[Answer]) -> None:
        """Abort the test if a call found the function missing or still a stub."""
        for raised in filter(None, (answer.raised for answer in answers)):
            program = self.process.program
            if raised.missing:
                binders = program.binders_until(self.after, self.function)
                if raised.message == "..." or not binders or binders[-1].is_stub:
                    self._lacks_work("not_attempted", DefinitionStatus.UNWRITTEN.reason)
                else:
                    self._lacks_work("error", "is not defined")
            elif raised.nearest_builtin == "NotImplementedError":
                frames = student_frames(program, raised)
                if len(frames) == 1 and is_in_stub(program, frames[0]):
                    self._lacks_work("not_attempted", DefinitionStatus.UNWRITTEN.reason)
                else:
                    self._lacks_work("error", "raised NotImplementedError")

    def _lacks_work(self, outcome: Outcome, reason: str) -> None:
        """End the test. One of a notebook exercise goes on, since it may give partial credit."""
        if not self.exercise.is_notebook:
            raise self._abort(outcome, reason)
        self.unwritten = self.unwritten or TestAborted(outcome, self.function, reason)

    def _abort(self, outcome: Outcome, reason: str) -> TestAborted:
        self.aborted = TestAborted(outcome, self.function, reason)
        return self.aborted
