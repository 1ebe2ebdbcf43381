"""A small course, and shorthand for grading on it."""

import json
from textwrap import dedent

from grader.course.course import open_course
from grader.judge.judge import Judge
from grader.submission.files import Submission

SECRET = 987_654_321

REFERENCE = '''
"""# Tables"""
import numpy as np

def center(table):
    """Give each column mean zero."""
    return table - table.mean(axis=0)

def span(low, high, step=1):
    """Count the steps."""
    if high < low:
        raise ValueError("backwards")
    return (high - low) // step + 1
'''
PUBLIC = '''
def tables(rng, size):
    return {"table": rng.permutation((size + 2) * (size + 3)).reshape(size + 2, -1) * 1.25}

def ranges(rng, size):
    low = int(rng.integers(1, 9))
    case = {"low": low, "high": low + int(rng.integers(3, 9 + 99 * size))}
    return case | ({"step": int(rng.integers(2, 5))} if size > 1 else {})

def test_center(student):
    """Centres columns"""
    student.center.agrees(on=tables, keeps_arguments=True)

def test_span(student):
    """Counts steps"""
    student.span.call(1, 5).gives(5)
    student.span.agrees(on=ranges)
'''
HIDDEN = f'''
import pytest
from .test_public import ranges, tables

@pytest.mark.points(4)
def test_center(student):
    """Centres any table"""
    student.center.agrees(on=tables)

@pytest.mark.points(1)
def test_center_keeps(student):
    """Keeps its input"""
    student.center.agrees(on=tables, keeps_arguments=True)

@pytest.mark.points(2)
@pytest.mark.hint("Try large numbers.")
@pytest.mark.parametrize("high", [{SECRET}, {SECRET + 1}])
def test_large(student, high):
    """Counts far"""
    assert student.span(1, high) == high

@pytest.mark.points(2)
def test_span(student):
    """Counts any steps"""
    student.span.agrees(on=ranges, integers=True)

@pytest.mark.points(1)
def test_backwards(student):
    """Refuses a backwards range"""
    assert student.span(3, 3) == 1
    with pytest.raises(ValueError):
        student.span(3, 2)
'''
MISTAKES = '''
from grader import mistake

@mistake("center", hint="Which axis runs down a column?")
def centres_rows(table):
    """You centred each row."""
    return table - table.mean(axis=1, keepdims=True)
'''
CENTER = "import numpy as np\ndef center(table):\n    return table - table.mean(axis=0)\n"
SPAN = (
    "def span(low, high, step=1):\n    if high < low:\n        raise ValueError\n"
    "    return (high - low) // step + 1\n"
)
RIGHT = CENTER + SPAN


def write_course(root, settings="", **files):
    folder = root / "solutions"
    (folder / "tables").mkdir(parents=True)
    (folder / "course.toml").write_text(
        f'title = "Tables"\nseed = "s3cret-seed"\nexercises = ["tables"]\n{settings}'
    )
    default = {
        "tables": REFERENCE,
        "test_public": PUBLIC,
        "test_hidden": HIDDEN,
        "mistakes": MISTAKES,
    }
    for name, text in (default | files).items():
        (folder / "tables" / f"{name}.py").write_text(dedent(text))
    return folder


def open_judge(folder, **options):
    course = open_course(folder)
    return Judge(course, course.select(), **options)


def grade(judge, work):
    """`work` is the text of one file, or several files by name."""
    files = work if isinstance(work, dict) else {"tables.py": work}
    files = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in files.items()
    }
    return judge.grade(Submission("student", files)).result


def with_center(body, top=""):
    """A right `span`, beside a `center` with this body."""
    lines = "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
    return f"import os, sys\nimport numpy as np\n{dedent(top)}\ndef center(table):\n{lines}{SPAN}"


def scores(result):
    by_function = {}
    for test in result.exercises[0].tests:
        by_function[test.function] = by_function.get(test.function, 0) + test.score
    return by_function


def notebook(*cells, **top):
    code = [{"cell_type": "code", "source": cell, "outputs": []} for cell in cells]
    return json.dumps({"cells": code, "nbformat": 4, "nbformat_minor": 2} | top)
