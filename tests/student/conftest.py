import shutil
import sys

import pytest

from grader.cli import main
from tests.student.handouts import (
    Ran,
    built_course,
)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return built_course(tmp_path_factory)


@pytest.fixture
def handout(repository, tmp_path, monkeypatch):
    """A student's copy, which is also the working folder."""
    shutil.copytree(repository / "exercises", tmp_path / "handout" / "exercises")
    monkeypatch.chdir(tmp_path / "handout")
    return tmp_path / "handout"


@pytest.fixture
def run(monkeypatch, capsys):
    """The command, in this process. Its output comes with every run of spaces made one."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["grader", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, " ".join("".join(capsys.readouterr()).split()))

    return run_command
