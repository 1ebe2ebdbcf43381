"""Turn one student's files into one exercise's result."""

from contextlib import suppress

from msgspec import Struct

from grader.course.exercise import Exercise
from grader.course.find_work import answers_in, candidates_for, is_for_another
from grader.course.locked_cells import replaced_answers
from grader.errors import GraderError, UsageError
from grader.feedback.attention import attention_for
from grader.feedback.diagnose import Diagnosis
from grader.feedback.explain import explain
from grader.feedback.reasons import reason_for
from grader.feedback.skipped_code import notes_on
from grader.results import (
    Answer,
    ExerciseResult,
    Failure,
    Finding,
    Note,
    Outcome,
    Repair,
    TestResult,
    total,
)
from grader.runner.definition_status import DefinitionStatus
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import ItemOutcome, TestRun
from grader.runner.pytest_session.suite import Test
from grader.runner.tries import tries_of
from grader.submission.finder import SubmissionFiles, is_named_for
from grader.submission.program import Program, Sources
from grader.submission.source import Source


class GradedExercise(Struct):
    result: ExerciseResult
    # For staff alone.
    failures: list[Failure]
    sources: list[Source] = []
    attention: list[str] = []
    answers: list[Answer] = []
    repairs: list[Repair] = []


def grade_exercise(runner: ExerciseRunner, submitted: SubmissionFiles) -> GradedExercise:
    """Find the exercise among the files, and grade it."""
    exercise = runner.exercise
    if not runner.can_grade:
        return _with_answers_only(runner, submitted)
    sources = candidates_for(exercise, submitted, runner.course.exercises.values())
    if sources:
        graded_exercise = grade_files(runner, submitted, sources)
    else:
        graded_exercise = score_without_running(runner, "not_attempted")
    if sources and _is_only_a_helper(graded_exercise.result, submitted, runner):
        return score_without_running(runner, "not_attempted")
    problems = [text for file, text in submitted.problems.items() if exercise.is_named_by(file)]
    if problems and not graded_exercise.result.attempted:
        graded_exercise = score_without_running(runner, "error")
        graded_exercise.result.findings = [
            Finding(function="", headline=problems[0], pattern="unreadable")
        ]
    graded_exercise.answers = answers_in(exercise, submitted, graded_exercise.result.file or "")
    return graded_exercise


def _with_answers_only(runner: ExerciseRunner, submitted: SubmissionFiles) -> GradedExercise:
    """The tests are broken, but written answers can be graded by hand all the same."""
    exercise, graded_exercise = runner.exercise, score_without_running(runner, "grader_error")
    with suppress(GraderError, UsageError):  # the exercise's own notebook may be what is broken
        if exercise.questions:
            for source in candidates_for(exercise, submitted, runner.course.exercises.values())[:1]:
                graded_exercise.answers = answers_in(exercise, submitted, source.file)
    return graded_exercise


def _is_only_a_helper(
    result: ExerciseResult, submitted: SubmissionFiles, runner: ExerciseRunner
) -> bool:
    """Whether the function that was found is only a namesake, in another exercise's file."""
    file = result.file or ""
    return (
        not any(test.score or test.outcome in ("passed", "grader_error") for test in result.tests)
        and is_for_another(file, runner.exercise, runner.course.exercises.values())
        and any(is_named_for(other, result.id) and other != file for other in submitted.readable)
    )


def grade_files(
    runner: ExerciseRunner, submitted: SubmissionFiles, candidates: list[Source]
) -> GradedExercise:
    """Grade each file, and take the best: by public tests passed, then by score, then by order."""
    exercise = runner.exercise
    tries_by_file = [
        tries_of(runner, submitted, sources)
        for sources in _ways_to_combine(runner, submitted, candidates)
    ]
    tries = max(tries_by_file, key=lambda tries: (tries[0].public_passes, tries[0].rank))
    best = tries[0]
    diagnosis = explain(runner, submitted, tries)
    graded_exercise = _score(runner, best.runs, diagnosis)
    program, result = best.process.program, graded_exercise.result
    result.file = program.main.source.file
    graded_exercise.attention = [*attention_for(exercise.id, tries), *diagnosis.attention]
    if any(
        other.public_passes == best.public_passes and other.score != best.score
        for other, *_ in tries_by_file
    ):
        graded_exercise.attention.append(
            f"Several files hold `{exercise.id}` and tie on the public tests. "
            "The one with the best score counts."
        )
    if result.attempted or exercise.is_named_by(result.file):
        result.notes = notes_on(best.process, runner.given, set(exercise.outline.members))
        graded_exercise.sources = [module.source for module in program.modules]
    if exercise.is_notebook and result.file in submitted.readable and not best.passed:
        saved = submitted.source(result.file)
        result.notes[:0] = replaced_answers(exercise, saved, program.main.source)
    result.notes[:0] = _notes_on_choice(exercise, program, candidates)
    return graded_exercise


def _ways_to_combine(
    runner: ExerciseRunner, submitted: SubmissionFiles, candidates: list[Source]
) -> list[Sources]:
    """Each file, with the names that it lacks taken from the first other file that has them."""
    names = list(runner.exercise.outline.members)
    is_one_file = runner.exercise.is_notebook or runner.exercise.config.modules or not names
    if len(candidates) == 1 or is_one_file:
        return [runner.all_in(submitted, source) for source in candidates]
    status = runner.checker.status
    found: list[Sources] = []
    for main in candidates:
        holders = {}
        for name in names:
            ranked = (main, *candidates)
            written = [file for file in ranked if status(file, name) is DefinitionStatus.WRITTEN]
            # A file that only may define the name gives way to one that does.
            defining = [file for file in written if _defines(file, name)]
            begun = [
                file for file in ranked if status(file, name) is not DefinitionStatus.UNWRITTEN
            ]
            holders[name] = [*defining, *written, *begun, main][0]
            if main in written and main not in defining:
                found.append(dict.fromkeys(names, main))
        found.append(dict(sorted(holders.items(), key=lambda pair: pair[1] is not main)))
    return [sources for index, sources in enumerate(found) if sources not in found[:index]]


def _defines(source: Source, name: str) -> bool:
    return any(not statement.is_stub for statement in source.bindings.get(name, []))


def _notes_on_choice(exercise: Exercise, program: Program, candidates: list[Source]) -> list[Note]:
    used = {module.source.file for module in program.modules}
    notes = [
        Note(f"Took `{name}` from {source.file}.")
        for name, source in program.elsewhere.items()
        if not exercise.outline.members[name].module
    ]
    if others := ", ".join(source.file for source in candidates if source.file not in used):
        graded = program.main.source.file
        notes.insert(0, Note(f"Graded {graded}. The public tests went no better on {others}."))
    return notes


def score_without_running(runner: ExerciseRunner, outcome: Outcome) -> GradedExercise:
    """Give every test this outcome, for when there is no code to run."""

    def run_of(test: Test) -> TestRun:
        # Without work, a test that loads earns nothing, even if it fails on the reference.
        if test.fault and not (outcome == "not_attempted" and test.items):
            return runner.broken(test)
        return TestRun(test, [ItemOutcome(outcome, "")])

    runs = list(map(run_of, runner.tests))
    return _score(runner, runs, Diagnosis())


def _score(runner: ExerciseRunner, runs: list[TestRun], diagnosis: Diagnosis) -> GradedExercise:
    exercise = runner.exercise
    tests, failures = [], []
    for run in runs:
        test, worst = run.test, run.worst
        points = runner.points(test)
        is_wrong = worst.is_students_fault
        reason = reason_for(run) if is_wrong else ""
        # Full marks are not rounded, or three thirds would add up to 0.9999.
        score = points if run.credit == 1 else round(points * run.credit, 4)
        # A notebook's test may end on a given name, which is not the one that is left to write.
        unwritten = (
            worst.function if exercise.is_notebook and run.outcome == "not_attempted" else ""
        )
        tests.append(
            TestResult(
                id=test.id,
                title=test.title,
                function=unwritten or runner.functions.get(test.id, ""),
                hidden=test.hidden,
                outcome=worst.outcome,
                score=None if worst.outcome == "grader_error" else score,
                max_score=points,
                mistake=diagnosis.mistake_behind(worst) if is_wrong else None,
                hint=test.hint if is_wrong else "",
                reason=reason,
            )
        )
        if worst.outcome != "passed" and (detail := worst.detail):
            failures.append(
                Failure(
                    exercise.id,
                    test.title,
                    worst.outcome,
                    detail,
                    worst.printed,
                    reason,
                    worst.figure,
                )
            )
    result = ExerciseResult(
        id=exercise.id,
        title=exercise.title,
        score=total(test.score for test in tests),
        max_score=total(test.max_score for test in tests) or 0.0,
        tests=tests,
        findings=diagnosis.findings,
        hidden_remaining=runner.hidden_remaining,
    )
    return GradedExercise(result, failures, repairs=diagnosis.repairs)
