"""A notebook exercise on its way to students and back."""

import json
import shutil
import subprocess
import sys

import pytest
from nbformat.v4 import new_markdown_cell as prose

from grader import limits
from grader.authoring.notebook import setup_cell
from grader.authoring.verify.checks import unscored_questions
from grader.course.course import load_course
from grader.lms.download import read_class
from grader.lms.uploads import combine_uploads
from grader.submission.files import Submission
from tests.authoring.commands import contents, grader, write
from tests.authoring.lab import (
    FILES,
    MODEL_ANSWER,
    SOLUTIONS,
    filled,
    index_of,
    saved,
    write_lab,
)
from tests.authoring.test_notebook_exercises import PROJECT
from tests.lms.samples import save
from tests.student.test_notebook import kernel_in
from tests.tables import open_judge

NAME = "Lab 1.ipynb"
RUBRIC = "Names the outlier"
MORE_FILES = {
    "rubrics.toml": f'[one.why]\noutlier = {{ points = 2, text = "{RUBRIC}" }}',
    "rain/exercise.toml": f'file = "{NAME}"\nfiles = ["*", "../*.toml", "../places"]',
    "rain/hints.toml": 'to_inches = ["An inch is longer."]',
    "rain/mistakes.py": FILES["rain/mistakes.py"]
    .replace("import mistake", "import mistake\n        from .rain import to_inches")
    .replace("millimetres * 25.4", "to_inches(millimetres) * 25.4**2"),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = write_lab(tmp_path_factory.mktemp("lab"), **MORE_FILES)
    grader("build", "--course", folder)
    return folder


@pytest.fixture(scope="module")
def handout(lab):
    return (lab.parent / "exercises/rain" / NAME).read_text()


@pytest.fixture(scope="module")
def judge(lab):
    with open_judge(lab) as opened:
        yield opened


def graded(judge, cells):
    return judge.grade(Submission("ada", {NAME: saved(cells)})).result.exercises[0]


def test_no_pattern_hands_out_a_rubric_or_a_model_answer(lab):
    handed_out = b"".join(contents(lab.parent / "exercises").values())
    for secret in (RUBRIC, MODEL_ANSWER, "a-long-secret-seed", "value >= 0"):
        assert secret.encode() not in handed_out


@pytest.mark.parametrize(
    ("text", "is_stray"),
    [
        ("<!--\xa0answer:\xa0why -->\nSecret", False),
        ("<!-- Answer: why -->\nSecret", True),
        ("<!-- answer: why --> Secret", True),
        ("Secret\n<!-- answer why -->", True),
        ("<!-- Private cell -->\nSecret", True),
    ],
)
def test_a_mistyped_mark_never_lets_a_model_answer_out(tmp_path, text, is_stray):
    cells = [prose("<!-- Answer: B -->"), prose(text)]
    course = load_course(write_lab(tmp_path, cells))
    exercise = course.exercises["rain"]
    assert len(list(unscored_questions(course, exercise))) == is_stray
    assert ("Secret" in exercise.notebook.cells[1].handed_out) == is_stray


def test_a_mistake_may_call_the_notebooks_solution(judge, handout):
    cells = filled(handout, convert="def to_inches(millimetres):\n    return 25.4 * millimetres")
    assert [finding.mistake for finding in graded(judge, cells).findings] == ["multiplies"]


def test_an_answer_in_a_locked_cell_is_pointed_out(judge, handout):
    cells = filled(handout, convert="")
    locked = cells[index_of(cells, "load")]
    locked["source"] += f"\nprint(town)\n{SOLUTIONS['convert']}"
    [note] = [note for note in graded(judge, cells).notes if "locked" in note.text]
    assert note.text.startswith("Your `to_inches` is in a locked cell")
    assert note.place.code == "def to_inches(millimetres):"
    cells = filled(handout, load=locked["source"], mean="answer = 0")
    assert not [note for note in graded(judge, cells).notes if "locked" in note.text]


def test_a_supplied_module_is_not_a_missing_library(lab, handout, tmp_path):
    own = "def to_inches(millimetres):\n    import units, yaml\n    return millimetres / units.PER_INCH"
    (tmp_path / "mine.ipynb").write_bytes(saved(filled(handout, convert=own)))
    printed = grader("check", tmp_path / "mine.ipynb", "--course", lab.with_name("exercises"))
    assert "`yaml` is not among" in printed
    assert "`units`" not in printed


def test_the_set_up_cell_names_a_file_that_is_too_large_to_carry(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CARRIED_BYTES", 10)
    cell = setup_cell(load_course(lab).exercises["rain"], contents(lab.with_name("exercises")))
    (tmp_path / "alone").mkdir()
    monkeypatch.chdir(tmp_path / "alone")
    printed = subprocess.check_output([sys.executable, "-S", "-E"], input=cell, text=True)
    assert "days.csv is missing. Copy it from your handout" in printed
    assert contents(tmp_path).keys() == {"alone/units.py"}


def combined(course, folder, *uploads):
    """The submission that uploads on successive days amount to, and the day that counts."""
    files = {
        f"1-2 - Al B - Mar {day}, 2026 105 PM/{name}": content
        for day, upload in enumerate(uploads, 1)
        for name, content in upload.items()
    }
    course = load_course(course)
    with read_class(save(folder / "class.zip", files)) as download:
        [entry] = combine_uploads(download, course, course.select()).entries
        return entry.read(course), entry.submitted.day


@pytest.mark.parametrize(
    ("later", "day"), [("untouched", 1), ("renamed", 1), ("module", 1), ("answer", 2)]
)
def test_a_later_upload_counts_if_it_changes_code_or_an_answer(
    lab, judge, handout, tmp_path, later, day
):
    first = saved(filled(handout))
    second = {
        "untouched": {NAME: handout},
        "renamed": {"final.ipynb": first},
        "module": {"units.py": "PER_INCH = 1\nanswer = 3"},
        "answer": {NAME: saved(filled(handout, why="An outlier."))},
    }[later]
    submission, counted = combined(lab, tmp_path, {NAME: first}, second)
    assert (judge.grade(submission).result.exercises[0].score, counted) == (4, day)


def test_a_projects_module_that_comes_later_replaces_only_itself(tmp_path):
    write(folder := tmp_path / "solutions", PROJECT)
    main, prices = ((folder / "till" / name).read_text() for name in ("till.py", "shop/prices.py"))
    first = {"till.py": main, "shop/prices.py": prices.replace("3 +", "4 +")}
    submission, day = combined(folder, tmp_path, first, {"prices.py": prices})
    with open_judge(folder) as judge:
        assert (judge.grade(submission).result.score, day) == (4, 2)


@pytest.mark.slow
def test_the_released_notebook_works_alone_in_a_kernel(lab, tmp_path):
    grader("release", tmp_path / "out", "--course", lab)
    released = (tmp_path / "out/exercises/rain" / NAME).read_text()
    (alone := tmp_path / "home/lab").mkdir(parents=True)
    with kernel_in(alone) as kernel:
        cells = filled(
            released, convert="def to_inches(millimetres):\n    return 25.4 * millimetres"
        )
        texts = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
        shown = "\n".join(kernel.run(text, fails="1 / 0" in text) for text in texts)
        assert "1 of 1 test passed" in shown
        assert "You multiplied." in shown
        assert "An inch is longer." in kernel.run("__import__('grader').hint()")
        kernel.run(SOLUTIONS["convert"])
        shown = kernel.run("__import__('grader').check('rain', 'convert')")
        assert "1 of 1 test passed" in shown
        assert "units" not in shown
    assert RUBRIC.encode() not in b"".join(contents(tmp_path / "home").values())


@pytest.mark.slow
def test_a_new_notebook_goes_from_the_template_to_a_grade(course, tmp_path, monkeypatch):
    grader("new", "lab", "--notebook", "--course", course)
    grader("release", tmp_path / "out", "-e", "lab", "--course", course)
    monkeypatch.chdir(tmp_path / "out")
    assert "Write `mean`." in grader("check", status=1)
    path = tmp_path / "out/exercises/lab/lab.ipynb"
    answers = {
        "mean": "mean = sum(rain) / len(rain)",
        "above": "def days_above(values, limit):\n    return len([v for v in values if v > limit])",
    }
    untouched = path.read_text()
    path.write_bytes(saved(filled(untouched, **answers | {"mean": "mean = -1"})))
    grader("ci", status=1)
    path.write_bytes(saved(filled(untouched, **answers)))
    grader("ci")
    assert "pass for 1 of 1 exercise" in grader("submit")
    shutil.move("submission.zip", tmp_path)
    grader("grade", tmp_path / "submission.zip", "-e", "lab", "--course", course, "--out", "marks")
    assert (
        json.loads((tmp_path / "out/marks/result.json").read_text())["exercises"][0]["score"] == 2
    )


@pytest.mark.slow
def test_a_project_goes_from_its_stubs_to_a_grade(tmp_path, monkeypatch):
    write(folder := tmp_path / "solutions", PROJECT)
    grader("release", tmp_path / "out", "--course", folder)
    monkeypatch.chdir(tmp_path / "out")
    for name in ("till.py", "shop/prices.py"):
        assert "NotImplementedError" in (tmp_path / "out/exercises/till" / name).read_text()
        shutil.copy(folder / "till" / name, tmp_path / "out/exercises/till" / name)
    assert "Note" not in grader("ci") + grader("submit")
    assert "4 / 4" in grader("grade", "submission.zip", "--course", folder, "--out", "marks")
