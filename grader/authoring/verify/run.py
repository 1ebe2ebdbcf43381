"""`grader verify`: find a course's faults before students do."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from textwrap import shorten

from grader.authoring.build import generated_folder, public_folder
from grader.authoring.generated_files import Files, GeneratedFolder
from grader.authoring.verify.exercise import Verification
from grader.authoring.verify.leaks import LeakSearch
from grader.authoring.verify.problems import Place, Problem, print_problems
from grader.authoring.verify.processes import verify_exercises
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.student.state import STATE_FOLDER
from grader.text import count, say, short_path


def verify(course: Course, exercises: Sequence[Exercise], *, mutants: bool) -> bool:
    folder = public_folder(course)
    leak_search = cache(partial(LeakSearch, course))
    verifications = verify_exercises(
        course, exercises, course.select(), mutants=mutants, meanwhile=leak_search
    )
    files = files_of(verifications)
    generated = generated_folder(
        course, [exercise for exercise in exercises if verifications[exercise.id].files], files
    )
    problems = [
        problem for verification in verifications.values() for problem in verification.problems
    ]
    leaks = leak_search()
    problems += leaks.in_generated(generated.wanted, folder)
    problems += leaks.in_files(foreign_files(generated, folder))
    problems += _out_of_date(generated)
    print_problems(problems)
    for name, verification in verifications.items():
        tried = ", ".join(count(number, noun) for noun, number in verification.tried.items())
        found = len(verification.problems)
        say(f"{name}: {count(found, 'problem') if found else tried}")
        if verification.tests_beside:
            say("    A student could forge what these tests get from `student.beside`:")
            for test in verification.tests_beside:
                say(f"        {test}")
    if problems:
        say(f"Found {count(len(problems), 'problem')}.")
    else:
        say(f"Verified {count(len(verifications), 'exercise')}.")
    return not problems


def files_of(verifications: dict[str, Verification]) -> Files:
    return {
        name: file
        for verification in verifications.values()
        for name, file in verification.files.items()
    }


def foreign_files(generated: GeneratedFolder, folder: Path) -> Iterator[tuple[Path, bytes]]:
    """The folder's stray, edited and stale files, with their contents."""
    changed = {change.name for change in generated.changes}
    current = {generated.folder / name for name in generated.wanted.keys() - changed}
    for path in sorted(set(folder.rglob("*")) - current):
        if path.is_file() and not path.is_relative_to(folder / STATE_FOLDER):
            yield path, path.read_bytes()


def _out_of_date(generated: GeneratedFolder) -> Iterator[Problem]:
    outdated = [change for change in generated.changes if not change.edited]
    if outdated:
        first, *others = (change.name for change in outdated)
        yield Problem(
            Place(generated.folder / first, generated.first_difference(first)),
            "This generated file is stale.",
            "Run `grader build`.",
            evidence=f"Also stale: {shorten(', '.join(others), 300)}" if others else "",
        )
    for change in (change for change in generated.changes if change.edited):
        file = generated.wanted.get(change.name)
        move = (
            f"Move what should stay to {short_path(file.source)}, and run"
            if file and file.source
            else "Run"
        )
        yield Problem(
            Place(generated.folder / change.name, generated.first_difference(change.name)),
            "This generated file was edited, so it is stale.",
            f"{move} `grader build --overwrite`. That saves a copy first.",
        )
