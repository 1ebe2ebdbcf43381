"""Turn one student's files into one exercise's result."""

from dataclasses import dataclass, field

from grader.judge.diagnosis.findings import Diagnosis, diagnose
from grader.judge.examiner import Examiner
from grader.judge.libraries import environment_causes
from grader.judge.notes import notes_on
from grader.judge.verdict import Run, Verdict
from grader.results import ExerciseResult, Failure, Finding, Note, Outcome, TestResult, total
from grader.sandbox.protocol import Raised
from grader.submission.source import Source
from grader.submission.workspace import Workspace, is_named_for


@dataclass
class Marked:
    result: ExerciseResult
    # For staff alone.
    failures: list[Failure]
    sources: list[Source] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)


def mark(examiner: Examiner, workspace: Workspace) -> Marked:
    """Find the exercise among the files, and grade it."""
    exercise = examiner.exercise
    if not examiner.can_grade:
        return mark_unseen(examiner, "grader_error")
    sources = workspace.candidates(exercise.id, exercise.outline.members)
    if sources and is_named_for(sources[0].file, exercise.id):
        sources[1:] = [it for it in sources[1:] if not _is_for_another(it.file, examiner)]
    if sources:
        marked = mark_file(examiner, workspace, examiner.choose(workspace, sources))
    else:
        marked = mark_unseen(examiner, "not_attempted")
    if sources and _is_only_a_helper(marked.result, workspace, examiner):
        return mark_unseen(examiner, "not_attempted")
    if len(sources) > 1:
        others = ", ".join(it.file for it in sources if it.file != marked.result.file)
        text = f"Graded {marked.result.file}. The public tests went no better on {others}."
        marked.result.notes.insert(0, Note(text))
    problems = [
        text for file, text in workspace.problems.items() if is_named_for(file, exercise.id)
    ]
    if problems and not marked.result.attempted:
        marked = mark_unseen(examiner, "error")
        marked.result.findings = [Finding(function="", headline=problems[0], pattern="unreadable")]
    return marked


def _is_for_another(file: str, examiner: Examiner) -> bool:
    ids = [it for it in examiner.bench.exercise_ids if it.lower() in file.lower()]
    named = {it for it in ids if is_named_for(file, it)}
    return bool(named) and examiner.exercise.id not in named


def _is_only_a_helper(result: ExerciseResult, workspace: Workspace, examiner: Examiner) -> bool:
    """Another exercise's file may have a function of the same name, for its own purposes."""
    file = result.file or ""
    return (
        not any(test.score or test.outcome in ("passed", "grader_error") for test in result.tests)
        and _is_for_another(file, examiner)
        and any(is_named_for(it, result.id) and it != file for it in workspace.readable)
    )


def mark_file(
    examiner: Examiner, workspace: Workspace, source: Source, explain: bool = True
) -> Marked:
    bench = examiner.bench
    with examiner.seated(bench.seat(workspace, source)) as sitting:
        runs = [examiner.run(test, sitting) for test in examiner.tests]
        diagnosis = diagnose(bench, sitting, runs) if explain else Diagnosis()
    marked = _score(examiner, runs, diagnosis)
    marked.result.file = source.file
    if not marked.result.passed:
        faults = [it for it in sitting.load_faults.values() if isinstance(it, Raised)]
        marked.attention = environment_causes(sitting.program, [*faults, *sitting.raised.values()])
    if marked.result.attempted or is_named_for(source.file, examiner.exercise.id):
        marked.result.notes = notes_on(sitting, bench.given, set(examiner.exercise.outline.members))
        marked.sources = [module.source for module in sitting.program.modules]
    return marked


def mark_unseen(examiner: Examiner, outcome: Outcome) -> Marked:
    """For when there is no code to run."""
    runs = [
        examiner.broken(test) if test.fault else Run(test, [Verdict(outcome, "")])
        for test in examiner.tests
    ]
    return _score(examiner, runs, Diagnosis())


def _score(examiner: Examiner, runs: list[Run], diagnosis: Diagnosis) -> Marked:
    exercise = examiner.exercise
    tests, failures = [], []
    for run in runs:
        test, verdict = run.test, run.gravest
        points = examiner.points(test)
        is_wrong = verdict.is_students_fault
        tests.append(
            TestResult(
                id=test.id,
                title=test.title,
                function=examiner.functions.get(test.id, ""),
                hidden=test.hidden,
                outcome=verdict.outcome,
                score=None if verdict.outcome == "grader_error" else round(points * run.credit, 4),
                max_score=points,
                mistake=diagnosis.mistake_behind(verdict) if is_wrong else None,
                hint=test.hint if is_wrong else "",
            )
        )
        if verdict.outcome != "passed" and (detail := verdict.detail):
            failures.append(
                Failure(exercise.id, test.title, verdict.outcome, detail, verdict.printed)
            )
    result = ExerciseResult(
        id=exercise.id,
        title=exercise.title,
        score=total(test.score for test in tests),
        max_score=total(test.max_score for test in tests) or 0.0,
        tests=tests,
        findings=diagnosis.findings,
        hidden_remaining=examiner.hidden_remaining,
    )
    return Marked(result, failures)
