"""A small course of its own, and the student's commands run on it."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from grader.authoring.notebook import setup_cell
from grader.course.exercise import Exercise

COURSE = {
    "course.toml": """
        title = "Sums"
        seed = "a secret seed"
        exercises = ["scale", "totals"]
        [limits]
        seconds = 0.25
        [assignments.first]
        exercises = ["scale"]
    """,
    "scale/scale.py": '''
        """# Scaling"""
        import numpy as np

        def double(x):
            """Twice x, in a new array."""
            return np.add(x, x)  # the reference's own words

        def halve(x):
            """Half of x."""
            return x / 2
    ''',
    "scale/test_public.py": '''
        def arrays(rng, size):
            return {"x": rng.integers(1, 9, size + 2)}

        def test_double(student):
            """Doubles"""
            student.double.agrees(on=arrays, cases=4, keeps_arguments=True)

        def test_halve(student):
            """Halves"""
            student.halve.agrees(on=arrays, cases=4)
    ''',
    "scale/test_hidden.py": '''
        import numpy as np

        def test_large(student):
            """A secret title"""
            student.double.call(np.array([987654])).gives([1975308])
    ''',
    "scale/mistakes.py": '''
        from grader import mistake

        @mistake("double", hint="How often is x added?")
        def squares(x):
            """You squared each value."""
            return x * x
    ''',
    "scale/hints.toml": 'double = ["First nudge.", "Second nudge."]\nhalve = ["Divide."]',
    "totals/totals.py": '''
        """# Totals"""

        def total(extra):
            """The sum of the numbers in data/numbers.txt, and `extra`."""
            with open("data/numbers.txt") as file:
                return sum(map(int, file)) + extra
    ''',
    "totals/data/numbers.txt": "3\n4\n",
    "totals/test_public.py": '''
        def test_total(student):
            """Adds up"""
            student.total.call(1).gives(8)
    ''',
    "totals/test_hidden.py": '''
        def test_more(student):
            """Adds more"""
            student.total.call(10).gives(17)
    ''',
}
DOUBLE = "def double(x):\n    return 2 * x\n"
SQUARE = "def double(x):\n    return x**2\n"
HALVE = "def halve(x):\n    return 0.5 * x\n"
TOTAL = "def total(extra):\n    return sum(map(int, open('data/numbers.txt'))) + extra\n"
GRADER = [sys.executable, "-m", "grader"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def built_course(tmp_path_factory):
    """A repository with solutions/ and exercises/, built once for all test files."""
    root = tmp_path_factory.getbasetemp() / "student-course"
    if not root.exists():
        write(root / "solutions", {name: dedent(text).lstrip() for name, text in COURSE.items()})
        subprocess.run([*GRADER, "build"], cwd=root, check=True, capture_output=True)
    return root


def set_up_of(name, files, wheel=None):
    """The set-up cell of an exercise that has no files but these."""
    exercise = Exercise(name, Path("nowhere", name), has_reference=True)
    vars(exercise)["source"] = ""
    return setup_cell(exercise, files, wheel)


@dataclass
class Ran:
    status: int
    text: str
