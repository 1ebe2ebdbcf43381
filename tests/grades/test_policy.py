from datetime import datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course.config import Assignment
from grader.grades.policy import Part, StudentPolicy, days_late, penalty
from grader.lms.dates import parse_date, parse_lms_time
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
        ({"total": 5, "manual": {"essay": 5}}, "includes the `manual` points"),
        ({"late_penalty": 0.1}, "in percent"),
        ({"late_penalty": 101}, "<= 100"),
    ],
)
def test_unusable_policies(policy, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        assignment(**policy)


def test_each_step_is_shown():
    terms = StudentPolicy(
        total=20, parts=(Part("essay", 3, 5),), late_percent=10, late_reason="Late", adjustment=0.5
    )
    final = terms.final(20, 30)
    assert (final.scaled, final.score, final.max_score) == (10, 11.5, 20)
    assert [step.points for step in final.adjustments] == [3, -2, 0.5]
    assert terms.final(None, 30).score is None
    assert StudentPolicy(score=7).final(9, 10).adjustments == [
        Adjustment("Score set by the instructor", -2)
    ]
    assert StudentPolicy().final(9, 10) is None


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 30), st.floats(0, 100), st.floats(-40, 40), st.none() | st.floats(0, 50))
def test_the_steps_add_up_and_never_go_below_zero(raw, percent, adjustment, score):
    terms = StudentPolicy(
        total=7, late_percent=percent, late_reason="x", adjustment=adjustment, score=score
    )
    final = terms.final(raw, 30)
    assert final.score >= 0
    assert final.scaled + sum(s.points for s in final.adjustments) == pytest.approx(final.score)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-03-04", "2026-03-04 23:59"),
        ("2026/03/04 9:30", "2026-03-04 09:30"),
        ("4.3.2026 23:30", "2026-03-04 23:30"),
        ("04-Mar-26", "2026-03-04 23:59"),
        ("March 4, 2026 5pm", "2026-03-04 17:00"),
        ("3/14/2026 0:00", "2026-03-14 00:00"),
        ("14/3/2026", "2026-03-14 23:59"),
        ("2026-03-04T10:00+02:00", "2026-03-04 08:00Z"),
    ],
)
def test_dates_as_typed(text, moment):
    assert parse_date(text) == datetime.fromisoformat(moment)


@pytest.mark.parametrize("text", ["3/4/2026", "March 4", "Friday", "2026-03-04 10:00 CST", "soon"])
def test_dates_that_would_be_guesses(text):
    with pytest.raises(ValueError, match=r"incomplete|cannot be read"):
        parse_date(text)


@pytest.mark.parametrize(
    "text",
    [
        "Tuesday, 3 March 2026, 9:05 PM",
        "mardi 3 mars 2026, 21:05",
        "martes, 3 de marzo de 2026, 21:05",
        "terça-feira, 3 mar. 2026, 21:05",
        "вторник, 3 марта 2026, 21:05",
        "2026年 03月 3日(火曜日) 21:05",
    ],
)
def test_an_lms_writes_times_in_its_users_language(text):
    assert parse_lms_time(text) == datetime(2026, 3, 3, 21, 5)
