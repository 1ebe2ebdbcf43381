"""Which exercises a student's files hold."""

from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.judge.standing import Inspector, Standing
from grader.submission.source import Source
from grader.submission.statement import Parsed
from grader.submission.workspace import Workspace, is_named_for


def held(files: dict[str, bytes], course: Course) -> list[Exercise]:
    """Those that a file is named for or has an attempt at."""
    workspace = Workspace(files)
    return [
        exercise
        for exercise in course.exercises.values()
        if any(is_named_for(file, exercise.id) for file in files)
        or any(
            _has_attempt(source, exercise, course)
            for source in workspace.candidates(exercise.id, exercise.outline.members)
        )
    ]


def _has_attempt(source: Source, exercise: Exercise, course: Course) -> bool:
    """A lone `relu` that serves another exercise as a helper is no attempt at its own."""
    members = exercise.outline.members.keys()
    written = {
        name
        for name in members
        if Inspector(course, exercise).standing(source, name) is not Standing.UNWRITTEN
        and (name in source.bindings or "*" not in source.bindings)
    }
    if not written:
        return False
    others = [it for it in course.exercises.values() if it is not exercise]
    given = "\n".join(it.outline.given for it in others if is_named_for(source.file, it.id))
    written -= Source.of_text("<given>", given).bindings.keys()
    definitions = (source.definition(name) for it in others for name in it.outline.members)
    is_shared = any(isinstance(it, Parsed) and not it.is_stub for it in definitions)
    helpers = {
        name
        for it in source.statements
        if is_shared
        and isinstance(it, Parsed)
        and it.is_definition
        and it.binds.isdisjoint(members)
        for name in it.uses
    }
    return written == members or bool(written - helpers)
