"""Submissions made from Otter's own handout, and the scores that Otter gives them."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from benchmarks.imported_nbgrader import STUDENTS
from grader.importing import otter
from grader.importing.notebook_file import load
from grader.importing.writer import ImportedTest

PACKAGES = ["otter-grader"]
DRIVER = """\
import glob, json, os, pathlib, sys
from otter.api import grade_submission

archive, out, scores = sys.argv[1], pathlib.Path("otter.json").resolve(), {}
for path in pathlib.Path("submitted").resolve().glob("*/*/*.ipynb"):
    os.chdir(path.parent)
    modules = glob.glob("*.py")
    results = grade_submission(str(path), archive, quiet=True, extra_submission_files=modules)
    points = {name: one["score"] for name, one in results.to_dict().items()}
    scores[path.parts[-3]] = {path.name: points}
out.write_text(json.dumps(scores))
"""


def question_of(test: ImportedTest) -> str:
    return test.name.rpartition("_case_")[0]


def grade(
    source: Path, assignment: str, folder: Path, run: Callable[..., None]
) -> dict[str, dict[str, dict[str, float]]]:
    """Otter reads only format v1 today."""
    (read,) = (one.notebooks[0] for one in otter.read(source).assignments if one.name == assignment)
    master, made = read.path, folder / "dist"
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
        for module in read.modules.values():
            shutil.copy(module, handed_in)
    (archive,) = made.glob("autograder/*.zip")
    run("python", "-c", DRIVER, archive, cwd=folder)
    return dict(json.loads((folder / "otter.json").read_text()))
