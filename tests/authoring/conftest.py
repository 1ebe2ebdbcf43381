import shutil

import pytest

from tests.authoring.commands import grader

# A course, whose tests the grader runs.
collect_ignore = ["words"]


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("started") / "course"
    grader("init", folder)
    return folder


@pytest.fixture
def course(started, tmp_path):
    """A fresh course, as `grader init` leaves it."""
    return shutil.copytree(started, tmp_path / "course")
