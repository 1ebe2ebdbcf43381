"""How late a submission is, and what that costs."""

import math
from datetime import UTC, datetime, timedelta

from grader.course.assignment import Assignment
from grader.text import count

Extension = float | datetime


def days_late(assignment: Assignment, submitted: datetime, extension: Extension | None) -> int:
    """Each 24 hours begun count as a day."""
    due = extension if isinstance(extension, datetime) else assignment.deadline
    if due is None:
        return 0
    due = _zoned(due, assignment)
    if isinstance(extension, int | float):
        # On the local clock, so that 23:59 stays 23:59 when the clocks change.
        due = due.astimezone(assignment.zone()) + timedelta(days=extension)
    # A deadline of 23:59 includes the whole of that minute.
    minute = _zoned(submitted, assignment).replace(second=0, microsecond=0)
    overdue = minute.astimezone(UTC) - due.astimezone(UTC)
    if overdue <= timedelta(minutes=assignment.grace_minutes):
        return 0
    return math.ceil(overdue / timedelta(days=1))


def penalty(assignment: Assignment, days: float, lateness: str = "") -> tuple[float, str]:
    """The percent of the total to take off, and the reason to show, which is empty if none."""
    percent = min(math.ceil(days) * assignment.late_penalty, assignment.late_penalty_limit)
    lateness = lateness or f"{count(math.ceil(days), 'day')} late"
    return percent, f"{lateness} ({percent:g}% of the total)" if percent else ""


def _zoned(moment: datetime, assignment: Assignment) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=assignment.zone())
