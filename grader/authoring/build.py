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
    public_folder(course)
    _refuse([it for exercise in exercises for it in form_problems(exercise)], UsageError)
    with Judge(course, exercises, hidden=False, sandbox=None) as judge:
        runners = [judge.runner(it) for it in exercises]
        _refuse([it for runner in runners for it in broken_tests([runner])], GraderError)
        files = {name: it for one in runners for name, it in exercise_files(one).items()}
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
    """`exercises/`, as far as these exercises and their `files` concern it."""
    folder = public_folder(course)
    files = keeping_recordings(files, folder, refresh=refresh) | shared_files(
        course, course.select()
    )
    others = frozenset(course.exercises) - {it.id for it in exercises}
    return GeneratedFolder(folder, files | notebooks(course, exercises, files), spared=others)


def publish(generated: GeneratedFolder, *, overwrite: bool) -> None:
    """Update the folder, and say what happened to it."""
    backup = generated.update(overwrite=overwrite)
    kept = [it for it in generated.changes if it.edited and not overwrite]
    made = [it for it in generated.changes if it not in kept]
    removed = [it for it in made if it.needs == "remove"]
    for change in removed:
        say(f"Removed {short_path(generated.folder / change.name)}.")
    for change in kept:
        outdated = "" if change.needs == "none" else ", and is now out of date"
        say(f"Kept {short_path(generated.folder / change.name)}: it was edited{outdated}.")
    if backup:
        say(f"Saved the edited files in {short_path(backup)}.")
    say(f"Wrote {count(len(made) - len(removed), 'file')} in {short_path(generated.folder)}.")
    if outdated_files := [it for it in kept if it.needs != "none"]:
        raise UsageError(
            f"{count(len(outdated_files), 'edited file')} could not be updated. "
            "Add --overwrite to replace edited files; a copy of each is saved."
        )
