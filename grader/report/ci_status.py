"""Whether a result fails a CI job. Unattempted work fails it only with `require_all`."""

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
    """The tests that fail the job. A function with a finding, say a misspelt name, is attempted."""
    explained = {finding.function for finding in exercise.findings}
    return [
        test
        for test in exercise.tests
        if test.outcome not in ("passed", "grader_error")
        and (test.outcome != "not_attempted" or require_all or explained & {"", test.function})
    ]


def headline(result: Result) -> str:
    """The score, and how far the work has come."""
    statuses = [wording.exercise_status(exercise) for exercise in result.exercises]
    passed = f"{statuses.count('passed')} of {count(len(statuses), 'exercise')} passed"
    untouched = statuses.count("not_attempted")
    progress = f"{passed}, {untouched} not attempted" if untouched else passed
    return f"{wording.score_title(result)}: {wording.score(*wording.overall(result))} ({progress})"
