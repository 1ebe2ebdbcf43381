"""Findings on variables, plots, printed text and rules. Their checks have worded most of them."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from grader.results import Finding, Place
from grader.runner.checks.plots import PlotsRead
from grader.runner.checks.question import statements_of_question
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.outcomes import ItemOutcome, TestRun
from grader.runner.pytest_session.suite import Test, item_id
from grader.runner.rejection import Rejection
from grader.runner.student_process import StudentProcess
from grader.runner.whole_program import PROGRAM
from grader.text import count


def without_rejections(runs: list[TestRun]) -> list[TestRun]:
    """The outcomes that are left for the diagnosis of functions."""
    return [
        TestRun(run.test, [item for item in run.item_outcomes if not _rejection_of(item)])
        for run in runs
        if not all(map(_rejection_of, run.item_outcomes))
    ]


def findings_of_rejections(
    runner: ExerciseRunner, process: StudentProcess, runs: list[TestRun]
) -> list[Finding]:
    """One for each thing that is wrong, however many tests say so."""
    found: dict[object, Finding] = {}
    titles: dict[object, str] = {}
    untold = []
    for test, item, rejection in _rejections(runs):
        finding = rejection.finding or _from_clean_guest(runner, process, test, item)
        hint = next(filter(None, [test.hint, *runner.exercise.hints.get(item.function, [])]), "")
        if finding:
            key: object = finding.function, finding.pattern, finding.fingerprint
            definition = _place_of(item)
            first = found.setdefault(key, replace(finding, hint=hint, definition=definition))
            titles.setdefault(key, test.title)
            if finding.figure and not first.figure:
                first.figure, first.example = finding.figure, finding.example
        else:
            headline = f"`{item.function}` does not pass the hidden test “{test.title}”."
            untold.append(
                Finding(function=item.function, headline=headline, hint=hint, fingerprint=test.id)
            )
    told = Counter(finding.function for finding in found.values())
    for key, finding in found.items():
        if told[finding.function] > 1 and not finding.places:
            finding.detail = f"This is from the test “{titles[key]}”. {finding.detail}".strip()
    for finding in (finding for finding in untold if finding.function not in told):
        found.setdefault(finding.function, finding)
    return sorted(found.values(), key=_position)


def _position(finding: Finding) -> tuple[float, int]:
    """From the top down, since a wrong answer may be the cause of those below it."""
    place = finding.definition
    return (place.cell or 0, place.line) if place else (math.inf, 0)


def complete(findings: list[Finding], runs: list[TestRun]) -> None:
    """Draw the plots that a test's own `assert` has failed on, and say "Your program"."""
    failed = [item for run in runs for item in run.item_outcomes if item.outcome == "failed"]
    for finding in findings:
        reads = (
            (item, call)
            for item in failed
            if item.context and item.function == finding.function and not _rejection_of(item)
            for call in item.context.recorded_calls
            if isinstance(call, PlotsRead) and call.may_show
        )
        if finding.pattern is None and not finding.figure and (read := next(reads, None)):
            finding.figure = read[1].figure
            if isinstance(read[0].error, ValueError) and "values to unpack" in finding.detail:
                drawn = count(len(read[1].plots), "plot")
                amount = "fewer" if "too many" in finding.detail else "more"
                finding.detail = f"It draws {drawn} here, and the test expects {amount}."
            finding.definition = finding.definition or _place_of(read[0])
        finding.headline = finding.headline.replace(f"`{PROGRAM.name}`", "Your program", 1)


def _place_of(item: ItemOutcome) -> Place | None:
    """Where the name was last bound or, for the whole program, where the question begins."""
    if not (context := item.context):
        return None
    if item.function == PROGRAM.name:
        found = statements_of_question(context)[:1] if context.after else []
    else:
        found = context.process.program.binders_until(context.after, item.function)
    return found[-1].place if found else None


def _rejection_of(item: ItemOutcome) -> Rejection | None:
    return item.error if isinstance(item.error, Rejection) else None


def _rejections(runs: list[TestRun]) -> Iterator[tuple[Test, ItemOutcome, Rejection]]:
    for run in runs:
        for item in run.item_outcomes:
            if rejection := _rejection_of(item):
                yield run.test, item, rejection


def _from_clean_guest(
    runner: ExerciseRunner, process: StudentProcess, test: Test, item: ItemOutcome
) -> Finding | None:
    """Run the test again, if only an earlier one had sent hidden inputs. It must fail alike."""
    context = item.context
    if not context or context.case_sets or any(call.case for call in context.recorded_calls):
        return None
    process.prepare(secret=False)
    items = [one for one in test.items if item_id(one) == context.test_id]
    again = map(_rejection_of, runner.run(replace(test, items=items), process).item_outcomes)
    alike = (other for other in again if other and other.detail == str(item.error))
    return next((other.finding for other in alike), None)
