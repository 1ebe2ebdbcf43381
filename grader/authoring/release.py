"""`grader release`: write the folder that students get."""

import tempfile
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from grader.authoring.build import publish
from grader.authoring.edition import notebooks, require_full, shared_files
from grader.authoring.generated_files import Files, GeneratedFolder, below, of_texts, write_into
from grader.authoring.notebook import compressed_wheel
from grader.authoring.templates import rendered
from grader.authoring.verify.leaks import LeakSearch
from grader.authoring.verify.problems import print_problems
from grader.authoring.verify.processes import verify_exercises
from grader.authoring.verify.run import files_of, foreign_files
from grader.authoring.versions import (
    environment_file,
    environment_of,
    remember_release,
    used_modules,
)
from grader.authoring.wheel import wheel_file
from grader.ci.workflows import student_files
from grader.course import recording
from grader.course.course import CONFIG_NAME, FULL_FOLDER, PUBLIC_FOLDER, Course
from grader.course.environment import Environment, distributions, series
from grader.course.exercise import Exercise
from grader.errors import UsageError
from grader.text import count, say, short_path


def release(course: Course, chosen: Sequence[Exercise], folder: Path, *, overwrite: bool) -> None:
    require_full(course)
    _check_folder(course, folder)
    # Students may be working on what was released before, so it stays.
    exercises = [
        exercise
        for exercise in course.select()
        if exercise in chosen
        or (folder / PUBLIC_FOLDER / exercise.id / recording.FILE_NAME).exists()
    ]
    leak_search, wheel = cache(partial(LeakSearch, course)), cache(_packed_wheel)
    verifications = verify_exercises(
        course, exercises, exercises, mutants=False, meanwhile=lambda: (leak_search(), wheel())
    )
    problems = [
        problem for verification in verifications.values() for problem in verification.problems
    ]
    files = files_of(verifications) | shared_files(course, exercises)
    leaks = leak_search()
    labs = [lab for lab in exercises if lab.is_notebook and verifications[lab.id].files]
    searched = files | notebooks(course, labs, files)
    if problems := problems + leaks.in_generated(searched, folder / PUBLIC_FOLDER):
        print_problems(problems)
        raise UsageError(f"Released nothing. Correct the {count(len(problems), 'problem')} first.")
    environment = environment_of(used_modules(course, exercises))
    generated = GeneratedFolder(folder, _handout(course, exercises, files, environment, wheel()))
    remember_release(course, exercises, environment.versions)
    publish(generated, overwrite=overwrite)
    # Someone may have tried the handout out, and left their solution in it.
    published = GeneratedFolder(folder, generated.wanted)
    if problems := leaks.in_files(foreign_files(published, folder / PUBLIC_FOLDER)):
        print_problems(problems)
        raise UsageError(f"{folder} is up to date, but do not hand it out as it is.")
    ids = ", ".join(exercise.id for exercise in exercises)
    say(f"Released {ids}. Hand out all of {short_path(folder)}.")


def _check_folder(course: Course, folder: Path) -> None:
    is_a_course = (folder / FULL_FOLDER / CONFIG_NAME).exists()
    if is_a_course or course.folder.is_relative_to(folder):
        raise UsageError(f"{folder} holds a course's solutions. Release to a folder of its own.")
    for part in (course.folder, course.folder.with_name(PUBLIC_FOLDER)):
        if folder.is_relative_to(part):
            raise UsageError(f"{part} is part of the course. Release to a folder outside it.")


def _packed_wheel() -> Files:
    """The students' wheel, with its form for the notebooks already in the cache."""
    files = wheel_file(for_students=True)
    for name, file in files.items():
        compressed_wheel(Path(name).name, file.content)
    return files


def _handout(
    course: Course,
    exercises: Sequence[Exercise],
    files: Files,
    environment: Environment,
    handout: Files,
) -> Files:
    files = files | environment_file(environment)
    [wheel] = handout
    with tempfile.TemporaryDirectory() as scratch:
        write_into(Path(scratch), handout)
        edition = files | notebooks(course, exercises, files, Path(scratch, wheel))
    texts = rendered(
        "handout",
        title=course.config.title,
        exercises=exercises,
        wheel=wheel,
        requirements=environment.requirements,
        libraries=distributions(used_modules(course, exercises)),
        python=series(environment.versions.python),
    )
    return handout | below(PUBLIC_FOLDER, edition) | texts | of_texts(student_files())
