"""For the staff view: each file of a submission, what became of it, and its code."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import filterfalse
from pathlib import PurePosixPath

from grader.course.course import Course
from grader.course.exercise import PUBLIC_TESTS
from grader.errors import GraderError, UsageError
from grader.results import ExerciseResult, Graded
from grader.submission.cells import CACHED_BYTES, GENERATED_CELL, Cell, other_cells, read_cells
from grader.submission.files import Submission, Unreadable
from grader.text import decode_unicode, some

_FILE_CHARACTERS = 50_000
_PAGE_CHARACTERS = 300_000
_UNREADABLE_BYTES = 5000
_MOST_DATA_FILES = 200
_MOST_NAMES = 30
_DEFINITION = re.compile(
    r"(?m)^(?:(?:async )?def|class) +(\w+)|^(\w+(?:, *\w+)*) *(?::[^=\n]*)?=(?!=)"
)
_MARK_OR_BLANK = re.compile(r"(# (cell|answer): \S+|# locked cell)?")
_STUB_LINE = re.compile(r"raise NotImplementedError|.*= \.\.\.")


@dataclass
class ListedFile:
    name: str
    size: int
    status: str
    code: list[Cell] = field(default_factory=list)
    # Its top-level names.
    defines: list[str] = field(default_factory=list)
    is_cut: bool = False
    is_untouched: bool = False
    # The numbers of the cells in `code` that are not code cells.
    not_run: set[int | None] = field(default_factory=set)


@dataclass
class HandedIn:
    files: list[ListedFile]
    # For each exercise with a name that is not attempted: what was found of each of its names.
    looked_for: dict[str, dict[str, str]]
    # How many data files are not among `files`.
    unlisted: int = 0
    # They name the files that were skipped.
    notes: list[str] = field(default_factory=list)


class FileLister:
    """Lists the submissions to one course. It never parses code, which would take too long."""

    def __init__(self, course: Course) -> None:
        self._course = course
        # Many students hand in the same untouched files.
        self._read_cached = lru_cache(maxsize=64)(self._read_file)

    def handed_in(self, submission: Submission, graded: Graded) -> HandedIn:
        exercises = graded.result.exercises
        misplaced = {
            (note.place.file, note.place.cell)
            for exercise in exercises
            for note in exercise.notes
            if note.place
        }
        code = [self._code_file(*pair, graded, misplaced) for pair in submission.files.items()]
        data = [
            _data_file(name, content, holds_work=(name, None) in misplaced, is_alone=not code)
            for name, content in submission.data.items()
        ]
        # What was graded comes first, so that the page has room for it.
        code.sort(key=lambda file: (not file.status.startswith("Graded"), not file.code))
        data.sort(key=lambda file: not file.code)
        looked_for = {
            exercise.id: {name: _found(name, exercise, code) for name in self._names(exercise.id)}
            for exercise in exercises
            if any(test.outcome == "not_attempted" for test in exercise.tests) or not exercise.file
        }
        unused = [self._unused_file(*pair) for pair in submission.unused.items()]
        files = [*_bounded([*code, *unused, *data[:_MOST_DATA_FILES]])]
        return HandedIn(files, looked_for, len(data[_MOST_DATA_FILES:]), submission.notes)

    def _code_file(
        self, name: str, data: bytes, graded: Graded, misplaced: set[tuple[str, int | None]]
    ) -> ListedFile:
        read = self._read_cached if len(data) <= CACHED_BYTES else self._read_file
        file = read(name, data)
        # A module that a notebook writes is named as if the notebook were its folder.
        ours = [
            exercise
            for exercise in graded.result.exercises
            if f"{exercise.file}/".startswith(f"{name}/")
        ]
        noted = {number for path, number in misplaced if path == name and number}
        if file.status:
            return file
        if noted - {cell.number for cell in file.code}:
            cells = [cell for cell in other_cells(name, data) if cell.number in noted]
            code = sorted(file.code + cells, key=lambda cell: cell.number or 0)
            not_run = {cell.number for cell in cells}
            file = replace(file, code=code, not_run=not_run, is_untouched=False)
        answered = {
            exercise
            for exercise, answers in graded.staff.answers.items()
            if any(not answer.is_blank for answer in answers)
        }
        attempted = [f"`{one.id}`" for one in ours if one.attempted or one.id in answered]
        if attempted:
            return replace(file, status=f"Graded for {', '.join(attempted)}.", is_untouched=False)
        if file.is_untouched:
            return replace(file, status="Holds only the handout's code.", code=[])
        if name in graded.staff.sources and not ours:
            return replace(file, status="Graded as a part of another file's program.")
        return replace(file, status="Nothing in it was graded.")

    def _unused_file(self, name: str, data: bytes) -> ListedFile:
        file = self._read_file(name, data)
        status = f"Not graded: another upload counts instead. {file.status}".strip()
        return replace(file, status=status, code=[] if file.is_untouched else file.code)

    def _read_file(self, name: str, data: bytes) -> ListedFile:
        """The file, with a status only if it is unreadable."""
        try:
            cells = read_cells(name, data)
        except Unreadable as fault:
            return _with_start(name, data, f"Could not be read: {fault}")
        cells = [cell for cell in cells if cell.text.strip() and not _is_generated(cell)]
        found = (pair for cell in cells for pair in _DEFINITION.findall(cell.text))
        defines = list(dict.fromkeys(re.findall(r"\w+", " ".join(map("".join, found)))))
        is_untouched = self._is_untouched(name, cells)
        return ListedFile(name, len(data), "", cells, defines, is_untouched=is_untouched)

    def _is_untouched(self, name: str, cells: list[Cell]) -> bool:
        """Whether each line is a stub's, or one of the course's own file of that name."""
        stem = PurePosixPath(name).stem
        lines = [line.strip() for cell in cells for line in cell.lines]
        if set(filterfalse(_MARK_OR_BLANK.fullmatch, lines)) == self._notebook_lines.get(stem):
            return True
        if stem not in self._course_lines:
            return False
        own = [line for line in lines if line not in self._course_lines[stem]]
        stubs = sum(1 for line in lines if _STUB_LINE.fullmatch(line))
        return all(map(_STUB_LINE.fullmatch, own)) and stubs >= len(self._names(stem))

    @cached_property
    def _course_lines(self) -> dict[str, set[str]]:
        folder, lines = self._course.folder, dict[str, set[str]]()
        paths = [one.module for one in self._course.exercises.values() if not one.is_notebook]
        for path in (*paths, *folder.glob(f"*/{PUBLIC_TESTS}"), *folder.glob("**/public_*.py")):
            text = decode_unicode(path.read_bytes())
            lines.setdefault(path.stem, {""}).update(map(str.strip, text.splitlines()))
        return lines

    @cached_property
    def _notebook_lines(self) -> dict[str, set[str]]:
        """The code in each notebook exercise's handout, by the stem of its name."""
        lines = {}
        for exercise in self._course.exercises.values():
            with suppress(GraderError, UsageError):  # a grader error tells of these
                if exercise.notebook:
                    cells = exercise.notebook.stub_source.cells
                    code = {line.strip() for cell in cells for line in cell.lines}
                    stem = PurePosixPath(exercise.students_file).stem
                    lines[stem] = set(filterfalse(_MARK_OR_BLANK.fullmatch, code))
        return lines

    def _names(self, exercise: str) -> list[str]:
        with suppress(KeyError, GraderError, UsageError):  # a grader error tells of the last two
            return list(self._course.exercises[exercise].outline.members)
        return []


def _is_generated(cell: Cell) -> bool:
    """Whether it is the set-up or check cell, and the student has defined nothing at its end."""
    is_marked = cell.number is not None and cell.text.startswith(GENERATED_CELL)
    return is_marked and not _DEFINITION.search(cell.text.rpartition("'''")[2])


def _data_file(name: str, content: bytes, *, holds_work: bool, is_alone: bool) -> ListedFile:
    """`is_alone` if there is no code file beside it."""
    if holds_work:
        status = "Holds work, but is no code file, so did not run."
        return ListedFile(name, len(content), status, [Cell(name, None, decode_unicode(content))])
    if is_alone:
        return _with_start(name, content, "Not a code file, so it did not run.")
    return ListedFile(name, len(content), "Not a code file. The code may open it as data.")


def _with_start(name: str, content: bytes, status: str) -> ListedFile:
    """A file that was not read as code, with its start if that is text."""
    start = content[:_UNREADABLE_BYTES]
    text = decode_unicode(start)
    is_text = text.strip() and "\0" not in text and text.count("\ufffd") < len(text) / 20
    code = [Cell(name, None, text)] if is_text else []
    return ListedFile(name, len(content), status, code, is_cut=start != content)


def _found(name: str, exercise: ExerciseResult, files: list[ListedFile]) -> str:
    holders = [file for file in files if name in file.defines]
    if not (edited := [file.name for file in holders if not file.is_untouched]):
        return "Only the handout's stub." if holders else "Not found at the top level of any code."
    outcomes = {test.outcome for test in exercise.tests if test.function == name}
    return f"{'Not attempted' if outcomes == {'not_attempted'} else 'Found'} in {some(edited)}."


def _bounded(files: list[ListedFile]) -> Iterator[ListedFile]:
    page_room = _PAGE_CHARACTERS
    for file in files:
        room, shown = min(_FILE_CHARACTERS, page_room), []
        for cell in file.code:
            if room > 0:
                shown.append(Cell(cell.file, cell.number, cell.text[:room]))
            room -= len(cell.text)
        page_room -= sum(len(cell.text) for cell in shown)
        defines = file.defines[:_MOST_NAMES] if file.code else []
        yield replace(file, code=shown, defines=defines, is_cut=file.is_cut or room < 0)
