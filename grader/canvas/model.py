"""The parts of Canvas's replies that are read, under Canvas's own names."""

import math
from datetime import datetime

from msgspec import Struct

from grader.lms.canvas_pull import Timing
from grader.report.wording import number

EXCUSED = "EX"
_DAY = 24 * 3600


class Assignment(Struct):
    id: int
    name: str
    points_possible: float | None = None
    grading_type: str = "points"
    due_at: datetime | None = None
    published: bool = True
    post_manually: bool = False
    anonymize_students: bool | None = False
    moderated_grading: bool | None = False
    grades_published: bool = False
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = False


class LatePolicy(Struct):
    late_submission_deduction_enabled: bool = False
    late_submission_deduction: float = 0
    missing_submission_deduction_enabled: bool = False


class User(Struct):
    id: int
    sortable_name: str = ""
    # Only staff with the permission see these.
    login_id: str | None = None
    sis_user_id: str | None = None
    email: str | None = None


class Group(Struct, frozen=True):
    id: int
    name: str


class Attachment(Struct):
    id: int
    display_name: str
    url: str | None = None
    size: int | None = None


class Comment(Struct):
    id: int
    author_id: int | None = None
    comment: str | None = None


class Version(Struct, kw_only=True):
    """A submission as it was at one time."""

    attempt: int | None = None
    submitted_at: datetime | None = None
    submission_type: str | None = None
    attachments: list[Attachment] = []


class Submission(Version, kw_only=True):
    """Each student who is given the assignment has one, also before handing anything in."""

    user_id: int
    user: User | None = None
    cached_due_date: datetime | None = None
    late_policy_status: str | None = None
    seconds_late: float = 0
    excused: bool | None = None
    # Before Canvas's late penalty.
    entered_score: float | None = None
    grader_id: int | None = None
    grade_matches_current_submission: bool = True
    submission_history: list[Version] = []
    submission_comments: list[Comment] = []

    @property
    def mark(self) -> str:
        """As the upload writes it, and empty if there is none."""
        if self.excused:
            return EXCUSED
        return "" if self.entered_score is None else number(round(self.entered_score, 2))

    @property
    def attempts(self) -> list[Version]:
        """Oldest first. The history may repeat an attempt that was graded again."""
        versions = (*self.submission_history, self)
        timed = {version.submitted_at: version for version in versions if version.submitted_at}
        return [timed[time] for time in sorted(timed)]


class Class(Struct):
    """All that Canvas holds on one assignment."""

    assignment: Assignment
    policy: LatePolicy
    # Both by user id.
    submissions: dict[int, Submission]
    groups: dict[int, Group]

    def graded_together(self) -> list[list[Submission]]:
        """The students in lists, each of which Canvas gives one grade."""
        groups = {} if self.assignment.grade_group_students_individually else self.groups
        lists: dict[tuple[str, int], list[Submission]] = {}
        for user, submission in self.submissions.items():
            key = ("group", groups[user].id) if user in groups else ("user", user)
            lists.setdefault(key, []).append(submission)
        return list(lists.values())

    def timing(self, submission: Submission) -> Timing:
        due, status = submission.cached_due_date, submission.late_policy_status
        if not submission.submitted_at:
            status = None
        days = None
        if status == "late":
            days = math.ceil(submission.seconds_late / _DAY)
        elif status in ("none", "extended") or (self.assignment.due_at and not due):
            days = 0
        takes_penalty = bool(
            self.policy.late_submission_deduction_enabled
            and self.policy.late_submission_deduction
            and self.assignment.points_possible
            and self.assignment.grading_type != "pass_fail"
            and (due or status == "late")
        )
        return Timing(submission.submitted_at, due, days, takes_penalty)
