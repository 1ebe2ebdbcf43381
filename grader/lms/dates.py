"""Read a date and time as people and LMSs write them, without guessing."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Any

INSTRUCTOR_EXTRA = "`pip install 'rectify-grader[instructor]'`"
_YEAR_FIRST = re.compile(r"\d{4}\b")
_NAMED_MONTH = re.compile(r"[^\W\d]{3}|[年월]")
_DOTTED = re.compile(r"\d{1,2}\.\d{1,2}\.\d")
# dateutil follows POSIX, where UTC-4 lies east of Greenwich. People mean the opposite.
_UTC_OFFSET = re.compile(
    r"\(?(?:UTC?|GMT) *(?P<sign>[-+−–]) *"
    r"(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?![\d:.,])\)?",
    re.IGNORECASE,
)
_OTHER_OFFSET = re.compile(r"(?::\d\d|[AaPp][Mm]) *(?![AP]M)[A-Z]{1,5}[-+]\d")


def parse_date(text: str) -> datetime:
    """Read a date as an instructor types it. Without a time, it means 23:59 on that day.

    The message of a ValueError continues the sentence "The date ...".
    """
    text = text.strip()
    if found := _UTC_OFFSET.search(text):
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        zone = timezone(offset if found["sign"] == "+" else -offset)
        return parse_date(text.replace(found[0], " ")).replace(tzinfo=zone)
    if _OTHER_OFFSET.search(text):
        raise ValueError("cannot be read")
    # Parse with different defaults and orders. If the dates differ, the text is ambiguous.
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
    """Like `parse_date`, but the month may be named in any language, as an LMS writes it."""
    try:
        return parse_date(text)
    except ValueError:
        if not _NAMED_MONTH.search(text):
            raise
    time: datetime | None = _multilingual_parser().get_date_data(text).date_obj
    if time is None:
        raise ValueError("cannot be read")
    return time


@cache
def _multilingual_parser() -> Any:
    """One parser for all dates, because it remembers their language and tries that first."""
    try:
        from dateparser.date import DateDataParser
    except ImportError:
        raise ValueError(f"is not in English, so it needs {INSTRUCTOR_EXTRA}") from None
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    return DateDataParser(settings=settings, try_previous_locales=True)
