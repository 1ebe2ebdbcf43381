"""Write an imported course's `solutions/`, and note what did not carry over as it stood."""

import keyword
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tomlkit

from grader.authoring.scaffold import TAKEN_IDS
from grader.course.course import CONFIG_NAME
from grader.feedback.environment_errors import PIP_NAMES
from grader.files import page_bytes
from grader.importing.code import Code
from grader.importing.exercise_folder import (
    RESERVED_FILES,
    course_settings,
    write_code,
    write_files,
)
from grader.importing.libraries import Libraries
from grader.importing.model import Assignment, Course, Notebook, Remark
from grader.importing.origins import Side
from grader.importing.pytest_files import Key, Progress, PytestFiles
from grader.importing.trial import settle, with_reference_values
from grader.submission.magics import unwrap
from grader.text import clip, say, sentence, some

_MOST_PROCESSES = 8
_MAGIC = re.compile(r"(?m)^[ \t]*((?:![a-z.]|%%?(?!time\b|matplotlib|capture)[a-z]{3})\S*)")


@dataclass(frozen=True)
class ImportedTest:
    assignment: str
    exercise: str
    notebook: Path
    name: str
    function: str
    points: float
    side: Side


@dataclass
class Outcome:
    tests: list[ImportedTest] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


def write_course(course: Course, folder: Path) -> Outcome:
    outcome, ids = Outcome(remarks=list(course.remarks)), _exercise_ids(course)
    document = course_settings(course.title, list(ids.values()), course.seconds)
    document["assignments"] = tables = tomlkit.table(is_super_table=True)
    notebooks = [notebook for assignment in course.assignments for notebook in assignment.notebooks]
    for notebook in notebooks:
        outcome.remarks += _drop_reserved_files(notebook)
        if missing := _missing_libraries(notebook):
            packages = [PIP_NAMES.get(name, name) for name in missing]
            text = f"Install {some(packages)} beside the grader, and import again."
            say(f"{notebook.path.name} imports what is not installed. {text}")
            outcome.remarks.append(Remark(notebook.path, "", text))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_PROCESSES)) as pool:
        tried = pool.map(partial(_try, seconds=course.seconds), notebooks)
        for assignment in course.assignments:
            manual: dict[str, float] = {}
            for notebook in assignment.notebooks:
                tests, name = PytestFiles(*next(tried)), ids[id(notebook)]
                write_files(folder / name, notebook)
                write_code(folder / name, tests, _add_manual_parts(tests, name, manual))
                outcome.tests += _imported_tests(assignment.name, name, tests)
                outcome.remarks += _remarks(tests)
                say(f"Imported {assignment.name}/{notebook.path.name} as {name}.")
            exercises = [ids[id(notebook)] for notebook in assignment.notebooks]
            tables[assignment.name] = _assignment_table(assignment, exercises, manual)
    (folder / CONFIG_NAME).write_bytes(page_bytes(tomlkit.dumps(document)))
    return outcome


def _try(notebook: Notebook, seconds: float) -> tuple[Notebook, Progress]:
    notebook = with_reference_values(notebook, seconds)
    return notebook, settle(notebook, seconds)


def _exercise_ids(course: Course) -> dict[int, str]:
    """By each notebook's `id`: its own name where that will do, or else with its assignment's."""
    pairs = [(each.name, notebook) for each in course.assignments for notebook in each.notebooks]
    stems = Counter(_identifier(notebook.path.stem) for _, notebook in pairs)
    ids: dict[int, str] = {}
    for assignment, notebook in pairs:
        words = {
            word
            for cell in notebook.cells
            for word in re.findall(r"import (\w+)|from (\w+)", cell.text)
        }
        files = (Path(name).parts[0] for name in notebook.files | notebook.grading_files)
        taken = {
            *TAKEN_IDS,
            *keyword.kwlist,
            *ids.values(),
            *("".join(word).lower() for word in words),
            *(
                name.partition(".")[0].lower()
                for name in files
                if name.endswith((".py", ".ipynb")) or "." not in name
            ),
        }
        stem, prefix = _identifier(notebook.path.stem), _identifier(assignment)
        choices = [*[stem] * (stems[stem] == 1), f"{prefix}_{stem}"]
        choices += [f"notebook_{stem}_{number}" for number in range(1, len(taken) + 2)]
        ids[id(notebook)] = next(
            name
            for name in choices
            if re.fullmatch(r"(?!test_|public_)[a-z]\w*", name) and name not in taken
        )
    return ids


def _identifier(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[a-z0-9]+", plain.lower()))


def _drop_reserved_files(notebook: Notebook) -> Iterator[Remark]:
    for files in (notebook.files, notebook.grading_files):
        for name in [name for name in files if Path(name).parts[0] in RESERVED_FILES]:
            del files[name]
            yield Remark(
                notebook.path, "", f"Left out {name}: an exercise has its own of that name."
            )


def _missing_libraries(notebook: Notebook) -> list[str]:
    texts = [cell.text for cell in notebook.cells if cell.kind == "code"]
    written = {Path(unwrap(text.split("\n")).options).stem for text in texts}
    libraries = Libraries(notebook.files | notebook.grading_files | notebook.modules)
    return sorted(
        libraries.missing_for([*texts, *(test.code for test in notebook.tests)]) - written
    )


def _add_manual_parts(
    tests: PytestFiles, exercise: str, manual: dict[str, float]
) -> dict[str, str]:
    """Add the hand-graded cells and the broken tests to `manual`. Gives each cell's part's name."""

    def add(name: str, points: float) -> str:
        unique = name
        while unique in manual:
            unique = f"{exercise}-{unique}"
        manual[unique] = points
        return unique

    notebook = tests.notebook
    cells = {cell.name: cell.points for cell in notebook.cells if cell.manual and cell.points}
    names = {name: add(name, points) for name, points in cells.items()}
    broken: dict[str, float] = {}
    for test, key in zip(notebook.tests, tests.graded, strict=True):
        if test.points and tests.progress.side(key) is Side.BROKEN:
            name = re.sub(r"\s+", "_", test.name)
            broken[name] = broken.get(name, 0) + test.points
    for name, points in broken.items():
        add(name, points)
    return names


def _assignment_table(
    assignment: Assignment, exercises: list[str], manual: dict[str, float]
) -> dict[str, object]:
    table: dict[str, object] = {"exercises": exercises}
    if assignment.total:
        table["total"] = assignment.total
    if assignment.deadline:
        table["deadline"] = assignment.deadline
    if manual:
        table["manual"] = {name: round(points, 6) for name, points in manual.items()}
    return table


def _imported_tests(assignment: str, exercise: str, tests: PytestFiles) -> Iterator[ImportedTest]:
    notebook = tests.notebook
    for test, function, key in zip(notebook.tests, tests.names, tests.graded, strict=True):
        side = tests.progress.side(key)
        yield ImportedTest(
            assignment, exercise, notebook.path, test.name, function, test.points, side
        )


def _remarks(tests: PytestFiles) -> Iterator[Remark]:
    notebook, progress = tests.notebook, tests.progress
    if fault := progress.reference_fault.partition(" Correct it")[0]:
        yield Remark(notebook.path, "", f"The solution goes on after an error in {fault}")
    for test, key in zip(notebook.tests, tests.graded, strict=True):
        if text := _remark(tests, key):
            yield Remark(notebook.path, test.title or test.name, text)
        elif (key[0], False) in tests.texts and progress.side((key[0], False)) is Side.BROKEN:
            text = "Its visible part cannot run apart from the rest, so all of it is hidden."
            yield Remark(notebook.path, test.title or test.name, text)


def _remark(tests: PytestFiles, key: Key) -> str:
    points, side = tests.notebook.tests[key[0]].points, tests.progress.side(key)
    if side is Side.BROKEN:
        worth = "its point is" if points == 1 else f"its {points:g} points are"
        fate = f"{worth} graded by hand" if points else "it has no points"
        cause = _cause(tests.progress.faults[key])
        return f"Fails on the solution, so it is skipped, and {fate}. {cause}"
    text = tests.bodies[key].text
    if left_out := _MAGIC.findall(tests.texts[key]):
        return f"It may differ, since tests run without IPython: {some(left_out)}."
    if key in tests.progress.unsolved:
        return "Has no solution to be tried on, so it runs beside student code, and is forgeable."
    if side is Side.BESIDE:
        return "Runs wholly beside the student's code, so a student could forge a pass."
    if "student" not in Code(text).needs and not tests.steps[key].depends_on:
        return "Uses nothing of the student's, so everyone passes it."
    if side is Side.MIXED or tests.bodies[key].uses_students_libraries:
        return "Asserts in the judge, on what it works out beside the student's code."
    return ""


def _cause(fault: str) -> str:
    fault = fault.removeprefix("The test fails on the reference.").partition(" Correct it")[0]
    errors = re.findall(r"\w*(?:Error|Exception)\b.*", fault)
    return sentence(clip(errors[-1] if errors else " ".join(fault.split()), 300))
