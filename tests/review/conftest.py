import pytest

from tests.review.lab import Lab


@pytest.fixture(scope="session")
def graded_lab(tmp_path_factory):
    return Lab.graded(tmp_path_factory.mktemp("lab"))


@pytest.fixture
def lab(graded_lab, tmp_path):
    return graded_lab.copy(tmp_path)
