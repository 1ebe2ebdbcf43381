"""`grader verify`: prove a course before students see it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import shorten

from grader.authoring.build import mirror_of, public_folder
from grader.authoring.generated import Files
from grader.authoring.leaks import leaks_in, leaks_in_generated
from grader.authoring.mirror import Mirror
from grader.authoring.paths import shown
from grader.authoring.problems import Place, Problem, print_problems
from grader.authoring.proof.processes import prove_all
from grader.authoring.proof.prover import Proof
from grader.course.exercise import Exercise
from grader.course.model import Course
from grader.report.escapes import say
from grader.student.state import STATE_FOLDER
from grader.text import count


def verify(course: Course, exercises: Sequence[Exercise], *, mutants: bool) -> bool:
    folder = public_folder(course)
    proofs = prove_all(course, exercises, course.select(), mutants=mutants)
    files = files_of(proofs)
    mirror = mirror_of(course, [it for it in exercises if proofs[it.id].files], files)
    problems = [it for proof in proofs.values() for it in proof.problems]
    problems += leaks_in_generated(course, mirror.wanted, folder)
    problems += leaks_in(course, foreign_files(mirror, folder))
    problems += _out_of_date(mirror)
    print_problems(problems)
    for name, proof in proofs.items():
        tried = ", ".join(count(number, noun) for noun, number in proof.tried.items())
        say(f"{name}: {count(len(proof.problems), 'problem') if proof.problems else tried}")
    if problems:
        say(f"Found {count(len(problems), 'problem')}.")
    else:
        say(f"Verified {count(len(proofs), 'exercise')}.")
    return not problems


def files_of(proofs: dict[str, Proof]) -> Files:
    return {name: file for proof in proofs.values() for name, file in proof.files.items()}


def foreign_files(mirror: Mirror, folder: Path) -> Iterator[tuple[Path, bytes]]:
    """What stands in the folder, but would not be generated so: stray, edited or stale files."""
    current = {
        mirror.folder / it for it in mirror.wanted.keys() - {it.name for it in mirror.changes}
    }
    for path in sorted(set(folder.rglob("*")) - current):
        if path.is_file() and not path.is_relative_to(folder / STATE_FOLDER):
            yield path, path.read_bytes()


def _out_of_date(mirror: Mirror) -> Iterator[Problem]:
    outdated = [it for it in mirror.changes if not it.edited]
    if outdated:
        first, *others = (it.name for it in outdated)
        yield Problem(
            Place(mirror.folder / first, mirror.first_difference(first)),
            "This generated file is stale.",
            "Run `grader build`.",
            evidence=f"Also stale: {shorten(', '.join(others), 300)}" if others else "",
        )
    for change in (it for it in mirror.changes if it.edited):
        file = mirror.wanted.get(change.name)
        move = (
            f"Move what should stay to {shown(file.source)}, and run"
            if file and file.source
            else "Run"
        )
        yield Problem(
            Place(mirror.folder / change.name, mirror.first_difference(change.name)),
            "This generated file was edited, so it is stale.",
            f"{move} `grader build --overwrite`. That saves a copy first.",
        )
