"""A lab as an nbgrader course, as an Otter master, and as the work of each one's students."""

import base64
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.students import Cell, Student, code_cell, is_right_student, notebook


@dataclass(frozen=True)
class Question:
    name: str
    prompt: str
    # The first is the reference.
    right: list[str]
    # It costs this question's point, and no other.
    wrong: str
    public: str
    hidden: str


@dataclass(frozen=True)
class Lab:
    name: str
    title: str
    # The given cells.
    setup: list[str]
    questions: list[Question]
    data: dict[str, str]
    # What it needs installed, beyond what every tool's environment has.
    packages: Sequence[str] = ()

    @property
    def file(self) -> str:
        return f"{self.name}.ipynb"

    def nbgrader_course(self) -> dict[str, str]:
        cells = [*map(code_cell, self.setup)]
        for question in self.questions:
            answer = code_cell(f"### BEGIN SOLUTION\n{question.right[0]}\n### END SOLUTION")
            hidden = f"### BEGIN HIDDEN TESTS\n{question.hidden}\n### END HIDDEN TESTS"
            cells += _nbgrader_cells(question, answer, f"{question.public}\n{hidden}")
        files = {self.file: notebook(cells), **self.data}
        return {f"source/{self.name}/{name}": text for name, text in files.items()}

    def otter_master(self) -> dict[str, str]:
        settings = _text("raw", f"# ASSIGNMENT CONFIG\nfiles: {[*self.data]}")
        cells = [settings, *map(code_cell, self.setup)]
        for question in self.questions:
            cells += [
                _text("raw", f"# BEGIN QUESTION\nname: {question.name}\npoints: [0, 1]"),
                _text("markdown", question.prompt),
                _text("raw", "# BEGIN SOLUTION"),
                code_cell(f"# BEGIN SOLUTION\n{question.right[0]}\n# END SOLUTION"),
                _text("raw", "# END SOLUTION"),
                _text("raw", "# BEGIN TESTS"),
                code_cell(question.public, execution_count=1),
                code_cell(f"# HIDDEN\n{question.hidden}", execution_count=1),
                _text("raw", "# END TESTS"),
                _text("raw", "# END QUESTION"),
            ]
        return {self.file: notebook(cells), **self.data}

    def nbgrader_class(self, size: int) -> list[Student]:
        """As `nbgrader submit` hands in the whole folder, the data comes with each notebook."""

        def cells(question: Question, answer: Cell) -> list[Cell]:
            return _nbgrader_cells(question, answer, question.public)

        return [self._student(number, [], cells, self.data) for number in range(size)]

    def otter_class(self, size: int) -> list[Student]:
        def cells(question: Question, answer: Cell) -> list[Cell]:
            check = code_cell(f'grader.check("{question.name}")')
            return [_text("markdown", question.prompt), answer, check]

        first = [code_cell(f'import otter\ngrader = otter.Notebook("{self.file}")')]
        return [self._student(number, first, cells, {}) for number in range(size)]

    def _student(
        self,
        number: int,
        first: list[Cell],
        cells_of: Callable[[Question, Cell], list[Cell]],
        files: dict[str, str],
    ) -> Student:
        chance, is_right = random.Random(number), is_right_student(number)
        failed = None if is_right else chance.choice(self.questions)
        cells = [*first, *(_as_run(source, chance) for source in self.setup)]
        for question in self.questions:
            answer = question.wrong if question is failed else chance.choice(question.right)
            # With a line of their own, no two students share a cell for a cache to find.
            cells += cells_of(question, _as_run(f"attempt = {number}\n{answer}", chance))
        return Student(f"student{number:05}", is_right, {self.file: notebook(cells), **files})


def _text(kind: str, source: str) -> Cell:
    return {"cell_type": kind, "metadata": {}, "source": source}


def _nbgrader_cells(question: Question, answer: Cell, test: str) -> list[Cell]:
    def marks(name: str, **flags: float) -> Cell:
        unset = {"grade": False, "solution": False, "locked": False, "task": False}
        return {"metadata": {"nbgrader": {"schema_version": 3, "grade_id": name} | unset | flags}}

    return [
        _text("markdown", question.prompt),
        answer | marks(f"{question.name}_answer", solution=True),
        code_cell(test) | marks(question.name, grade=True, locked=True, points=1),
    ]


def _as_run(source: str, chance: random.Random) -> Cell:
    """A cell as it is handed in. A plot leaves a picture of the usual size."""
    picture = {"image/png": base64.b64encode(chance.randbytes(25_000)).decode()}
    output = {"output_type": "display_data", "metadata": {}, "data": picture}
    is_plot = "plt.show" in source or ".plot." in source
    return code_cell(source, outputs=[output] if is_plot else [])
