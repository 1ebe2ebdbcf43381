"""Work out each student's terms from the assignment, the overrides and the time of submission."""

from grader.classroom.downloads import Attention, Entry
from grader.classroom.policy.lateness import Extension, days_late, penalty
from grader.classroom.policy.overrides import Override
from grader.classroom.policy.terms import Part, Terms
from grader.course.assignment import Assignment
from grader.text import some

_NO_OVERRIDE = Override(student="", place="")


class Rules:
    """Collects, as it goes, what it could not decide."""

    def __init__(self, assignment: Assignment, total: float | None) -> None:
        self._assignment = assignment
        self._total = total
        self._doubts: list[Attention] = []
        self._untimed: list[str] = []

    def terms(self, entry: Entry, override: Override | None, extension: Extension | None) -> Terms:
        override = override or _NO_OVERRIDE
        if override.extension is not None:
            extension = override.extension
        if override.days_late is None:
            percent, reason = self._penalty(entry, extension)
        else:
            percent, reason = penalty(self._assignment, override.days_late)
        return Terms(
            total=self._total,
            parts=tuple(
                Part(name, override.points.get(name), most)
                for name, most in self._assignment.manual.items()
            ),
            late_percent=percent,
            late_reason=reason,
            adjustment=override.adjustment,
            score=override.score,
            excused=override.excused,
            comment=override.comment,
        )

    def attention(self) -> list[Attention]:
        if not self._untimed:
            return self._doubts
        lacking = "a time of submission" if self._assignment.deadline else "a `deadline`"
        text = (
            f"For lack of {lacking}, no late penalty was applied to {some(self._untimed)}. "
            "The overrides file takes days_late."
        )
        return [*self._doubts, Attention("", text)]

    def _penalty(self, entry: Entry, extension: Extension | None) -> tuple[float, str]:
        assignment = self._assignment
        if not assignment.late_penalty:
            return 0, ""
        if entry.submitted and assignment.deadline:
            return penalty(assignment, days_late(assignment, entry.submitted, extension))
        if entry.late and not extension:
            return penalty(assignment, assignment.late_flag_days, "Marked late")
        if entry.late:
            text = (
                "Marked late, with an extension and no time of submission, so there is no penalty. "
                "If the extension was missed, set days_late in the overrides file."
            )
            self._doubts.append(Attention(entry.student, text))
        elif "canvas" not in entry.ids and entry.files:
            self._untimed.append(entry.student)
        return 0, ""
