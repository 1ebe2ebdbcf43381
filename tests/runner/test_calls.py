"""Hand-written tests in the judge, against the same tests on the imported module."""

import gc
import inspect
import sys
from types import ModuleType

import pytest

from tests.runner.calls_corpus import FORGEABLE, FORGER, REFERENCE, TESTS
from tests.tables import grade, open_judge, write_course

PUBLIC = "def test_five(student):\n    assert student.five() == 5"


def judge_of(folder, tests, reference=REFERENCE, public=PUBLIC):
    files = {"tables": reference, "test_public": public, "test_hidden": tests, "mistakes": ""}
    return open_judge(write_course(folder, **files))


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with judge_of(tmp_path_factory.mktemp("calls"), TESTS) as opened:
        yield opened


def failures(judge, work):
    [exercise] = judge._exercises
    assert not "\n".join(test.fault for test in judge.runner(exercise).tests if test.fault)
    tests = grade(judge, work).exercises[0].tests
    assert "grader_error" not in [test.outcome for test in tests]
    return {test.id.partition("::")[2] for test in tests if test.hidden and not test.score}


def failures_in_python(work, monkeypatch):
    student, tests = ModuleType("plain_student"), ModuleType("plain_tests")
    for module, source in (student, work), (tests, TESTS):
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(source, vars(module))
    failed = set()
    for name, test in vars(tests).items():
        if name.startswith("test_"):
            with pytest.MonkeyPatch.context() as patch:
                try:
                    test(*(student, patch)[: len(inspect.signature(test).parameters)])
                except (Exception, pytest.fail.Exception):
                    failed.add(name)
    return failed


RIGHT = {
    "the reference": {},
    "subclasses": {
        "return [k * k for k in range(n)]": "return Row(k * k for k in range(n))",
        "def five()": "class Row(list): pass\ndef five()",
    },
    "other styles": {
        "return [k * k for k in range(n)]": "return __import__('collections').UserList(k * k for k in range(n))",
        "return text.isalpha()": "return __import__('re').fullmatch('[a-z]+', text)",
        "lambda x: x + n": "functools.partial(int.__add__, n)",
    },
}
WRONG = {
    "operators": {
        'self.cents == getattr(other, "cents", other)': "True",
        "del self.items[at]": "pass",
        "return kind is KeyError": "return False",
        "Color.BLUE\n": "Color.RED\n",
    },
    "aliases": {
        "= list(items), None": "= items, None",
        "return self.items[:]": "return self.items",
        "return sorted(items)": "return order(items)",
        "    items.sort()\n    return items": "    items.sort()\n    return items[:]",
        "point.x += 1": "pass",
    },
    "introspection": {
        "class Shape:": "@dataclass(eq=False, repr=False)\nclass Shape:",
        "class Bag:": "class Bag(list):",
        "def __repr__(self)": "def __str__(self)",
        "raise LowFunds(amount - 5)": "raise LowFunds(amount - 5) from KeyError()",
        " from error": " from None",
        "found=None": "found=[]",
        "def same(value): return value": "same = 5",
        "def five(): return 5": "def five(): return warn('five') or 5",
        "*range(n), sep": "*range(n + 1), sep",
        "(low + high) // 2": "low",
        "await asyncio.sleep(0.01)": "__import__('time').sleep(0.01)",
    },
    "kinds": {
        "raise LowFunds(amount - 5)": "raise BankError('short by', amount - 5)",
        "yield from range(0, 2 * n, 2)": "return iter(range(0, 2 * n, 2))",
        "return [k * k for k in range(n)]": "return (k * k for k in range(n))",
        "async def later(x):\n    await asyncio.sleep(0)": "def later(x):",
        "function(function(value))": "function(value)",
        "class Money(Shape)": "class Money",
        'print("Hello,", name)': "return name",
    },
}


@pytest.mark.parametrize("name", RIGHT | WRONG)
def test_the_same_tests_fail_as_in_plain_python(judge, name, monkeypatch):
    work = REFERENCE
    for old, new in (RIGHT | WRONG)[name].items():
        assert old in work
        work = work.replace(old, new)
    expected = failures_in_python(work, monkeypatch)
    assert bool(expected) == (name in WRONG)
    assert failures(judge, work) == expected


def test_an_agreeable_object_earns_nothing_where_the_reference_gives_data(tmp_path):
    tests = "import math, numpy as np, pytest\nfrom unittest import mock\n" + FORGEABLE
    with judge_of(tmp_path, tests) as judge:
        assert failures(judge, REFERENCE) == set()
        assert len(failures(judge, FORGER)) == FORGEABLE.count("def test_")


STATEFUL = """
import numpy as np
_count = 0
def five(): return 5
def ticket():
    global _count
    _count += 1
    return _count
def ask(): return 2 * int(input("n? "))
def save(name, text): open(name, "w").write(text)
def load(name): return open(name).read()
def smooth(values): return [a + b for a, b in zip(values, values[1:])]
def patch(x): return -x
def area(function, steps): return sum(function(k / steps) for k in range(steps)) / steps
def count(n): yield from range(n)
def shout(n): print("a" * n)
def defaults(function): return repr((function.__defaults__, function.__code__.co_consts))
def peek(thing): return thing.reveal()
"""
STATEFUL_TESTS = """
import pytest

KEPT = []

def test_first_ticket(student):
    assert student.ticket() == 1

def test_reload(student):
    student.reload()
    assert [student.ticket(), student.ticket()] == [1, 2]

def test_stdin(student, capsys):
    student.stdin("4\\n5\\n")
    assert student.ask() == 8 and capsys.readouterr().out == "n? "

def test_stdin_ends_with_its_test(student):
    with pytest.raises(EOFError):
        student.ask()

def test_files(student):
    student.save("out.txt", "hi")
    assert student.read_file("out.txt") == "hi"

def test_files_for_agrees(student):
    student.write_file("in.txt", "there")
    student.load.agrees(on=[{"name": "in.txt"}])

def test_own_name_wins(student):
    assert student.patch(1) == -1

def test_function_keeps_its_values(student):
    assert "4711" not in student.defaults(lambda x=4711: x + 47110)

def test_many_callbacks(student):
    assert student.area(lambda x: x * x, 5000) == pytest.approx(1 / 3, rel=1e-3)

def test_long_generator(student):
    KEPT.append(student.count(2))
    assert sum(student.count(25_000)) == sum(range(25_000))

def test_handle_of_an_earlier_test(student):
    assert list(KEPT.pop()) == [0, 1]
"""


def test_a_test_sets_up_input_and_files(tmp_path):
    wrong = STATEFUL.replace('"w").write(text)', '"w")').replace("2 * int", "3 * int")
    with judge_of(tmp_path, STATEFUL_TESTS, STATEFUL) as judge:
        wrong = (
            wrong.replace("range(n)", "range(min(n, 1))")
            .replace("k / steps", "0")
            .replace("in range(steps)", "in [0]")
        )
        assert failures(judge, wrong) == {
            "test_stdin",
            "test_files",
            "test_many_callbacks",
            "test_long_generator",
            "test_handle_of_an_earlier_test",
        }


def test_a_patch_reaches_the_guest(tmp_path):
    tests = """
        def test_no_convolve(student):
            with student.patch("numpy.convolve", side_effect=AssertionError("no")) as convolve:
                assert list(student.smooth([1, 2, 3])) == [3, 5]
            convolve.assert_not_called()

        def test_afterwards(student):
            assert list(student.smooth([1, 2])) == [3]
    """
    reference = STATEFUL.replace("def patch", "def negate")
    own = "[a + b for a, b in zip(values, values[1:])]"
    with judge_of(tmp_path, tests, reference) as judge:
        assert failures(judge, reference) == set()
        for name in "np.convolve", "convolve":
            work = reference.replace(own, f"{name}(values, [1, 1], 'valid')")
            assert failures(judge, f"from numpy import convolve\n{work}") == {"test_no_convolve"}


def test_what_cannot_work_names_its_fix(tmp_path):
    tests = """
        import inspect, os, sys, tracemalloc
        from os import listdir
        from pathlib import Path
        from unittest import mock

        class Counted(list):
            def __getitem__(self, at): ...

        class Oracle:
            reveal = "data"

        def test_one(student): assert student.ticket() == 1
        def test_again(student): assert student.ticket() == 1
        def test_outside(student): student.read_file("../x")
        def test_data_stays(student): student.peek(Oracle())
        def test_subclass(student): student.peek([Counted()])
        def test_subclass_in_a_case(student): student.peek.agrees(on=[{"thing": Counted()}])
        def test_issubclass(student): assert not issubclass(type(student.count(1)), list)
        def test_mock_open(student):
            with mock.patch("builtins.open"): student.five()
        def test_exists(student): assert student.five() and not os.path.exists("out.txt")
        def test_path(student): assert student.five() and not Path("out.txt").is_file()
        def test_listing(student): assert student.five() and "out.txt" not in listdir()
        def test_own_file(student): assert student.five() and Path(__file__).read_text()
        def test_limit(student): assert student.five() and sys.getrecursionlimit()
        def test_limit_as_input(student): assert student.patch(sys.getrecursionlimit())
        def test_flood(student): assert student.shout.call(2_000_000).printed
        def test_unread_flood(student): student.shout.call(2_000_000)
        def test_identity(student): assert student.smooth(pair := (1, 2)) is pair
        def test_source(student): assert "while" not in inspect.getsource(student.five)
        def test_memory(student):
            tracemalloc.start()
            student.five()
        def test_gone(student):
            numbers = student.count(2)
            student.reload()
            student.count(5)
            assert next(numbers) == 0
    """
    with judge_of(tmp_path, tests, STATEFUL) as judge:
        runner = judge.runner(judge._exercises[0])
        faults = {
            test.id.partition("::test_")[2]: test.fault for test in runner.tests if test.fault
        }
    fixes = {
        "again": "student.reload()",
        "outside": "relative name",
        "data_stays": "SimpleNamespace",
        "subclass": "hold the `list`",
        "subclass_in_a_case": "hold the `list`",
        "issubclass": "__mro__",
        "mock_open": "student.write_file",
        "exists": "student.read_file",
        "path": "student.read_file",
        "listing": "student.read_file",
        "limit": "sys.setrecursionlimit",
        "flood": "more than a test can read",
        "identity": "What differs from pytest",
        "source": "What differs from pytest",
        "memory": "memory_mb",
        "gone": "Make it again",
    }
    assert faults.keys() == fixes.keys()
    assert {name: fault for name, fault in faults.items() if fixes[name] not in fault} == {}


def test_a_coroutine_that_is_never_awaited_gives_no_warning(judge, recwarn):
    work = REFERENCE.replace("await function(1)", "function(1)").replace(
        "def five", "async def five"
    )
    assert "test_coroutines" in failures(judge, work)
    gc.collect()
    assert [str(warning.message) for warning in recwarn] == []


def test_printed_text_goes_no_further_than_the_test(tmp_path, capfd):
    tests = """
        def test_sys(student, capsys):
            student.greet("Ada")
            assert capsys.readouterr().out == "Hello, Ada\\n"
            student.greet("unread")

        def test_descriptor(student, capfd):
            student.greet("Ada")
            assert capfd.readouterr().out == "Hello, Ada\\n"
            student.greet("unread")

        def test_standard_error(student, capsys):
            student.warn("careful")
            assert capsys.readouterr() == ("", "careful\\n")
            student.warn("unread")

        def test_neither(student):
            student.greet("unread")
    """
    with judge_of(tmp_path, tests) as judge:
        assert failures(judge, REFERENCE) == set()
    assert "unread" not in "".join(capfd.readouterr())
