"""Every workflow, shipped or generated."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from grader.ci.workflows import course_files, student_files
from tests.ci.checkouts import run, write

ROOT = Path(__file__).parents[2]


@pytest.fixture
def repository(tmp_path):
    shipped = [ROOT / "action.yml", *(ROOT / ".github").rglob("*.yml")]
    files = {str(path.relative_to(ROOT)): path.read_text() for path in shipped}
    run("git", "init", "-q", cwd=tmp_path)
    return write(tmp_path, files | student_files() | course_files())


def program(name):
    found = shutil.which(
        name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    if not found and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert found, f"{name} is not installed"
    return found


@pytest.mark.parametrize(
    "command",
    [["actionlint"], ["zizmor", "--offline", "--strict-collection", "."]],
    ids=["actionlint", "zizmor"],
)
def test_the_linter_passes_them_and_fails_an_unsafe_one(repository, command):
    command = [program(command[0]), *command[1:]]
    run(*command, cwd=repository)
    unsafe = student_files()[".github/workflows/check.yml"].replace(
        "grader ci", "echo ${{ github.event.pull_request.title }}"
    )
    write(repository, {".github/workflows/unsafe.yml": unsafe})
    status = 1 if command[0].endswith("actionlint") else 14
    assert "unsafe.yml" in run(*command, cwd=repository, status=status)


def test_the_students_jobs_have_no_secret_and_only_read():
    files = student_files()
    assert "secrets" not in "".join(files.values())
    assert yaml.safe_load(files[".github/workflows/check.yml"])["permissions"] == {
        "contents": "read"
    }
    reports = yaml.safe_load(files[".gitlab-ci.yml"])["check"]["artifacts"]["reports"]
    assert reports == {"junit": "results/junit.xml"}


def test_the_scheduled_job_restores_the_last_work_or_warns(tmp_path):
    steps = yaml.safe_load(course_files()[".github/workflows/pulls.yml"])["jobs"]["grade"]["steps"]
    (script,) = [step["run"] for step in steps if "gh run download" in step.get("run", "")]

    def restore(gh):
        command = f"gh() {{ {gh}; }}\n{script}"
        return run("bash", "-e", "-c", command, cwd=tmp_path, RUNNER_TEMP=tmp_path)

    assert restore("false").startswith("::warning::No earlier results")
    assert (
        restore('mkdir -p "$6/staff/fetched"; touch "$6"/staff/{history.jsonl,last-run.json}') == ""
    )
    assert (tmp_path / "results/staff/fetched").is_dir()


def test_the_scheduled_job_passes_its_variables_as_arguments(tmp_path):
    workflow = yaml.safe_load(course_files()[".github/workflows/pulls.yml"])
    (step,) = [
        step for step in workflow["jobs"]["grade"]["steps"] if "GRADER_SEED" in step.get("env", {})
    ]
    write(tmp_path, {"overrides.csv": ""})
    script = 'grader() { printf "%s\\n" "$@"; }\n' + step["run"]
    given = {"REPOSITORIES": "uni/a, uni/b\r\n*", "ORG": "uni", "PREFIX": "$(id) x"}
    variables = dict.fromkeys(step["env"], "") | given
    assert run("bash", "-e", "-c", script, cwd=tmp_path, **variables).splitlines() == [
        *("pulls", "--out", "results", "uni/a", "uni/b", "*"),
        *("--org", "uni", "--prefix", "$(id) x", "--overrides", "overrides.csv"),
    ]
