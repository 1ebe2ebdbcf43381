"""Grades every pull request. Of a student's several, the best goes into the output folder."""

import dataclasses
from operator import attrgetter
from pathlib import Path

from msgspec import Struct

from grader.batch.console import progress_bar
from grader.batch.run import Batch, grade_class
from grader.batch.summary import Summary
from grader.ci.pulls.find import Work
from grader.ci.pulls.last_work import LastWork
from grader.ci.pulls.model import Log, Pull
from grader.lms.entries import Download, Entry, StaffWarning
from grader.report.wording import overall
from grader.results import Result


class GradedPull(Struct):
    student: str
    pull: Pull
    result: Result
    # The student's pull request that counts, which may be this one.
    counted: Pull


def grade_pulls(
    batch: Batch, works: dict[str, list[Work]], kept: list[Entry], store: Path, log: Log
) -> tuple[Summary, list[GradedPull]]:
    """`kept` is work from an earlier run. It is graded too, but has no pull request to post on."""
    results = _grade_candidates(
        batch, {student: own for student, own in works.items() if len(own) > 1}
    )
    best = {student: _best(student, own, results, log) for student, own in works.items()}
    entries = sorted([*(work.entry for work in best.values()), *kept], key=attrgetter("student"))
    summary, counted = _grade(batch, entries, log.attention)
    if not batch.dry_run:
        LastWork(batch).save(entries, store)
    results |= {work.pull: counted[student] for student, work in best.items()}
    graded = [
        GradedPull(student, work.pull, results[work.pull], best[student].pull)
        for student, own in works.items()
        for work in own
    ]
    return summary, graded


def _grade_candidates(batch: Batch, works: dict[str, list[Work]]) -> dict[Pull, Result]:
    """Grade each student's pull requests in dry runs. A batch takes one per student at a time."""
    results: dict[Pull, Result] = {}
    for index in range(max(map(len, works.values()), default=0)):
        round_ = [own[index] for own in works.values() if index < len(own)]
        entries = [work.entry for work in round_]
        _, by_student = _grade(dataclasses.replace(batch, dry_run=True), entries, [])
        results |= {work.pull: by_student[work.entry.student] for work in round_}
    return results


def _best(student: str, own: list[Work], results: dict[Pull, Result], log: Log) -> Work:
    if len(own) == 1:
        return own[0]

    def points(work: Work) -> float:
        """After a grader error it may be the best, so it wins and the student has no grade yet."""
        score = overall(results[work.pull])[0]
        return float("inf") if score is None else score

    best = max(own, key=points)
    log.note(student, f"Of {len(own)} open pull requests, {best.pull} scores best and counts.")
    return best


def _grade(
    batch: Batch, entries: list[Entry], attention: list[StaffWarning]
) -> tuple[Summary, dict[str, Result]]:
    results = {}
    with progress_bar(len(entries)) as advance:

        def keep(entry: Entry, result: Result) -> None:
            results[entry.student] = result
            advance()

        return grade_class(batch, Download("GitHub", entries, attention), keep), results
