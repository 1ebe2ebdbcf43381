"""Whether a result fails a job. Work that has not begun does not, unless all is required."""

from typing import Literal

from grader.report import wording
from grader.results import ExerciseResult, Result, TestResult
from grader.text import count

# As GitHub names the states of a commit.
State = Literal["success", "failure", "error"]


def state_of(result: Result, *, require_all: bool) -> State:
    if result.score is None:
        return "error"
    failing = any(failures(exercise, require_all=require_all) for exercise in result.exercises)
    return "failure" if failing else "success"


def failures(exercise: ExerciseResult, *, require_all: bool) -> list[TestResult]:
    """A function that has a finding, such as a misspelt name, counts as attempted."""
    explained = {finding.function for finding in exercise.findings}
    return [
        test
        for test in exercise.tests
        if test.outcome not in ("passed", "grader_error")
        and (test.outcome != "not_attempted" or require_all or explained & {"", test.function})
    ]


def headline(result: Result) -> str:
    """The score, and how far the work has come."""
    standings = [wording.exercise_status(exercise) for exercise in result.exercises]
    passed = f"{standings.count('passed')} of {count(len(standings), 'exercise')} passed"
    untouched = standings.count("not_attempted")
    progress = f"{passed}, {untouched} not attempted" if untouched else passed
    return f"{wording.score_title(result)}: {wording.score(*wording.overall(result))} ({progress})"
