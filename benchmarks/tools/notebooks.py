"""The peers that grade notebooks, with a share of the class for each long-lived process."""

import json
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.bench import CORES, BenchmarkError
from benchmarks.students import Cell, Student, code_cell, notebook, write_files
from benchmarks.tools.tool import FUNCTIONS, Tool, Verdict, read_text, test_body

# A kernel spends much of its life waiting, so two per core finish sooner than one.
KERNEL_LANES = 2 * CORES

NBGRADER_SCORE = """
    select sum(grade.auto_score) from grade
    join submitted_notebook on submitted_notebook.id = grade.notebook_id
    join submitted_assignment on submitted_assignment.id = submitted_notebook.assignment_id
    where submitted_assignment.student_id = ?
"""

OTTER_DRIVER = """\
import json, pathlib, sys
from otter.api import grade_submission

for name in sys.argv[2:]:
    folder = pathlib.Path("class", name)
    results = grade_submission(str(folder / sys.argv[1]), "autograder.zip", quiet=True)
    graded = not results.has_catastrophic_failure()
    verdict = {"score": results.total if graded else None, "report": results.summary()}
    pathlib.Path(name + ".json").write_text(json.dumps(verdict))
"""


def _graded_cell(function: str, source: str) -> Cell:
    marks = {"grade": True, "solution": False, "locked": True, "task": False, "points": 1}
    metadata = {"nbgrader": {"schema_version": 3, "grade_id": function, **marks}}
    return code_cell(source, metadata=metadata)


# What is left of nbgrader's test cells in a student's notebook. The other tools find them empty.
RELEASED_CELLS = [_graded_cell(name, "") for name in FUNCTIONS]


class Nbgrader(Tool):
    title = "nbgrader"
    environment = "nbgrader"
    hidden_tests = "{scratch}/nbgrader-homework/source/homework/tables.ipynb"
    suffix = ".ipynb"
    lanes = KERNEL_LANES
    assignment, notebook_name = "homework", "tables"

    def prepare(self) -> None:
        """Each lane has a course of its own, so that none waits for another's database."""
        released = self._release()
        self.courses: dict[str, Path] = {}
        for lane, share in enumerate(self.shares()):
            course = shutil.copytree(released, self.folder / f"lane{lane}")
            for student in share:
                write_files(student.files, course / "submitted" / student.name / self.assignment)
                self.courses[student.name] = course

    def source(self) -> dict[str, str]:
        cells = [
            _graded_cell(name, f"### BEGIN HIDDEN TESTS\n{test_body(name)}### END HIDDEN TESTS")
            for name in FUNCTIONS
        ]
        return {"source/homework/tables.ipynb": notebook(cells)}

    def _release(self) -> Path:
        course = self.bench.scratch / f"nbgrader-{self.assignment}"
        if not course.exists():
            write_files(self.source(), course)
            if self.run("nbgrader", "generate_assignment", self.assignment, cwd=course):
                raise BenchmarkError(read_text(self.log))
        return course

    def grade(self) -> None:
        self.in_lanes(self._grade_lane, sorted(set(self.courses.values())))

    def _grade_lane(self, course: Path) -> None:
        self.run("nbgrader", "autograde", self.assignment, cwd=course)
        self.run("nbgrader", "generate_feedback", self.assignment, cwd=course)

    def verdict(self, student: Student) -> Verdict:
        course = self.courses[student.name]
        with closing(sqlite3.connect(course / "gradebook.db")) as gradebook:
            (score,) = gradebook.execute(NBGRADER_SCORE, [student.name]).fetchone()
        feedback = course / "feedback" / student.name / self.assignment
        return Verdict(score, read_text(feedback / f"{self.notebook_name}.html"))


class Otter(Tool):
    title = "Otter"
    environment = "otter"
    hidden_tests = "tests/center.py"
    suffix = ".ipynb"
    lanes = KERNEL_LANES
    notebook_name = "tables"

    def prepare(self) -> None:
        files = {
            f"tests/{name}.py": "from otter.test_files import test_case\n"
            f"OK_FORMAT = False\nname = {name!r}\n"
            f"@test_case(points=1, hidden=True)\ndef test_{name}({name}):\n{test_body(name, 1)}"
            for name in FUNCTIONS
        }
        source = write_files({"otter_config.json": "{}", **files}, self.folder / "source")
        shutil.make_archive(str(self.folder / "autograder"), "zip", source)

    def grade(self) -> None:
        self.in_lanes(self._grade_lane, self.shares())

    def _grade_lane(self, share: Sequence[Student]) -> None:
        names = [student.name for student in share]
        file = f"{self.notebook_name}.ipynb"
        self.run("python", "-c", OTTER_DRIVER, file, *names, cwd=self.folder)

    def verdict(self, student: Student) -> Verdict:
        text = read_text(self.folder / f"{student.name}.json")
        return Verdict(**json.loads(text)) if text else Verdict(None, "")
