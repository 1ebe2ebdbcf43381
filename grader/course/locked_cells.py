"""Tell a student of an answer that stands in a locked cell, where grading does not see it."""

from collections.abc import Iterable

from grader.course.exercise import Exercise
from grader.results import Note
from grader.submission.source import Source
from grader.submission.statement import Parsed, is_import


def replaced_answers(exercise: Exercise, saved: Source, as_run: Source) -> list[Note]:
    """Notes on the answers in the saved file that were replaced, unless they are repeated."""
    running = set(as_run.statements)
    if not (replaced := [part for part in saved.parsed if part not in running]):
        return []
    answered = {name for part in _own(exercise, as_run.parsed) for name in part.binds}
    return notes_on_locked(exercise, (part for part in replaced if not part.binds <= answered))


def notes_on_locked(exercise: Exercise, statements: Iterable[Parsed]) -> list[Note]:
    """A note for each name that the student is asked for, and gives in one of these statements."""
    cells = exercise.notebook.code if exercise.notebook else []
    if not any(cell.is_locked for cell in cells):
        return []
    # The students' edition declares the names that it tests in a private cell.
    to_write = [cell for cell in cells if not cell.is_given or cell.regions]
    places = {
        name: part.place
        for part in _own(exercise, statements)
        for name in sorted(part.binds)
        if any(cell.binds([name]) for cell in to_write)
    }
    return [
        Note(
            f"Your `{name}` is in a locked cell, which grading replaces with the original. "
            "It counts only in the cell that asks for it.",
            place,
        )
        for name, place in places.items()
    ]


def _own(exercise: Exercise, statements: Iterable[Parsed]) -> list[Parsed]:
    assert exercise.notebook
    written = (part for part in statements if not (part.is_stub or is_import(part)))
    return [part for part in written if not exercise.notebook.stub_source.holds(part)]
