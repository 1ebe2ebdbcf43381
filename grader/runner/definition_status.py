"""What can be told about a student's function from its source alone."""

import ast
from difflib import get_close_matches
from enum import Enum

from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.results import Outcome, Place
from grader.runner.whole_program import PROGRAM, has_own_code
from grader.sandbox.protocol import Raised
from grader.submission.program import Program
from grader.submission.source import Source
from grader.submission.statement import Broken, Function, is_stub

_SIMILARITY = 0.75


class DefinitionStatus(Enum):
    WRITTEN = "passed", ""
    UNWRITTEN = "not_attempted", "is not attempted"
    BROKEN = "error", "has a syntax error"
    MISSPELT = "error", "is defined under another name"
    NESTED = "error", "is not defined at the top level"

    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.outcome = outcome
        self.reason = reason


class DefinitionChecker:
    def __init__(self, course: Course, exercise: Exercise) -> None:
        self._course = course
        self._exercise = exercise
        # In a kernel, cells stand in the order in which they ran. This has each question's.
        self.cells_of_questions: dict[str, list[int]] = {}

    def status(self, source: Source, name: str) -> DefinitionStatus:
        if name == PROGRAM.name:
            is_written = has_own_code(source.statements, self._exercise.handed_out)
            return DefinitionStatus.WRITTEN if is_written else DefinitionStatus.UNWRITTEN
        definition = source.definition(name)
        if isinstance(definition, Broken):
            return DefinitionStatus.BROKEN
        if definition is not None and not definition.is_stub:
            return DefinitionStatus.WRITTEN
        if source.may_bind_unseen(name):
            return DefinitionStatus.WRITTEN
        if definition is None and _is_nested(source, name):
            return DefinitionStatus.NESTED
        return (
            DefinitionStatus.MISSPELT
            if self.misspelling(source, name)
            else DefinitionStatus.UNWRITTEN
        )

    def misspelling(self, source: Source, name: str) -> str | None:
        """A name that the student defines and that resembles this required name most."""
        members = self._exercise.outline.members
        asked = {_folded(member): member for member in members}
        # Beside an untouched stub, a merely similar name is more likely a helper.
        cutoff = 1.0 if name in source.bindings else _SIMILARITY
        for other, statements in source.bindings.items():
            if other in members or not statements[-1].is_definition or statements[-1].is_stub:
                continue
            close = get_close_matches(_folded(other), asked, n=1, cutoff=cutoff)
            if close and asked[close[0]] == name and other not in self._course.names:
                return other
        return None


def _is_nested(source: Source, name: str) -> bool:
    if not any(f"def {name}(" in cell.text for cell in source.cells):
        return False
    nodes = (node for statement in source.parsed for node in ast.walk(statement.node))
    return any(isinstance(node, Function) and node.name == name for node in nodes)


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def student_frames(program: Program, raised: Raised) -> list[Place]:
    """The frames in the student's own files, with their text from our copy, not the guest's."""
    cells = program.cells
    frames = dict.fromkeys(frame for frame in raised.frames if frame[0] in cells)
    return [cells[label].place(line) for label, line in frames]


def is_in_stub(program: Program, place: Place) -> bool:
    """Whether the line lies in a function or method that the student has not touched."""
    return any(
        node.lineno <= place.line <= (node.end_lineno or 0) and is_stub(node)
        for _, statement in program.steps
        if (statement.cell.file, statement.cell.number) == (place.file, place.cell)
        for node in (
            statement.node.body if isinstance(statement.node, ast.ClassDef) else [statement.node]
        )
    )
