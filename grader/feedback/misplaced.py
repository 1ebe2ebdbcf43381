"""Work where no code runs: in a notebook's Markdown or raw cells, or in a data file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from textwrap import dedent

from grader import limits
from grader.course.course import Course
from grader.course.outline import RequiredName
from grader.errors import GraderError, UsageError
from grader.results import ExerciseResult, Note
from grader.submission.cells import CACHED_BYTES, Cell, holds_notebook, other_cells
from grader.submission.files import Submission, Unreadable
from grader.submission.source import Source
from grader.text import decode_unicode

_MAY_DEFINE = re.compile(r"\n[ \t]*(def |async |class |\w+ *=)")
_MOST_TRIED = 5
_MOST_CHARACTERS = 5000
# For the student, and for the instructor.
_IN_A_CELL = (
    "is in a cell that is not a code cell, so it did not run. Make that a code cell.",
    "Work in a Markdown or raw cell of a notebook was not graded. "
    "To count it, make that a code cell and grade again.",
)
_IN_A_DATA_FILE = (
    "is in a file that is not a code file, so it did not run. Put it in a .py file.",
    "Work in a file that is not a .py or .ipynb file was not graded. "
    "To count it, copy it into a .py file and grade again.",
)


class MisplacedWork:
    """Searches one submission, and only for names that count as not attempted."""

    def __init__(self, submission: Submission, course: Course) -> None:
        self._submission = submission
        self._course = course

    def notes_on(self, result: ExerciseResult) -> Iterator[tuple[Note, list[str]]]:
        """For each name that is found: a note for the student, and any item for the instructor."""
        missing = (test.function for test in result.tests if test.outcome == "not_attempted")
        for name in filter(None, dict.fromkeys(missing)):
            member = self._course.exercises[result.id].outline.members.get(name)
            for cell in self._texts:
                if member and name in cell.text and (line := self._line_of(member, cell)):
                    advice, attention = _IN_A_CELL if cell.number else _IN_A_DATA_FILE
                    is_known = not cell.number and self._is_already_named(cell.file)
                    yield Note(f"`{name}` {advice}", cell.place(line)), [attention] * (not is_known)
                    break

    def _is_already_named(self, file: str) -> bool:
        """Whether the instructor has an item on the file from when it was read."""
        return any(file.rpartition("/")[2] in note for note in self._submission.notes)

    @cached_property
    def _texts(self) -> list[Cell]:
        """The cells and data files that do not run."""
        texts = []
        for file, data in self._submission.files.items():
            if holds_notebook(file, data):
                read = _cached_cells if len(data) <= CACHED_BYTES else _other_cells
                texts += read(file, data)
        for file, data in self._submission.data.items():
            if len(data) <= limits.CODE_CHARACTERS:
                texts.append(Cell(file, None, decode_unicode(data).replace("\r\n", "\n")))
        return texts

    def _line_of(self, member: RequiredName, cell: Cell) -> int | None:
        """Where the cell has a definition that is neither a stub nor a quotation of a lesson."""
        assigned = "(?!=)" if member.kind == "value" else "[ ]*lambda"
        start = rf"(?:(?:async )?def|class) +{member.name}\b(?= *[(:])|{member.name} *={assigned}"
        # Its first line, and those below it that are blank, indented further, or close a bracket.
        pattern = rf"(?m)^([ \t]*)(?:{start}).*(?:\n(?:\1[ \t)\]}}].*|[ \t]*$))*"
        for found in islice(re.finditer(pattern, cell.text), _MOST_TRIED):
            if not _is_placeholder(code := found[0][:_MOST_CHARACTERS]) and not self._quotes(code):
                return cell.text.count("\n", 0, found.start()) + 1
        return None

    def _quotes(self, code: str) -> bool:
        for exercise in self._course.exercises.values():
            with suppress(GraderError, UsageError):  # reported when that exercise is graded
                if "".join(code.split()) in "".join(exercise.outline.lesson.split()):
                    return True
        return False


def _other_cells(file: str, data: bytes) -> list[Cell]:
    try:
        return [cell for cell in other_cells(file, data) if _MAY_DEFINE.search(f"\n{cell.text}")]
    except Unreadable:  # the judge tells of that
        return []


# Many students hand in the same untouched notebooks.
_cached_cells = lru_cache(maxsize=64)(_other_cells)


def _is_placeholder(code: str) -> bool:
    try:
        return all(part.is_stub for part in Source.of_text("", dedent(code)).statements)
    except Unreadable:
        return False
