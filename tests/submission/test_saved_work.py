"""Work as students really save it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import limits
from grader.submission.files import read_submission
from grader.submission.source import Source
from grader.submission.statement import Parsed
from tests.archives import zipped
from tests.tables import CENTER, RIGHT, SPAN, grade, notebook, scores, with_center

STUB = "def center(table):\n    raise NotImplementedError\ndef span(a, b, step=1):\n    pass\n"
WRONG = "def center(table):\n    return table\n"

CLUTTER = {
    "line magics": "%matplotlib inline\n%load_ext autoreload\nfiles = !ls\nnp.mean?",
    "shell": "!pip install torch\n!wget -q \\\n    --no-check 'http://127.0.0.1:9/a' \\\n  -O a",
    "shell with a quote": "!echo don't (",
    "automagic": "pip install torch",
    "colab": "from google.colab import drive\ndrive.mount('/content/drive')",
    "missing import": "import torch, numpy as np\nimport matplotlib.pyplot as plt\nplt.show()",
    "input": "name = input()",
    "exit": "import sys, os\nsys.exit()\nos._exit(0)\nquit()",
    "failing assert": "assert center(1) == 2",
    "undefined name": "print(nothing)",
    "training loop": "w = 0\nfor epoch in range(10**12):\n    w += span(1, 2)",
    "endless loop": "while True:\n    pass",
    "python 2": "print 'hello'\nfor i in range(3):\n    print i",
    "broken function": "def other(x:\n    return [x",
    "unclosed text": "text = '''never closed",
    "unclosed call": "plot(xs,\n     ys",
    "pasted output": "[[1 2]\n [3 4]]",
    "prose": "Answer to question 2:\n    the mean is zero",
    "stray indent": "print(1)\n    print(2)",
    "stray bracket": ")",
    "result under the function's name": "span = span(1, 5)\nprint(span)",
}


@pytest.mark.parametrize("clutter", CLUTTER.values(), ids=CLUTTER)
def test_top_level_clutter_costs_nothing_and_is_noted(judge, clutter):
    for work in (
        {"hw.ipynb": notebook(clutter, CENTER, clutter, SPAN, clutter)},
        {"hw.ipynb": notebook(f"{clutter}\n{RIGHT}")},
        {"hw.py": f"{CENTER}{clutter}\n{SPAN}"},
    ):
        result = grade(judge, work)
        assert result.score == 10
        assert result.exercises[0].notes


V3 = {"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": [RIGHT]}]}]}
INDENTED = "".join(f"    {line}\n" for line in CENTER.splitlines())
USES = "def center(table):\n    return {}\n" + SPAN
SHAPES = {
    "cell magic over a definition": {"a.ipynb": notebook(f"%%time\n{CENTER}", SPAN)},
    "other language": {"a.ipynb": notebook(RIGHT, f"%%bash\n{WRONG}")},
    "magic in a function": {"a.ipynb": notebook(RIGHT.replace("    return t", "    !ls\n    return t"))},
    "modulo on a continued line": {"a.py": "%time x = 1\nn = 1\nm = (7\n%n)\n" + USES.format("table - table.mean(m)")},
    "indented first line": {"a.ipynb": notebook(f"  {CENTER}", f" {SPAN}")},
    "indented cell": {"a.ipynb": notebook(INDENTED, SPAN)},
    "defined twice": {"a.ipynb": notebook(WRONG, RIGHT)},
    "stub left below": {"a.ipynb": notebook(RIGHT, STUB)},
    "broken copy below": {"a.ipynb": notebook(RIGHT, "def center(table)\n    return")},
    "import cell deleted": {"a.py": USES.format("table - np.mean(table, 0)")},
    "foreign kernel": {"a.ipynb": notebook(RIGHT, metadata={"kernelspec": {"name": "conda-x"}})},
    "nbformat 3": {"a.ipynb": json.dumps(V3)},
    "BOM and CRLF": {"a.py": "\ufeff" + RIGHT.replace("\n", "\r\n")},
    "notebook with BOM": {"a.ipynb": "\ufeff" + notebook(RIGHT.replace("\n", "\r\n"))},
    "non-Latin": {"作业.py": "# 中心化\nось = 0\n" + USES.format("table - table.mean(ось)")},
    "cp1252": {"a.py": ("# Größe, déjà vu\n" + RIGHT).encode("cp1252")},
    "emoji beside Greek names": {"a.py": f"# {'✅🎉━' * 30} encoding='latin1'\nα = 0\n" + USES.format("table - table.mean(α)")},
    "UTF-16": {"a.py": RIGHT.encode("utf-16")},
    "notebook named .py": {"a.py": notebook(RIGHT)},
    "renamed and nested": {"x/y/Copy of hw (2).ipynb": notebook(RIGHT)},
    "upper case": {"TABLES.PY": RIGHT},
    "stub beside": {"tables.py": STUB, "mine.ipynb": notebook(RIGHT)},
    "helper": {"tables.py": "from util import center\n" + SPAN, "util.py": "input()\n" + CENTER},
    "helper named like its function": {"tables.py": "from means import means\n" + USES.format("table - means(table)"), "means/means.py": "def means(t): return t.mean(0)"},
    "star helper": {"tables.py": "from util import *", "util.py": RIGHT},
    "helper package": {
        "hw/tables.py": "import lib.means\n" + USES.format("table - lib.means.of(table)"),
        "hw/lib/means.py": "from . import axis\ndef of(t):\n    return t.mean(axis.DOWN)",
        "hw/lib/axis.py": "DOWN = 0",
    },
    "helper imported late": {
        "tables.py": USES.format("0; pass").replace("return 0; pass", "import u; return u.f(table)"),
        "u.py": "f = lambda t: t - t.mean(0)",
    },
    "helper written by a cell": {
        "a.ipynb": notebook(f"%%writefile util.py\n{CENTER}", "from util import center", SPAN)
    },
    "helper written over an older file": {
        "a.ipynb": notebook(f"%%writefile util.py\n{CENTER}", "import util\ncenter = util.center", SPAN),
        "util.py": "center = abs",
    },
    "planted numpy": {"tables.py": RIGHT, "numpy.py": "raise SystemExit"},
    "filled table": {"a.py": "AXES = []\nfor n in range(2):\n    AXES.append(n)\n" + USES.format("table - table.mean(AXES[0])")},
    "set by a call": {"a.py": "def init():\n    global A\n    A = 0\ninit()\n" + USES.format("table - table.mean(A)")},
    "registered": {"a.py": "R = {}\ndef reg(f):\n    R[1] = f\n@reg\ndef m(t):\n    return t.mean(0)\n" + USES.format("table - R[1](table)")},
    "looked up by text": {"a.py": "def m(t):\n    return t.mean(0)\n" + USES.format("table - globals()['m'](table)")},
    "exported by Jupyter": {"a.py": f"get_ipython().run_cell_magic('time', '', {CENTER!r})\n{SPAN}"},
    "exported by Colab": {"a.py": "# Commented out IPython magic to ensure Python compatibility.\n# %%time\n" + "".join(f"# {line}\n" for line in CENTER.splitlines()) + SPAN},
    "unknown cell magic": {"a.ipynb": notebook(f"%%memit\n{RIGHT}")},
    "prompts": {"a.ipynb": notebook(">>> def center(t):\n...     return t - t.mean(0)", SPAN)},
    "only the heading indented": {"a.ipynb": notebook(CENTER, f"    {SPAN}")},
    "%run": {"tables.ipynb": notebook("%run util.py", SPAN), "util.py": CENTER},
    "helper in a notebook beside its stub": {"tables.py": USES.format("u.f(table)") + "import u", "u.py": "def f(t): pass", "u.ipynb": notebook("def f(t): return t - t.mean(0)")},
    "unrelated math.py": {"a.py": "from math import floor\n" + USES.format("table - table.mean(floor(0.5))"), "week1/math.py": "x = 1"},
    "class state": {"a.py": "class C:\n    axes = []\nC.axes.append(0)\n" + USES.format("table - table.mean(C.axes[0])")},
    "filled through an alias": {"a.py": "T = {}\nt = T\nt['a'] = 0\n" + USES.format("table - table.mean(T['a'])")},
    "training beside a global": {"a.py": "A = [0]\n" + USES.format("table - table.mean(A[0])") + "def train(n):\n    while n: center(np.eye(2))\n" + "".join(f"w = train({n + 1})\n" for n in range(9))},
    "display": {"a.py": USES.format("display(table) or table - table.mean(0)")},
    "huge literal": {"a.py": f"A = [0x{'f' * 5000}]\n" + USES.format("table - table.mean(len(A) - 1)")},
    "many faults": {"a.py": f"!ls\nprint 'x'  # {'.' * 200}\n" * 400 + RIGHT},
    "variable named like an attribute": {"a.py": "shape = [1]\n" + "".join(f"while shape or {n}:\n    pass\n" for n in range(9)) + USES.format("table - table.sum(0) / table.shape[0]")},
    "needed statement hangs": {"a.py": "A = [0]\nwhile A:\n    pass\n" + USES.format("table - table.mean(A[0])")},
    "needed statement crashes": {"a.py": "import os\nA = [0]\nos._exit(A[0])\n" + USES.format("table - table.mean(A[0])")},
    "annotation of a missing library": {"a.py": "import torch\n" + RIGHT.replace("(table)", "(table: torch.Tensor)")},
    "dataclass": {"a.py": "from dataclasses import dataclass\n@dataclass\nclass M:\n    axis: int = 0\n" + USES.format("table - table.mean(M().axis)")},
    "further library": {"a.py": USES.format("0; pass").replace("return 0; pass", "from scipy.stats import tmean; return table - tmean(table, axis=0)")},
    "renamed parameters": {"a.py": RIGHT.replace("table", "t").replace("low", "a")},
    "lists and float32": {"a.py": USES.format("(table - table.mean(0)).astype('float32').tolist()")},
}  # fmt: skip


@pytest.mark.parametrize("work", SHAPES.values(), ids=SHAPES)
def test_right_functions_earn_full_marks(judge, work):
    assert grade(judge, work).score == 10


def test_the_last_definition_counts(judge):
    assert scores(grade(judge, RIGHT + WRONG)) == {"center": 0, "span": 5}


def test_public_tests_then_the_name_choose_among_files(judge):
    [exercise] = grade(judge, {"tables.py": WRONG + SPAN, "z.py": RIGHT}).exercises
    assert (exercise.file, exercise.score) == ("z.py", 10)
    assert "z.py" in exercise.notes[0].text and "tables.py" in exercise.notes[0].text
    assert grade(judge, {"a.py": RIGHT, "tables.py": RIGHT}).exercises[0].file == "tables.py"


def test_a_stub_is_not_attempted(judge):
    [exercise] = grade(judge, STUB).exercises
    assert exercise.score == 0
    assert {test.outcome for test in exercise.tests} == {"not_attempted"}


def test_saved_outputs_are_ignored(judge):
    cell = {"cell_type": "code", "source": WRONG, "outputs": [{"text": RIGHT, "score": 10}]}
    assert grade(judge, {"a.ipynb": json.dumps({"cells": [cell]})}).score == 0


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ipynb", "<!DOCTYPE html><html>", "HTML"),
        ("a.py", "<!DOCTYPE html><html>", "HTML"),
        ("a.ipynb", '{"cells": [\n<<<<<<< HEAD\n=======\n>>>>>>> b\n]}', "merge-conflict"),
        ("a.ipynb", notebook(RIGHT)[:-9], "cut short"),
        ("a.ipynb", "[" * 100_000, "not a notebook"),
        ("a.ipynb", "", "empty"),
        ("a.py", "\ufeff\r\n", "empty"),
        ("a.py", "x = 1\n" * limits.CODE_CHARACTERS, "over 1 MB"),
    ],
    ids=lambda value: value[:12],
)
def test_unreadable_work_scores_zero_with_the_cause(judge, name, content, cause):
    result = grade(judge, {name: content})
    assert (result.score, result.max_score) == (0, 10)
    assert cause in result.problem


@pytest.mark.parametrize(
    ("center", "line", "cause"),
    [
        ('def center(t):\n    """Never closed\n    return t\n', 2, "unterminated"),
        ('def center(t):\n    """Doc"""\n<<<<<<< HEAD\n    return t\n=======\n    return 1\n>>>>>>> b\n', 3, "merge-conflict"),
        ("def center(t):\n    t = t + 1\nreturn t\n", 3, "outside function"),
        ("def center(t):\n    m = 1\nm = 2\n    return m\n", 4, "indent"),
        ("Def center(t):\n    return t\n", 1, "syntax"),
        ("def mean(t)\n    return 0\ndef center(t):\n    return mean(t)\n", 1, "needs `mean`"),
        ("def center(t):\n    print t\n", 2, "print"),
        ("def center(t, t):\n    return t\n", 1, "duplicate"),
        ("def center(t):\n    return " + "(" * 500 + ")" * 500 + "\n", 2, "nested"),
    ],
    ids=["docstring", "conflict", "return", "indent", "Def", "helper", "python 2", "parameters", "nesting"],
)  # fmt: skip
def test_a_syntax_error_is_pinned_on_its_function(judge, center, line, cause):
    result = grade(judge, center + SPAN.replace(":\n", ':\n    """Doc"""\n', 1))
    assert scores(result) == {"center": 0, "span": 5}
    [finding] = result.exercises[0].findings
    assert cause in finding.headline
    assert finding.places[0].line == line


def test_a_folder_is_read_without_clutter_or_links(tmp_path, course):
    for name in ("a/hw.py", ".ipynb_checkpoints/hw.py", "env/pyvenv.cfg", "env/x.py", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "tables.py").symlink_to(course / "tables" / "tables.py")
    (tmp_path / "linked").symlink_to(course)
    (tmp_path / "in.zip").write_bytes(zipped({"b.py": "x", "__MACOSX/._b.py": "x"}))
    submission = read_submission(tmp_path, "student")
    assert list(submission.files) == ["a/hw.py", "in.zip/b.py"]
    assert len(submission.notes) == 2


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: zipped({"../a.py": "x"}), "leads out"),
        (lambda: zipped({"a.py": bytes(60 * limits.MB)}), "would unpack"),
        (lambda: zipped({"a.py": "x"})[:-10], "damaged"),
        (lambda: zipped({f"{n}.py": "x" for n in range(501)}), "500 code files"),
        (lambda: zipped({"a.zip": zipped({"a.zip": zipped({"a.zip": zipped({})})})}), "nested"),
    ],
)
def test_a_bad_archive_is_refused_with_the_cause(tmp_path, make, cause):
    (tmp_path / "a.zip").write_bytes(make())
    assert cause in read_submission(tmp_path / "a.zip", "student").problem


FRAGMENTS = st.sampled_from(
    [*"()[]{}'\"\\:@#=,!%?\t ", "\n", "\n", "\n    ", "'''", "def f", "class C", "else", "x", "return", "%%time", "%time ", "%cd ", "%run ", "%%writefile ", "%%capture ", ">>> "]
)  # fmt: skip


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(FRAGMENTS, max_size=25).map("".join))
def test_no_garbage_hides_the_functions_around_it(garbage):
    text = f"def before():\n    return 1\nx = 0\n{garbage}\n\nx = 0\ndef after():\n    return 2\n"
    source = Source.of_text("a.py", text)
    for name, line in (("before", 1), ("after", text.count("\n") - 1)):
        definition = source.definition(name)
        assert isinstance(definition, Parsed)
        assert definition.place.line == line


ACCENTED = with_center("return table - table.mean(0) if 'é' == chr(233) else None  # ü")


@pytest.mark.parametrize(
    "top", ["# -*- coding: latin-1 -*-\n", "#!/bin/python\r\n# coding=cp1252\r\n"]
)
def test_a_coding_line_is_honoured(judge, top):
    assert grade(judge, (top + ACCENTED).encode("cp1252")).score == 10


@pytest.mark.parametrize("codec", ["punycode", "cp99999"])
def test_a_coding_line_names_only_a_code_page(judge, codec):
    assert grade(judge, f"# coding: {codec}\n{ACCENTED}").score == 10


def test_lost_letters_are_noted_only_in_a_string(judge):
    [exercise] = grade(judge, ACCENTED.encode("cp1252")).exercises
    assert [
        (note.place.line, "UTF-8" in note.text) for note in exercise.notes if note.place.line > 1
    ] == [(4, True)]
    harmless = CENTER.replace(":\n", ':\n    """Für"""  # é\n') + SPAN
    assert not grade(judge, harmless.encode("cp1252")).exercises[0].notes


def test_hanging_statements_do_not_cost_one_that_has_run(judge):
    top = "AXIS = len('')\n" + "".join(f"{name} = max(iter(int, 1))\n" for name in "ABCDE")
    work = with_center("return table - table.mean(AXIS) if table.size else [A, B, C, D, E]", top)
    assert grade(judge, work).score == 10
