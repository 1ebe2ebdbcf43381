from datetime import datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course.config import Assignment
from grader.grades.policy import Part, StudentPolicy, days_late, penalty
from grader.results import Adjustment

# The clocks go forward in the night after this deadline.
DUE = {"deadline": "2026-03-07T23:59:00", "timezone": "America/New_York"}


def assignment(**policy):
    return msgspec.convert({"exercises": [], **policy}, Assignment)


@pytest.mark.parametrize(
    ("submitted", "extension", "grace", "days"),
    [
        ("2026-03-07 23:59:59", None, 0, 0),
        ("2026-03-08 00:00", None, 0, 1),
        ("2026-03-08 04:59Z", None, 0, 0),
        ("2026-03-08 05:00Z", None, 0, 1),
        ("2026-03-08 00:14", None, 15, 0),
        ("2026-03-08 00:15", None, 15, 1),
        ("2026-03-10 12:00", None, 0, 3),
        ("2026-03-09 23:59", 2, 0, 0),
        ("2026-03-10 00:01", 2, 0, 1),
        ("2026-03-10 12:00", datetime(2026, 3, 10, 12), 0, 0),
    ],
)
def test_days_late(submitted, extension, grace, days):
    policy = assignment(**DUE, grace_minutes=grace)
    assert days_late(policy, datetime.fromisoformat(submitted), extension) == days


def test_the_penalty_has_a_limit():
    policy = assignment(late_penalty=10, late_penalty_limit=25)
    assert [penalty(policy, days)[0] for days in range(5)] == [0, 10, 20, 25, 25]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"deadline": DUE["deadline"]}, "needs a zone"),
        ({"timezone": "Eastern"}, "is unknown"),
        ({"timezone": "../x"}, "is unknown"),
        ({"total": 4, "manual": {"essay": 5}}, "includes the `manual` points"),
        ({"late_penalty": 0.1}, "in percent"),
        ({"late_penalty": 101}, "<= 100"),
    ],
    ids=["no zone", "unknown zone", "path as zone", "all manual", "fraction", "over 100"],
)
def test_unusable_policies(policy, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        assignment(**policy)


def test_each_step_is_shown():
    policy = StudentPolicy(
        total=20, parts=(Part("essay", 3, 5),), late_percent=10, late_reason="Late", adjustment=0.5
    )
    final = policy.final(20, 30)
    assert (final.scaled, final.score, final.max_score) == (10, 11.5, 20)
    assert [step.points for step in final.adjustments] == [3, -2, 0.5]
    assert policy.final(None, 30).score is None
    assert StudentPolicy(score=7).final(9, 10).adjustments == [
        Adjustment("Score set by the instructor", -2)
    ]
    assert StudentPolicy().final(9, 10) is None


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 30), st.floats(0, 100), st.floats(-40, 40), st.none() | st.floats(0, 50))
def test_the_steps_add_up_and_never_go_below_zero(raw, percent, adjustment, score):
    policy = StudentPolicy(
        total=7, late_percent=percent, late_reason="x", adjustment=adjustment, score=score
    )
    final = policy.final(raw, 30)
    assert final.score >= 0
    assert final.scaled + sum(step.points for step in final.adjustments) == pytest.approx(
        final.score
    )
