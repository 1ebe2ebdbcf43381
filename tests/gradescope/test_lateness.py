import json
from datetime import datetime

import pytest
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.errors import GraderError
from grader.gradescope.lateness import late_penalty_of

ASSIGNMENT = Assignment(exercises=[], late_penalty=10)
DUE = "2020-03-01T23:59:00.000000-08:00"
ADA = {"id": 7, "name": "Ada Byron", "email": "ada@example.edu", "sid": "0042"}
BOB = {"id": 8, "name": "Bob", "email": "bob@example.edu", "sid": None}
TWO_DAYS_LATE = "2020-03-03T10:00:00.5-08:00"


def own_date(day):
    return ADA | {"assignment": {"due_date": f"2020-03-0{day}T23:59:00.000000-08:00"}}


CASES = {
    "in the last minute": ("2020-03-01T23:59:59.9-08:00", [ADA], {}, 0),
    "in another zone": ("2020-03-02T08:01:00Z", [ADA], {}, 10),
    "two days late": (TWO_DAYS_LATE, [ADA], {}, 20),
    "the course's deadline wins": (
        TWO_DAYS_LATE,
        [own_date(1)],
        {"deadline": datetime.fromisoformat("2020-02-29T12:00-08:00")},
        30,
    ),
    "Gradescope's extension": (TWO_DAYS_LATE, [own_date(2)], {}, 10),
    "by email": (TWO_DAYS_LATE, [ADA], {"extensions": {"ADA@example.edu": 1}}, 10),
    "by student id": (TWO_DAYS_LATE, [ADA], {"extensions": {"42": 1}}, 10),
    "by name": (TWO_DAYS_LATE, [ADA], {"extensions": {"Byron, Ada": 1}}, 10),
    "someone else's": (TWO_DAYS_LATE, [ADA], {"extensions": {"bob": 9, "7": 9}}, 20),
    "the group's longest": (TWO_DAYS_LATE, [own_date(2), BOB], {"extensions": {"bob": 2}}, 0),
    "one before the deadline": (
        TWO_DAYS_LATE,
        [ADA],
        {"extensions": {"ada": datetime.fromisoformat("2019-03-01T00:00Z")}},
        20,
    ),
}


@pytest.mark.parametrize(("created", "users", "settings", "percent"), CASES.values(), ids=CASES)
def test_the_penalty_follows_the_submissions_own_time(tmp_path, created, users, settings, percent):
    metadata = {"created_at": created, "assignment": {"due_date": DUE}, "users": users}
    (path := tmp_path / "metadata.json").write_text(json.dumps(metadata))
    assert late_penalty_of(path, replace(ASSIGNMENT, **settings))[0] == percent


def test_a_missing_time_is_a_grader_error_only_if_it_matters(tmp_path):
    (path := tmp_path / "metadata.json").write_text("{}")
    with pytest.raises(GraderError, match="created_at"):
        late_penalty_of(path, ASSIGNMENT)
    assert late_penalty_of(path, Assignment(exercises=[])) == (0, "")


@pytest.mark.parametrize(("created", "is_told"), [(DUE, True), (TWO_DAYS_LATE, False)])
def test_staff_hear_of_a_penalty_that_gradescope_s_date_would_not_give(
    tmp_path, capsys, created, is_told
):
    metadata = {"created_at": created, "assignment": {"due_date": DUE}}
    (path := tmp_path / "metadata.json").write_text(json.dumps(metadata))
    earlier = replace(ASSIGNMENT, deadline=datetime.fromisoformat("2020-02-29T12:00-08:00"))
    assert late_penalty_of(path, earlier)[0]
    assert ("on time in Gradescope" in capsys.readouterr().out) == is_told
