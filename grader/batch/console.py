"""A batch in the terminal: its progress, and what it found."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.batch.changes import Change
from grader.batch.summary import Summary
from grader.report.causes import Item
from grader.report.wording import number, signed
from grader.text import count, say

# A real run has the rest in its files. A dry run has no files, so it prints everything.
_MOST_ITEMS = 50
_MOST_NAMES = 8
_MOST_PARTICULARS = 3


@contextmanager
def progress_bar(total: int, title: str = "Grading") -> Iterator[Callable[..., None]]:
    """Gives a function to call once per student, with any arguments. A log gets no bar."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, refresh_per_second=5) as progress:
        task = progress.add_task(title, total=total)
        yield lambda *_: progress.advance(task)


def print_summary(summary: Summary, out: Path) -> None:
    for line in (*_changes(summary, out), *_attention(summary), *_totals(summary, out)):
        # In a CI log, a line that starts with `::`, or holds `##[`, is a command.
        flat = " ".join(line.splitlines()).replace("##[", "## [")
        say(flat)


def _changes(summary: Summary, out: Path) -> Iterator[str]:
    changes = sorted(summary.changes, key=lambda change: change.student)
    if not changes:
        return
    shown = changes if summary.dry_run else changes[:_MOST_ITEMS]
    yield "Scores that would change:" if summary.dry_run else "Scores that changed:"
    for change in shown:
        yield from _change(change)
    if rest := len(changes) - len(shown):
        yield f"  and {rest} more, in {out / 'staff' / 'changes.csv'}"
    yield ""


def _change(change: Change) -> Iterator[str]:
    cause = "" if change.tests else ", by the policy or an override"
    if cause and change.maxima:
        before, after = map(number, change.maxima)
        cause = f", as the tests' maximum went from {before} to {after}"
    yield f"  - {change.student} {_move(change.before, change.after)}{cause}"
    for test in change.tests:
        if test.before is not None and test.after is not None:
            yield f"      {signed(test.after - test.before)} {test.exercise}: {test.test}"


def _move(before: float | None, after: float | None) -> str:
    if after is None:
        return "has no score" if before is None else f"had {number(before)} and has no score now"
    if before is None:
        return f"had no score and has {number(after)} now"
    if before == after:
        return f"stays at {number(after)}"
    verb = "gained" if after > before else "lost"
    return f"{verb} {number(abs(after - before))}, from {number(before)} to {number(after)}"


def _attention(summary: Summary) -> Iterator[str]:
    causes = summary.causes()
    if not causes:
        return
    shown = causes if summary.dry_run else causes[:_MOST_ITEMS]
    yield "Needs attention:"
    for cause in shown:
        if len(cause.items) == 1:
            yield f"  - {_item(cause.items[0], whole=summary.dry_run)}"
            continue
        amount = count(len(cause.students), "student") if cause.students else ""
        yield f"  - {amount or count(len(cause.items), 'item')}: {cause.text}"
        is_whole = summary.dry_run or len(cause.items) <= _MOST_PARTICULARS
        items = cause.items if is_whole else cause.items[:1]
        yield from (f"      {_item(item, whole=summary.dry_run)}" for item in items)
        if rest := len(cause.items) - len(items):
            yield f"      and {rest} more, in the overview"
    if rest := len(causes) - len(shown):
        yield f"  and {rest} more, in the overview"
    yield ""


def _item(item: Item, *, whole: bool) -> str:
    text, students = item
    named = students if whole else students[:_MOST_NAMES]
    others = f" and {len(students) - len(named)} more" if len(named) < len(students) else ""
    return f"{', '.join(named)}{others}: {text}" if students else text


def _totals(summary: Summary, out: Path) -> Iterator[str]:
    students = summary.graded + summary.rendered + summary.unchanged
    done = [f"{summary.graded} graded", f"{summary.unchanged} unchanged"]
    if summary.rendered:
        done.append(f"{summary.rendered} with only a new report")
    yield f"{count(students, 'student')}: {', '.join(done)}."
    if summary.reasons != {"the submission is new": students}:
        for reason, amount in sorted(summary.reasons.items()):
            yield f"  {amount} because {reason}"
    if summary.grader_errors:
        yield f"A grader error left {count(len(summary.grader_errors), 'student')} without a score."
    if summary.dry_run:
        yield "This was a dry run: nothing was written."
        return
    yield f"Overview: {out / 'index.html'}"
    yield f"Grades:   {out / 'grades.csv'}"
    for path in summary.uploads:
        yield f"Upload:   {path}"
