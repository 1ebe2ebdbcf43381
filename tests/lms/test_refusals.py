"""Commands that would write a wrong upload, or lose results or marks."""

import shutil

import pytest
from typer.testing import CliRunner

from grader.cli import app
from grader.errors import UsageError
from tests.lms.samples import DOWNLOADS, GRADEBOOKS, rows_of, save
from tests.lms.test_command import COURSE

TOML = """\
title = "Signs"
seed = "lms"
exercises = ["signs", "more", "last"]
assignments.lab1 = { title = "Lab 1", exercises = ["signs", "more"] }
assignments.lab2 = { exercises = ["last"] }
"""
LAB1 = "batch class -j 1 -a lab1 --gradebook grades.csv"
MARKS = "student,score\nmquill,3\n"


def grader(command):
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    return done.exit_code, done.output


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    for exercise in ("signs", "more", "last"):
        save(folder, {path.replace("signs", exercise): text for path, text in COURSE.items()})
    save(folder, {"solutions/course.toml": TOML, "grades.csv": GRADEBOOKS["canvas"]})
    save(folder / "class", DOWNLOADS["folder"])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert grader(LAB1)[0] == 0
    return folder


@pytest.fixture
def folder(graded, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(graded, tmp_path / "copy"))
    return tmp_path / "copy"


REFUSED = {
    "one exercise": (
        "batch class --out o -e signs --gradebook grades.csv --column lab1",
        "-a lab1",
    ),
    "no assignment": ("batch class --out o --gradebook grades.csv --column lab1", "-a lab1 or -a"),
    "extra exercise": (f"{LAB1} -e last", "would also count last"),
    "other assignment": ("batch class -a lab2", "holds the results for lab1"),
    "part of the assignment": ("batch class -e signs", "holds the results for lab1"),
    "whole course": ("batch class", "or give -a lab1"),
    "one submission": ("grade class/mquill.py", "holds a class's results"),
    "column alone": ("batch class -a lab1 --column lab1", "Give --gradebook too"),
    "mistyped overrides": (f"{LAB1} --overrides overides.csv", "no file overides.csv"),
    "two assignments": (f"{LAB1} --assignment=lab2", "--assignment / -a takes one value"),
    "two gradebooks": (f"{LAB1} --roster grades.csv", "takes one value"),
    "two folders": ("check --out a --out b", "--out takes one value"),
}


@pytest.mark.parametrize(("command", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_its_fix_and_writes_nothing(folder, command, message):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with pytest.raises(UsageError, match=message):
        grader(command)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_an_unknown_encoding_is_refused(folder):
    status, output = grader(f"{LAB1} --encoding polish")
    assert status == 2
    assert "'polish' is unknown" in output


@pytest.mark.parametrize(
    "name", ["overrides.xlsx", "overrides.ods", "overrides.numbers", "overrides (1).csv"]
)
def test_overrides_saved_beside_the_file_that_is_read(folder, name):
    save(folder / "results", {name: MARKS})
    with pytest.raises(UsageError, match="Say which file counts"):
        grader(LAB1)


def test_overrides_kept_elsewhere_are_not_forgotten(folder):
    save(folder, {"marks.csv": MARKS, "marks.xlsx": "", "results/overrides.csv": MARKS})
    status, output = grader(f"{LAB1} -e signs -e more --overrides marks.csv")
    assert (status, rows_of(folder / "results/upload/canvas.csv")[-1][-1]) == (0, "3")
    assert "marks.xlsx was not read" in output
    assert "overrides.csv was not read" in output
    with pytest.raises(UsageError, match=r"last run read its overrides from .*marks\.csv"):
        grader(LAB1)
