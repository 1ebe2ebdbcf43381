from datetime import datetime

import pytest

from grader.lms.dates import parse_date, parse_lms_time


@pytest.mark.parametrize(
    ("text", "expected"),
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
def test_dates_as_typed(text, expected):
    assert parse_date(text) == datetime.fromisoformat(expected)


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
