"""Slips in searching, sorting, recursion and classes. Each faulty line ends in `# !`."""

import pytest

from tests.authoring.commands import write
from tests.feedback.basics import findings, marked_lines
from tests.tables import open_judge

RIGHT = """
SAMPLE = [9, 9, 9]

def search(items, target):
    low, high = 0, len(items) - 1
    while low <= high:
        middle = (low + high) // 2
        if items[middle] == target:
            return middle
        if items[middle] < target:
            low = middle + 1
        else:
            high = middle - 1
    return -1

def ordered(items):
    row = list(items)
    for _ in items:
        for i in range(len(row) - 1):
            if row[i] > row[i + 1]:
                row[i], row[i + 1] = row[i + 1], row[i]
    return row

def longest(text):
    most, found = 0, ""
    for word in text.split():
        if len(word) > most:
            most = len(word)
            found = word
    return found

def flat(items):
    found = []
    for item in items:
        if type(item) == list:
            found += flat(item)
        else:
            found.append(item)
    return found

def mirrored(items):
    return items == items[::-1]

class Account:
    def __init__(self, balance=0):
        self.balance = balance
        self.history = []

    def withdraw(self, amount):
        if amount > self.balance:
            raise ValueError("too much")
        self.balance -= amount
        self.history.append(-amount)
"""
PUBLIC = """
import pytest

def test_search(student):
    for index, item in enumerate([1, 3, 5, 7, 9]):
        assert student.search([1, 3, 5, 7, 9], item) == index
    for items, target in ([1, 3, 5], 4), ([1, 3, 5], 8), ([], 4):
        assert student.search(items, target) == -1

def test_ordered(student):
    assert student.ordered([3, 1, 2]) == [1, 2, 3]
    assert student.ordered([5, 4]) == [4, 5]

def test_longest(student):
    assert student.longest("a large cat") == "large"
    assert student.longest("to be") == "to"

def test_flat(student):
    assert student.flat([1, [2, [3]], 4]) == [1, 2, 3, 4]
    assert student.flat([5]) == [5]

def test_mirrored(student):
    assert student.mirrored([1, 2, 1])

def test_account(student):
    for amount in (4, 6):
        account = student.Account(10)
        account.withdraw(amount)
        assert (account.balance, account.history) == (10 - amount, [-amount])
    with pytest.raises(ValueError):
        account.withdraw(11)
    assert student.Account().balance == 0
"""
RAISE = 'raise ValueError("too much")'
SWAP = "row[i], row[i + 1] = row[i + 1], row[i]"
INIT = "def __init__(self, balance=0):\n        self.balance = balance\n"


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    root = tmp_path_factory.mktemp("first_year")
    files = {
        "course.toml": 'title = "First year"\nseed = "a-long-secret"\nexercises = ["basics"]\n',
        "basics/basics.py": f'"""# First year"""\n{RIGHT}',
        "basics/test_public.py": PUBLIC,
        "basics/test_hidden.py": "def test_search(student):\n    assert student.search([2], 2) == 0",
    }
    write(root, files)
    with open_judge(root) as opened:
        yield opened


def finding_with(judge, right, wrong):
    assert RIGHT.count(right) == 1
    [finding] = findings(judge, code := RIGHT.replace(right, wrong))
    return finding, marked_lines(code)


@pytest.mark.parametrize(
    ("slip", "right", "wrong"),
    [
        ("grouping", "(low + high) // 2", "low + high // 2  # !"),
        ("item", "items[middle] < target:", "middle < target:  # !"),
        ("lost_in_swap", SWAP, f"row[i] = row[i + 1]  # !\n{' ' * 16}row[i + 1] = row[i]"),
        ("global_variable", "list(items)", "list(SAMPLE)  # !"),
        ("characters", "text.split():", "text:  # !"),
        ("not_updated", "most:\n            most = len(word)", "most:  # !"),
        ("result_unused", "found += flat(item)", "flat(item)  # !"),
        ("never_equal", "== list:", "== 'list':  # !"),
        ("never_equal", "items[::-1]", "reversed(items)  # !"),
        ("not_raised", RAISE, "return ValueError('too much')  # !"),
        ("not_raised", RAISE, "ValueError('too much')  # !"),
        ("prints_error", RAISE, "print('too much')  # !"),
        ("quoted", "found = word", "found = 'word'  # !"),
        ("variable", "self.balance -= amount", "self.balence = self.balance - amount  # !"),
        ("not_stored", "self.balance -= amount", "return self.balance - amount  # !"),
        (
            "shared_by_objects",
            "self.balance -= amount",
            "Account.balance = self.balance - amount  # !",
        ),
        (
            "shared_by_objects",
            f"{INIT}        self.history = []",
            INIT.replace("0):", "0, history=[]):  # !") + "        self.history = history",
        ),
        ("sign", "append(-amount)", "append(amount)  # !"),
        ("shared_by_objects", f"{INIT}        self.history = []", f"history = []  # !\n    {INIT}"),
    ],
)
def test_the_slip_and_its_line(judge, slip, right, wrong):
    finding, lines = finding_with(judge, right, wrong)
    assert (finding.slip, [place.line for place in finding.places]) == (slip, lines)


@pytest.mark.parametrize("wrong", ["items[high] < target:  # !", "items[middle] < middle:  # !"])
def test_trying_every_item_is_no_repair_of_a_binary_search(judge, wrong):
    finding, lines = finding_with(judge, "items[middle] < target:", wrong)
    assert [place.line for place in finding.places] == lines


@pytest.mark.parametrize(
    ("right", "wrong", "hint"),
    [
        ("__init__", "__int__", "two underscores"),
        ("balance=0):", "balance):  # !", "a default"),
        ("(self, amount):", "(amount):  # !", "the object itself"),
    ],
)
def test_a_call_that_does_not_fit_a_method(judge, right, wrong, hint):
    finding, lines = finding_with(judge, right, wrong)
    assert hint in finding.hint
    assert [place.line for place in finding.places] == lines


def test_a_tie_is_blamed_on_the_comparison_and_not_on_the_loops_order(judge):
    loop = "text.split():\n        if len(word) > most:"
    wrong = "sorted(text.split(), key=text.index):\n        if len(word) >= most:  # !"
    finding, lines = finding_with(judge, loop, wrong)
    assert (finding.slip, [place.line for place in finding.places]) == ("boundary", lines)


def test_a_variable_with_a_functions_name_gets_a_hint(judge):
    finding, _ = finding_with(judge, "return items == items[::-1]", "set = 0\n    return set(1, 2)")
    assert "function's name" in finding.hint


def test_an_assertion_does_not_run_into_the_next_sentence(judge):
    finding, _ = finding_with(judge, "low <= high", "low < high")
    assert finding.detail.startswith("assert -1 == 1. A small change")
