"""A course of small tasks with no declared mistakes, and shorthand for handing in a function."""

from textwrap import dedent

from grader.submission.files import Submission
from tests.authoring.commands import write

SECRET = 918_273_645

REFERENCE = '''
"""# Basics"""
import numpy as np

def total(numbers):
    return sum(numbers)

def mean(numbers):
    return total(numbers) / len(numbers)  # a comment of the reference

def row_sums(table):
    return table.sum(axis=1)

def shifted(table):
    return table[1:] - table[:-1]

def clipped(table):
    return np.maximum(table, 0)

def tally(text):
    words = text.lower().split()
    return {word: words.count(word) for word in words}

def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def is_prime(n):
    return n > 1 and all(n % d for d in range(2, n))

def distinct(items):
    return list(dict.fromkeys(items))

class Account:
    def __init__(self):
        self.balance = 0

    def deposit(self, amount):
        self.balance += amount
        return self.balance
'''
PUBLIC = """
def lists(rng, size):
    return {"numbers": rng.integers(1, 50, size + 2).tolist()}

def tables(rng, size):
    return {"table": rng.integers(-20, 20, (size + 2, size + 3)) * 0.5}

def test_total(student):
    student.total.agrees(on=lists)

def test_mean(student):
    student.mean.agrees(on=lists)

def test_row_sums(student):
    student.row_sums.agrees(on=tables)

def test_shifted(student):
    student.shifted.agrees(on=tables)

def test_clipped(student):
    student.clipped.agrees(on=tables, keeps_arguments=True)

def test_tally(student):
    assert student.tally("to be or not to be") == {"to": 2, "be": 2, "or": 1, "not": 1}
    assert student.tally("Ho ho") == {"ho": 2}
    assert student.tally("") == {}

def test_fibonacci(student):
    assert [student.fibonacci(n) for n in range(8)] == [0, 1, 1, 2, 3, 5, 8, 13]

def test_is_prime(student):
    for n in range(12):
        assert student.is_prime(n) == (n in (2, 3, 5, 7, 11))

def test_distinct(student):
    assert isinstance(student.distinct([2, 2]), list | set)
    assert student.distinct([3, 1, 3, 2]) == [3, 1, 2]
    assert student.distinct([5, 5]) == [5]

def test_account(student):
    account = student.Account()
    assert account.deposit(5) == 5
    assert account.deposit(7) == 12
    assert account.balance == 12
"""
HIDDEN = f"""
from .test_public import lists

def test_total(student):
    student.total.agrees(on=lists)
    assert student.total([{SECRET}, 1]) == {SECRET + 1}

def test_mean(student):
    assert student.mean([{SECRET}, {SECRET}]) == {SECRET}
"""
GENERAL_HINT = "Keep a running sum."


def write_basics(root, settings=""):
    files = {
        "course.toml": 'title = "Basics"\nseed = "a-long-secret"\nexercises = ["basics"]\n'
        f"{settings}\n[limits]\nseconds = 0.2\n",
        "basics/basics.py": REFERENCE,
        "basics/test_public.py": PUBLIC,
        "basics/test_hidden.py": HIDDEN,
        "basics/hints.toml": f'total = ["{GENERAL_HINT}"]',
    }
    write(root / "solutions", files)
    return root / "solutions"


def graded(judge, code):
    """`code` is the student's whole file."""
    result = judge.grade(Submission("ada", {"basics.py": dedent(code).lstrip().encode()}))
    assert "faulty line" not in str(result.staff.attention)
    return result


def findings(judge, code):
    return graded(judge, code).result.exercises[0].findings


def marked_lines(code):
    """The numbers of the lines that end in `# !`."""
    lines = dedent(code).lstrip().split("\n")
    return [number for number, line in enumerate(lines, 1) if line.endswith("# !")]
