"""`agrees` and `gives`: what is compared, and with which of the reference's answers."""

import msgspec
import pytest

from grader.authoring.build import build
from grader.course.course import open_course
from tests.tables import CENTER, RIGHT, SECRET, SPAN, grade, open_judge, with_center, write_course

REFERENCE = '''
"""# Agreeing"""
from dataclasses import dataclass

# given
@dataclass
class Point:
    x: int
    y: int

# given
class Term:
    def __init__(self, power): self.power = power
    def __str__(self): return f"x^{self.power}"

class Refused(Exception):
    """No."""

_tickets = []

def corner(n): return Point(n, 2 * n)
def norm(point): return abs(point.x) + abs(point.y)
def evens(n): yield from range(0, 2 * n, 2)
def term(n): return Term(n + 1)
def digits(n): return [int(digit) for digit in str(n)]
def apply(functions, x): return [function(x) for function in functions]
def pick(): return 3
def square(n): return n * n
def cube(n): return n**3
async def later(n): return 2 * n

async def ticks(n):
    for k in range(n):
        yield k

def check(n):
    if n % 2:
        raise Refused
    return n

def ticket():
    _tickets.append(None)
    return len(_tickets)
'''
PUBLIC = """
import math
from dataclasses import dataclass
import numpy as np

@dataclass
class Point:
    x: int
    y: int

def numbers(rng, size):
    return {"n": rng.integers(1, 5 + 9 * size)}

def functions(rng, size):
    slope = int(rng.integers(2, 9))
    return {"functions": [lambda x: slope * x, np.sin, math.sqrt], "x": size}

def test_record(student):
    student.corner.agrees(on=numbers)
    student.corner.call(1).gives(Point(1, 2))

def test_record_as_argument(student):
    student.norm.agrees(on=lambda rng, size: {"point": Point(size, -1)}, keeps_arguments=True)

def test_iterator(student):
    student.evens.agrees(on=numbers)
    student.evens.call(2).gives([0, 2])

def test_meaning(student):
    student.term.agrees(on=numbers, meaning=lambda result, n: str(result), cases=4)

def test_types(student):
    student.digits.agrees(on=numbers, same_types=True)

def test_functions(student):
    student.apply.agrees(on=functions, cases=4)

def test_async(student):
    student.later.agrees(on=numbers, cases=4)
    student.ticks.agrees(on=numbers, cases=4)

def test_own_exception(student):
    student.check.agrees(on=numbers, raises=student.Refused)

def test_branch(student):
    if student.pick() == 3:
        student.square.agrees(on=numbers)
    student.cube.agrees(on=numbers)

def test_loop(student):
    for n in [2, 5] if student.pick() == 3 else [5, 2]:
        student.square.agrees(on=lambda rng, size: {"n": n + size}, cases=4)

def test_repeated(student):
    student.square.agrees(on=[{"n": -1}])
    student.square.agrees(on=[{"n": -1}])

def test_object(student):
    assert student.term(1).power == 2
"""
HIDDEN = f"""
from .test_public import *

def test_steered(student):
    n = student.pick() + {SECRET}
    student.cube.agrees(on=lambda rng, size: dict(n=n + size))

def test_state(student):
    student.ticket.agrees()
    student.ticket.agrees()
    if student.pick() != 3:
        student.ticket.agrees()
"""
WORKS = {
    "the reference": ({}, ""),
    "another path": ({"return 3": "return 4", "yield from range": "return range"}, ""),
    "wrong contents": (
        {"Point(n, 2 * n)": "Point(n, n)", "2 * n, 2)": "n, 2)", "Term(n + 1)": "Term(n)"},
        "record iterator meaning object",
    ),
    "wrong kinds": (
        {
            "[int(digit) for digit in str(n)]": "tuple(map(int, str(n)))",
            "raise Refused": "raise Exception",
            "async def later": "def later",
            "function(x) for": "x for",
        },
        "types own_exception async functions",
    ),
    "wrong on another path": ({"return 3": "return 4", "n**3": "n**2"}, "branch steered"),
    "wrong when repeated": (
        {
            "square(n): return n * n": "square(n, seen=[]): return seen.append(n) or n * n * (seen.count(-1) < 2 or n > 0)"
        },
        "repeated",
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {"tables": REFERENCE, "test_public": PUBLIC, "test_hidden": HIDDEN, "mistakes": ""}
    return write_course(tmp_path_factory.mktemp("agrees"), **files)


@pytest.fixture(scope="module")
def judge(folder):
    with open_judge(folder) as opened:
        yield opened


@pytest.fixture(scope="module")
def students_judge(folder):
    course = open_course(folder)
    build(course, course.select(), overwrite=False)
    with open_judge(folder.with_name("exercises"), hidden=False) as opened:
        yield opened


def failures(judge, changes):
    work = REFERENCE
    for old, new in changes.items():
        assert old in work
        work = work.replace(old, new)
    assert [test.fault for test in judge.runner(judge._exercises[0]).tests if test.fault] == []
    result = grade(judge, work)
    assert str(SECRET)[:-1] not in repr(result)
    tests = [test for test in result.exercises[0].tests if test.outcome != "passed"]
    assert "grader_error" not in [test.outcome for test in tests]
    return {test.id.partition("::test_")[2] for test in tests}


@pytest.mark.parametrize(("changes", "failing"), WORKS.values(), ids=WORKS)
def test_just_the_wrong_functions_fail(judge, students_judge, changes, failing):
    assert failures(judge, changes) == {*failing.split()}
    assert failures(students_judge, changes) == {*failing.split()} - {"steered"}


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("object()", "`meaning`"),
        ("[1, {2: len}]", "`meaning`"),
        ("(loop := []).append(loop) or loop", "contains itself"),
        ("iter(int, 1)", "too long"),
    ],
    ids=["object", "nested object", "cycle", "endless iterator"],
)
def test_a_result_that_cannot_be_compared_is_a_grader_error(tmp_path, result, words):
    work = f"def make(): return {result}"
    tests = {"test_public": "", "test_hidden": "def test_make(student): student.make.agrees()"}
    with open_judge(write_course(tmp_path, tables=work, mistakes="", **tests)) as judge:
        assert grade(judge, work).score is None
        assert words in judge.runner(judge._exercises[0]).tests[0].fault


def test_results_are_equal_without_the_shortcuts(tmp_path, monkeypatch):
    rows = with_center("return table - table.mean(axis=1, keepdims=True)")
    in_place = with_center("table -= table.mean(axis=0)\nreturn table")
    works = [RIGHT, rows, in_place, CENTER + SPAN.replace("//", "/"), rows, RIGHT, in_place]
    folder = write_course(tmp_path)

    def results():
        with open_judge(folder) as judge:
            return [msgspec.to_builtins(grade(judge, work)) for work in works]

    with_shortcuts = results()
    # Without shared case results, nothing that is made from one is used twice either.
    monkeypatch.setattr("grader.runner.case_set.REMEMBERED_ANSWERS", 0)
    monkeypatch.setattr("grader.runner.answer_key._by_generator", lambda comparison: None)
    assert results() == with_shortcuts
