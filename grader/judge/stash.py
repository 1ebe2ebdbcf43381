"""Keys for what the judge and its plugin keep on pytest's objects."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from grader.judge.attempt import Attempt
    from grader.judge.patches import PatchDetector

# Set by the judge before each test. Under plain pytest, the fixtures make their own.
ATTEMPT: "pytest.StashKey[Attempt]" = pytest.StashKey()
DETECTOR: "pytest.StashKey[PatchDetector]" = pytest.StashKey()
