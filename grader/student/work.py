"""The student's own work: where it is, and which exercises it is meant to answer."""

import os
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course.course import CONFIG_NAME, FULL_FOLDER, PUBLIC_FOLDER, Course, open_course
from grader.course.exercise import Exercise
from grader.course.find_work import candidates_for
from grader.course.own_data import read_own
from grader.errors import UsageError
from grader.runner.definition_status import DefinitionChecker, DefinitionStatus
from grader.submission.files import ZIP_FAULTS, Submission
from grader.submission.finder import SubmissionFiles, is_named_for
from grader.submission.source import Source
from grader.submission.statement import Parsed

# The comment of a zip that `grader submit` wrote.
PACKED_BY_US = b"Packed by `grader submit`."


class Work(Struct, frozen=True):
    course: Course
    exercises: list[Exercise]
    path: Path
    # The student named a path but no exercises, so only the exercises found in the path count.
    detects_exercises: bool = False

    @property
    def folder(self) -> Path:
        """What the names of the files are relative to."""
        return self.path if self.path.is_dir() else self.path.parent

    def read(self) -> Submission:
        submission = read_own(self.path, self.course)
        if not self.path.is_dir():
            return submission
        parts = {name.rpartition("/")[0] for name in (*submission.files, *submission.data)}
        folders = {
            folder for part in parts for folder in (Path(part), *Path(part).parents) if folder.name
        }
        foreign = tuple(
            f"{folder.as_posix()}/" for folder in folders if self._is_foreign(self.path / folder)
        )
        files = {
            name: content
            for name, content in submission.files.items()
            if not name.startswith(foreign)
        }
        data = {
            name: content
            for name, content in submission.data.items()
            if not name.startswith(foreign)
        }
        return replace(submission, files=files, data=data)

    def _is_foreign(self, path: Path) -> bool:
        """Whether it is an earlier zip or a course's solutions, which must not count as work."""
        if path.suffix.lower() == ".zip":
            return is_packed_by_us(path)
        if not (path / CONFIG_NAME).is_file():
            return False
        return path.name == FULL_FOLDER or (
            self.course.is_full and path.samefile(self.course.folder)
        )


def find_work(
    path: Path | None, course: Path | None, assignment: str | None, ids: Sequence[str] | None
) -> Work:
    opened = open_course(course, public=True)
    exercises = opened.select(assignment, ids)
    if path is None:
        return Work(opened, exercises, _handout_of(opened))
    if not os.path.lexists(path):
        is_id = str(path) in opened.exercises
        advice = f" For the exercise of that name, write `-e {path}`." if is_id else ""
        raise UsageError(f"There is no file or folder {path}.{advice}")
    return Work(opened, exercises, path, detects_exercises=assignment is None and not ids)


def is_packed_by_us(path: Path) -> bool:
    with suppress(OSError, *ZIP_FAULTS), zipfile.ZipFile(path) as archive:
        return archive.comment == PACKED_BY_US
    return False


def _handout_of(course: Course) -> Path:
    if not course.is_full:
        return course.folder
    if (handout := course.folder.with_name(PUBLIC_FOLDER)).is_dir() and handout != course.folder:
        return handout
    raise UsageError(
        f"{course.folder} holds the solutions, and there is no {PUBLIC_FOLDER}/ beside it. "
        "Name the work's file or folder, or run `grader build`."
    )


def exercises_in(files: dict[str, bytes], course: Course) -> list[Exercise]:
    """The exercises that one of the files is named for, or has an attempt at."""
    submitted = SubmissionFiles(files)
    return [
        exercise
        for exercise in course.exercises.values()
        if any(map(exercise.is_named_by, files))
        or any(
            _has_attempt(source, exercise, course)
            for source in candidates_for(exercise, submitted, course.exercises.values())
        )
    ]


def _has_attempt(source: Source, exercise: Exercise, course: Course) -> bool:
    """Whether the file defines any of the exercise's names, other than as a helper for another."""
    if exercise.is_notebook or exercise.config.modules:
        return True
    members = exercise.outline.members.keys()
    written = {
        name
        for name in members
        if DefinitionChecker(course, exercise).status(source, name)
        is not DefinitionStatus.UNWRITTEN
        and (name in source.bindings or "*" not in source.bindings)
    }
    if not written:
        return False
    others = [other for other in course.exercises.values() if other is not exercise]
    given = "\n".join(
        other.outline.given for other in others if is_named_for(source.file, other.id)
    )
    written -= Source.of_text("<given>", given).bindings.keys()
    definitions = (source.definition(name) for other in others for name in other.outline.members)
    is_shared = any(
        isinstance(definition, Parsed) and not definition.is_stub for definition in definitions
    )
    helpers = {
        name
        for statement in source.statements
        if is_shared
        and isinstance(statement, Parsed)
        and statement.is_definition
        and statement.binds.isdisjoint(members)
        for name in statement.uses
    }
    return written == members or bool(written - helpers)
