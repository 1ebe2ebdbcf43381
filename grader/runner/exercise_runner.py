"""Run one exercise's tests: once on the reference, to check them, and then on any program."""

import math
import os
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from functools import cached_property
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from grader.course.config import did_you_mean
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.course.find_work import as_run
from grader.course.outline import GIVEN_FILE
from grader.course.recording import ObjectSources, Recording
from grader.errors import GraderError
from grader.runner.answer_key import AnswerKey
from grader.runner.comparison import seed_from
from grader.runner.context import TestContext
from grader.runner.definition_status import DefinitionChecker, DefinitionStatus
from grader.runner.outcomes import ItemOutcome, TestRun, bounded
from grader.runner.pytest_session.suite import Suite, Test, item_id
from grader.runner.remote.trust import needed
from grader.runner.student_process import StudentProcess
from grader.sandbox.backends.base import Backend
from grader.sandbox.client import FolderContents
from grader.sandbox.seeding import seed_all
from grader.sandbox.watchdog import TimeLimit
from grader.submission.finder import SubmissionFiles
from grader.submission.program import Extent, Program, Sources, plan
from grader.submission.source import Source
from grader.submission.statement import Statement
from grader.values.framing import as_json

_FAILS_ON_REFERENCE = "The test fails on the reference."
NEEDS_HIDDEN_TESTS = "The test passes only after the hidden tests, so it must be hidden too."
# Any other fixture or parameter of a hidden test may hold hidden inputs.
_FIXTURES_WITHOUT_SECRETS = {"student", "credit", "_context", "request"}
_CAPTURING_FIXTURES = {"capsys", "capfd", "capsysbinary", "capfdbinary", "capteesys"}


class ExerciseSetup:
    """What any test of an exercise needs, even under plain pytest: guests, answers and seeds."""

    def __init__(self, course: Course, exercise: Exercise, backend: Backend, seed: str) -> None:
        self.exercise = exercise
        self._seconds = course.config.limits.seconds
        self._setup_seconds = course.config.limits.setup_seconds
        self.seed = seed
        self.course = course
        self.finds_repairs = course.config.find_repairs
        self.checker = DefinitionChecker(course, exercise)
        self.key = AnswerKey(exercise, seed, self.start_whole)
        self._backend = backend

    @cached_property
    def given(self) -> Source:
        return Source.of_text(GIVEN_FILE, self.exercise.outline.given)

    def start_whole(
        self, submitted: SubmissionFiles, source: Source, *, is_reference: bool = False
    ) -> StudentProcess:
        """A process for the author's own code, of which no statement is ever skipped."""
        program = self.plan(submitted, self.all_in(submitted, source), Extent.IMPORTED)
        return self.start(program, self.contents, is_reference=is_reference)

    @cached_property
    def contents(self) -> FolderContents:
        return FolderContents(self.exercise.data, supplied=self.exercise.supplied)

    def all_in(self, submitted: SubmissionFiles, source: Source) -> Sources:
        """The file as the holder of every name. An exercise may also have none."""
        names = self.exercise.outline.members or [""]
        return dict.fromkeys(names, as_run(self.exercise, submitted, source))

    def plan(
        self,
        submitted: SubmissionFiles,
        sources: Sources,
        extent: Extent,
        without: Collection[Statement] = (),
    ) -> Program:
        def helper(module: str, importer: Source) -> Source | None:
            return None if self.exercise.supplies(module) else submitted.helper(module, importer)

        program = plan(sources, self.given, helper, extent, without)
        if not self.exercise.config.modules:
            return program
        modules = {module.name: module.source for module in program.modules}
        in_modules = {
            name: modules[member.module]
            for name, member in self.exercise.outline.members.items()
            if member.module in modules and name in modules[member.module].bindings
        }
        return replace(program, elsewhere={**program.elsewhere, **in_modules})

    def start(
        self, program: Program, contents: FolderContents, *, is_reference: bool = False
    ) -> StudentProcess:
        return StudentProcess(
            self._backend, program, contents, self._setup_seconds, is_reference=is_reference
        )

    def context(self, process: StudentProcess, item: pytest.Function, test: Test) -> TestContext:
        name = item_id(item)
        return TestContext(
            self.exercise,
            self.checker,
            self.key,
            process,
            test_id=name,
            hidden=test.hidden,
            seed=seed_from(self.seed if test.hidden else "", self.exercise.id, name),
            time_limit=TimeLimit(test.seconds or self._seconds),
            holds_secrets=test.hidden
            and not _FIXTURES_WITHOUT_SECRETS.issuperset(item.fixturenames),
            captures_output=not _CAPTURING_FIXTURES.isdisjoint(item.fixturenames),
            after=test.after,
            plots_in=test.plots_in,
        )


class ExerciseRunner(ExerciseSetup):
    """Runs the tests of a suite that stays open. Without `hidden`, only the public ones."""

    def __init__(
        self,
        course: Course,
        exercise: Exercise,
        backend: Backend,
        seed: str,
        suite: Suite,
        *,
        hidden: bool,
    ) -> None:
        super().__init__(course, exercise, backend, seed)
        self._suite = suite
        self._hidden = hidden
        # Public tests come first, since a guest's output cannot be shown once it has seen a secret.
        files = [exercise.test_file(hidden=False), *[exercise.test_file(hidden=True)] * hidden]
        tests = (test for file in files for test in self._collect(file))
        self.tests = sorted(tests, key=lambda test: self._cell_numbers[test.after])
        suite.save()
        # For each test's id, the name of the function that it tests.
        self.functions = (
            self._run_on_reference() if exercise.has_reference else exercise.recording.functions
        )

    def _collect(self, file: Path) -> list[Test]:
        tests = self._suite.collect(file, may_be_empty=self.exercise.is_notebook)
        cells = list(self._cell_numbers)[:-1]
        for test in (test for test in tests if test.after not in self._cell_numbers):
            advice = did_you_mean(test.after, cells) if cells else "Add `# cell: NAME` to one."
            test.fault, test.after = f"The notebook has no cell `{test.after}`. {advice}", ""
        return tests

    @cached_property
    def _cell_numbers(self) -> dict[str, float]:
        named = self.exercise.notebook.named if self.exercise.notebook else {}
        return {name: cell.cell.number or 0 for name, cell in named.items()} | {"": math.inf}

    @property
    def can_grade(self) -> bool:
        return not self.tests or not all(test.fault for test in self.tests)

    @cached_property
    def hidden_remaining(self) -> int:
        """How many hidden tests the exercise has that this runner leaves out."""
        if self._hidden:
            return 0
        if self.exercise.has_reference:
            return len(self._collect(self.exercise.test_file(hidden=True)))
        return self.exercise.recording.hidden_tests

    def points(self, test: Test) -> float:
        if test.points is not None:
            return test.points
        return 1.0 if test.hidden or not self._hidden else 0.0

    @contextmanager
    def fresh_state(self, process: StudentProcess) -> Iterator[StudentProcess]:
        """Reset the tests, so that no student affects the next, and close the guests afterwards."""
        with closing(process), warnings.catch_warnings(), self._suite.fresh_state():
            if self._hidden:
                seed_all(seed_from(self.seed, self.exercise.id))
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", pytest.PytestReturnNotNoneWarning)
            try:
                yield process
            finally:
                self.key.close_guests()

    def run_all(self, process: StudentProcess) -> list[TestRun]:
        """Run the tests in the order of their cells, so that a notebook runs only once.

        A public test may then meet a guest that has seen a secret. All that counts from there is
        a pass: otherwise the test runs again, in a guest whose words may be shown.
        """
        runs, after_secrets = {}, []
        with process.in_one_guest():
            for test in (test for test in self.tests if not self._runs_apart(test)):
                after_secrets += [test] if process.has_seen_secrets and not test.hidden else []
                runs[test.id] = self.run(test, process)
        for test in after_secrets:
            if runs[test.id].outcome != "passed":
                runs[test.id] = self.run(test, process)
            else:
                for context in runs[test.id].contexts:
                    context.forget_answers()
        if len(runs) < len(self.tests):
            runs = self._run_previews(list(runs.values()), process) | runs
        return [runs[test.id] for test in self.tests]

    def _runs_apart(self, test: Test) -> bool:
        """A preview could use up an iterator, say, before the whole test comes to it."""
        return self._hidden and test.is_preview and not test.hidden

    def _run_previews(self, others: list[TestRun], process: StudentProcess) -> dict[str, TestRun]:
        """Run the public tests afresh, as far as the last preview whose hidden test has failed."""
        passed = {_name(run.test) for run in others if run.test.hidden and run.outcome == "passed"}
        public = [test for test in self.tests if not test.hidden]
        runs = {}
        while public and (not public[-1].is_preview or _name(public[-1]) in passed):
            test = public.pop()
            outcome = ItemOutcome("passed", self.functions.get(test.id, ""))
            runs[test.id] = self.broken(test) if test.fault else TestRun(test, [outcome])
        if public:
            process.close()
        return runs | {test.id: self.run(test, process) for test in public}

    def run(self, test: Test, process: StudentProcess) -> TestRun:
        function = self.functions.get(test.id, "")
        if test.fault:
            return self.broken(test)
        source = process.program.source_of(function)
        # Parameters may pick other functions, and a notebook's test may be about several.
        is_known = function and len(test.items) == 1 and not self.exercise.is_notebook
        if is_known and self.checker.status(source, function) is DefinitionStatus.UNWRITTEN:
            return TestRun(test, [ItemOutcome("not_attempted", function)])
        return self._run_items(test, process)

    def broken(self, test: Test) -> TestRun:
        return TestRun(test, [ItemOutcome("grader_error", "", error=GraderError(test.fault))])

    def record(self, stub: str) -> Recording:
        """All that the students' edition needs in place of the reference and the mistakes."""
        public = [test for test in self.tests if not test.hidden]
        for test in public:
            if test.fault:
                file = self.exercise.test_file(hidden=False)
                raise GraderError(f"{file}: {test.id.rpartition('::')[2]}: {test.fault}")
        key, origins = self.key, ObjectSources()
        with self.fresh_state(key.reference()) as process, key.noting(origins):
            runs = (self._run_items(test, process) for test in public)
            streams = {
                comparison.key: key.stream(case_set, context.time_limit.seconds)
                for run in runs
                for context in run.contexts
                for comparison, case_set in context.case_sets.items()
            }
        recording = Recording(
            stub=stub,
            hidden_tests=self.hidden_remaining or len(self.tests) - len(public),
            functions={test.id: self.functions[test.id] for test in public},
            mistakes=self.exercise.mistakes,
            streams=streams | key.revealed,
            origins=needed(origins),
            verdicts=[use for use in streams if key.gives_verdicts.get(use)],
        )
        # Large buffers are sent as raw bytes, which a JSON file cannot hold.
        return msgspec.json.decode(as_json(msgspec.json.encode(recording)), type=Recording)

    def _run_on_reference(self) -> dict[str, str]:
        """Find each test's function, and mark as broken any test that the reference fails."""
        try:
            reference = self.key.reference()
        except GraderError as fault:
            for test in self.tests:
                test.fault = str(fault)
            return {}
        # Read now, so that a fault in them does not wait for the first wrong submission.
        _ = self.exercise.mistakes, self.exercise.hints
        functions = {}
        with self.fresh_state(reference), self.key.running_on_reference():
            sound = [test for test in self.tests if not test.fault]
            with reference.in_one_guest():
                together = (test for test in sound if not self._runs_apart(test))
                runs = {test.id: self._run_items(test, reference) for test in together}
            if len(runs) < len(sound):
                reference.close()
                for test in (test for test in sound if not test.hidden):
                    alone = self._run_items(test, reference)
                    if runs.setdefault(test.id, alone).outcome == "passed" != alone.outcome:
                        test.fault = NEEDS_HIDDEN_TESTS
            for test in sound:
                item_outcome = runs[test.id].worst
                functions[test.id] = item_outcome.function
                if item_outcome.outcome != "passed" and not test.is_unsolved:
                    test.fault = f"{_FAILS_ON_REFERENCE} {item_outcome.detail}"
                elif not item_outcome.function and not self.exercise.is_notebook:
                    test.fault = "The test never uses `student`, so everyone would pass it."
        for test in self.tests:
            if test.fault.startswith(_FAILS_ON_REFERENCE) and self._passes_alone(test):
                test.fault += (
                    "\nIt passes on a freshly loaded module, so earlier tests leave state behind. "
                    "Start it with `student.reload()`."
                )
        return functions

    def _passes_alone(self, test: Test) -> bool:
        with self.fresh_state(self.key.reference()) as process:
            return self._run_items(test, process).outcome == "passed"

    def _run_items(self, test: Test, process: StudentProcess) -> TestRun:
        return TestRun(test, [self._run_item(test, item, process) for item in test.items])

    def _run_item(self, test: Test, item: pytest.Function, process: StudentProcess) -> ItemOutcome:
        """Run the item, and run it again if only an import made it run out of time."""
        while True:
            forgiven = process.forgiven_timeouts
            item_outcome = self._run_once(test, item, process)
            if process.forgiven_timeouts == forgiven:
                return item_outcome

    def _run_once(self, test: Test, item: pytest.Function, process: StudentProcess) -> ItemOutcome:
        context = self.context(process, item, test)
        try:
            with bounded(), _output_dropped() if context.captures_output else nullcontext():
                self._suite.run(item, context)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if context.unwritten and not context.aborted and not isinstance(error, GraderError):
                context.aborted, context.function = context.unwritten, context.unwritten.function
                return ItemOutcome.of(context, context.unwritten)
            return ItemOutcome.of(context, error)
        finally:
            context.finish()
        return ItemOutcome.of(context, None)


def _name(test: Test) -> str:
    return test.id.partition("::")[2]


@contextmanager
def _output_dropped() -> Iterator[None]:
    """Discard output: `capsys` prints what a test left unread, which may reveal hidden inputs."""
    sys.stdout.flush()
    sys.stderr.flush()
    terminals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with (
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
    ):
        for descriptor in terminals:
            os.dup2(nowhere.fileno(), descriptor)
        try:
            yield
        finally:
            for descriptor, terminal in terminals.items():
                os.dup2(terminal, descriptor)
                os.close(terminal)
