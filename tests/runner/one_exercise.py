"""Shorthand for a course of one exercise, and for reading what a student gets from it."""

from contextlib import contextmanager

import msgspec

from grader.submission.files import Submission
from tests.tables import open_judge, write_course


@contextmanager
def judge_of(folders, reference, public, hidden, settings=""):
    files = {"tables": reference, "test_public": public, "test_hidden": hidden, "mistakes": ""}
    with open_judge(write_course(folders.mktemp("course"), settings, **files)) as judge:
        yield judge


class Marked:
    """One graded submission. Tests go by their names without `test_`."""

    def __init__(self, judge, work):
        files = work if isinstance(work, dict) else {"tables.py": work}
        encoded = {name: text.encode() for name, text in files.items()}
        self.graded = judge.grade(Submission("student", encoded))
        [self.exercise] = self.graded.result.exercises
        self.findings = self.exercise.findings
        self.outcomes = {_name(test): test.outcome for test in self.exercise.tests}
        self.failed = {name for name, outcome in self.outcomes.items() if outcome != "passed"}
        titles = {test.title: _name(test) for test in self.exercise.tests}
        self.for_staff = {titles[failure.test]: failure for failure in self.graded.staff.failures}
        self.shown = msgspec.json.encode(self.graded.result).decode()


def _name(test):
    return test.id.partition("::test_")[2]


def changed(text, old, new):
    assert old in text
    return text.replace(old, new)
