from datetime import datetime

import pytest

from grader.lms.dates import parse_date


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18:00 UTC-4", "18:00-04:00"),
        ("18:00 GMT+2", "18:00+02:00"),
        ("6pm utc+05:30", "18:00+05:30"),
        ("18:00 (GMT -0330)", "18:00-03:30"),
        ("18:00 UTC", "18:00+00:00"),
        ("6:00 PM -04:00", "18:00-04:00"),
        ("UTC−4", "23:59-04:00"),
    ],
)
def test_an_offset_has_its_everyday_sign(text, expected):
    assert (
        parse_date(f"2026-03-05 {text}").isoformat()
        == datetime.fromisoformat(f"2026-03-05 {expected}").isoformat()
    )


@pytest.mark.parametrize("zone", ["CET+1", "EST-5", "UTC+25", "UTC+5.5"])
def test_a_doubtful_offset_is_refused(zone):
    with pytest.raises(ValueError, match="cannot be read"):
        parse_date(f"2026-03-05 18:00 {zone}")
