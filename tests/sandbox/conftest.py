import shutil

import pytest

from tests.sandbox.guests import open_sandbox


@pytest.fixture(scope="session", autouse=True)
def cache_of_views(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADER_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def sandbox():
    with open_sandbox() as backend:
        yield backend
