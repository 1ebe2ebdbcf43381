"""Grade one exercise: rehearse its tests on the reference once, then run them on anyone."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, redirect_stdout
from functools import cached_property
from pathlib import Path

import msgspec
import pytest

from grader.course.recording import Origins, Recording
from grader.errors import GraderError
from grader.judge.bench import Bench
from grader.judge.overtime import bounded
from grader.judge.probe import seed_from
from grader.judge.sitting import Sitting
from grader.judge.standing import Standing
from grader.judge.suite import Suite, Test
from grader.judge.trust import needed
from grader.judge.verdict import Run, Verdict
from grader.sandbox.chance import fix_randomness
from grader.sandbox.framing import as_json

_FAILS = "The test fails on the reference."


class Examiner:
    def __init__(self, bench: Bench, suite: Suite, *, hidden: bool) -> None:
        self.bench = bench
        self.exercise = exercise = bench.exercise
        self._suite = suite
        self._hidden = hidden
        # Public tests come first, while the guest has seen no secret and its words can be shown.
        files = [exercise.test_file(hidden=False), *[exercise.test_file(hidden=True)] * hidden]
        self.tests = [test for file in files for test in suite.collect(file)]
        self._snapshot = suite.snapshot(exercise.id, self.tests)
        self.functions = (
            self._rehearse() if exercise.has_reference else exercise.recording.functions
        )

    @property
    def can_grade(self) -> bool:
        return not all(test.fault for test in self.tests)

    @cached_property
    def hidden_remaining(self) -> int:
        if self._hidden:
            return 0
        if self.exercise.has_reference:
            return len(self._suite.collect(self.exercise.test_file(hidden=True)))
        return self.exercise.recording.hidden_tests

    def points(self, test: Test) -> float:
        if test.points is not None:
            return test.points
        return 1.0 if test.hidden or not self._hidden else 0.0

    @contextmanager
    def seated(self, sitting: Sitting) -> Iterator[Sitting]:
        """Everyone meets the tests in the same state, whoever came before."""
        self._snapshot.restore()
        if self._hidden:
            fix_randomness(seed_from(self.bench.seed, self.exercise.id))
        with closing(sitting), warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pytest.PytestReturnNotNoneWarning)
            try:
                yield sitting
            finally:
                self.bench.key.rest()
                self._suite.end_fixtures()

    def run(self, test: Test, sitting: Sitting) -> Run:
        function = self.functions.get(test.id, "")
        if test.fault:
            return self.broken(test)
        source = sitting.program.source_of(function)
        is_known = function and len(test.items) == 1  # parameters may pick other functions
        if is_known and self.bench.inspector.standing(source, function) is Standing.UNWRITTEN:
            return Run(test, [Verdict("not_attempted", function)])
        return self._run_items(test, sitting)

    def broken(self, test: Test) -> Run:
        return Run(test, [Verdict("grader_error", "", error=GraderError(test.fault))])

    def record(self, stub: str) -> Recording:
        """All that the students' edition needs in place of the reference and the mistakes."""
        public = [test for test in self.tests if not test.hidden]
        for test in public:
            if test.fault:
                file = self.exercise.test_file(hidden=False)
                raise GraderError(f"{file}: {test.id.rpartition('::')[2]}: {test.fault}")
        key, origins = self.bench.key, Origins()
        with self.seated(key.reference()) as sitting, key.noting(origins):
            verdicts = (it for test in public for it in self._run_items(test, sitting).verdicts)
            streams = {
                probe.key: key.stream(sheet, attempt.budget.seconds)
                for attempt in filter(None, (verdict.attempt for verdict in verdicts))
                for probe, sheet in attempt.sheets.items()
            }
        recording = Recording(
            stub=stub,
            hidden_tests=self.hidden_remaining or len(self.tests) - len(public),
            functions={test.id: self.functions[test.id] for test in public},
            mistakes=self.exercise.mistakes,
            streams=streams,
            origins=needed(origins),
        )
        # A large buffer is not JSON as it travels.
        return msgspec.json.decode(as_json(msgspec.json.encode(recording)), type=Recording)

    def _rehearse(self) -> dict[str, str]:
        """Find each test's function, and mark as broken any test that the reference fails."""
        try:
            reference = self.bench.key.reference()
        except GraderError as fault:
            for test in self.tests:
                test.fault = str(fault)
            return {}
        # Read now, so that a fault in them does not wait for the first wrong submission.
        _ = self.exercise.mistakes, self.exercise.hints
        functions = {}
        with self.seated(reference), self.bench.key.rehearsing():
            for test in (test for test in self.tests if not test.fault):
                verdict = self._run_items(test, reference).gravest
                functions[test.id] = verdict.function
                if verdict.outcome != "passed":
                    test.fault = f"{_FAILS} {verdict.detail}"
                elif not verdict.function:
                    test.fault = "The test never uses `student`, so everyone would pass it."
        for test in self.tests:
            if test.fault.startswith(_FAILS) and self._passes_alone(test):
                test.fault += (
                    "\nIt passes on a freshly loaded module, so earlier tests leave state behind. "
                    "Start it with `student.reload()`."
                )
        return functions

    def _passes_alone(self, test: Test) -> bool:
        with self.seated(self.bench.key.reference()) as sitting:
            return self._run_items(test, sitting).outcome == "passed"

    def _run_items(self, test: Test, sitting: Sitting) -> Run:
        return Run(test, [self._run_item(test, item, sitting) for item in test.items])

    def _run_item(self, test: Test, item: pytest.Function, sitting: Sitting) -> Verdict:
        """A test in which an import ran out of time starts again."""
        while True:
            forgiven = sitting.forgiven_timeouts
            verdict = self._run_once(test, item, sitting)
            if sitting.forgiven_timeouts == forgiven:
                return verdict

    def _run_once(self, test: Test, item: pytest.Function, sitting: Sitting) -> Verdict:
        attempt = self.bench.attempt(sitting, item, test)
        try:
            with bounded(), _output_dropped() if attempt.captures_output else nullcontext():
                self._suite.run(item, attempt)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return Verdict.on(attempt, error)
        finally:
            attempt.finish()
        return Verdict.on(attempt, None)


@contextmanager
def _output_dropped() -> Iterator[None]:
    """`capsys` and `capfd` pass on what a test has left unread, which may tell of hidden inputs."""
    sys.stdout.flush()
    terminal = os.dup(1)
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)
