"""A course with one notebook exercise, and ways to fill in its handout."""

import json

import nbformat
from nbformat.v4 import new_code_cell as code
from nbformat.v4 import new_markdown_cell as prose
from nbformat.v4 import new_notebook, new_output

from tests.authoring.commands import write

MODEL_ANSWER = "One very wet day pulls the mean up, while the median only looks at the middle day."
SOLUTIONS = {
    "clean": "rain = [value for value in rain if value >= 0]\nlow, high = min(rain), max(rain)",
    "mean": "answer = sum(rain) / len(rain)",
    "convert": "def to_inches(millimetres):\n    return millimetres / units.PER_INCH",
    "wet": "answer = len([value for value in rain if value > 5])\nrain.clear()",
}
CELLS = [
    prose("# Rainfall\n\nRead the gauge."),
    code("%matplotlib inline\nimport csv\nimport units"),
    code(
        "# cell: load\n# locked cell\n"
        "with open('gauge/days.csv') as file:\n    rain = [float(row[0]) for row in csv.reader(file)]\n"
        "town = open('../places/town.txt').read()"
    ),
    prose("Drop the days on which the gauge failed."),
    code(
        f"# cell: clean\n{SOLUTIONS['clean']}",
        outputs=[new_output("stream", text="OUTPUT THAT TELLS")],
    ),
    prose("Put the mean in `answer`."),
    code(f"# cell: mean\n{SOLUTIONS['mean']}"),
    code("# given cell\nprint('This fails on purpose:')\n1 / 0"),
    code(
        "# cell: convert\ndef to_inches(millimetres):\n    # Divide.\n    # begin solution\n"
        "    return millimetres / units.PER_INCH\n    # end solution"
    ),
    code("# private cell\nremark = 'FOR STAFF ONLY'"),
    prose("Count the wet days in `answer`."),
    code(f"# cell: wet\n# begin solution\n{SOLUTIONS['wet']}\n#> answer = ...\n# end solution"),
    prose("Why is the mean above the median?"),
    prose(f"<!-- answer: why -->\n{MODEL_ANSWER}"),
    prose("That is all."),
]
FILES = {
    "course.toml": """
        title = "Weather"
        seed = "a-long-secret-seed"
        exercises = ["rain"]
        [assignments.one]
        exercises = ["rain"]
        manual = {why = 2}
    """,
    "places/town.txt": "Bergen",
    "rain/exercise.toml": """
        file = "Lab 1.ipynb"
        files = ["gauge", "*.py", "../places/town.txt"]
    """,
    "rain/gauge/days.csv": "1\n-1\n2\n9\n28\n",
    "rain/units.py": "PER_INCH = 25.4\n",
    "rain/mistakes.py": '''
        from grader import mistake

        @mistake("to_inches")
        def multiplies(millimetres):
            """You multiplied."""
            return millimetres * 25.4
    ''',
    "rain/test_public.py": """
        import pytest

        def depths(rng, size):
            return {"millimetres": float(rng.integers(1, 99))}

        @pytest.mark.after("clean")
        def test_range(student):
            assert student.low < student.high

        @pytest.mark.after("convert")
        def test_inches(student):
            student.to_inches.agrees(on=depths)
    """,
    "rain/test_hidden.py": """
        import pytest
        from .test_public import depths

        @pytest.mark.after("wet")
        def test_wet(student):
            assert student.answer == 2

        @pytest.mark.after("clean")
        def test_clean(student):
            assert student.rain == [1, 2, 9, 28] and student.low == 1

        @pytest.mark.after("mean")
        def test_mean(student):
            assert student.answer == 10

        @pytest.mark.after("convert")
        def test_any_depth(student):
            student.to_inches.agrees(on=depths)
    """,
}


def write_lab(root, cells=CELLS, **files):
    folder = root / "solutions"
    write(folder, FILES | files)
    nbformat.write(new_notebook(cells=cells), folder / "rain" / "rain.ipynb")
    return folder


def filled(handout, **texts):
    """The handout's cells, with these texts in the named ones and right answers in the others."""
    cells = json.loads(handout)["cells"]
    for cell in cells:
        name = cell["metadata"].get("rectify", {}).get("cell")
        cell["source"] = (SOLUTIONS | texts).get(name, "".join(cell["source"]))
    return cells


def index_of(cells, name):
    return [cell["metadata"].get("rectify", {}).get("cell") for cell in cells].index(name)


def added(text, kind="code"):
    return {"cell_type": kind, "source": text, "metadata": {}}


def saved(cells):
    return json.dumps({"cells": cells, "nbformat": 4, "nbformat_minor": 5}).encode()
