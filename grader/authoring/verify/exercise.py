"""Verify exercises, one after another, in this process."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.authoring import edition
from grader.authoring.edition import keeping_recordings
from grader.authoring.generated_files import Files, write_into
from grader.authoring.verify import checks
from grader.authoring.verify.candidates import Candidates
from grader.authoring.verify.checks import Traces, form_problems, trace
from grader.authoring.verify.mutants import exercise_mutants, survivor_problems
from grader.authoring.verify.problems import Problem
from grader.course.course import PUBLIC_FOLDER, Course, load_course
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.judge.judge import Judge
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.pytest_session.suite import item_id

# Fixed, so that a failure can be repeated by setting GRADER_SEED.
OTHER_SEEDS = ("verify-1", "verify-2", "verify-3")


@dataclass
class Verification:
    problems: list[Problem] = field(default_factory=list)
    # Empty if the exercise is too broken to generate.
    files: Files = field(default_factory=dict)
    traces: Traces = field(default_factory=dict)
    # How many of each thing were tried, by noun.
    tried: dict[str, int] = field(default_factory=dict)
    # The ids of the tests that use `student.beside`.
    tests_beside: list[str] = field(default_factory=list)


def verify_each(
    course: Course, ids: Sequence[str], released: Sequence[str], mutants: bool
) -> dict[str, Verification]:
    """`released` are the exercises that students get, which public tests may import from."""
    verifications = {name: Verification() for name in ids}
    with (
        Judge(course, course.select(ids=ids), sandbox=None) as judge,
        _students_edition(course, course.select(ids=released)) as offline,
    ):
        for name, verification in verifications.items():
            try:
                _verify(course.exercises[name], verification, judge, offline, mutants)
            except (UsageError, GraderError) as fault:
                verification.problems.append(Problem(None, str(fault)))
    return verifications


def second_run(course: Course, ids: Sequence[str]) -> dict[str, Traces]:
    """Trace the tests again. This must run in another process than `verify_each`."""
    traces: dict[str, Traces] = {name: {} for name in ids}
    with Judge(course, course.select(ids=ids), sandbox=None) as judge:
        for exercise in course.select(ids=ids):
            try:
                reference = Candidates(exercise).reference
                traces[exercise.id] = trace(judge.runner(exercise), reference, repeats=2)
            except (UsageError, GraderError):
                continue  # `verify_each` reports it
    return traces


@dataclass(frozen=True)
class _StudentsEdition:
    """The students' edition in a temporary folder, with a judge that has no reference."""

    course: Course
    judge: Judge

    def runner(self, exercise: Exercise, files: Files) -> ExerciseRunner:
        write_into(self.course.folder, files)
        return self.judge.runner(self.course.exercises[exercise.id])


@contextmanager
def _students_edition(course: Course, released: Sequence[Exercise]) -> Iterator[_StudentsEdition]:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / PUBLIC_FOLDER
        for files in (edition.shared_files(course, released), *map(edition.copied_files, released)):
            write_into(folder, files)
        public = load_course(folder.resolve())
        yield _StudentsEdition(
            public, cleanup.enter_context(Judge(public, [], hidden=False, sandbox=None))
        )


def _verify(
    exercise: Exercise,
    verification: Verification,
    judge: Judge,
    students: _StudentsEdition,
    mutants: bool,
) -> None:
    """Run the checks in stages, and stop where a fault would only cause further problems."""
    problems = verification.problems
    problems += form_problems(exercise)
    if problems:
        return
    runners = [judge.runner(exercise, seed) for seed in (None, *OTHER_SEEDS)]
    problems += [*checks.broken_tests(runners)] or checks.no_points(runners[0])
    if problems:
        return
    candidates, runner = Candidates(exercise), runners[0]
    right = [candidates.reference, *candidates.alternatives]
    verification.traces = trace(runner, candidates.reference, repeats=1)
    verification.tests_beside = [
        test.id
        for test in runner.tests
        if not runner.key.tests_beside.isdisjoint(map(item_id, test.items))
    ]
    # Students get the recording that is already built, so that is the one to verify.
    built = exercise.folder.parent.with_name(PUBLIC_FOLDER)
    verification.files = keeping_recordings(edition.exercise_files(runner), built)
    offline = students.runner(exercise, verification.files)
    for candidate in right:
        problems += checks.lost_points(candidate, runners)
    problems += [] if problems else checks.students_edition_problems(exercise, right, offline)
    problems += checks.free_points(candidates, runner)
    if any(test.fault for test in offline.tests):
        return
    # Mistakes are many, so only the thorough run tries them under every seed.
    seeds = runners if mutants else runners[:1]
    for mistake in exercise.mistakes:
        if problem := checks.mistake_problem(mistake, candidates.mistaken(mistake), seeds, offline):
            problems.append(problem)
    verification.tried = {
        "test": len(runner.tests),
        "right solution": len(right),
        "mistake": len(exercise.mistakes),
    }
    if mutants:
        changed = list(exercise_mutants(exercise))
        problems += survivor_problems(changed, candidates, runner)
        verification.tried["mutant"] = len(changed)
