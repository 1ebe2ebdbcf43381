"""What a disguise may change, and what it may not."""

import inspect
from random import Random

import pytest

from benchmarks import disguises
from grader.similar.features import features_of
from grader.similar.handed_out import HandedOut

ORIGINAL = """
def longest_run(items, least):
    best = 0
    run = 0
    seen = []
    for item in items:
        if item >= least and item not in seen:
            run += 1
            seen.append(item)
        else:
            run = 0
        if run > best:
            best = run
    return scaled(best, len(items))

def scaled(amount, size):
    for step in range(size):
        if step * step == amount:
            return step
    return amount / (size + 1)
"""


def features(*cells, wanted=("longest_run",), given=(), shows_results=False):
    return features_of(list(cells), wanted, HandedOut(given), shows_results=shows_results)


def function(body):
    return features(
        "def f(xs, n):\n" + "".join(f"    {line}\n" for line in body.split("\n")), wanted=["f"]
    )


@pytest.mark.parametrize(
    "steps",
    [disguises.PLAIN, disguises.THOROUGH, disguises.RESTRUCTURED],
    ids=["plain", "thorough", "restructured"],
)
def test_a_disguise_leaves_the_structure_as_it_is(steps):
    original = features(ORIGINAL)
    for seed in range(15):
        text = disguises.disguised(ORIGINAL, steps, {"longest_run"}, Random(seed))
        copy = features(text)
        assert (copy.structure, copy.whole) == (original.structure, original.whole), text
        assert copy.spelling == original.spelling or steps is not disguises.PLAIN


@pytest.mark.parametrize(
    "steps",
    [disguises.THOROUGH, disguises.RESTRUCTURED, disguises.NO_RULE],
    ids=["thorough", "restructured", "no rule"],
)
def test_the_disguises_keep_what_a_program_does(steps):
    for seed in range(5):
        names = {}
        exec(disguises.disguised(ORIGINAL, steps, {"longest_run"}, Random(seed)), names)
        assert [names["longest_run"](items, 2) for items in ([3, 4, 1, 5], [2], [])] == [
            0.4,
            0.5,
            0,
        ]


SAME = {
    "early exit": ("if n:\n  return 1\nreturn xs", "if not n:\n  return xs\nelse:\n  return 1"),
    "conditional expression": ("return xs if n < 1 else 2", "if 1 <= n:\n  return 2\nreturn xs"),
    "de Morgan": ("return not (n or xs)", "return not xs and not n"),
    "nested conditions": ("if n:\n  if xs:\n    return 1", "if xs and n:\n  return 1"),
    "true or false": ("if n > 2:\n  return True\nreturn False", "return 2 < n"),
    "continue": (
        "for x in xs:\n  if x == n:\n    continue\n  return x",
        "for y in xs:\n  if n != y:\n    return y",
    ),
    "enumerate": (
        "for i, x in enumerate(xs):\n  if x:\n    return i",
        "for k in range(0, len(xs)):\n  if xs[k]:\n    return k",
    ),
    "comprehension": ("return [a * b for a, b in xs]", "return [q * p for p, q in xs]"),
    "lambda": ("return max(xs, key=lambda a: -a)", "return max(xs, key=lambda b: -b)"),
    "annotations": ("t: list = list()\nt.append(n)\nreturn t", "u = []\nu += [n]\nreturn u"),
    "import": ("import numpy as np\nreturn np.sum(xs)", "import numpy, os\nreturn numpy.sum(xs)"),
    "overwritten": ("t = []\nt.append(n)\nreturn t", "t = None\nt = []\nt.append(n)\nreturn t"),
    "never true": ("return xs[n]", "if len(xs) < 0:\n  return None\nreturn xs[n + 0]"),
    "never true, by a flag": ("return xs[n]", "on = 0\nif on or n != n:\n  return 1\nreturn xs[n]"),
    "a loop of one round": ("return xs[n]", "for _ in range(1):\n  return xs[n]"),
    "harmless calls": ("return xs[n]", "import time\ntime.sleep(0)\nround(n)\nreturn xs[n]"),
    "an unused object": ("return xs[n]", "t = [0] * 3\nt[0] = n\nt.sort()\nreturn xs[n]"),
    "an unused call": ("return xs[n]", "def g(a):\n  return a + 1\ng(n)\nreturn xs[n]"),
    "declared first": (
        "t = 1\nfor x in xs:\n  t *= x\nreturn t",
        "t = None\nx = 0\nt = 1\nfor x in xs:\n  t *= x\nreturn t",
    ),
    "an inner function": ("return xs[n]", "def g(b, a):\n  return a[b]\nt = g(n, xs)\nreturn t"),
    "a counter that is read later": (
        "for i in range(n):\n  xs[i] = 0\nreturn i",
        "i = 0\nwhile i < n:\n  xs[i] = 0\n  i += 1\nreturn i",
    ),
    "arithmetic": ("return xs[n + 1]", "return xs[n + (3 - 2)]"),
    "emptiness": ("return len(xs) < 1", "return not xs"),
    "a list or a loop": (
        "return [x * 2 for x in xs if x]",
        "t = []\nfor x in xs:\n  if x:\n    t.extend([x * 2])\nreturn t",
    ),
    "a sum or a loop": (
        "return sum(x[n] for x in xs)",
        "t = 0\nfor x in xs:\n  t += x[n]\nreturn t",
    ),
    "any or a loop": (
        "return any(x > n for x in xs)",
        "for x in xs:\n  if x > n:\n    return True\nreturn False",
    ),
    "raising again": ("return xs[n]", "try:\n  return xs[n]\nexcept Exception:\n  raise"),
}
DIFFERENT = {
    "operands": ("return xs - n", "return n - xs"),
    "comparison": ("return xs < n", "return xs <= n"),
    "branches": ("if n:\n  return 1\nreturn xs", "if n:\n  return xs\nreturn 1"),
    "change to an argument": ("xs.sort()\nreturn n", "return n"),
    "change through another name": ("row = xs[0]\nrow[n] = 1\nreturn xs", "return xs"),
    "a call with an effect": ("def g(a):\n  a.sort()\ng(xs)\nreturn xs", "return xs"),
    "shuffling": ("random.shuffle(xs)\nreturn xs", "return xs"),
    "a value for when a branch is not taken": (
        "t = 1\nif n:\n  t = xs\nreturn t",
        "t = 2\nif n:\n  t = xs\nreturn t",
    ),
    "a flag that changes": (
        "on = 0\nfor x in xs:\n  if on:\n    return x\n  on = 1",
        "on = 0\nfor x in xs:\n  if on:\n    return n\n  on = 1",
    ),
    "printed result": ("print(xs * n)", "print(xs + n)"),
    "forgotten return": ("for x in xs:\n  n += x", "for x in xs:\n  n *= x"),
}


@pytest.mark.parametrize(("first", "second"), SAME.values(), ids=SAME)
def test_spellings_of_one_idea_are_equal(first, second):
    assert function(first).structure == function(second).structure != frozenset()


@pytest.mark.parametrize(("first", "second"), DIFFERENT.values(), ids=DIFFERENT)
def test_other_ideas_differ(first, second):
    assert function(first).whole != function(second).whole


def test_attributes_and_methods_can_be_renamed():
    text = "class Pile:\n def __init__(self):\n  self.items = []\n def size(self):\n  return len(self.items) + self.size()"
    renamed = text.replace("items", "things").replace("size", "height").replace("self", "me")
    assert features(text, wanted=["Pile"]) == features(renamed, wanted=["Pile"])


def test_small_helpers_make_no_difference():
    helpers = "def below(a, b):\n    return a < b\ndef note(*words):\n    print(words)\n"
    moved = ORIGINAL.replace("if run > best:", "note(run)\n        if below(best, run):")
    assert features(helpers + moved).structure == features(ORIGINAL).structure


def test_a_log_and_a_counter_of_calls_make_no_difference():
    noted = ORIGINAL.replace("best = 0", "global calls; calls += 1; log.append(items); best = 0")
    assert features("calls = 0\nlog = []" + noted).structure == features(ORIGINAL).structure


def test_cells_magics_and_stubs_make_no_difference():
    first, second = ORIGINAL.split("\n\n")
    cells = ["%matplotlib inline\n!ls", second, f"%%time\n{first}", "longest_run([1], 2)"]
    stub = "def longest_run(items, least):\n    raise NotImplementedError"
    assert features(*cells, stub).structure == features(ORIGINAL).structure


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        pytest.param("if run > best:", "if run > best", id="colon"),
        pytest.param("seen.append(item)", "seen.append(item", id="bracket"),
        pytest.param("step == amount", "step = amount", id="equals sign"),
        pytest.param("    run = 0\n    seen", "     run = 0\n    seen", id="indentation"),
        pytest.param("def scaled(amount, size):", "def scaled(amount size)", id="heading"),
    ],
)
def test_a_small_syntax_error_makes_no_difference(right, wrong):
    assert features(ORIGINAL.replace(right, wrong)).structure == features(ORIGINAL).structure


def test_a_line_that_cannot_be_read_can_be_renamed():
    broken = ORIGINAL.replace("run += 1", "run ++ $ best")
    assert features(broken) == features(broken.replace("best", "top").replace(" run", " streak"))
    assert len(features(broken).structure & features(ORIGINAL).structure) > 20


@pytest.mark.parametrize("name", ["run", "streak"], ids=["as given", "renamed"])
def test_handed_out_lines_have_no_features(name):
    def renamed(text):
        return text.replace(" run", f" {name}").replace("scaled", f"scaled_{name}")

    scaffold = ORIGINAL.replace("best = run", "...")
    assert not features(renamed(scaffold), given=[scaffold]).structure
    filled_in = features(renamed(ORIGINAL), given=[scaffold])
    assert {line for _, lines in filled_in.parts for line in lines} == {13}


def test_a_scaffold_with_magics_and_another_tools_placeholder_is_handed_out():
    cell = "try:\n    rows = load('a')\nexcept OSError:\n    rows = []"
    stub = "def longest_run(items, least):\n    raise NotImplementedError"
    given = [f"%matplotlib inline\n{cell}\n{stub}"]
    found = features(cell, f"{stub}()", wanted=["rows", "longest_run"], given=given)
    assert not found.structure | found.spelling | found.written


def test_a_script_keeps_what_it_works_out_and_shows():
    script = "rows = load('a')\nrows.sort()\nunused = 3\ntop = rows[-1] * 2\nplot(rows)\nnp.testing.assert_equal(top, 4)"
    found = features(script, wanted=["top"])
    assert {line for _, lines in found.parts for line in lines} == {1, 2, 4, 5}


def test_repeats_within_repeats_stay_small():
    doubling = "".join(f"v{n + 1} = v{n} + v{n}\n" for n in range(80))
    chained = "a < (" * 40 + "b" + ") < c" * 40
    assert len(features(f"{doubling}top = v80 + ({chained})", wanted=["top"]).structure) < 1000


def test_any_text_can_be_read():
    rng = Random(0)
    sample = ORIGINAL + inspect.getsource(disguises.wrap_conditions)
    pieces = [
        *"()[]{}:'\"\\#\n\t=,*@%\0é",
        "'''",
        "else",
        "elif ",
        "try:",
        "class ",
        "lambda ",
        "    ",
    ]
    for _ in range(150):
        text = sample
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :]
        lines = {line for _, lines in features(text).parts for line in lines}
        assert lines <= set(range(1, text.count("\n") + 2)), text


def test_idle_statements_leave_a_stub_empty():
    assert not function("t = []\nt.append(n)\nprint(xs)\nreturn").structure
