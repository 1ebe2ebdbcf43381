"""An assignment: a named group of exercises, and the policy that turns its score into a grade."""

from datetime import UTC, datetime, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Meta, Struct

from grader import limits

Points = Annotated[float, Meta(gt=0, le=1e6)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Days = Annotated[float, Meta(ge=0, le=limits.DAYS)]


class Assignment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    exercises: list[str]
    title: str = ""
    # The grade's maximum, hand-graded parts included. The tests are scaled to fill the rest.
    total: Points | None = None
    # The most points for each hand-graded part.
    manual: dict[str, Points] = {}
    column: str = ""
    deadline: datetime | None = None
    timezone: str = ""
    grace_minutes: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    # Percent of the total for each day begun, and the most that lateness can cost.
    late_penalty: Percent = 0
    late_penalty_limit: Percent = 100
    # What Canvas's LATE counts as, since it comes without a time.
    late_flag_days: Days = 1
    # By student: extra days, or a deadline of their own.
    extensions: dict[str, Days | datetime] = {}

    def __post_init__(self) -> None:
        if self.deadline and not self.deadline.tzinfo and not self.timezone:
            raise ValueError('`deadline` needs a zone: add a line like `timezone = "Europe/Paris"`')
        if self.total is not None and self.total <= sum(self.manual.values()):
            raise ValueError("`total` includes the `manual` points, so it must be more than they")
        if 0 < self.late_penalty < 1 or 0 < self.late_penalty_limit < 1:
            raise ValueError("`late_penalty` and its limit are in percent: write 10 for a tenth")
        try:
            self.zone()
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(
                f'`timezone` "{self.timezone}" is unknown: use a name like "America/New_York"'
            ) from None

    def zone(self) -> tzinfo:
        """The zone of every time that comes without one."""
        if self.timezone:
            return ZoneInfo(self.timezone)
        return (self.deadline and self.deadline.tzinfo) or UTC
