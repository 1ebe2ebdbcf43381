"""Each student's work on each exercise, as a batch's output folder holds it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from grader.batch.last_batch import Handout, LastBatch
from grader.batch.output import OutputFolder
from grader.errors import UsageError
from grader.results import ExerciseResult, Graded
from grader.similar.features import Features, features_of
from grader.similar.handed_out import HandedOut
from grader.submission.cells import Cell

MOST_CHARACTERS = 200_000
_DEFINITION = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
_TESTING = re.compile(r"\bassert|\botter\.Notebook\(|\b(?:grader|ok)\.(?:check|grade|export)")


@dataclass(frozen=True)
class Code:
    cells: tuple[Cell, ...]
    # The names that the comparison starts from.
    wanted: frozenset[str]
    # Whether what its top level prints or draws is graded too.
    shows_results: bool

    def features(self, handed_out: HandedOut) -> Features:
        texts = [cell.text for cell in self.cells]
        return features_of(texts, self.wanted, handed_out, shows_results=self.shows_results)


@dataclass(eq=False)
class Work:
    """A submission to one exercise. A team has one, so that it counts once in the class."""

    students: list[str]
    # Numbers for the teams that they are in.
    teams: frozenset[int]
    code: Code
    # Each way in which a function is wrong: its name, and the fingerprint of its answers.
    mistakes: frozenset[tuple[str, str]]


@dataclass
class ClassWork:
    """All the work on one exercise."""

    handed_out: HandedOut
    works: list[Work] = field(default_factory=list)


def read_work(folder: OutputFolder) -> dict[str, ClassWork]:
    """By exercise."""
    batch = LastBatch.read(folder)
    if not batch.is_finished(folder):
        raise UsageError(f"The batch in {folder.root} has not finished. Let it, or run it again.")
    handouts = {name: batch.handouts.get(name, Handout()) for name in batch.exercises}
    found = {name: ClassWork(HandedOut(handout.code)) for name, handout in handouts.items()}
    teams_of: dict[str, set[int]] = {}
    for number, team in enumerate(batch.teams):
        for student in team:
            teams_of.setdefault(student, set()).add(number)
    works: dict[object, Work] = {}
    for student in (entry.student for entry in batch.students):
        graded, teams = _stored(folder, student), frozenset(teams_of.get(student, ()))
        attempted = {exercise.file for exercise in graded.result.exercises if exercise.attempted}
        for exercise in (one for one in graded.result.exercises if one.id in found):
            # An exercise that was not attempted may name the file of another.
            if not exercise.attempted and exercise.file in attempted:
                continue
            code = _code(graded, exercise, handouts[exercise.id].names)
            key = exercise.id, teams or student, *(cell.text for cell in code.cells)
            if key in works:
                works[key].students.append(student)
            elif code.cells:
                works[key] = Work([student], teams, code, frozenset(_mistakes(graded, exercise)))
                found[exercise.id].works.append(works[key])
    for class_work in found.values():
        _drop_test_cells(class_work.works)
    return found


def _drop_test_cells(works: list[Work]) -> None:
    """An imported course no longer has the test cells that were handed out, but the class does."""
    counts = Counter(
        text
        for work in works
        for text in {cell.text.strip() for cell in work.code.cells if cell.number is not None}
    )
    fewest = min(len(works), max(3, len(works) / 5))
    tests = {text for text, count in counts.items() if count >= fewest and _TESTING.search(text)}
    for work in works if tests else ():
        own = (
            cell
            for cell in work.code.cells
            if cell.text.strip() not in tests or work.code.wanted & _defined([cell])
        )
        work.code = replace(work.code, cells=tuple(own))


def _stored(folder: OutputFolder, student: str) -> Graded:
    if stored := folder.load(student):
        return stored[1]
    raise UsageError(f"The stored grade of {student} is missing or damaged. Run the batch again.")


def _code(graded: Graded, exercise: ExerciseResult, names: list[str]) -> Code:
    """The exercise's file, those that it imports, and those that supplied one of its names."""
    sources = graded.staff.sources
    files = {file: _cells(file, source) for file, source in sources.items()}
    main = files.pop(exercise.file or "", [])
    of_others = {other.file for other in graded.result.exercises}
    cells, wanted = list(main), set(names)
    lacking = wanted.difference(_defined(main))
    for file, more in files.items() if main else ():
        stem, defined = PurePosixPath(file).stem, _defined(more)
        if file in of_others or stem.startswith("public_"):
            is_used = not lacking.isdisjoint(defined)
        else:
            importing = re.compile(rf"(import|from)\b.*\b{re.escape(stem)}\b")
            is_imported = any(stem in cell.text and importing.search(cell.text) for cell in cells)
            is_used = is_imported or not lacking.isdisjoint(defined)
            wanted.update(defined if is_imported else ())
        cells += more if is_used else []
    shows_results = any(answer.is_code for answer in graded.staff.answers.get(exercise.id, []))
    return Code(tuple(cells), frozenset(wanted), shows_results)


def _cells(file: str, source: str | dict[int, str]) -> list[Cell]:
    if isinstance(source, str):
        return [Cell(file, None, source)]
    return [Cell(file, number, text) for number, text in source.items() if text.strip()]


def _defined(cells: list[Cell]) -> set[str]:
    return {name for cell in cells for name in _DEFINITION.findall(cell.text)}


def _mistakes(graded: Graded, exercise: ExerciseResult) -> Iterator[tuple[str, str]]:
    for finding in graded.staff.findings.get(exercise.id) or exercise.findings:
        # Without an example, a fingerprint says only something like "too slow".
        if finding.fingerprint and finding.example:
            yield finding.function, finding.fingerprint
