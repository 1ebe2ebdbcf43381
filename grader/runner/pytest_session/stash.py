"""Keys for what the judge and its plugin keep on pytest's objects."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from grader.runner.context import TestContext
    from grader.runner.pytest_session.patches import PatchDetector

# Set by the judge before each test. Under plain pytest, the fixtures make their own.
CONTEXT: "pytest.StashKey[TestContext]" = pytest.StashKey()
DETECTOR: "pytest.StashKey[PatchDetector]" = pytest.StashKey()
