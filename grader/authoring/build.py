"""`grader build`: bring `exercises/` up to date with `solutions/`."""

from collections.abc import Sequence
from pathlib import Path

from grader.authoring.edition import (
    exercise_files,
    keeping_recordings,
    notebooks,
    require_full,
    shared_files,
)
from grader.authoring.generated_files import Files, GeneratedFolder
from grader.authoring.verify.checks import broken_tests, form_problems
from grader.authoring.verify.problems import Problem
from grader.course.course import FULL_FOLDER, PUBLIC_FOLDER, Course
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.judge.judge import Judge
from grader.text import count, say, short_path


def build(course: Course, exercises: Sequence[Exercise], *, overwrite: bool) -> None:
    public_folder(course)  # refuses a course that is in the wrong place
    _refuse([problem for exercise in exercises for problem in form_problems(exercise)], UsageError)
    with Judge(course, exercises, hidden=False, sandbox=None) as judge:
        runners = [judge.runner(exercise) for exercise in exercises]
        _refuse([problem for runner in runners for problem in broken_tests([runner])], GraderError)
        files = {name: file for runner in runners for name, file in exercise_files(runner).items()}
    publish(generated_folder(course, exercises, files, refresh=True), overwrite=overwrite)


def _refuse(problems: Sequence[Problem], error: type[Exception]) -> None:
    if problems:
        raise error("\n\n".join(["Built nothing.", *map(str, problems)]))


def public_folder(course: Course) -> Path:
    require_full(course)
    if course.folder.name != FULL_FOLDER:
        raise UsageError(
            f"The course is in {course.folder}. Move it to a folder named {FULL_FOLDER}, "
            f"so that {PUBLIC_FOLDER}/ can be generated beside it."
        )
    return course.folder.with_name(PUBLIC_FOLDER)


def generated_folder(
    course: Course, exercises: Sequence[Exercise], files: Files, *, refresh: bool = False
) -> GeneratedFolder:
    """`exercises/`, to be updated for these exercises only. `files` lack the notebooks."""
    folder = public_folder(course)
    files = keeping_recordings(files, folder, refresh=refresh)
    files |= shared_files(course, course.select())
    others = frozenset(course.exercises) - {exercise.id for exercise in exercises}
    return GeneratedFolder(folder, files | notebooks(course, exercises, files), skipped=others)


def publish(generated: GeneratedFolder, *, overwrite: bool) -> None:
    """Update the folder, and say what happened to it."""
    backup = generated.update(overwrite=overwrite)
    kept = [change for change in generated.changes if change.edited and not overwrite]
    made = [change for change in generated.changes if change not in kept]
    removed = [change for change in made if change.needs == "remove"]
    for change in removed:
        say(f"Removed {short_path(generated.folder / change.name)}.")
    for change in kept:
        outdated = "" if change.needs == "none" else ", and is now out of date"
        say(f"Kept {short_path(generated.folder / change.name)}: it was edited{outdated}.")
    if backup:
        say(f"Saved the edited files in {short_path(backup)}.")
    say(f"Wrote {count(len(made) - len(removed), 'file')} in {short_path(generated.folder)}.")
    if outdated_files := [change for change in kept if change.needs != "none"]:
        raise UsageError(
            f"{count(len(outdated_files), 'edited file')} could not be updated. "
            "Add --overwrite to replace edited files; a copy of each is saved."
        )
