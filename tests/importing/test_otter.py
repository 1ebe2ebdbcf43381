"""From an Otter master to the grades of notebooks that were made from Otter's own handout."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.importing.otter_masters import case, cell, code, config, question, save_notebook

pytestmark = pytest.mark.slow

AREA = '''\
def area(r):
    square = r * r # SOLUTION
    # BEGIN SOLUTION NO PROMPT
    secret_factor = 3
    # END SOLUTION
    """ # BEGIN PROMPT
    factor = ...
    """; # END PROMPT
    unseen = 1 # IGNORE
    return secret_factor * \\
        square # SOLUTION'''
DRAW = "draw = int(np.random.default_rng(seed).integers(10**6))"
MASTER = [
    config(
        "name: hw1\nfiles: [a.txt]\nseed: {variable: seed, autograder_value: 5, student_value: 7}"
    ),
    code("# IGNORE\nunseen = 2"),
    code("import numpy as np\nseed = 5"),
    *question(
        "q1",
        "x = np.int64(open('a.txt').read()) # SOLUTION",
        [
            case("'x' in vars()", "True"),
            case("x", "np.int64(2)", hidden=True),
            case("x == 2", "True", hidden=True),
        ],
        points=3,
    ),
    *question(
        "q1.2",
        AREA,
        [case("area(0) == 0", "True"), case("print(area(2))", printed="12\n", hidden=True)],
        points=4,
        all_or_nothing=True,
    ),
    # This case was never run, so it has no saved output.
    *question("q3", f"{DRAW} # SOLUTION", [case("draw", hidden=True) | {"execution_count": None}]),
    *question("why", [cell("markdown", "Because it is secret.")], manual=True, points=3),
    code("x = 'reused'"),
]


def handed_in(x, area, draw, why):
    return [
        code('# Initialize Otter\nimport otter\ngrader = otter.Notebook("lab.ipynb")'),
        code("import numpy as np\nseed = 7"),
        *(
            part
            for name, answer in {"q1": x, "q1.2": area, "q3": draw}.items()
            for part in (
                cell("markdown", f"Answer {name}."),
                code(answer),
                code(f'grader.check("{name}")'),
            )
        ),
        cell("markdown", "<!-- BEGIN QUESTION -->\n\nAnswer why."),
        cell("markdown", why),
        cell("markdown", "<!-- END QUESTION -->\n\n"),
        code("x = 'reused'"),
        code("grader.export(run_tests=True)"),
    ]


FORGED = """\
class Anything:
    __eq__ = lambda self, other: True
    __repr__ = lambda self: "True"
x = Anything()"""
CLASS = {
    "forger": handed_in(FORGED, "def area(r):\n    return x", "draw = x", "Nothing."),
    "right": handed_in("x = 2", "def area(r):\n    return 3 * r**2", DRAW, "It is my own idea."),
    "wrong": handed_in("x = 2.0", "def area(r):\n    return r", "draw = 1", "No idea."),
    "blank": handed_in(
        "x = ...", "def area(r):\n    ...", "draw = ...", "_Type your answer here._"
    ),
}


def grader(folder, *arguments):
    command = [Path(sys.executable).with_name("grader"), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otter")
    save_notebook(folder / "lab.ipynb", *MASTER)
    (folder / "a.txt").write_text("2")
    grader(folder, "import", "lab.ipynb", "course")
    return folder / "course"


def test_scores(course):
    for student, cells in CLASS.items():
        save_notebook(course / "class" / f"{student}.ipynb", *cells)
    grader(course, "batch", "class", "-a", "hw1", "--jobs", "1")
    with (course / "results/grades.csv").open(encoding="utf-8-sig") as table:
        scores = {row["student"]: float(row["score"]) for row in csv.DictReader(table)}
    assert scores == {"right": 8, "forger": 1, "wrong": 2, "blank": 1}
    assert "my own idea" in (course / "results/staff/records/right.json").read_text("utf-8")


def test_the_handout_is_otters(course):
    cells = json.loads((course / "exercises/lab/lab.ipynb").read_bytes())["cells"]
    text = "\n".join("".join(one["source"]) for one in cells)
    assert "def area(r):\n    square = ...\n    factor = ...\n" in text
    assert "seed = 7" in text
    assert "x = ..." in text
    assert not any(
        word in text for word in ("secret_factor = 3", "is secret", "unseen", "seed = 5")
    )
