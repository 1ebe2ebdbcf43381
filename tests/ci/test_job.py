"""`grader ci` in a student's checkout, as GitHub, GitLab and Classroom 50 run it."""

import json
import shutil
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest
import yaml

from tests.ci.checkouts import (
    COURSE,
    GRADER,
    HIDDEN_INPUT,
    SEED,
    SMALL_ONLY,
    answers,
    obeyed,
    run,
    write,
)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    top = tmp_path_factory.mktemp("course")
    write(top / "solutions", COURSE)
    run(GRADER, "build", cwd=top)
    return top


@pytest.fixture
def checkout(course, tmp_path):
    shutil.copytree(course / "exercises", tmp_path / "work/exercises")
    return tmp_path / "work"


def on_github(checkout, *command, **more):
    """The log, the summary and the outputs."""
    summary, outputs = checkout.parent / "summary", checkout.parent / "outputs"
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": outputs}
    log = run(*command, cwd=checkout, **variables, **more)
    return log, summary.read_text(), dict(line.split("=") for line in outputs.read_text().split())


def junit(checkout):
    cases = ElementTree.parse(checkout / "results/junit.xml").iter("testcase")
    return {case.get("name"): next((child.tag for child in case), "passed") for case in cases}


def test_work_in_progress_passes_unless_all_is_required(checkout):
    write(checkout, answers(negate=None))
    log, summary, outputs = on_github(checkout, GRADER, "ci")
    assert [name for name, _, _ in obeyed(log)] == ["notice"]
    assert outputs == {"score": "4", "max-score": "5", "passed": "true", "complete": "false"}
    assert "Practice score: 4 / 5" in summary
    assert "not your grade" in summary
    assert list(junit(checkout).values()) == ["passed", "skipped"]

    out = checkout / "results"
    log = run(GRADER, "ci", checkout, "--out", out, "--require-all", cwd=checkout.parent, status=1)
    assert "::" not in log
    assert list(junit(checkout).values()) == ["passed", "failure"]


def test_annotations_point_at_lines_and_a_students_own_commands_are_ignored(checkout):
    attack = "\\n::error::mine\\n ::add-mask::0\\r::warning::mine\\n##[error]mine @staff <img>"
    code = f"def double(x):\n    print('{attack}')\n    raise ValueError('{attack}')\n"
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [
        nbformat.v4.new_markdown_cell('"source": [\nMine'),
        nbformat.v4.new_code_cell("def negate(x):\n    y = x\n    return y / 0"),
    ]
    name = "exercises/negate/negate, a:b.ipynb"
    write(checkout, {"exercises/double/double.py": code, name: nbformat.writes(notebook)})
    log, _, outputs = on_github(checkout, GRADER, "ci", status=1)

    first, second, score = obeyed(log)
    assert first[:2] == (
        "error",
        {"file": "exercises/double/double.py", "line": "3", "title": "Doubling%3A double"},
    )
    assert second[1]["file"] == "exercises/negate/negate%2C a%3Ab.ipynb"
    assert "y / 0" in (checkout / name).read_text().splitlines()[int(second[1]["line"]) - 1]
    assert score[0] == "notice"
    assert outputs["passed"] == "false"


def test_the_action_runs_the_hidden_tests_of_a_named_course_and_shows_none(course, checkout):
    """Its last step, as written. Nothing of the checkout's may run outside the sandbox."""
    trap = f"open({str(checkout.parent / 'ran')!r}, 'w')\n"
    traps = ("exercises/double/test_public.py", "conftest.py", "grader.py", "typer.py")
    write(checkout, answers(SMALL_ONLY) | dict.fromkeys(traps, trap))
    action = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
    step = action["runs"]["steps"][-1]
    given = {"PYTHON": sys.executable, "CHECKOUT": ".", "COURSE": course, "OUT": "results"}
    variables = dict.fromkeys(step["env"], "") | given | {"EXERCISES": "double,\nnegate"}
    log, summary, outputs = on_github(
        checkout, "bash", "-eo", "pipefail", "-c", step["run"], status=1, **variables
    )
    assert outputs.keys() == action["outputs"].keys()
    assert (outputs["score"], outputs["max-score"]) == ("6.5", "10")
    assert "advice and not a grade" in summary
    written = [path.read_text() for path in (checkout / "results").iterdir()]
    for secret in (HIDDEN_INPUT, SEED):
        assert secret not in "".join([log, summary, *written])
    assert not (checkout.parent / "ran").exists()


def test_a_full_course_in_the_checkout_is_not_used(checkout):
    trap = f"open({str(checkout.parent / 'ran')!r}, 'w')\n"
    write(checkout / "solutions", COURSE | {"conftest.py": trap, "double/test_public.py": trap})
    assert "Practice score: 0 / 5" in run(GRADER, "ci", cwd=checkout)
    (checkout / "exercises/course.toml").unlink()
    assert "not trusted" in run(GRADER, "ci", cwd=checkout, status=2)
    assert not (checkout.parent / "ran").exists()


def test_a_link_in_place_of_exercises_does_not_grade_the_references(course, tmp_path):
    (tmp_path / "exercises").symlink_to(course / "solutions")
    log = run(GRADER, "ci", "--course", course, cwd=tmp_path, status=1)
    assert "Score: 0 / 10" in log
    assert "it is a link" in log


def test_classroom_50_gets_whole_numbers_and_no_failing_status(course, checkout):
    write(checkout, answers("x * x") | {"result.json": '{"score": 100}'})
    variables = {"CLASSROOM": "c", "ASSIGNMENT": "a", "SUBMISSION_TAG": "submit/1"}
    run(
        GRADER, "ci", "--course", course, cwd=checkout, **variables, COMMIT_URL="u", RELEASE_URL="r"
    )
    document = json.loads((checkout / "result.json").read_text())
    tests = document.pop("tests")
    time.strptime(document.pop("datetime"), "%Y-%m-%dT%H:%M:%SZ")
    assert document == {
        "schema": "classroom50/result/v1",
        "classroom": "c",
        "assignment": "a",
        "submission": "submit/1",
        "commit": "u",
        "release": "r",
        "review": "u",
        "score": 25,
        "max-score": 100,
    }
    points = [(test["passed"], test["score"], test["max-score"]) for test in tests]
    assert json.dumps(points) == "[[false, 0, 40], [false, 0, 35], [true, 10, 10], [true, 15, 15]]"
    assert "You squared the number." in (checkout / "release-body.md").read_text()


def test_a_grader_error_is_no_zero(checkout):
    write(checkout, answers() | {"exercises/negate/test_public.py": "(", "result.json": "{}"})
    variables = {"CLASSROOM": "c", "SUBMISSION_TAG": "submit/1"}
    _, summary, outputs = on_github(checkout, GRADER, "ci", status=3, **variables)
    assert outputs["score"] == ""
    assert "not your fault" in summary
    assert list(junit(checkout).values()) == ["passed", "error"]
    assert not (checkout / "result.json").exists()
