"""Classes of distinct submissions, as scripts and as notebooks. The same on every run."""

import json
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.styles import OWN, Styles, read_styles

Cell = dict[str, Any]

# Neither needs a library, so that they cost the peers' kernels next to nothing.
MAGICS = ["%precision 3", "%xmode Plain"]


@dataclass(frozen=True)
class Student:
    name: str
    is_right: bool
    # Text by file name.
    files: dict[str, str]


@dataclass(frozen=True)
class Work:
    """One student's answer to one exercise."""

    exercise: str
    lesson: str
    blocks: list[str]
    magic: str = ""
    further_cells: Sequence[Cell] = field(default_factory=list)

    def file(self, suffix: str) -> dict[str, str]:
        if suffix == ".py":
            text = "\n\n\n".join([f'r"""{self.lesson}\n"""', *self.blocks]) + "\n"
        else:
            first, *rest = self.blocks
            code = map(code_cell, [f"{self.magic}\n{first}".strip(), *rest])
            lesson = {"cell_type": "markdown", "metadata": {}, "source": self.lesson}
            text = notebook([lesson, *code, *self.further_cells])
        return {self.exercise + suffix: text}


def make_class(
    exercises: Iterable[Path],
    size: int,
    suffix: str = ".py",
    *,
    wrong_in_ten: int = 3,
    further_cells: Sequence[Cell] = (),
) -> list[Student]:
    styles = [read_styles(exercise) for exercise in exercises]
    students = []
    for number in range(size):
        is_right = is_right_student(number, wrong_in_ten)
        works = [_work(style, number, is_right, further_cells) for style in styles]
        files = {name: text for work in works for name, text in work.file(suffix).items()}
        students.append(Student(f"student{number:05}", is_right, files))
    return students


def is_right_student(number: int, wrong_in_ten: int = 3) -> bool:
    """Every ten students in a row hold the same share of wrong ones, so any sample is fair."""
    return (number + 1) * 7 % 10 >= wrong_in_ten


def write_class(students: Iterable[Student], folder: Path) -> Path:
    for student in students:
        write_files(student.files, folder / student.name)
    return folder


def write_files(files: dict[str, str], folder: Path) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def code_cell(source: str, **fields: Any) -> Cell:
    empty: Cell = {"execution_count": None, "metadata": {}, "outputs": []}
    return {"cell_type": "code", "source": source, **empty, **fields}


def notebook(cells: Iterable[Cell]) -> str:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    numbered = [{**cell, "id": f"cell-{number}"} for number, cell in enumerate(cells)]
    content = {"cells": numbered, "metadata": {"kernelspec": kernel}}
    return json.dumps({**content, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def _work(styles: Styles, number: int, is_right: bool, further_cells: Sequence[Cell]) -> Work:
    chance = random.Random(f"{styles.exercise} {number}")
    chosen = {name: chance.choice(sources) for name, sources in styles.right.items()}
    if not is_right:
        name = chance.choice(list(styles.wrong))
        chosen[name] = chance.choice(styles.wrong[name])
    code = [chosen.get(name, source) for name, source in styles.statements]
    # With names of their own, no two students share a syntax tree for a cache to find.
    blocks = [f"{styles.imports}\n\nAUTHOR = {number}"]
    blocks += [block.replace(OWN, f"_{number}") for block in code]
    magic = chance.choice(MAGICS) if number % 5 else ""
    return Work(styles.exercise, styles.lesson, blocks, magic, further_cells)
