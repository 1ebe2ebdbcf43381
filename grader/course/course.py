"""A course: where it is, its settings, and its exercises."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from grader.course.config import Config, did_you_mean, place_of, read_toml
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError

CONFIG_NAME = "course.toml"
FULL_FOLDER, PUBLIC_FOLDER = "solutions", "exercises"


class Course(Struct, frozen=True, dict=True):
    folder: Path
    config: Config

    @property
    def is_full(self) -> bool:
        """Whether it has references and hidden tests, unlike the students' edition."""
        return self.config.edition == "full"

    @property
    def seed(self) -> str:
        return os.environ.get("GRADER_SEED") or str(self.config.seed or "")

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        return {
            name: Exercise(name, self.folder / name, self.is_full) for name in self.config.exercises
        }

    @cached_property
    def names(self) -> set[str]:
        """Every name that an exercise asks for or hands out."""
        found: set[str] = set()
        for exercise in self.exercises.values():
            with suppress(GraderError, UsageError):  # reported when that exercise is graded
                found |= {*exercise.outline.members, *re.findall(r"\w+", exercise.outline.given)}
        return found

    def select(
        self, assignment: str | None = None, ids: Sequence[str] | None = ()
    ) -> list[Exercise]:
        """The assignment's exercises and those named, in course order; with neither, all."""
        chosen = list(ids or ())
        if assignment is not None:
            if not self.config.assignments:
                raise UsageError(f"{self.folder / CONFIG_NAME} has no assignments. Leave out -a.")
            if assignment not in self.config.assignments:
                advice = did_you_mean(assignment, list(self.config.assignments))
                raise UsageError(f"The course has no assignment `{assignment}`. {advice}")
            chosen += self.config.assignments[assignment].exercises
        for name in chosen:
            if name not in self.exercises:
                advice = did_you_mean(name, list(self.exercises))
                raise UsageError(f"The course has no exercise `{name}`. {advice}")
        return [
            exercise for exercise in self.exercises.values() if not chosen or exercise.id in chosen
        ]


def open_course(
    named: Path | None, submission: Path | None = None, *, public: bool = False
) -> Course:
    return load_course(find_course(named, submission, public=public))


def find_course(
    named: Path | None, submission: Path | None = None, *, public: bool = False
) -> Path:
    """The course in `named`, or else the nearest one above the working folder.

    Where both editions stand side by side, `public` picks the students' one.
    """
    editions = (PUBLIC_FOLDER, FULL_FOLDER) if public else (FULL_FOLDER, PUBLIC_FOLDER)
    if named is not None:
        named = named.parent if named.name == CONFIG_NAME else named
        searched = [named / edition for edition in ("", *editions)]
    else:
        here = Path.cwd()
        searched = [top / edition for top in (here, *here.parents) for edition in (*editions, "")]
    # Unlike pathlib, this takes a folder that may not be read for one without a course.
    found = (place for place in searched if os.path.isfile(place / CONFIG_NAME))  # noqa: PTH113
    folder = next(map(Path.resolve, found), None)
    if folder is None:
        where = f"in {named}" if named else "here or in a folder above"
        raise UsageError(f"There is no {CONFIG_NAME} {where}. Name the course with --course DIR.")
    if named is None and submission and folder.is_relative_to(submission.resolve()):
        raise UsageError(
            f"The course at {folder} lies inside the submission, and its tests would run as "
            "trusted code. Name your own course with --course DIR."
        )
    return folder


def load_course(folder: Path) -> Course:
    path = folder / CONFIG_NAME
    course = Course(folder, read_toml(path, Config))
    listed = course.config.exercises
    for name, exercise in course.exercises.items():
        if not name.isidentifier():
            problem = "is no valid id. Use letters, digits and underscores"
        elif listed.count(name) > 1:
            problem = "is listed twice. Remove one"
        elif course.is_full and not exercise.module.is_file():
            problem = f"has no file {exercise.module}. Correct the id, or run `grader new {name}`"
        else:
            continue
        raise UsageError(f"{place_of(path, name)}: the exercise `{name}` {problem}.")
    for title, assignment in course.config.assignments.items():
        if not assignment.exercises:
            raise UsageError(f"{place_of(path, title)}: list the exercises of `{title}`.")
        for name in set(assignment.exercises) - set(listed):
            advice = did_you_mean(name, listed)
            raise UsageError(f"{place_of(path, name)}: `{name}` is not among `exercises`. {advice}")
    return course
