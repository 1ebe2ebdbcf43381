"""An exported autograder at work: one submission in, `results.json` out."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.course.course import FULL_FOLDER, load_course
from grader.course.environment import departures
from grader.course.own_data import read_own
from grader.errors import GraderError
from grader.files import write_atomically
from grader.grades.policy import Part, StudentPolicy
from grader.gradescope.lateness import late_penalty_of
from grader.gradescope.results import results_of, tests_share
from grader.judge.judge import Judge
from grader.report.wording import number
from grader.results import Graded
from grader.submission.files import Submission
from grader.text import say

SETTINGS_NAME = "autograder.json"


class Settings(Struct, frozen=True):
    """What the export decided, beside the course."""

    assignment: str | None
    seed: str
    memory_mb: int


class Autograder:
    """`source` is the unpacked zip."""

    def __init__(self, source: Path) -> None:
        settings = msgspec.json.decode((source / SETTINGS_NAME).read_bytes(), type=Settings)
        course = load_course((source / FULL_FOLDER).resolve())
        limits = replace(course.config.limits, memory_mb=settings.memory_mb)
        config = replace(course.config, seed=settings.seed, limits=limits)
        self._course = replace(course, config=config)
        self._exercises = course.select(settings.assignment)
        self._assignment = config.assignments.get(
            settings.assignment or "", Assignment(exercises=[])
        )

    def departures(self) -> list[str]:
        return departures(self._course, self._exercises)

    def try_out(self, *, sandbox: bool | None) -> float:
        """Run every test on its reference, and return the most points that the tests can give."""
        # Missing work would simply score zero, but unreadable work brings out every broken test.
        nothing = Submission("nobody", {}, problem="There is no work.")
        result = self._judge(nothing, hidden=True, sandbox=sandbox).result
        return tests_share(self._policy().grade(result.score, result.max_score))

    def grade(self, top: Path) -> None:
        """Write no results after a grader error, which Gradescope's format cannot express."""
        percent, reason = late_penalty_of(top / "submission_metadata.json", self._assignment)
        submission = read_own(top / "submission", self._course)
        # Until hidden tests are shown, so are only those findings that owe nothing to them.
        is_open = self._assignment.show_hidden_tests == "visible"
        public = None if is_open else self._judge(submission, hidden=False).result
        graded = self._judge(submission, hidden=True)
        result = graded.result
        result.final = self._policy(percent, reason).grade(result.score, result.max_score)
        self._tell_staff(graded)
        rest = round(result.final.max_score * percent / 100 - (result.final.scaled or 0), 2)
        if self._assignment.manual and rest > 0:
            say(
                "The late penalty is more than the tests' points. "
                f"Take the other {number(rest)} off the hand-graded parts."
            )
        results = results_of(result, public, reason, self._assignment, self._course.config)
        (top / "results").mkdir(exist_ok=True)
        write_atomically(top / "results" / "results.json", msgspec.json.encode(results))

    def _judge(self, work: Submission, *, hidden: bool, sandbox: bool | None = True) -> Graded:
        with Judge(self._course, self._exercises, hidden=hidden, sandbox=sandbox) as judge:
            graded = judge.grade(work)
        faults = [
            f"{failure.exercise}, “{failure.test}”: {failure.detail}"
            for failure in graded.staff.failures
            if failure.outcome == "grader_error"
        ]
        if faults or graded.result.score is None:
            raise GraderError("\n".join(faults) or "Some tests could not run.")
        return graded

    def _policy(self, late_percent: float = 0, late_reason: str = "") -> StudentPolicy:
        return StudentPolicy(
            total=self._assignment.total,
            parts=tuple(Part(name, None, most) for name, most in self._assignment.manual.items()),
            late_percent=late_percent,
            late_reason=late_reason,
        )

    def _tell_staff(self, graded: Graded) -> None:
        causes = [text for texts in graded.staff.attention.values() for text in texts]
        unread = [graded.result.problem or "", *(note.text for note in graded.result.notes)]
        for line in dict.fromkeys(filter(None, [*self.departures(), *unread, *causes])):
            say(line)
        for failure in graded.staff.failures:
            say(f"\n{failure.exercise}, “{failure.test}”: {failure.detail}")
