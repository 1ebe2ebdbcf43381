"""Submissions made from nbgrader's own release, and the scores that nbgrader gives them."""

import json
import re
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from grader.importing.nbgrader.cells import flags_of
from grader.importing.nbgrader.config import FILE_NAME, Config
from grader.importing.notebook_file import load
from grader.importing.writer import ImportedTest

# pynose is a fork of nose that runs on today's Python.
PACKAGES = ["nbgrader", "pynose"]
MOST_REAL_STUDENTS = 4
SCORES = """
    select submitted_assignment.student_id, notebook.name, base_cell.name, grade.auto_score
    from grade
    join base_cell on base_cell.id = grade.cell_id
    join notebook on notebook.id = base_cell.notebook_id
    join submitted_notebook on submitted_notebook.id = grade.notebook_id
    join submitted_assignment on submitted_assignment.id = submitted_notebook.assignment_id
"""
SLIPS = [
    (r"(?<=[\w)\] ])\+(?= ?[\w(])", "-"),
    (r"(?<=[\w)\] ])\*(?= ?[\w(])", "+"),
    (r"(?<![\w.])\d\b", "7"),
    (r"return ", "return 2 * "),
]


def with_slip(text: str) -> str:
    """One wrong operator or number, late in the solution. A loop might not end, so it stays."""
    lines = text.split("\n")
    ends = [at for at, line in enumerate(lines) if "END SOLUTION" in line]
    for pattern, wrong in SLIPS if "while" not in text else ():
        for at in reversed(range(ends[-1] if ends else len(lines))):
            if not re.search(r"#|import|print|plt\.", lines[at]) and re.search(pattern, lines[at]):
                lines[at] = re.sub(pattern, wrong, lines[at], count=1)
                return "\n".join(lines)
    return text


# From an answer's number, the solution and the released stub: what the student writes.
STUDENTS: dict[str, Callable[[int, str, str], str]] = {
    "right": lambda number, solution, stub: solution,
    "blank": lambda number, solution, stub: stub,
    "wrong": lambda number, solution, stub: [
        solution,
        with_slip(solution),
        solution,
        with_slip(solution),
        stub,
    ][(number + 1) % 5],
}


def question_of(test: ImportedTest) -> str:
    return test.name


def grade(
    source: Path, assignment: str, folder: Path, run: Callable[..., None]
) -> dict[str, dict[str, dict[str, float]]]:
    """`source` must be the course's own folder. nbgrader runs its settings, in a copy."""
    course = folder / "course"
    step = Config(source).get("CourseDirectory.source_directory", "source")
    shutil.copytree(source / step / assignment, course / step / assignment)
    for file in (*source.glob("*.yml"), *source.glob(FILE_NAME), *source.glob(f"{step}/*.ipynb")):
        shutil.copy(file, course / file.relative_to(source))
    options = [
        f"--CourseDirectory.root={course}",
        f"--CourseDirectory.db_url=sqlite:///{course}/gradebook.db",
        "--CourseDirectory.release_directory=release",
        "--CourseDirectory.submitted_directory=submitted",
        "--Execute.kernel_name=python3",
        "--ClearSolutions.enforce_metadata=False",
    ]
    masters = map(load, [*course.glob(f"{step}/*.ipynb"), *course.glob(f"{step}/*/*.ipynb")])
    flags = (flags_of(cell) for master in masters for cell in master["cells"])
    if any(each.get("schema_version") != 3 for each in flags if each):
        run("nbgrader", "update", step, *options, cwd=course)
    run("nbgrader", "generate_assignment", assignment, *options, cwd=course)
    for student, answer in STUDENTS.items():
        handed_in = course / "submitted" / student / assignment
        for path in shutil.copytree(course / "release" / assignment, handed_in).glob("*.ipynb"):
            _fill_in(path, course / step / assignment / path.name, answer)
    for real in sorted(source.glob(f"submitted/*/{assignment}"))[:MOST_REAL_STUDENTS]:
        shutil.copytree(real, course / real.relative_to(source))
        if any(
            flags_of(cell).get("schema_version", 3) != 3
            for path in real.glob("*.ipynb")
            for cell in load(path)["cells"]
        ):
            run("nbgrader", "update", real.relative_to(source), *options, cwd=course)
    run("nbgrader", "autograde", assignment, *options, cwd=course)
    shutil.move(course / "submitted", folder)
    return scores_in(course)


def scores_in(course: Path) -> dict[str, dict[str, dict[str, float]]]:
    """A test without points counts as 1 if it passed, so that its scores can differ too."""
    scores: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    with closing(sqlite3.connect(course / "gradebook.db")) as gradebook:
        for student, notebook, question, score in gradebook.execute(SCORES):
            scores[student].setdefault(f"{notebook}.ipynb", {})[question] = score or 0
    for path in course.glob("autograded/*/*/*.ipynb"):
        for cell in (cell for cell in load(path)["cells"] if flags_of(cell).get("points") == 0):
            outputs = (each.get("name", each["output_type"]) for each in cell.get("outputs", []))
            found = scores[path.parts[-3]].setdefault(path.name, {})
            found[flags_of(cell)["grade_id"]] = float({"error", "stderr"}.isdisjoint(outputs))
    return scores


def _fill_in(released: Path, master: Path, answer: Callable[[int, str, str], str]) -> None:
    solutions = {flags_of(cell).get("grade_id"): cell["source"] for cell in load(master)["cells"]}
    notebook = load(released)
    asked = (cell for cell in notebook["cells"] if flags_of(cell).get("solution"))
    for number, cell in enumerate(cell for cell in asked if cell["cell_type"] == "code"):
        cell["source"] = answer(number, solutions[flags_of(cell)["grade_id"]], cell["source"])
    released.write_text(json.dumps(notebook))
