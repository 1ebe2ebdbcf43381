"""The policy for one student: the scale, hand-graded parts, and what lateness costs."""

import math
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.report.hand_graded import title
from grader.report.wording import SCORE_SET
from grader.results import Adjustment, Final, HandGraded, Note
from grader.text import count

Extension = float | datetime


class Part(Struct, frozen=True):
    """A hand-graded part. `points` is None until the instructor has entered them."""

    name: str
    points: float | None
    max_points: float
    # The rubric's items that add up to the points. Points from the overrides file have none.
    items: tuple[Adjustment, ...] = ()
    comments: tuple[Note, ...] = ()

    def for_student(self) -> HandGraded:
        return HandGraded(
            part=self.name,
            score=self.points,
            max_score=self.max_points,
            items=list(self.items),
            comments=list(self.comments),
        )


class StudentPolicy(Struct, frozen=True, kw_only=True):
    """All that turns one student's raw score into their final grade."""

    total: float | None = None
    parts: tuple[Part, ...] = ()
    late_percent: float = 0
    late_reason: str = ""
    adjustment: float = 0
    # The final score, if the instructor set one. It overrides the fields above.
    score: float | None = None
    excused: bool = False
    comment: str = ""

    @property
    def ungraded_parts(self) -> list[str]:
        waiting = self.score is None and not self.excused
        return [part.name for part in self.parts if waiting and part.points is None]

    def final(self, score: float | None, max_score: float) -> Final | None:
        """Like `grade`, but None if no policy or override applies."""
        return None if self == StudentPolicy() else self.grade(score, max_score)

    def grade(self, score: float | None, max_score: float) -> Final:
        """Apply the policy. A score of None, from a grader error, stays None unless overridden."""
        by_hand = sum(part.max_points for part in self.parts)
        total = self.total or max_score + by_hand
        # Where the tests carry no points, the hand-graded parts are scaled to fill the total.
        is_all_by_hand = bool(by_hand) and not max_score
        tests_share = 0 if is_all_by_hand else round(total - by_hand, 4)
        scaled = running = None
        steps: list[Adjustment] = []
        if score is not None:
            scaled = round(score * tests_share / max_score, 2) if max_score else 0.0
            steps = self._steps(scaled, total, total / by_hand if is_all_by_hand else 1)
            running = _sum(scaled, steps)
        if self.score is not None:
            before, running = running or 0, round(self.score, 2)
            steps.append(Adjustment(SCORE_SET, round(running - before, 2)))
        excuse = "You are excused from this assignment." if self.excused else ""
        comment = f"{excuse} {self.comment}".strip()
        return Final(
            score=running,
            max_score=total,
            scaled=scaled,
            scaled_max=tests_share if by_hand else None,
            adjustments=steps,
            comment=comment,
            hand_graded=[part.for_student() for part in self.parts],
        )

    def _steps(self, scaled: float, total: float, parts_scale: float) -> list[Adjustment]:
        steps = []
        for part in self.parts:
            state = "not graded yet" if part.points is None else "graded by hand"
            reason = f"{title(part.for_student())} ({state}, out of {part.max_points:g})"
            steps.append(Adjustment(reason, round(part.points or 0, 2)))
        if round(parts_scale, 6) != 1:
            gain = round(_sum(0, steps) * (parts_scale - 1), 2) + 0.0
            steps.append(Adjustment(f"Scaled to a total of {total:g}", gain))
        changes = [(self.late_reason, -total * self.late_percent / 100)] if self.late_reason else []
        if self.adjustment:
            changes.append(("Adjusted by the instructor", self.adjustment))
        for reason, points in changes:
            # No step takes a grade below zero. Adding 0.0 turns -0.0 into 0.0.
            steps.append(Adjustment(reason, round(max(points, -_sum(scaled, steps)), 2) + 0.0))
        return steps


def _sum(scaled: float, steps: list[Adjustment]) -> float:
    return round(scaled + sum(step.points for step in steps), 2) + 0.0


def with_deadline(assignment: Assignment, due: datetime | None) -> Assignment:
    """The assignment as it is for a student who has this due date in the LMS."""
    return replace(assignment, deadline=due.astimezone(assignment.zone())) if due else assignment


def is_before_deadline(assignment: Assignment, extension: Extension | None) -> bool:
    if assignment.deadline is None or not isinstance(extension, datetime):
        return False
    return _zoned(extension, assignment) < _zoned(assignment.deadline, assignment)


def days_late(assignment: Assignment, submitted: datetime, extension: Extension | None) -> int:
    """The days since the deadline or its extension, rounded up."""
    due = _due(assignment, extension)
    if due is None:
        return 0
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


def late_penalty(
    assignment: Assignment, submitted: datetime, extension: Extension | None
) -> tuple[float, str]:
    """Like `penalty`, with the times that a student needs to check it."""
    percent, reason = penalty(assignment, days_late(assignment, submitted, extension))
    if reason and (due := _due(assignment, extension)):
        handed_in, deadline = (
            f"{_zoned(time, assignment).astimezone(assignment.zone()):%Y-%m-%d %H:%M %Z}"
            for time in (submitted, due)
        )
        extended = " with the extension" if extension else ""
        reason += f": submitted {handed_in}, due {deadline}{extended}"
    return percent, reason


def _due(assignment: Assignment, extension: Extension | None) -> datetime | None:
    due = extension if isinstance(extension, datetime) else assignment.deadline
    if due is None:
        return None
    due = _zoned(due, assignment)
    if isinstance(extension, int | float):
        # On the local clock, so that 23:59 stays 23:59 when the clocks change.
        return due.astimezone(assignment.zone()) + timedelta(days=extension)
    return due


def longest(assignment: Assignment, extensions: list[Extension | None]) -> Extension | None:
    ends = {_due(assignment, extension): extension for extension in reversed(extensions)}
    return ends[max(filter(None, ends), default=None)]


def _zoned(time: datetime, assignment: Assignment) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=assignment.zone())
