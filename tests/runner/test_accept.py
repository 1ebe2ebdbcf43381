"""What None from an `accept` means."""

from grader.course.course import open_course
from grader.judge.judge import Judge
from tests.authoring.commands import grader
from tests.runner.one_exercise import Marked
from tests.tables import write_course

REFERENCE = '"""# Codes"""\ndef code(): return "A1"\n'
TESTS = """
import re
import numpy as np

def test_match(student): student.code.agrees(accept=lambda code: re.fullmatch("[A-Z][0-9]", code))
def test_asserts(student): student.code.agrees(accept=lambda code: np.testing.assert_equal(len(code), 2))
"""


def test_none_is_a_yes_only_if_the_reference_got_it_too(tmp_path):
    files = {"tables": REFERENCE, "test_public": TESTS, "test_hidden": TESTS, "mistakes": ""}
    grader("build", "--course", write_course(tmp_path, **files))
    for folder in ("solutions", "exercises"):
        course = open_course(tmp_path / folder)
        with Judge(course, course.select(), hidden=course.is_full) as judge:
            for code, failed in {"B2": set(), "??": {"match"}, "?": {"match", "asserts"}}.items():
                assert Marked(judge, f"def code(): return {code!r}").failed == failed
