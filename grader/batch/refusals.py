"""Refuse a run that would write a wrong upload, or replace the results of other work."""

from collections.abc import Mapping
from pathlib import Path

from grader.batch.output import FinishedRun, OutputFolder
from grader.course.config import Assignment, Config
from grader.errors import UsageError
from grader.lms.roster import Roster
from grader.text import some


def check_upload(book: Roster, config: Config, name: str, ids: list[str]) -> list[str]:
    """Only a whole assignment may fill a column of the LMS. Returns remarks on what is allowed."""
    owners = [
        other
        for other, assignment in config.assignments.items()
        if book.fills_column_of(assignment, other)
    ]
    if name:
        if extra := sorted(set(ids) - set(config.assignments[name].exercises)):
            raise UsageError(
                f"The upload for {name} would also count {some(extra)}. Leave out -e, or add "
                "that to the assignment in course.toml."
            )
        _refuse_other_column(book, owners, name)
        return []
    touched = [
        f"-a {other}"
        for other, assignment in config.assignments.items()
        if not set(assignment.exercises).isdisjoint(ids)
    ]
    is_whole = len(ids) == len(config.exercises)
    graded = "the whole course" if is_whole else f"only {some(ids)}"
    fix = f"Give {' or '.join(touched)}, or declare an assignment for this in course.toml."
    if touched and book.fills_existing_column:
        raise UsageError(
            f"No assignment was named, so {book.heading!r} would get the score for {graded}, "
            f"with no late penalty. {fix}"
        )
    _refuse_other_column(book, owners, name)
    if touched:
        return [f"The upload counts {graded}, with no assignment's deadline or scale. {fix}"]
    return [] if is_whole else [f"The upload counts {graded}. Leave out -e to count everything."]


def _refuse_other_column(book: Roster, owners: list[str], name: str) -> None:
    if owners and name not in owners:
        raise UsageError(
            f"{book.heading!r} is the column of {owners[0]}, and would get the scores for "
            f"{name or 'other work'}. Give another --column, or -a {owners[0]}. If that is "
            "meant, set `column` for this assignment in course.toml."
        )


def refuse_other_results(folder: OutputFolder, config: Config, name: str, ids: list[str]) -> None:
    last = folder.last_run()
    if last and _would_lose(folder, last, config.assignments, name, set(ids)):
        again = f", or give -a {last.assignment}" if last.assignment in config.assignments else ""
        raise UsageError(
            f"{folder.root} holds the results for {last.assignment or some(last.exercises)}, "
            f"which this run would replace. Choose another --out{again}."
        )


def _would_lose(
    folder: OutputFolder,
    last: FinishedRun,
    assignments: Mapping[str, Assignment],
    name: str,
    ids: set[str],
) -> bool:
    if last.assignment in assignments:
        return name != last.assignment
    # Leaving out what earned no points loses nothing, as after a run for which -a was forgotten.
    dropped = set(last.exercises) - ids
    stored = map(folder.load, folder.absent(()) if dropped else ())
    return any(
        exercise.score
        for _, graded in filter(None, stored)
        for exercise in graded.result.exercises
        if exercise.id in dropped
    )


def refuse_batch_folder(out: Path) -> None:
    """One submission's grade would reach neither the class's tables nor the upload."""
    if OutputFolder(out).last_run():
        raise UsageError(
            f"{out} holds a class's results. Choose another --out or, to change a student's "
            "grade there, run `grader batch` again."
        )
