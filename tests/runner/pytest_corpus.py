"""Test files that must mean the same to the judge and to plain pytest. Add a case as a row.

A case is the text of `test_hidden.py`, or several files by name. It must pass on `REFERENCE`, and
fail on one of `WRONG` at least. Cases may use `np` and `pytest` without importing them.
"""

import random

import pytest

REFERENCE = '''
"""# Doubling"""

def double(x):
    """Twice as much."""
    if x is None:
        raise ValueError("nothing")
    return 2 * x

def evens(count):
    """The first even numbers."""
    return [2 * n for n in range(count)]

def text(kind):
    """A file's name, a module's name or an expression."""
    return {"file": "test_hidden.py", "module": "math", "sum": "1 + 1"}[kind]

class Account:
    """Holds money."""

    def __init__(self, balance):
        self.balance = balance

    def deposit(self, amount):
        self.balance += amount
'''

# Each is the reference with these replacements.
WRONG = {
    "squares": {"2 * x": "x * x", "2 * n": "n * n", "+= amount": "= amount", "1 + 1": "1 +"},
    "careless": {
        'raise ValueError("nothing")': "return 0",
        "2 * x": "2 * min(x, 2)",
        "range(count)": "range(0)",
        '"test_hidden.py"': '"none.txt"',
        '"math"': '"maths"',
        "1 + 1": "two",
    },
}

FEATURES = {
    "setup_function": """
        CASES = []
        def setup_function(): CASES.append(3)
        def teardown_function(): CASES.clear()
        def test_a(student): assert all(student.double(x) == 2 * x for x in CASES)
        def test_b(student): assert student.double(len(CASES)) == 2
    """,
    "setup_module": """
        CASES = []
        def setup_module(): CASES.append(3)
        def test_a(student): assert all(student.double(x) == 2 * x for x in CASES)
        def test_b(student): assert student.double(len(CASES)) == 2
    """,
    "classes": """
        class Base:
            factor = 2
            @classmethod
            def setup_class(cls): cls.cases = [3]
            def setup_method(self): self.cases = [*self.cases, 1]
            def test_a(self, student):
                assert len(self.cases) == 2 and not hasattr(self, "used")
                self.used = True
                assert [student.double(x) for x in self.cases] == [self.factor * x for x in self.cases]
        class TestOne(Base): pass
        class TestTwo(Base):
            @staticmethod
            def test_b(student): assert student.double(2) == 4
    """,
    "unittest": """
        import unittest
        class Doubling(unittest.TestCase):
            @pytest.fixture(autouse=True)
            def _student(self, student): self.student = student
            def setUp(self): self.x = 3
            def test_a(self): self.assertEqual(self.student.double(self.x), 6)
            def test_b(self):
                with self.assertRaises(ValueError): self.student.double(None)
            def test_c(self):
                for x in (3, 2):
                    with self.subTest(x=x): self.assertEqual(self.student.double(x), 2 * x)
            @unittest.skip("later")
            def test_d(self): self.fail()
    """,
    "fixtures": """
        CASES = []
        @pytest.fixture
        def filled():
            CASES.append(3)
            yield
            CASES.clear()
        @pytest.fixture
        def x(request): return request.param + 1
        @pytest.fixture
        def checked(student):
            yield
            assert student.double(3) == 6
        @pytest.mark.usefixtures("filled")
        def test_used(student): assert all(student.double(x) == 2 * x for x in CASES)
        @pytest.mark.parametrize("x", [2], indirect=True)
        def test_indirect(student, x): assert student.double(x) == 2 * x
        def test_teardown(student, checked): student.double(1)
        def test_builtin(student, tmp_path, tmpdir, monkeypatch, capsys):
            monkeypatch.setitem(globals(), "CASES", [3])
            (tmp_path / "x").write_text(str(student.double(CASES[0])))
            print((tmp_path / "x").read_text())
            assert capsys.readouterr().out == "6\\n"
        def test_descriptors(student, capfd):
            print(student.double(3))
            assert capfd.readouterr().out == "6\\n"
    """,
    "module_teardown": """
        @pytest.fixture(scope="module")
        def seen():
            results = []
            yield results
            assert results == [6]
        def test_a(student, seen): seen.append(student.double(3))
        def test_b(student): student.double(1)
    """,
    "hooks": {
        "conftest.py": """
            TURNS = []
            def pytest_runtest_setup(item): item.module.CASES.append(3)
            @pytest.fixture(autouse=True)
            def counted():
                TURNS.append(1)
                assert len(TURNS) == 1
        """,
        "test_hidden.py": """
            CASES = []
            def test_a(student): assert all(student.double(x) == 2 * x for x in CASES)
        """,
    },
    "warnings": """
        import warnings
        def check(value):
            if value != 6: warnings.warn("off", DeprecationWarning)
        @pytest.mark.filterwarnings("ignore")
        def test_a(student):
            value = student.double(3)
            with warnings.catch_warnings(action="error"): check(value)
        def test_b(student):
            value = student.double(3)
            with pytest.warns(DeprecationWarning): check(value + 1 if value == 6 else 6)
        def test_c(student):
            student.double(1)
            warnings.simplefilter("error")
        def test_d(student): check(student.double(3))
    """,
    "skipped_and_repeated": {
        "test_public.py": "def test_public(student): assert student.double(3) == 6",
        "test_hidden.py": """
            from .test_public import test_public
            @pytest.mark.skip
            def test_a(student): assert False
            @pytest.mark.skipif(False, reason="never")
            @pytest.mark.parametrize("x", [2, pytest.param(3, marks=pytest.mark.skip)])
            def test_b(student, x): assert student.double(x) == 2 * x
            def test_c(student): assert False
            def test_c(student): assert student.double(0.1) == pytest.approx(0.2)
        """,
    },
    "async": """
        import asyncio
        async def test_a(student):
            await asyncio.sleep(0)
            assert student.double(3) == 6
    """,
    "own_patches": """
        import random
        from unittest import mock
        class Box: x = 1
        def test_a(student):
            with mock.patch.object(Box, "x", 3): assert student.double(Box.x) == 6
        def test_b(student):
            with mock.patch("random.random", return_value=3): x = random.random()
            random.seed(1)
            assert student.double(x) == 6
    """,
    "errors_from_values": """
        import importlib, math, pathlib
        def test_file(student): (pathlib.Path(__file__).parent / student.text("file")).read_text()
        def test_module(student): importlib.import_module(student.text("module"))
        def test_eval(student): assert eval(student.text("sum")) == 2
        def test_attribute(student): getattr(math, "pi" if student.double(3) == 6 else "tau2")
        def test_loop(student):
            for last in student.evens(4): pass
            assert last == 6
        def test_sets(student):
            global SIX
            assert student.double(3) == 6
            SIX = 6
        def test_reads(student): assert student.double(1) == 2 and SIX
        def test_exit(student):
            if student.double(3) != 6: raise SystemExit
    """,
    "handles": """
        def test_a(student):
            account = student.Account(5)
            account.deposit(2)
            assert account.balance == 7
    """,
}

if hasattr(pytest, "Subtests"):
    FEATURES["subtests"] = """
        def test_a(student, subtests):
            for x in (3, 2):
                with subtests.test(x=x): assert student.double(x) == 2 * x
    """

# Code for the top of a module, and an expression that gives 3 only the first time.
_RESTORED_IN_PLACE = {
    "deque": ("import collections\nQ = collections.deque([3, 4])", "Q.popleft()"),
    "counter": ("import collections\nC = collections.Counter('aa')", "C.update('a') or C['a']"),
    "class": ("class K: n = 2", "setattr(K, 'n', K.n + 1) or K.n"),
    "instance": ("class I: pass\nO = I(); O.v = [4, 3]", "O.v.pop()"),
    "closure": ("def make(n=2):\n def f():\n  nonlocal n; n += 1; return n\n return f\nF = make()", "F()"),
    "default": ("def default(seen=[0, 0]): seen.append(0); return len(seen)", "default()"),
    "cache": ("import functools\n@functools.cache\ndef cached(): return [4, 3]", "cached().pop()"),
    "attribute": ("def g(): g.n = getattr(g, 'n', 2) + 1; return g.n", "g()"),
    "global": ("def h():\n global N; N = globals().get('N', 2) + 1; return N", "h()"),
    "view": ("A = np.array([2, 2]); V = A[:1]", "np.add(V, 1, out=V).size and int(A[0])"),
    "alias": ("L = M = [0, 0]", "L.append(0) or len(M)"),
    "generator": ("R = np.random.default_rng(0)", "3 + (R.random() != np.random.default_rng(0).random())"),
    "dataclass": ("import dataclasses\n@dataclasses.dataclass\nclass D: v: list\nE = D([4, 3])", "E.v.pop()"),
}  # fmt: skip
_IMPORTED_AGAIN = {
    "count": ("import itertools\nC = itertools.count(3)", "next(C)"),
    "stream": ("import io\nS = io.StringIO('34')", "int(S.read(1))"),
    "file": ("F = open(__file__, 'rb')", "F.read(3) and F.tell()"),
    "iterator": ("G = (n for n in [3, 4])", "next(G)"),
    "slots": ("class S: __slots__ = ['n']\nO = S(); O.n = 2", "setattr(O, 'n', O.n + 1) or O.n"),
    "warm_cache": ("import functools\n@functools.cache\ndef f(): return [4, 3]\nf()", "f().pop()"),
    "frame": ("import pandas\nT = pandas.DataFrame({'a': [2]})", "T.__iadd__(1).size and int(T.a[0])"),
}  # fmt: skip
_PROCESS_WIDE = """
    import decimal, os
    decimal.getcontext().Emax = 999
    def test_a(student, tmp_path):
        assert student.double(3) in (6, 9)
        assert decimal.getcontext().Emax == 999
        assert not ("CORPUS" in os.environ or "test_a" in os.fsdecode(os.getcwdb()))
        assert (decimal.getcontext().prec, np.geterr()["under"]) == (28, "ignore")
        os.chdir(tmp_path)
        os.environ["CORPUS"], decimal.getcontext().prec = "1", 27
        np.seterr(under="warn")
"""


def _using(states):
    return "\n".join(
        f"{top}\ndef test_{name}(student): assert student.double({value}) == 6"
        for name, (top, value) in states.items()
    )


STATES = {
    "in_place": _using(_RESTORED_IN_PLACE),
    **{name: _using({name: state}) for name, state in _IMPORTED_AGAIN.items()},
    "elsewhere": {
        "../public_shared.py": "STOCK = [4, 3]",
        "../handles/public_other.py": "STOCK = [4, 3]",
        "public_own.py": "STOCK = [4, 3]",
        "public_late.py": "STOCK = [4, 3]",
        "test_hidden.py": """
            from .. import public_shared
            from ..handles.public_other import STOCK as OTHER
            from .public_own import STOCK
            @pytest.fixture(params=[[4, 3]])
            def stock(request): return request.param
            def test_shared(student): assert student.double(public_shared.STOCK.pop()) == 6
            def test_own(student): assert student.double(STOCK.pop()) == 6
            def test_late(student):
                from . import public_late
                assert student.double(public_late.STOCK.pop()) == 6
            def test_other_exercise(student): assert student.double(OTHER.pop()) == 6
            def test_fixture(student, stock): assert student.double(stock.pop()) == 6
            @pytest.mark.parametrize("given", [{"v": [4, 3]}])
            def test_parameter(student, given): assert student.double(given["v"].pop()) == 6
        """,
    },
    "process_wide": _PROCESS_WIDE,
}


def generated(seed):
    """Tests that share a list, which fixtures and set-up functions change at random."""
    draw = random.Random(seed)
    lines = ["LOG = [0]"]
    for name in draw.sample(["setup_function", "teardown_function", "setup_module"], seed % 3):
        lines += [f"def {name}(): LOG.append({draw.randrange(4)})"]
    for name in ("one", "two"):
        scope = draw.choice(["function", "class", "module"])
        lines += [
            f"@pytest.fixture(scope={scope!r}, autouse={draw.random() < 0.2})",
            f"def {name}():",
            f"    LOG.append({draw.randrange(4)}); yield; LOG.append({draw.randrange(4)})",
        ]
    for number in range(8):
        arguments = ["student", *draw.sample(["one", "two", "x"], draw.randrange(3))]
        if "x" in arguments:
            lines += [f"@pytest.mark.parametrize('x', {draw.sample(range(4), 2)})"]
        value = "x" if "x" in arguments else "sum(LOG) % 4"
        lines += [
            f"def test_{number}({', '.join(arguments)}):",
            f"    assert student.double({value}) == 2 * ({value}); LOG.append({number})",
        ]
    return "\n".join(lines)


CASES = FEATURES | {f"generated_{seed}": generated(seed) for seed in range(6)} | STATES
