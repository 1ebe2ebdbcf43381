"""`grader verify`: prove a course before students see it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import shorten

from grader.authoring.build import generated_folder, public_folder
from grader.authoring.generated_files import Files, GeneratedFolder
from grader.authoring.verify.exercise import Verification
from grader.authoring.verify.leaks import leaks_in, leaks_in_generated
from grader.authoring.verify.problems import Place, Problem, print_problems
from grader.authoring.verify.processes import verify_exercises
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.student.state import STATE_FOLDER
from grader.text import count, say, short_path


def verify(course: Course, exercises: Sequence[Exercise], *, mutants: bool) -> bool:
    folder = public_folder(course)
    verifications = verify_exercises(course, exercises, course.select(), mutants=mutants)
    files = files_of(verifications)
    generated = generated_folder(
        course, [it for it in exercises if verifications[it.id].files], files
    )
    problems = [it for verification in verifications.values() for it in verification.problems]
    problems += leaks_in_generated(course, generated.wanted, folder)
    problems += leaks_in(course, foreign_files(generated, folder))
    problems += _out_of_date(generated)
    print_problems(problems)
    for name, verification in verifications.items():
        tried = ", ".join(count(number, noun) for noun, number in verification.tried.items())
        say(
            f"{name}: {count(len(verification.problems), 'problem') if verification.problems else tried}"
        )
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
    """What stands in the folder, but would not be generated so: stray, edited or stale files."""
    current = {
        generated.folder / it
        for it in generated.wanted.keys() - {it.name for it in generated.changes}
    }
    for path in sorted(set(folder.rglob("*")) - current):
        if path.is_file() and not path.is_relative_to(folder / STATE_FOLDER):
            yield path, path.read_bytes()


def _out_of_date(generated: GeneratedFolder) -> Iterator[Problem]:
    outdated = [it for it in generated.changes if not it.edited]
    if outdated:
        first, *others = (it.name for it in outdated)
        yield Problem(
            Place(generated.folder / first, generated.first_difference(first)),
            "This generated file is stale.",
            "Run `grader build`.",
            evidence=f"Also stale: {shorten(', '.join(others), 300)}" if others else "",
        )
    for change in (it for it in generated.changes if it.edited):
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
