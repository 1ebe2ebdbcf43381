import pytest

from tests.sandbox.guests import open_sandbox


@pytest.fixture(scope="module")
def sandbox():
    with open_sandbox() as backend:
        yield backend
