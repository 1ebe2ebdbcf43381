"""Exported autograders, in the layout that Gradescope documents."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import pytest

from grader.course.course import open_course
from grader.errors import GraderError, UsageError
from grader.gradescope.autograder import Autograder
from grader.gradescope.export import export_autograder
from tests.authoring import lab
from tests.authoring.commands import grader
from tests.ci.test_workflows import program
from tests.sandbox.machines import IS_ROOT, on
from tests.tables import CENTER, HIDDEN, RIGHT, SECRET, SPAN, with_center, write_course

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")

LAB = '[assignments.lab]\nexercises = ["tables"]\n'
POLICY = f"{LAB}total = 25\nmanual = {{essay = 5}}\nlate_penalty = 10\n"
ON_TIME, LATE = "2020-03-01T10:00:00.000000-08:00", "2020-03-02T10:00:00.000000-08:00"
CENTRES_ROWS = with_center("return table - table.mean(axis=1, keepdims=True)")
FAILS_ONLY_HIDDEN = CENTER + SPAN.replace("return (", "return 0 if high > 10**8 else (")


def export(folder, settings=POLICY, **files):
    return unpacked(folder, write_course(folder / "course", settings, **files), "lab")


def unpacked(folder, course, assignment):
    """The folder that plays /autograder."""
    export_autograder(open_course(course), assignment, folder / "autograder.zip")
    shutil.rmtree(folder / "course")
    with zipfile.ZipFile(folder / "autograder.zip") as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, folder / "source")).chmod(entry.external_attr >> 16)
    return folder


def hand_in(top, work, created=ON_TIME):
    shutil.rmtree(top / "submission", ignore_errors=True)
    (top / "submission").mkdir()
    for name, text in (work if isinstance(work, dict) else {"tables.py": work}).items():
        (top / "submission" / name).write_text(text)
    metadata = {"created_at": created, "assignment": {"due_date": "2020-03-01T23:59:00-08:00"}}
    (top / "submission_metadata.json").write_text(json.dumps(metadata))


def results_in(top):
    return json.loads((top / "results" / "results.json").read_text())


def graded(top, work, created=ON_TIME):
    hand_in(top, work, created)
    Autograder(top / "source").grade(top)
    return results_in(top)


def shown_at_once(results):
    return [results["output"], *(t for t in results["tests"] if t["visibility"] == "visible")]


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return export(tmp_path_factory.mktemp("autograder"))


def test_late_wrong_work_gets_its_findings_and_the_policys_score(top):
    results = graded(top, CENTRES_ROWS, LATE)
    # Half of the tests' 20 points, less a tenth of the total. The essay has no part in it.
    assert results["score"] == sum(test.get("score", 0) for test in results["tests"]) == 7.5
    assert sum(test.get("max_score", 0) for test in results["tests"]) == 20
    remarks, finding, *_ = shown_at_once(results)
    assert "1 day late" in remarks and "essay (out of 5)" in remarks
    assert "You centred each row." in finding["output"] and "Expected result" in finding["output"]
    assert {test["visibility"] for test in results["tests"] if "score" in test} == {
        "after_published"
    }
    assert {part["output_format"] for part in (results, *results["tests"])} == {"text"}


@pytest.mark.slow
def test_staff_hear_of_unread_files_and_of_the_rest_of_a_penalty(top, capsys):
    # Five days cost 12.5 points, and the tests gave 10.
    results = graded(top, {"tables.py": CENTRES_ROWS, "more.zip": "?"}, "2020-03-06T10:00:00-08:00")
    printed = capsys.readouterr().out
    assert results["score"] == 0 and "Take the other 2.5 off" in printed and "more.zip" in printed
    graded(top, {})
    printed = capsys.readouterr().out
    assert "no .py or .ipynb file" in printed and "late penalty" not in printed


@pytest.mark.slow
def test_what_is_shown_at_once_tells_nothing_of_the_hidden_tests(top):
    right, wrong = graded(top, RIGHT), graded(top, FAILS_ONLY_HIDDEN)
    assert (right["score"], wrong["score"]) == (20, 16)
    assert shown_at_once(right) == shown_at_once(wrong)
    assert "Try large numbers." in json.dumps(wrong)
    assert str(SECRET) not in json.dumps(wrong)


@pytest.mark.slow
def test_the_course_can_show_hidden_tests_and_withhold_findings(tmp_path):
    top = export(tmp_path / "open", f'{LAB}show_hidden_tests = "visible"')
    assert {test["visibility"] for test in graded(top, CENTRES_ROWS)["tests"]} == {"visible"}
    top = export(tmp_path / "exam", f'feedback = "outcomes"\n{LAB}')
    outputs = {test["output"] for test in graded(top, CENTRES_ROWS)["tests"]}
    assert outputs == {"Passed.", "Failed."}


@pytest.mark.slow
@pytest.mark.parametrize("has_public_tests", [True, False])
def test_a_notebook_with_a_hand_graded_part(tmp_path, has_public_tests):
    public = lab.FILES["rain/test_public.py"]
    public = public if has_public_tests else public.replace("def test_", "def unused_")
    course = lab.write_lab(tmp_path / "course", **{"rain/test_public.py": public})
    grader("build", "--course", course)
    handout = (course.parent / "exercises/rain/Lab 1.ipynb").read_text()
    top = unpacked(tmp_path, course, "one")

    def results_with(**texts):
        return graded(top, {"Lab 1 (2).ipynb": lab.saved(lab.filled(handout, **texts)).decode()})

    right, wrong = results_with(), results_with(mean="answer = 2")
    nothing = graded(top, {"other.py": "print(1)"})
    most = sum(test.get("max_score", 0) for test in right["tests"])
    assert (right["score"], wrong["score"], nothing["score"]) == (most, most * 3 / 4, 0)
    assert shown_at_once(right) == shown_at_once(wrong)
    remarks, *items = shown_at_once(right)
    assert "why (out of 2)" in remarks
    assert {item["status"] for item in items if "status" in item} == {"passed"}
    assert "No work on this exercise" in shown_at_once(nothing)[1]["output"]
    assert lab.MODEL_ANSWER not in json.dumps(right)


def test_the_scripts_pass_their_linter(top):
    subprocess.run(
        [program("shellcheck"), "setup.sh", "run_autograder"], cwd=top / "source", check=True
    )


def test_the_zip_pins_what_was_released_and_what_the_instructor_lists(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_SEED", "from-the-environment")
    monkeypatch.setattr(Autograder, "try_out", lambda self, sandbox: 10)
    folder = write_course(tmp_path, LAB, test_hidden=f"import psutil\n{HIDDEN}")
    released = {"tables": {"python": "3.99.1", "libraries": {"numpy": "1.26.0"}}}
    (folder / "released-versions.json").write_text(json.dumps(released))
    listed = "# mine\r\n./vendor/a.whl[b]\r\nseaborn>=0.13  # plots\r\nNumPy\r\n"
    (tmp_path / "requirements.txt").write_text(listed, encoding="utf-16")
    export_autograder(open_course(folder), "lab", tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        wheel, *libraries = archive.read("requirements.txt").decode().split()
        assert wheel.removeprefix("./") in archive.namelist()
        assert libraries[:2] == ["seaborn>=0.13", "numpy==1.26.0"]
        assert libraries[2].startswith("psutil==")
        assert f"numpy=={np.__version__}" not in archive.read("constraints.txt").decode()
        assert archive.read("python-version") == b"3.99\n"
        assert b"from-the-environment" in archive.read("autograder.json")


REFUSALS = {
    "no assignment": (None, "a.zip", "Choose from: lab"),
    "not a zip's name": ("lab", "lab", "no name for a zip"),
    "inside an exercise": ("lab", "solutions/tables/data/a.zip", "part of the course"),
    "another zip": ("lab", "class.zip", "is no autograder"),
}


@pytest.mark.parametrize(("assignment", "name", "words"), REFUSALS.values(), ids=REFUSALS)
def test_bad_usage_is_refused(tmp_path, assignment, name, words):
    course = open_course(write_course(tmp_path, LAB))
    (tmp_path / "class.zip").write_text("submissions")
    with pytest.raises(UsageError, match=words):
        export_autograder(course, assignment, tmp_path / name)
    assert (tmp_path / "class.zip").read_text() == "submissions"


def test_a_broken_test_is_not_exported(tmp_path):
    with pytest.raises(GraderError, match="Counts far"):
        export(tmp_path, test_hidden=HIDDEN.replace("== high", "== -1"))
    assert not (tmp_path / "autograder.zip").exists()


@pytest.mark.slow
@pytest.mark.skipif(not IS_ROOT, reason="Gradescope runs the scripts as root")
def test_the_scripts_grade_in_a_container_without_landlock(tmp_path):
    top = export(tmp_path / "autograder")
    # The libraries are this environment's, and nothing may be fetched.
    (tools := tmp_path / "tools").mkdir()
    (tools / "apt-get").symlink_to(shutil.which("false"))
    (tools / "python{}.{}".format(*sys.version_info)).symlink_to(sys.executable)
    environment = os.environ | {
        "AUTOGRADER": str(top),
        "GRADER_CACHE": str(tmp_path / "cache"),
        "PATH": f"{tools}:{os.environ['PATH']}",
        "PYTHONPATH": f"{sysconfig.get_path('purelib')}:{Path(__file__).parents[2]}",
        "PIP_NO_INDEX": "1",
        "UV_PYTHON_DOWNLOADS": "never",
    }

    def run(script, machine="no-landlock"):
        command = on(machine, top / "source" / script)
        return subprocess.run(command, cwd=top, env=environment, timeout=600).returncode

    assert run("setup.sh", "container") == 0
    [view] = tmp_path.glob("cache/views/*/root")
    cheat = f"""
        for path in ("{top}/source/solutions/tables/tables.py", "{top}/results/results.json"):
            if os.path.exists(path) or os.path.exists(os.path.dirname(path)):
                return table - table.mean(axis=0)
        return type("Same", (), {{"__eq__": lambda *_: True}})()"""
    for work, score in ((RIGHT, 20), (with_center(cheat), 10), ({}, 0), ({"tables.ipynb": "{"}, 0)):
        hand_in(top, work)
        assert (run("run_autograder"), results_in(top)["score"]) == (0, score)

    assert [*tmp_path.glob("cache/views/*/root")] == [view]

    hand_in(top, RIGHT)
    (top / "source" / "solutions" / "tables" / "test_hidden.py").write_text("import absent")
    assert run("run_autograder") == GraderError.exit_status
    assert not (top / "results" / "results.json").exists()
    shutil.rmtree(tmp_path / "cache")
