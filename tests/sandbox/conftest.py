import shutil

import pytest

from tests.sandbox.guests import open_sandbox


@pytest.fixture(scope="session", autouse=True)
def cache_of_views(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADER_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder
    shutil.rmtree(folder)


@pytest.fixture
def packages(tmp_path_factory, monkeypatch):
    """An empty folder of installed packages, which the guests of a new sandbox can read.

    Its path is the same for all tests, since each new path would take a new view.
    """
    folder = tmp_path_factory.getbasetemp() / "environment" / "site-packages"
    shutil.rmtree(folder.parent, ignore_errors=True)
    folder.mkdir(parents=True)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return folder


@pytest.fixture(scope="module")
def sandbox():
    with open_sandbox() as backend:
        yield backend
