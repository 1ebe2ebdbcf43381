"""Students whose loss may come from the grading machine are listed, with the fix."""

import ast
import sys

import numpy as np
import pytest

from grader.course.course import load_course
from grader.judge.judge import Judge
from grader.submission.files import Submission
from grader.submission.newer_syntax import newer_syntax
from tests.batch.school import School

SYNTAX = {
    "own quotes": ('x = f"{d["a"]}"', (3, 12)),
    "own quotes in a format": ("x = f'{v:{d['w']}}'", (3, 12)),
    "backslash": ("x = f\"{'\\n'.join(v)}\"", (3, 12)),
    "line break": ('x = f"{1 +\n 2}"', (3, 12)),
    "comment": ('x = f"""{1 # one\n}"""', (3, 12)),
    "type": ("type Pair = tuple[int, int]", (3, 12)),
    "generic function": ("def f[T](x: T): pass", (3, 12)),
    "generic class": ("class Box[T: list[int]]: pass", (3, 12)),
    "default": ("class Box[T = int]: pass", (3, 13)),
    "t-string": ('x = t"{v}"', (3, 14)),
    "except": ("try: pass\nexcept KeyError, OSError: pass", (3, 14)),
    "other quotes": ("x = f\"{d['a']:#x} {{\" + '\"'", None),
    "lambda and slice": ("x = f'{(lambda: v[1:])()!r:>{w}}\\n'", None),
    "in a string": ('x = """\ntype X = int\n"""  # def f[T](x)', None),
    "named type": ("type = 3; print(type, not't')", None),
}
SLIPS = {
    "open brace": 'print(f"{x")\nprint("}")',
    "python 2": "except ValueError, error:",
    "open": "x = 'a",
}


@pytest.mark.parametrize(("code", "since"), SYNTAX.values(), ids=SYNTAX)
def test_new_syntax_is_dated_as_python_does(code, since):
    assert max((feature.since for _, feature in newer_syntax(code, (3, 11))), default=None) == since
    if since and since > sys.version_info[:2]:
        with pytest.raises(SyntaxError):
            ast.parse(code)
    else:
        ast.parse(code)


@pytest.mark.parametrize("code", SLIPS.values(), ids=SLIPS)
def test_an_ordinary_slip_is_no_new_syntax(code):
    assert newer_syntax(code, (3, 11)) == []


@pytest.fixture(scope="module")
def causes(tmp_path_factory):
    course = load_course(School(tmp_path_factory.mktemp("environment")).course)
    with Judge(course, course.select(ids=["negate"])) as judge:

        def listed(code):
            graded = judge.grade(Submission("ada", {"negate.py": code.encode()}))
            return graded.staff.attention.get("negate", [])

        yield listed


def negate(result, before="", inside=""):
    return f"{before}\ndef negate(x):\n    {inside}\n    return {result}\n"


GONE = "concat" if np.__version__ < "2" else "product"
MISSING, VERSION = "Missing library: `absent`", "another version of numpy"
CASES = {
    "used": (negate("absent.flip(x)", "import math, absent"), MISSING),
    "inside": (negate("-x", inside="import absent.part"), MISSING),
    "star": (negate("flip(x)", "from absent import *"), MISSING),
    "through a value": (negate("SIGN * x", "import absent\nSIGN = absent.sign"), MISSING),
    "decorator": ("from absent import fast\n@fast\ndef negate(x):\n    return -x", MISSING),
    "swallowed": (
        negate("x", "import absent", "try: return absent.flip(x)\n    except: pass"),
        MISSING,
    ),
    "guarded": (negate("absent.flip(x)", "try: import absent\nexcept: absent = None"), MISSING),
    "well known": (negate("-x", inside="import xgboost"), "`pip install xgboost`"),
    "colab": (negate("-x", inside="from google.colab import files"), "only in Colab"),
    "numpy": (negate(f"np.{GONE}(x)", "import numpy as np"), VERSION),
    "right anyway": (negate("-x", "import absent"), None),
    "wrong anyway": (negate("x", "import absent\ndef show():\n    absent.plot()\nshow()"), None),
    "raises anyway": (negate("1 / 0", "import absent\nabsent.plot()"), None),
    "misspelt": (negate("np.negatve(x)", "import numpy as np"), None),
    "ordinary syntax error": (negate("-x +"), None),
}


@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_only_a_cause_of_lost_points_is_listed(causes, code, expected):
    assert [expected in text for text in causes(code)] == [True] * bool(expected)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python reads all known syntax")
def test_too_new_syntax_is_listed(causes):
    [text] = causes(negate("-x", inside="label = t'{x}'"))
    assert "a t-string needs Python 3.14" in text
    assert causes(negate("x", "print(t'{1}')")) == []
