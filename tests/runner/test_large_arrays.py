"""Feature maps of an ordinary network: 25 MB each."""

import pytest

from grader import limits
from tests.runner.one_exercise import Marked, changed, judge_of

REFERENCE = """
import numpy as np

def spread(image): return np.repeat(image, 64, axis=2) / 3
"""
PUBLIC = """
def small(rng, size): return {"image": rng.normal(size=(2, 2, 1))}
def test_small(student): student.spread.agrees(on=small)
"""
HIDDEN = """
def test_large(student):
    student.spread.agrees(on=lambda rng, size: {"image": rng.normal(size=(224, 224, 1))}, cases=3)
"""


@pytest.mark.slow
def test_results_may_pass_the_limit_of_one_call_together(tmp_path_factory):
    assert limits.REPLY_BYTES < 3 * 224 * 224 * 64 * 8
    rounded_otherwise = changed(REFERENCE, "/ 3", "* (1 / 3)")
    last_cell = (
        "result = np.repeat(image, 64, axis=2) / 3; result[223:, -1, -1] += 1e-3; return result"
    )
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN) as judge:
        assert not Marked(judge, rounded_otherwise).failed
        wrong = Marked(judge, f"import numpy as np\ndef spread(image): {last_cell}")
    assert wrong.outcomes == {"small": "passed", "large": "failed"}


def test_too_many_large_cases_name_the_fix(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(limits, "CASES_BYTES", limits.MB)
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN) as judge:
        work = Marked(judge, REFERENCE)
    assert work.outcomes == {"small": "passed", "large": "grader_error"}
    assert "Lower `cases`" in work.for_staff["large"].detail
