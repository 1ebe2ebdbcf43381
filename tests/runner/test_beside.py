"""`student.beside`: a test's function that runs with the student's globals."""

import msgspec
import pytest

from grader.submission.files import Submission
from tests.authoring.commands import grader
from tests.tables import SECRET, open_judge, write_course

REFERENCE = '''
"""# Squares"""

# given
LIMIT = 3

def squares(n): return [k * k for k in range(1, n + 1)]
def total(n): return sum(squares(n))
'''
PUBLIC = """
import inspect
import unittest.mock
import numpy as np

SCALE = 10

def double(n): return 2 * n

def test_mock(student):
    def calls(n):
        with unittest.mock.patch.dict(globals(), squares=unittest.mock.Mock(return_value=[7])):
            return total(n)
    assert student.beside(calls, 4) == 7

def test_deleting(student):
    def check():
        global squares
        kept = squares
        del squares
        try:
            total(1)
        except NameError:
            return
        finally:
            squares = kept
        assert False, "Call `squares`."
    student.beside(check)

def test_what_the_test_has(student):
    offset = 1
    first, second = (lambda: LIMIT), (lambda n=2: np.array(squares(double(n))) * SCALE + offset)
    assert student.beside(second, n=1).tolist() == [11, 41]
    assert student.beside(first) == 3
    assert not student.beside(lambda: {"np", "SCALE", "offset", "make"} & set(globals()))

def test_library_functions(student):
    assert "def total(n)" in student.beside(inspect.getsource, student.total)
    with student.beside(open, "note.txt", mode="w") as file:
        file.write("there")
    assert student.read_file("note.txt") == "there"

def test_coroutine(student):
    async def later(): return total(2)
    assert student.beside(later) == 5
"""
HIDDEN = f"""
def test_secret(student):
    def secret_check():
        assert total(2) == 5, "{SECRET}"
    student.beside(secret_check)

def test_student_inside(student):
    student.beside(lambda: student.total(1))

def test_no_function(student):
    student.beside("total(1)")
"""
RIGHT = REFERENCE.replace("LIMIT = 3", "")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("beside")
    return write_course(
        folder, tables=REFERENCE, test_public=PUBLIC, test_hidden=HIDDEN, mistakes=""
    )


@pytest.fixture(scope="module")
def judge(course):
    with open_judge(course) as opened:
        yield opened


def graded(judge, code):
    return judge.grade(Submission("student", {"tables.py": code.encode()}))


def outcomes(graded):
    return {
        test.id.partition("::test_")[2]: test.outcome for test in graded.result.exercises[0].tests
    }


def test_right_work_passes_and_misuse_names_the_fix(judge):
    right = graded(judge, RIGHT)
    failed = {name for name, outcome in outcomes(right).items() if outcome != "passed"}
    assert failed == {"student_inside", "no_function"}
    inside, text = (failure.detail for failure in right.staff.failures)
    assert "not `student.total`" in inside
    assert "takes a function" in text


def test_a_failed_assertion_gives_its_message(judge):
    wrong = graded(judge, RIGHT.replace("sum(squares(n))", "sum(k * k for k in range(n + 1))"))
    assert outcomes(wrong)["mock"] == outcomes(wrong)["deleting"] == "failed"
    assert "Call `squares`." in [test.reason for test in wrong.result.exercises[0].tests]


def test_an_unwritten_function_is_not_attempted(judge):
    assert outcomes(graded(judge, "def squares(n): return [1, 4]"))["coroutine"] == "not_attempted"


@pytest.mark.parametrize(
    "body",
    ["return 0", "import sys; code = sys._getframe(1).f_code; raise ValueError(code.co_consts)"],
    ids=["wrong", "tells what calls it"],
)
def test_hidden_code_stays_hidden(judge, body):
    wrong = graded(judge, RIGHT.replace("return sum(squares(n))", body))
    shown = msgspec.json.encode(wrong.result).decode()
    assert str(SECRET) in "".join(failure.detail for failure in wrong.staff.failures)
    assert str(SECRET) not in shown
    assert "secret_check" not in shown


@pytest.mark.slow
def test_verify_lists_the_tests_that_a_student_could_forge(tmp_path):
    public = "def test_judged(student): assert student.total(2) == 5"
    hidden = "def test_there(student): assert student.beside(lambda: total(3)) == 14"
    files = {"tables": REFERENCE, "test_public": public, "test_hidden": hidden, "mistakes": ""}
    grader("build", "--course", course := write_course(tmp_path, **files))
    for _ in ("afresh", "remembered"):
        listed = grader("verify", "--course", course).partition("could forge")[2]
        assert "test_hidden.py::test_there" in listed
        assert "test_judged" not in listed
