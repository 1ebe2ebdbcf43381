"""Unusual classes and courses, which no tuning was aimed at."""

import base64
import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

from benchmarks.students import Student, code_cell, notebook, write_files
from benchmarks.tools.tool import EXERCISE

IMAGES, IMAGE_BYTES = 8, 300_000
PLOT = "import matplotlib.pyplot as plt\n\nplt.plot([1, 4, 9])\nplt.show()"

LARGE_TEST = '''

def test_large(student, rng):
    """Centres large tables"""
    student.center.agrees(on=[{"table": rng.normal(size=(500, 500))} for _ in range(4)])
'''


def with_plots(student: Student) -> Student:
    """The notebook also imports matplotlib, and holds images of its own, as saved outputs."""
    chance = random.Random(student.name)
    lesson, *code = json.loads(student.files["tables.ipynb"])["cells"]
    plots = []
    for _ in range(IMAGES):
        image = base64.b64encode(chance.randbytes(IMAGE_BYTES)).decode()
        output = {"output_type": "display_data", "metadata": {}, "data": {"image/png": image}}
        plots.append(code_cell(PLOT, outputs=[output]))
    cells = [lesson, code_cell("%matplotlib inline"), plots[0], *code, *plots[1:]]
    return replace(student, files={"tables.ipynb": notebook(cells)})


def with_endless_loop(student: Student) -> Student:
    endless = "\n\ndef smooth(series, weights):\n    while True:\n        pass\n"
    return Student(student.name, False, {"tables.py": student.files["tables.py"] + endless})


def add_large_arrays(root: Path) -> None:
    with (root / "solutions" / "tables" / "test_hidden.py").open("a") as tests:
        tests.write(LARGE_TEST)


def many_exercises(root: Path, count: int) -> list[Path]:
    """Write a course of renamed copies of the benchmark's exercise."""
    folders = [root / "solutions" / f"part{number:03}" for number in range(count)]
    for folder in folders:
        shutil.copytree(EXERCISE, folder, ignore=shutil.ignore_patterns("__pycache__"))
        (folder / "tables.py").rename(folder / f"{folder.name}.py")
        mistakes = folder / "mistakes.py"
        mistakes.write_text(mistakes.read_text().replace("from .tables", f"from .{folder.name}"))
    ids = json.dumps([folder.name for folder in folders])
    write_files(
        {"course.toml": f'title = "Many"\nseed = "many"\nexercises = {ids}\n'}, root / "solutions"
    )
    return folders
