"""The shipped course, for the tests in this folder."""

import importlib.util
from functools import cache
from pathlib import Path

from grader.course.course import load_course
from grader.submission.files import Submission

ROOT = Path(__file__).parents[2]
HARD_CASES = ROOT / "examples" / "hard_cases"
COURSE = load_course(ROOT / "solutions")
# All but the lab, which test_lab.py covers.
SCRIPTS = [exercise.id for exercise in COURSE.select() if not exercise.is_notebook]


@cache
def reference(exercise):
    spec = importlib.util.spec_from_file_location(exercise, COURSE.exercises[exercise].module)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def right_work(exercise):
    """A student's right solution, written apart from the reference."""
    return (HARD_CASES / "aardvark" / f"{exercise}.py").read_text()


def grade(judge, exercise, code):
    submission = Submission("student", {f"{exercise}.py": code.encode()})
    [result] = judge.grade(submission, only=[exercise]).result.exercises
    return result


def lost(result):
    """The points lost, by the name of each test that lost any."""
    return {
        test.id.rpartition("::")[2]: test.max_score - test.score
        for test in result.tests
        if test.score != test.max_score
    }
