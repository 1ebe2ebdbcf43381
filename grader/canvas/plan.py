"""Compare the batch's grades with what Canvas holds, and decide what to post.

The first line of our comment names the mark and the report that it came with. So Canvas itself
tells what was posted, whichever machine did it and wherever that was interrupted.
"""

import re

from msgspec import Struct

from grader.canvas.graded import Grade, GradedClass
from grader.canvas.model import EXCUSED, Class, Submission
from grader.errors import UsageError
from grader.report.wording import number

_FIRST_LINE = re.compile(
    r"Rectify: (?:(?P<score>[\d.]+) out of [\d.]+|excused) \(ref\. (?P<reference>[0-9a-f]{10})\)"
)
_AGAIN = "Pull and grade again."
_NOT_READY = "The batch has no grade for this work yet. Its overview says why."
_SHARED = (
    "Canvas gives the whole group one grade, but the members' would be {marks}. "
    "Settle that, or have Canvas assign grades to each student individually."
)


class Step(Struct, frozen=True):
    """What to do for one student."""

    user: int
    # The mark in Canvas.
    before: str
    sets_mark: bool = False
    adds_comment: bool = False
    # Whether the mark that it replaces was set by someone in Canvas.
    replaces: bool = False
    # Why nothing is posted, if that needs saying.
    held: str = ""

    @property
    def posts(self) -> bool:
        return self.sets_mark or self.adds_comment


class Planner:
    def __init__(self, live: Class, graded: GradedClass, *, replace_changed: bool) -> None:
        _refuse_unfit(live, graded.total)
        self._live = live
        self._graded = graded
        self._replace_changed = replace_changed

    def steps(self, together: list[Submission]) -> list[Step]:
        """For students whom Canvas gives one grade. Setting it for any of them sets it for all."""
        steps = [self._step(submission) for submission in together]
        # An excuse is personal, and comes first because it shields its student from the grade.
        excused = [step for step in steps if self._ends_excused(step)]
        others = [step for step in steps if not self._ends_excused(step)]
        marks = ["" if step.held else self._mark(step.user) for step in others]
        if len(set(marks)) > 1 and any(step.sets_mark for step in others):
            reason = _SHARED.format(marks=", ".join(mark or "none" for mark in marks))
            others = [Step(step.user, step.before, held=step.held or reason) for step in others]
        return excused + others

    def comment(self, grade: Grade) -> str:
        total = number(self._graded.total)
        outcome = "excused" if grade.mark == EXCUSED else f"{grade.mark} out of {total}"
        lines = [f"Rectify: {outcome} (ref. {grade.reference})"]
        timing = grade.student.timing
        if timing.lms_takes_penalty and timing.submitted and grade.mark != EXCUSED:
            lines.append("This is before any late penalty.")
        if grade.report:
            lines.append("Download the attached report, and open it in your browser.")
        return "\n".join(lines)

    def _mark(self, user: int) -> str:
        return self._graded.grades[user].mark if user in self._graded.grades else ""

    def _ends_excused(self, step: Step) -> bool:
        return (self._mark(step.user) if step.sets_mark else step.before) == EXCUSED

    def _step(self, submission: Submission) -> Step:
        user, before = submission.user_id, submission.mark
        grade = self._graded.grades.get(user)
        if reason := self._reason_to_hold(submission, grade):
            return Step(user, before, held=reason)
        if not grade or not grade.mark:
            return Step(user, before)
        posted, reference = self._last_posted(submission)
        # Canvas's policy for missing work gives a score that has no grader.
        is_automatic = self._live.policy.missing_submission_deduction_enabled and (
            submission.grader_id is None
        )
        replaces = before not in (grade.mark, posted) and not is_automatic
        if replaces and not self._replace_changed:
            reason = (
                f"Someone {f'set {before}' if before else 'cleared the grade'} in Canvas, and that "
                f"stays. --replace-changed would post {grade.mark}."
            )
            return Step(user, before, held=reason)
        # Canvas lists a resubmission as ungraded until it gets a grade, even the same one.
        is_current = submission.grade_matches_current_submission or before == EXCUSED
        sets_mark = before != grade.mark or not is_current
        return Step(user, before, sets_mark, reference != grade.reference, replaces)

    def _reason_to_hold(self, submission: Submission, grade: Grade | None) -> str:
        mark = grade.mark if grade else ""
        if submission.excused and mark != EXCUSED:
            return "Excused in Canvas, and left so." if mark else ""
        if submission.submitted_at != (grade.student.timing.submitted if grade else None):
            return f"Handed in work since the graded pull. {_AGAIN}"
        if not grade or not mark:
            return _NOT_READY if grade and grade.student.attempts else ""
        if grade.student.attempts and self._live.timing(submission) != grade.student.timing:
            return f"The due date, the lateness or Canvas's late policy has changed. {_AGAIN}"
        allowed = (EXCUSED, "0", number(self._graded.total))
        if self._live.assignment.grading_type == "pass_fail" and mark not in allowed:
            return f"Complete/incomplete takes only all points or none, not {mark}. Set `score`."
        return ""

    def _last_posted(self, submission: Submission) -> tuple[str, str]:
        """The mark and the reference in our newest comment. A student's copy of one is not ours."""
        for comment in sorted(submission.submission_comments, key=lambda comment: -comment.id):
            is_staff = comment.author_id and comment.author_id not in self._live.submissions
            if is_staff and (line := _FIRST_LINE.search(comment.comment or "")):
                return line["score"] or EXCUSED, line["reference"]
        return "", ""


def _refuse_unfit(live: Class, total: float) -> None:
    assignment = live.assignment
    name, points = assignment.name, assignment.points_possible or 0
    if not assignment.published:
        raise UsageError(f"{name} is unpublished, so Canvas takes no grades for it.")
    if assignment.moderated_grading and not assignment.grades_published:
        raise UsageError(f"{name} is moderated, so Canvas takes only provisional grades for it.")
    if assignment.grading_type == "not_graded":
        raise UsageError(f"{name} is set to Not Graded. Give it points in Canvas. {_AGAIN}")
    if number(points) != number(total):
        raise UsageError(
            f"{name} has {number(points)} points in Canvas, but the grades are out of "
            f"{number(total)}. Set its points as they should be. {_AGAIN}"
        )
