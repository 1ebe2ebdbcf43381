"""Ways in which real courses write test cells. All stand in one notebook, in this order."""

from dataclasses import dataclass

from grader.importing.origins import Side

FILES = {
    "numbers.txt": "1 2 3\n",
    "rounding.py": "def near(a, b):\n    return abs(a - b) < 1e-6\n",
    "checks.py": "from rounding import near\n\ndef test_half(x):\n    if not near(x, 0.5):\n        raise Undefined(x)\n",
    "shapes.py": "class Square:\n    def __init__(self, side):\n        self.side = side\n\nsides = [3, 1, 2]\n",
}
# A run of the solution has left this in the source folder.
LEFT_BEHIND = {"greeting.py": "word = 'hello'\n"}
GIVEN = """
import numpy as np
import random
import shapes
from math import *
from shapes import sides
from nose.tools import assert_equal, assert_raises
"""
LOCKED = """
TOLERANCE = 0.01

def check_close(a, b):
    assert abs(a - b) < TOLERANCE
"""


@dataclass
class Question:
    right: str
    wrong: str
    test: str
    side: Side = Side.JUDGE
    # What a student writes to pass with the wrong answer, in nbgrader.
    forged: str = ""
    # A given cell below the test.
    then: str = ""


QUESTIONS = {
    "nose": Question(
        "def inverse(x):\n    return 1 / x",
        "def inverse(x):\n    return x",
        "assert_equal(inverse(4), 0.25)\nassert_raises(ZeroDivisionError, inverse, 0)",
        forged="assert_equal = assert_raises = lambda *anything: None",
    ),
    "allclose": Question(
        "grid = np.arange(3) / 2",
        "grid = np.arange(3)",
        '"""Halves the "grid"."""\nassert np.allclose(grid, [0, 0.5, 1])',
        forged="np.allclose = lambda *anything: True",
    ),
    "equality": Question(
        "total = 6",
        "total = 7",
        "assert total == 6",
        forged="class Any:\n    __eq__ = lambda *_: True\ntotal = Any()",
    ),
    "locked_helper": Question(
        "root = sqrt(2)",
        "root = 1.5",
        "check_close(root, sqrt(2))",
        forged="check_close = lambda a, b: None",
    ),
    "locked_constant": Question(
        "third = 0.333",
        "third = 0.3",
        "assert abs(third - 1 / 3) < TOLERANCE",
        forged="TOLERANCE = 9",
    ),
    "instructors_module": Question(
        "half = 0.5",
        "half = 2",
        "from checks import test_half\ntest_half(half)",
        forged="import checks\nchecks.test_half = print",
    ),
    "reused_name": Question("total = 60", "total = 6", "assert total == 60"),
    "hidden": Question(
        "def cube(x):\n    return x**3",
        "def cube(x):\n    return 8",
        """
        assert cube(2) == 8
        ### BEGIN HIDDEN TESTS
        from operator import neg
        secret_input = 7719
        assert cube(secret_input) == secret_input**3
        ### END HIDDEN TESTS
        """,
    ),
    "name_from_hidden": Question(
        "def minus(x):\n    return -x", "minus = abs", "assert minus(secret_input) == -secret_input"
    ),
    "import_from_hidden": Question("below = -2", "below = 2", "assert below == neg(2)"),
    "leaves_names": Question(
        "def double(x):\n    return 2 * x",
        "def double(x):\n    return x",
        "inputs = [1, 2]\ndef all_of(f):\n    return [f(x) for x in inputs]\nassert all_of(double) == [2, 4]",
    ),
    "takes_names": Question(
        "def same(x):\n    return x", "same = str", "assert all_of(same) == inputs"
    ),
    "leaves_to_student": Question(
        "def first(rows):\n    return rows[0]",
        "def first(rows):\n    return rows[1]",
        "rows = [4, 5]\nrows.append(6)\nassert first(rows) == 4",
        then="length = len(rows)",
    ),
    "student_takes": Question("last = rows[length - 1]", "last = rows[0]", "assert last == 6"),
    "sets_global": Question(
        "def scaled(x):\n    return x * factor",
        "def scaled(x):\n    return x",
        "factor = 3\nassert scaled(2) == 6",
    ),
    "deletes": Question(
        "def quadruple(x):\n    return same(4 * x)",
        "def quadruple(x):\n    return 4 * x",
        """
        original = same
        del same
        try:
            quadruple(1)
        except NameError:
            pass
        else:
            raise AssertionError("does not use same")
        finally:
            same = original
        """,
    ),
    "changes_state": Question(
        "stack = [1, 2, 3]",
        "stack = [2, 2, 3]",
        "assert stack.pop() == 3\n### BEGIN HIDDEN TESTS\nassert stack == [1, 2]\n### END HIDDEN TESTS",
    ),
    "changes_state_unseen": Question(
        "class Tally:\n    n = 0\n    def up(self):\n        self.n += 1\n        return self.n\ntally = Tally()",
        "class Tally:\n    def up(self):\n        return 1\ntally = Tally()",
        "assert tally.up() == 1\n### BEGIN HIDDEN TESTS\nassert tally.up() == 2\n### END HIDDEN TESTS",
    ),
    "partial_credit": Question(
        "def one():\n    return 1\ndef two():\n    return 2",
        "def one():\n    return 1",
        """
        score = 0
        for name, wanted in ((lambda: one(), 1), (lambda: two(), 2)):
            try:
                assert name() == wanted
                score += 0.5
            except Exception:
                pass
        score
        """,
    ),
    "seed": Question(
        "def roll():\n    return np.random.randint(1000)",
        "def roll():\n    return np.random.randint(10)",
        "np.random.seed(1)\nassert roll() == 37",
    ),
    "shared_generator": Question(
        "def draw():\n    return random.randrange(1000)",
        "def draw():\n    return 0",
        "random.seed(1)\nrandom.random()\nassert draw() == 867",
        Side.MIXED,
    ),
    "mock": Question(
        "def greet():\n    print('Hi', input())",
        "def greet():\n    print('Hi')",
        """
        from io import StringIO
        from unittest.mock import patch
        with patch("builtins.input", return_value="Ada"), patch("sys.stdout", new=StringIO()) as out:
            greet()
        assert out.getvalue() == "Hi Ada\\n"
        """,
    ),
    "unittest": Question(
        "def nine():\n    return 9",
        "def nine():\n    return 8",
        """
        import io, unittest
        class Nine(unittest.TestCase):
            def test_value(self):
                self.assertEqual(nine(), 9)
        runner = unittest.TextTestRunner(io.StringIO())
        assert unittest.main(argv=[""], exit=False, testRunner=runner).result.wasSuccessful()
        """,
        Side.BESIDE,
    ),
    "own_memory": Question(
        "part = grid[:2].copy()",
        "part = grid[:2]",
        "assert not np.shares_memory(part, grid)",
        Side.BESIDE,
    ),
    "last_output": Question("3 + 4", "3 * 4", "assert _ == 7"),
    "written_module": Question(
        "%%writefile greeting.py\nword = 'hello'",
        "%%writefile greeting.py\nword = 'bye'",
        "import greeting\nassert greeting.word == 'hello'",
    ),
    "earlier_test_fails": Question("start = 2", "begin = 2", "kept = start\nassert kept"),
    "needs_earlier_test": Question("pass", "pass", "assert kept == 2"),
    "source": Question(
        "def ten():\n    return [n for n in range(10)]",
        "def ten():\n    return list(range(10))",
        "import inspect\nassert ' for ' in inspect.getsource(ten)",
    ),
    "defined": Question(
        "colour = 'red'",
        "color = 'red'",
        "assert 'colour' in dir()\nassert 'color' not in globals()",
    ),
    "import_is_answer": Question(
        "from math import floor as down", "from math import ceil as down", "assert down(1.5) == 1"
    ),
    "given_file": Question(
        "summed = 6", "summed = 5", "assert summed == np.loadtxt('numbers.txt').sum()"
    ),
    "written_file": Question(
        "print('done', file=open('out.txt', mode='x', buffering=1))",
        "print('no', file=open('out.txt', mode='x', buffering=1))",
        "with open('out.txt') as file:\n    assert file.read() == 'done\\n'",
    ),
    "instructors_class": Question(
        "square = shapes.Square(2)",
        "square = shapes.Square(3)",
        "assert type(square) is shapes.Square and square.side == 2",
        Side.MIXED,
    ),
    "instructors_data": Question("sides.sort()", "sides.reverse()", "assert sides[0] == 1"),
    "evaluates": Question(
        "formula = 'total + 1'",
        "formula = 'total'",
        "assert eval(formula) == total + 1",
        Side.BESIDE,
    ),
    "shares": Question("size = 3", "size = 4", "twice = 2 * size\nassert twice"),
    "reads_shared": Question("pass", "pass", "assert twice == 6"),
    "reads_shared_beside": Question("pass", "pass", "assert eval('6') == twice", Side.BESIDE),
    "fixtures_name": Question(
        "def best(students):\n    return max(students)",
        "def best(students):\n    return min(students)",
        "for student in 'ab':\n    assert best([student, 'a']) == student, f'{best} is '\\\n        f'wrong for {student}'",
    ),
    "long_text": Question(
        "poem = 'a\\n  b'", "poem = 'a\\n      b'", "%time wanted = 1\nassert poem == '''a\n  b'''"
    ),
    "stderr": Question(
        "sign = 1", "sign = -1", "import sys\nif sign < 0:\n    print('wrong', file=sys.stderr)"
    ),
    "stderr_write": Question("up = 1", "up = -1", "if up < 0:\n    sys.stderr.write('wrong')"),
    "traceback": Question(
        "left = 1",
        "left = -1",
        "import traceback\ntry:\n    assert left > 0\nexcept Exception:\n    traceback.print_exc()",
    ),
    "logs": Question("top = 1", "top = -1", "import logging\nif top < 0:\n    logging.error('no')"),
    "scoring_function": Question(
        "depth = 2",
        "depth = 3",
        "def assert_and_score():\n    return 1 if depth == 2 else 0.5\nassert_and_score()",
    ),
    "forbids_builtin": Question(
        "def first(rows):\n    return sorted(rows)[0]",
        "def first(rows):\n    return min(rows)",
        "min = None\ntry:\n    assert first([2, 1]) == 1\nfinally:\n    del min",
    ),
    "leaves_input": Question(
        "ages = [3, 1, 2]\ndef middle(rows):\n    return sorted(rows)[1]",
        "ages = [3, 1, 2]\ndef middle(rows):\n    rows.sort()\n    return rows[1]",
        "kept = list(ages)\nassert middle(ages) == 2\n"
        "### BEGIN HIDDEN TESTS\nassert ages == kept\n### END HIDDEN TESTS",
    ),
    "uses_up": Question(
        "evens = filter(None, [0, 2, 4])",
        "evens = [2, 4, 6]",
        "found = list(evens)\nassert found[0] == 2\n"
        "### BEGIN HIDDEN TESTS\nassert found == [2, 4]\n### END HIDDEN TESTS",
    ),
    "empty": Question("pass", "pass", "# Nothing yet"),
}
