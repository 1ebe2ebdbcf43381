"""Hand-written tests in the judge, against the same tests on the imported module."""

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
    assert [test.fault for test in judge.runner(exercise).tests if test.fault] == []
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


SURROUNDED = """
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
def peek(lent): return lent.reveal()
"""
SURROUNDING = """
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

def test_many_callbacks(student):
    assert student.area(lambda x: x * x, 5000) == pytest.approx(1 / 3, rel=1e-3)

def test_long_generator(student):
    KEPT.append(student.count(2))
    assert sum(student.count(25_000)) == sum(range(25_000))

def test_handle_of_an_earlier_test(student):
    assert list(KEPT.pop()) == [0, 1]
"""


def test_a_test_sets_up_the_surroundings(tmp_path):
    wrong = SURROUNDED.replace('"w").write(text)', '"w")').replace("2 * int", "3 * int")
    with judge_of(tmp_path, SURROUNDING, SURROUNDED) as judge:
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
    reference = SURROUNDED.replace("def patch", "def negate")
    own = "[a + b for a, b in zip(values, values[1:])]"
    with judge_of(tmp_path, tests, reference) as judge:
        assert failures(judge, reference) == set()
        for name in "np.convolve", "convolve":
            work = reference.replace(own, f"{name}(values, [1, 1], 'valid')")
            assert failures(judge, f"from numpy import convolve\n{work}") == {"test_no_convolve"}


def test_what_cannot_work_names_its_fix(tmp_path):
    tests = """
        class Oracle:
            reveal = "data"

        def test_one(student): assert student.ticket() == 1
        def test_again(student): assert student.ticket() == 1
        def test_outside(student): student.read_file("../x")
        def test_data_stays(student): student.peek(Oracle())
        def test_gone(student):
            numbers = student.count(2)
            student.reload()
            student.count(5)
            assert next(numbers) == 0
    """
    with judge_of(tmp_path, tests, SURROUNDED) as judge:
        faults = [test.fault for test in judge.runner(judge._exercises[0]).tests if test.hidden]
    fixes = ["", "student.reload()", "relative name", "cannot reach `reveal`", "Make it again"]
    assert [fix for fix, fault in zip(fixes, faults, strict=True) if fix not in fault] == []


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

        def test_neither(student):
            student.greet("unread")
    """
    with judge_of(tmp_path, tests) as judge:
        assert failures(judge, REFERENCE) == set()
    assert "unread" not in capfd.readouterr().out
