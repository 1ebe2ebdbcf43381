"""Read a date and time as people and LMSs write them, without guessing."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

INSTRUCTOR_EXTRA = "`pip install 'rectify-grader[instructor]'`"
_YEAR_FIRST = re.compile(r"\d{4}\b")
_DOTTED = re.compile(r"\d{1,2}\.\d{1,2}\.\d")


def parse_date(text: str) -> datetime:
    """A date alone means the end of that day. The ValueError completes "The date ..."."""
    text = text.strip()
    # What the text leaves open shows as a difference between two readings.
    day_first = not _YEAR_FIRST.match(text)
    first = _parse(text, datetime(2000, 1, 1, 23, 59), day_first)
    second = _parse(text, datetime(2004, 3, 3, 23, 0), bool(_DOTTED.match(text)))
    if first.date() != second.date():
        raise ValueError("is incomplete, or could have the day or the month first")
    gives_hour = _parse(text, datetime(2000, 1, 1), day_first).hour == first.hour
    return second if gives_hour else first


def _parse(text: str, default: datetime, day_first: bool) -> datetime:
    from dateutil import parser

    try:
        return parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
    except (ValueError, ArithmeticError):
        raise ValueError("cannot be read") from None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:
        raise ValueError  # CST, IST and the like each name several zones
    return None


def parse_lms_time(text: str) -> datetime:
    """The same for an LMS, which names months in its user's language."""
    # Parsing is slow, and a class has far fewer distinct hours than minutes.
    clock = re.search(r"\d:([0-5]\d)", text)
    if clock is None:
        return _parse_any_language(text)
    hour = _parse_any_language(f"{text[: clock.start(1)]}00{text[clock.end(1) :]}")
    return hour + timedelta(minutes=int(clock[1]))


@lru_cache(maxsize=4096)
def _parse_any_language(text: str) -> datetime:
    try:
        return parse_date(text)
    except ValueError:
        if not re.search(r"[^\W\d]{3}|[年월]", text):
            raise
    try:
        import dateparser
    except ImportError:
        raise ValueError(f"is not in English, so it needs {INSTRUCTOR_EXTRA}") from None
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    moment: datetime | None = dateparser.parse(text, settings=settings)
    if moment is None:
        raise ValueError("cannot be read")
    return moment
