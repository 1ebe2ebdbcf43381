"""Rules on code: what breaks them, on which line, and what does not."""

import pytest

from tests.runner.one_exercise import Marked, judge_of

REFERENCE = '''
"""# Rules"""
import numpy as np

# given
def checked(values):
    for value in values:
        float(value)
    return values

def smooth(values):
    return np.add(checked(values), 0)

def count(n):
    return 0 if n == 0 else 1 + count(n - 1)
'''
PUBLIC = """
def test_values(student): student.smooth.agrees(on=[{"values": [1, 2]}])
def test_avoids(student): student.smooth.avoids("np.convolve", "sum", ".sort", "itertools", "xml")
def test_loops(student): student.smooth.has_no_loops()
def test_recurses(student): student.count.recurses()
"""
HIDDEN = """
def test_avoids_anywhere(student): student.avoids("numpy.convolve")
def test_loops_anywhere(student): student.has_no_loops()
def test_typo(student): student.smooth.avoids("numpy.convolv")
def test_method(student): student.smooth.avoids("list.sort")
"""
GIVEN = REFERENCE.partition("def smooth")[0]
MISUSED = {"typo", "method"}


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(tmp_path_factory, REFERENCE, PUBLIC, HIDDEN) as opened:
        yield opened


def smooth(body, above="", below=""):
    return f"{GIVEN}{above}\ndef smooth(values):\n    {body}\n    return values\n{below}\n"


def accused(work, pattern):
    found = [one for one in work.findings if (one.function, one.pattern) == ("smooth", pattern)]
    return [place.code for finding in found for place in finding.places]


BREACHES = {
    "attribute": ("np.convolve(values, [1]) #!",),
    "other alias": ("n.convolve(values, [1]) #!", "import numpy as n"),
    "from": ("c(values, [1]) #!", "from numpy import convolve as c"),
    "local import": ("from numpy import convolve as c\n    c(values, [1]) #!",),
    "star": ("convolve(values, [1]) #!", "from numpy import *"),
    "assigned": ("c(values, [1]) #!", "c = np.convolve"),
    "assigned below": ("c(values, [1]) #!", "", "c = np.convolve"),
    "module assigned": ("lib = np\n    lib.convolve(values, [1]) #!",),
    "kept before shadowing": (
        "old(values, [1]) #!",
        "from numpy import convolve\nold = convolve\ndef convolve(): pass",
    ),
    "getattr": ("getattr(np, 'con' + 'volve')(values, [1]) #!",),
    "inner path": ("values or np.core.numeric.convolve(values, [1]) #!",),
    "dunder import": ("__import__('numpy').convolve(values, [1]) #!",),
    "eval": ("eval(f'np.convolve({values}, [1])') #!",),
    "default": ("helper(values)", "def helper(v, c=np.convolve): return c(v, [1]) #!"),
    "in a list": ("TOOLS[0](values, [1])", "TOOLS = []\nTOOLS.append(np.convolve) #!"),
    "method": ("Tool().go()", "class Tool:\n    def go(self): np.convolve([1], [1]) #!"),
    "computed name": ("getattr(np, 'evlovnoc'[::-1])(values, [1]) #!",),
    "computed before": ("c(values, [1]) #!", "c = vars(np)[''.join(['con', 'volve'])]"),
    "built-in": ("sum(values) #!",),
    "any object's method": ("list(values).sort() #!",),
    "inner module": ("quoteattr('a') #!", "from xml.sax.saxutils import quoteattr"),
    "star of an inner module": ("quoteattr('a') #!", "from xml.sax.saxutils import *"),
    "module": ("chain(values) #!", "from itertools import chain"),
}


@pytest.mark.parametrize("parts", BREACHES.values(), ids=BREACHES)
def test_a_forbidden_call_is_found_at_its_line(judge, parts):
    [line] = accused(Marked(judge, smooth(*parts)), "forbidden_call")
    assert line.endswith("#!")


INNOCENT = {
    "comment and text": ("'np.convolve(a), for x in y'  # np.convolve",),
    "own function": ("convolve(values)", "def convolve(v): return v"),
    "own after import": (
        "convolve(values)",
        "from numpy import convolve\ndef convolve(v): return v",
    ),
    "own after star": ("convolve(values)", "from numpy import *\ndef convolve(v): return v"),
    "unused star": ("len(values), Ellipsis", "from xml.sax.saxutils import *"),
    "local name": ("sum = 0\n    values = np.add(values, sum)",),
    "parameter": ("(lambda sum: sum)(1)",),
    "numpy's sum": ("np.sum(values), sum(values)", "from numpy import *"),
    "numpy's sort": ("np.sort(values)",),
    "own method": (
        "Tool().sort()",
        "class Tool:\n    def sort(self): pass\n    def __repr__(self): return [k for k in 'a']",
    ),
    "harmless getattr": ("getattr(np, 'dda'[::-1])(values, 1)",),
    "unrelated code": ("pass", "def other():\n    while 0: np.convolve([1], [1])", "other()"),
    "earlier attempt": ("pass", "def smooth(values):\n    for v in values: np.convolve(v, v)"),
}


@pytest.mark.parametrize("parts", INNOCENT.values(), ids=INNOCENT)
def test_nobody_is_falsely_accused(judge, parts):
    assert not Marked(judge, smooth(*parts)).failed & {"values", "avoids", "loops"}


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(("for v in values: pass #!",), id="for"),
        pytest.param(("while False: pass #!",), id="while"),
        pytest.param(("{v: 1 for v in values} #!",), id="comprehension"),
        pytest.param(
            ("a(values)", "def b(v): max(x for x in v) #!\na = lambda v: b(v)"), id="helper"
        ),
    ],
)
def test_a_loop_is_found_at_its_line(judge, parts):
    [line] = accused(Marked(judge, smooth(*parts)), "loop")
    assert line.endswith("#!")


def test_rules_follow_helpers_into_other_files(judge):
    tools = "from numpy import convolve\ndef go(v):\n    return [convolve(v, v) for _ in v]"
    work = Marked(
        judge, {"tables.py": smooth("t.go(values)", "import tools as t"), "tools.py": tools}
    )
    assert {"avoids", "loops"} <= work.failed
    assert {(place.file, place.line) for one in work.findings for place in one.places} == {
        ("tools.py", 3)
    }


def test_a_rule_on_the_program_covers_all_that_was_not_given(judge):
    assert Marked(judge, REFERENCE).failed == MISUSED
    more = f"{REFERENCE}\nfor k in [1]: getattr(np, 'evlovnoc'[::-1])([k], [k])"
    assert Marked(judge, more).failed == {"avoids_anywhere", "loops_anywhere", *MISUSED}


@pytest.mark.parametrize(
    ("code", "passes"),
    [
        pytest.param("def count(n): return odd(n)\ndef odd(n): return n and 1 + count(n - 1)", True, id="mutual"),
        pytest.param("def go(n): return n and 1 + go(n - 1)\ndef count(n): return go(n)", True, id="helper"),
        pytest.param("def count(n):\n    def go(k): return k and 1 + go(k - 1)\n    return go(n)", True, id="nested"),
        pytest.param("count = lambda n: n and 1 + count(n - 1)", True, id="lambda"),
        pytest.param("import functools\ndef count(n): return n and 1 + count(n - 1)\ncount = functools.cache(count)", True, id="wrapped"),
        pytest.param("class C:\n    def go(self, n): return n and 1 + self.go(n - 1)\ndef count(n): return C().go(n)", True, id="method"),
        pytest.param("import numpy\nclass C:\n    def size(self, n): return numpy.size(n)\ndef count(n): return C().size(n)", False, id="library's function"),
        pytest.param("def count(n): return n  # count(n - 1)", False, id="comment"),
        pytest.param("def count(n):\n    count = n\n    count = count + 0\n    return count", False, id="local of that name"),
        pytest.param("def count(n): return [0, 1].count(n)", False, id="method of that name"),
        pytest.param("def count(n):\n    count.calls = 1\n    return n", False, id="attribute"),
        pytest.param("def go(n): return go(n)\ndef count(n): return n", False, id="unused helper"),
        pytest.param("k = 1\ndef count(n): return k\nk = count(3)", False, id="own result"),
    ],
)  # fmt: skip
def test_recursion(judge, code, passes):
    assert Marked(judge, code).outcomes["recurses"] == ("passed" if passes else "failed")


def test_a_rule_on_a_variable_leaves_other_answers_alone(tmp_path_factory):
    reference = '"""# Sums"""\nimport math, numpy as np\nxs = np.arange(4)\ntotal = xs.sum()\n'
    public = 'def test_loops(student): student.variable("total").has_no_loops()'
    hidden = 'def test_avoids(student): student.variable("total").avoids("np.cumsum")'
    above = "import numpy as np\nxs = np.cumsum([k > 0 for k in range(4)])\n"
    totals = {
        "total = getattr(xs, 'sum')()": set(),
        "t = 0\nfor x in xs: t += x\ntotal = t": {"loops"},
        "total = getattr(np, 'musmuc'[::-1])(xs)[-1]": {"avoids"},
    }
    with judge_of(tmp_path_factory, reference, public, hidden) as judge:
        assert {code: Marked(judge, above + code).failed for code in totals} == totals


def test_a_stub_earns_nothing_and_misuse_names_the_fix(judge):
    work = Marked(judge, f"{GIVEN}def smooth(values): raise NotImplementedError")
    assert {work.outcomes[name] for name in work.outcomes.keys() - MISUSED} == {"not_attempted"}
    assert "cannot find `numpy.convolv`" in work.for_staff["typo"].detail
    assert 'Write ".sort"' in work.for_staff["method"].detail
