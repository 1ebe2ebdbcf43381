"""Submissions made from Otter's own handout, and the scores that Otter gives them."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from benchmarks.imported_nbgrader import STUDENTS
from grader.importing import otter
from grader.importing.notebook_file import load
from grader.importing.writer import ImportedTest

PACKAGES = ["otter-grader"]
DRIVER = """\
import json, pathlib, sys
from otter.api import grade_submission

scores = {}
for path in pathlib.Path("submitted").resolve().glob("*/*/*.ipynb"):
    results = grade_submission(str(path), sys.argv[1], quiet=True).to_dict()
    scores[path.parts[-3]] = {path.name: {name: one["score"] for name, one in results.items()}}
pathlib.Path("otter.json").write_text(json.dumps(scores))
"""


def question_of(test: ImportedTest) -> str:
    return test.name


def grade(
    source: Path, assignment: str, folder: Path, run: Callable[..., None]
) -> dict[str, dict[str, dict[str, float]]]:
    """Otter reads only format v1 today."""
    (master,) = (
        one.notebooks[0].path for one in otter.read(source).assignments if one.name == assignment
    )
    made = folder / "dist"
    run("otter", "assign", master, made, "--no-run-tests", "--no-pdfs", cwd=folder)
    solutions = [
        re.sub(r"(?m) *# ?SOLUTION.*$", "", cell["source"])
        for cell in load(made / "autograder" / master.name)["cells"]
        if cell["cell_type"] == "code"
    ]
    for student, answer in STUDENTS.items():
        notebook = load(made / "student" / master.name)
        code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        asked = [pair for pair in zip(code, solutions, strict=True) if pair[0]["source"] != pair[1]]
        for number, (cell, solution) in enumerate(asked):
            cell["source"] = answer(number, solution, cell["source"])
        handed_in = folder / "submitted" / student / assignment
        handed_in.mkdir(parents=True)
        (handed_in / master.name).write_text(json.dumps(notebook))
    (archive,) = made.glob("autograder/*.zip")
    run("python", "-c", DRIVER, archive, cwd=folder)
    return dict(json.loads((folder / "otter.json").read_text()))
