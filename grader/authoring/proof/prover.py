"""Prove exercises, one after another, in this process."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.authoring import edition
from grader.authoring.drift import keeping_recordings
from grader.authoring.generated import Files, write_into
from grader.authoring.problems import Problem
from grader.authoring.proof import grading
from grader.authoring.proof.candidates import Candidates
from grader.authoring.proof.form import form_problems
from grader.authoring.proof.mutation import mutants_of
from grader.authoring.proof.repeats import Traces, trace
from grader.authoring.proof.survivors import survivor_problems
from grader.course.exercise import Exercise
from grader.course.model import PUBLIC_FOLDER, Course, load_course
from grader.errors import GraderError, UsageError
from grader.judge.examiner import Examiner
from grader.judge.judge import Judge

# Fixed, so that a failure can be repeated by setting GRADER_SEED.
OTHER_SEEDS = ("verify-1", "verify-2", "verify-3")


@dataclass
class Proof:
    problems: list[Problem] = field(default_factory=list)
    # Empty if the exercise is too broken to generate.
    files: Files = field(default_factory=dict)
    traces: Traces = field(default_factory=dict)
    # How many of each thing were tried, by noun.
    tried: dict[str, int] = field(default_factory=dict)


def prove(
    course: Course, ids: Sequence[str], released: Sequence[str], mutants: bool
) -> dict[str, Proof]:
    """`released` are the exercises that students get, which public tests may import from."""
    proofs = {it: Proof() for it in ids}
    with (
        Judge(course, [], sandbox=None) as judge,
        _students_edition(course, course.select(ids=released)) as offline,
    ):
        for name, proof in proofs.items():
            try:
                _prove(course.exercises[name], proof, judge, offline, mutants)
            except (UsageError, GraderError) as fault:
                proof.problems.append(Problem(None, str(fault)))
    return proofs


def witness(course: Course, ids: Sequence[str]) -> dict[str, Traces]:
    """Second traces, to be taken in another process than the first."""
    traces: dict[str, Traces] = {it: {} for it in ids}
    with Judge(course, [], sandbox=None) as judge:
        for exercise in course.select(ids=ids):
            try:
                reference = Candidates(exercise).reference
                traces[exercise.id] = trace(judge.examiner(exercise), reference, turns=2)
            except (UsageError, GraderError):
                continue  # `prove` reports it
    return traces


@dataclass(frozen=True)
class _Offline:
    course: Course
    judge: Judge

    def examiner(self, exercise: Exercise, files: Files) -> Examiner:
        write_into(self.course.folder, files)
        return self.judge.examiner(self.course.exercises[exercise.id])


@contextmanager
def _students_edition(course: Course, released: Sequence[Exercise]) -> Iterator[_Offline]:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / PUBLIC_FOLDER
        for files in (edition.shared_files(course, released), *map(edition.copied_files, released)):
            write_into(folder, files)
        public = load_course(folder.resolve())
        yield _Offline(public, cleanup.enter_context(Judge(public, [], hidden=False, sandbox=None)))


def _prove(
    exercise: Exercise, proof: Proof, judge: Judge, students: _Offline, mutants: bool
) -> None:
    """In stages, since a fault in one would only echo through the next."""
    problems = proof.problems
    problems += form_problems(exercise)
    if problems:
        return
    examiners = [judge.examiner(exercise, seed) for seed in (None, *OTHER_SEEDS)]
    problems += [*grading.broken_tests(examiners)] or grading.no_points(examiners[0])
    if problems:
        return
    candidates, examiner = Candidates(exercise), examiners[0]
    right = [candidates.reference, *candidates.alternatives]
    proof.traces = trace(examiner, candidates.reference, turns=1)
    # Students get the recording that is already built, so that is the one to prove.
    built = exercise.folder.parent.with_name(PUBLIC_FOLDER)
    proof.files = keeping_recordings(edition.exercise_files(examiner), built)
    offline = students.examiner(exercise, proof.files)
    for candidate in right:
        problems += grading.lost_points(candidate, examiners)
    problems += [] if problems else grading.offline_problems(exercise, right, offline)
    problems += grading.free_points(candidates, examiner)
    if any(test.fault for test in offline.tests):
        return
    # Mistakes are many, so only the thorough run tries them under every seed.
    seeds = examiners if mutants else examiners[:1]
    for mistake in exercise.mistakes:
        if problem := grading.mistake_problem(
            mistake, candidates.mistaken(mistake), seeds, offline
        ):
            problems.append(problem)
    proof.tried = {
        "test": len(examiner.tests),
        "right solution": len(right),
        "mistake": len(exercise.mistakes),
    }
    if mutants:
        changed = list(mutants_of(exercise.source))
        problems += survivor_problems(changed, candidates, examiner)
        proof.tried["mutant"] = len(changed)
