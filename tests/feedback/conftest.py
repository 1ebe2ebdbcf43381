import pytest

from tests.feedback.basics import write_basics
from tests.tables import open_judge


@pytest.fixture(scope="package")
def basics(tmp_path_factory):
    return write_basics(tmp_path_factory.mktemp("basics"))


@pytest.fixture(scope="module")
def basics_judge(basics):
    with open_judge(basics) as opened:
        yield opened
