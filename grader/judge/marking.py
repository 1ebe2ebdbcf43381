"""Turn one student's files into one exercise's result."""

from dataclasses import dataclass, field

from grader.judge.diagnosis.findings import Diagnosis, diagnose
from grader.judge.examiner import Examiner
from grader.judge.notes import notes_on
from grader.judge.standing import Standing
from grader.judge.top_level import blame_top_level
from grader.judge.tries import Sources, attention_for, tries_of
from grader.judge.verdict import Run, Verdict
from grader.results import ExerciseResult, Failure, Finding, Note, Outcome, TestResult, total
from grader.submission.program import Program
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
        marked = mark_files(examiner, workspace, sources)
    else:
        marked = mark_unseen(examiner, "not_attempted")
    if sources and _is_only_a_helper(marked.result, workspace, examiner):
        return mark_unseen(examiner, "not_attempted")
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


def mark_files(examiner: Examiner, workspace: Workspace, candidates: list[Source]) -> Marked:
    """Grade each file. The public tests choose among them, then the score, then the order."""
    bench, exercise = examiner.bench, examiner.exercise
    rivals = [tries_of(examiner, workspace, each) for each in _completed(examiner, candidates)]
    tries = max(rivals, key=lambda tries: (tries[0].public_passes, tries[0].rank))
    best = tries[0]
    diagnosis = Diagnosis()
    if not best.passed:
        with examiner.seated(best.sitting):
            diagnosis = diagnose(bench, best.sitting, best.runs)
        blame_top_level(examiner, workspace, best, diagnosis)
    marked = _score(examiner, best.runs, diagnosis)
    program, result = best.sitting.program, marked.result
    result.file = program.main.source.file
    marked.attention = attention_for(exercise.id, tries)
    if any(
        rival.public_passes == best.public_passes and rival.score != best.score
        for rival, *_ in rivals
    ):
        marked.attention.append(
            f"Several files hold `{exercise.id}` and tie on the public tests. "
            "The one with the best score counts."
        )
    if result.attempted or is_named_for(result.file, exercise.id):
        result.notes = notes_on(best.sitting, bench.given, set(exercise.outline.members))
        marked.sources = [module.source for module in program.modules]
    result.notes[:0] = _notes_on_choice(program, candidates)
    return marked


def _completed(examiner: Examiner, candidates: list[Source]) -> list[Sources]:
    """Each file, with the names that it lacks taken from the first other file that has them."""
    names = list(examiner.exercise.outline.members)
    if len(candidates) == 1:
        return [dict.fromkeys(names, candidates[0])]
    standing = examiner.bench.inspector.standing
    found: list[Sources] = []
    for main in candidates:
        holders = {}
        for name in names:
            ranked = (main, *candidates)
            written = [file for file in ranked if standing(file, name) is Standing.WRITTEN]
            # A file that only may define the name gives way to one that does.
            defining = [file for file in written if _defines(file, name)]
            begun = [file for file in ranked if standing(file, name) is not Standing.UNWRITTEN]
            holders[name] = [*defining, *written, *begun, main][0]
            if main in written and main not in defining:
                found.append(dict.fromkeys(names, main))
        found.append(dict(sorted(holders.items(), key=lambda pair: pair[1] is not main)))
    return [sources for index, sources in enumerate(found) if sources not in found[:index]]


def _defines(source: Source, name: str) -> bool:
    return any(not statement.is_stub for statement in source.bindings.get(name, []))


def _notes_on_choice(program: Program, candidates: list[Source]) -> list[Note]:
    used = {module.source for module in program.modules}
    notes = [
        Note(f"Took `{name}` from {source.file}.") for name, source in program.elsewhere.items()
    ]
    if others := ", ".join(source.file for source in candidates if source not in used):
        graded = program.main.source.file
        notes.insert(0, Note(f"Graded {graded}. The public tests went no better on {others}."))
    return notes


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
