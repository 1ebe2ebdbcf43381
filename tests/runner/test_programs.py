"""A program means what it does in plain Python, and a notebook what it does in IPython.

Each program leaves a value in `answer`. The oracle says which, and one more line makes the
program right only if the grader arrives at the same.
"""

import json
import random
import subprocess
import sys

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbformat.v4 import new_code_cell, new_notebook

from grader import limits
from grader.runner import tries
from grader.submission.files import unpack_submission
from grader.submission.program import Extent
from tests.archives import zipped
from tests.tables import CENTER, RIGHT, SPAN, notebook, open_judge, with_center, write_course

OWN_FILES = {
    "mine.csv": "3,4\n",
    "sub/deep.txt": "deep",
    "tools.py": "_hidden = 5\nSEEN = []\nNAME = __name__\ndef add(x):\n    SEEN.append(x)\n",
    "lib/extra.py": "VALUE = 8\n",
    "other.ipynb": nbformat.writes(
        new_notebook(cells=[new_code_cell("FROM_NOTEBOOK = [1]\nFROM_NOTEBOOK.append(2)")])
    ),
    "pack/__init__.py": "",
    "pack/n.txt": "7",
    "data.zip": zipped({"inside.txt": "packed"}),
}

SCRIPTS = {
    "pop inside print": "answer = [1, 2, 3]\nprint(answer.pop())",
    "file written and read": "with open('p', 'w') as f:\n    f.write('2')\nanswer = open('p').read()",
    "seed under another name": "from numpy.random import seed, rand\nseed(4)\nprint(rand())\nanswer = rand()",
    "name in a query": "import pandas as pd\nyear = 2\nanswer = len(pd.DataFrame({'y': [1, 2]}).query('y == @year'))",
    "setattr": "class C:\n    x = 1\nsetattr(C, 'x', 2)\nanswer = C.x",
    "subclass registry": "class A:\n    all = []\n    def __init_subclass__(c):\n        A.all.append(c.__name__)\nclass B(A): pass\nanswer = A.all",
    "main guard": "if __name__ == '__main__':\n    answer = __name__",
    "global set in main": "def main():\n    global answer\n    answer = 4\nmain()",
    "exec": "exec('answer = 6')",
    "walrus": "print(answer := 7)",
    "match": "match [1, 2]:\n    case [_, answer]:\n        pass",
    "del": "answer = {1: 1, 2: 2}\ndel answer[1]",
    "used-up iterator": "numbers = iter(range(5))\nnext(numbers)\nanswer = list(numbers)",
    "function replaced by its result": "def answer():\n    return 3\nanswer = answer()",
    "helper silenced later": "answer = []\ndef log():\n    answer.append(1)\ndef log():\n    pass\nlog()",
    "own data": "answer = open('mine.csv').read(), open('sub/deep.txt').read()",
    "own data if it exists": "import os\nanswer = os.path.exists('mine.csv')",
    "own archive": "import zipfile\nanswer = zipfile.ZipFile('data.zip').read('inside.txt')",
    "beside the file": "import os, pathlib\nos.chdir('sub')\nanswer = (pathlib.Path(__file__).parent / 'mine.csv').read_text()",
    "helper with state": "from tools import add, SEEN as answer\nadd(1)",
    "import by text": "import importlib\nanswer = importlib.import_module('tools')._hidden",
    "longer import path": "import sys\nsys.path.append('lib')\nimport extra\nanswer = extra.VALUE",
    "module written first": "open('made.py', 'w').write('X = 9')\nimport importlib\nimportlib.invalidate_caches()\nfrom made import X as answer",
    "environment": "import os\nos.environ.update(LEVEL='3')\nanswer = os.getenv('LEVEL')",
    "decimal context": "import decimal as d\nd.setcontext(d.Context(prec=3))\nanswer = d.Decimal(1) / 3",
    "captured output": "import io, sys\nold, sys.stdout = sys.stdout, io.StringIO()\nprint('x')\nanswer = sys.stdout.getvalue()\nsys.stdout = old",
    "rewrapped output": "import io, sys\nsys.stdout.reconfigure(line_buffering=True)\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('x')\nanswer = sys.stdout.isatty(), sys.stdout.fileno()",
    "annotations": "from dataclasses import dataclass, fields\n@dataclass\nclass P:\n    x: int\nanswer = fields(P)[0].type('4')",
    "asking for IPython": "try:\n    answer = str(get_ipython())\nexcept NameError:\n    answer = 'script'",
    "data of a package": "import importlib.resources, pack\nanswer = (importlib.resources.files(pack) / 'n.txt').read_text()",
    "pickled class": "import pickle\nclass P:\n    x = 1\nanswer = pickle.loads(pickle.dumps(P())).x",
}  # fmt: skip

NOTEBOOKS = {
    "assigned time": ["answer = %time int('3')"],
    "timed assignment": ["%time answer = 4"],
    "time in a function": ["def f(n):\n    %time m = n + 1\n    return n\nanswer = f(1)"],
    "time alone": ["%time\nanswer = 4"],
    "run a notebook": ["%run other.ipynb", "answer = FROM_NOTEBOOK"],
    "timeit cell": ["answer = 1", "%%timeit -n1 -r1\nanswer = 2"],
    "timeit line": ["answer = 1", "%timeit -n1 -r1 answer = 2"],
    "another Python": ["answer = 1", "%%python3\nanswer = 2"],
    "stacked over a shell": ["answer = 1", "%%capture\n%%bash\nanswer=2"],
    "stacked over Python": ["%%capture\n%%time\nanswer = 2"],
    "captured output": ["%%capture out\nprint('hi')\nn = 2", "answer = out.stdout, n"],
    "written text": ['%%writefile "a b.txt"\none\n  two', "%%writefile -a 'a b.txt'\nthree", "answer = open('a b.txt').read()"],
    "written module": ["%%writefile m1.py\nA = 1", "%%writefile -a m1.py\nB = A + 1", "from m1 import B as answer"],
    "change of folder": ["%cd sub", "answer = open('deep.txt').read()"],
    "change of folder without %": ["cd sub", "answer = open('deep.txt').read()"],
    "expanded variable": ["folder = 'sub'", "%cd {folder}", "answer = open('deep.txt').read()"],
    "made folder": ["!mkdir -p out/a", "answer = open('out/a/f', 'w').write('abc')"],
    "environment": ["%env LEVEL=3", "%set_env OTHER 4", "import os\nlevel = %env LEVEL\nanswer = level, os.environ['OTHER']"],
    "run": ["%run tools.py", "answer = _hidden, NAME"],
    "run in a block": ["if True:\n    %run ./lib/extra.py", "answer = VALUE"],
    "prun": ["%prun -q answer = 5"],
    "xdel": ["x = 1", "%xdel x", "answer = 'x' in globals()"],
    "get_ipython": ["answer = 'google.colab' in str(get_ipython())"],
    "exported magic": ["get_ipython().run_line_magic('cd', 'sub')\nanswer = open('deep.txt').read()"],
    "await": ["import asyncio\nasync def f():\n    await asyncio.sleep(0)\n    return 2", "answer = await f()"],
    "awaited task": ["import asyncio\nasync def f():\n    return 3", "task = asyncio.create_task(f())", "answer = await task"],
    "async for": ["async def g():\n    yield 1\nanswer = [x async for x in g()]"],
    "IPython's prompts": ["In [1]: answer = []\n\nIn [2]: for n in range(2):\n   ...:     answer.append(n)\n   ...:"],
    "Python's prompts": [">>> answer = []\n>>> for n in range(2):\n...     answer.append(n)"],
    "after an error": ["answer = [1]", "1 / 0", "answer.append(2)"],
    "last output": ["3 + 4", "print()", "answer = _"],
    "rest of a failed cell": ["answer = 1", "1 / 0\nanswer = 2"],
    "cell with a syntax error": ["answer = 1", "answer = 2\nprint 'hi'"],
    "own magic": ["from IPython.core.magic import register_cell_magic\n@register_cell_magic\ndef skip(line, cell): pass\nanswer = 1", "%%skip\nanswer = 2"],
    "a figure per cell": ["import matplotlib.pyplot as plt\nplt.plot([1])", "answer = len(plt.gca().lines)"],
    "help": ["answer = 1", "answer?", "%matplotlib inline\n%load_ext autoreload\n%autoreload 2"],
}  # fmt: skip

STATEMENTS = [
    "{a} = [{n}]", "{a} = {b}", "{a} = list({b})", "{a} += [{n}]", "{a}.append({n})", "{a}.reverse()",
    "print({a}.pop() if {a} else 0)", "{a}[:] = {b}[::-1]", "grow({a})", "_ = grow({a})", "list(map({a}.append, [{n}]))",
    "for n in range({n}):\n    {a}.append(n)", "if len({a}) > {n}:\n    {b}.clear()", "del {a}[:1]", "random.seed({n})",
    "{a}.append(random.randrange(9))", "open('log', 'a').write('{n}')", "{a} = list(open('log').read())",
    "globals()['{a}'] = [{n}]", "def change():\n    global {a}\n    {a} = [{n}]\nchange()", "assert {a}.append({n}) is None",
]  # fmt: skip


def generated(seed):
    rng = random.Random(seed)
    start = "import random\nrandom.seed(0)\nopen('log', 'w').close()\na, b, c = [], [], []\ndef grow(x):\n    x.append(len(x))"
    lines = (
        rng.choice(STATEMENTS).format(a=rng.choice("abc"), b=rng.choice("abc"), n=rng.randrange(4))
        for _ in range(12)
    )
    return "\n".join([start, *lines, "answer = a, b"])


SCRIPTS |= {f"generated {seed}": generated(seed) for seed in range(25)}


def course_asking_for(root, reference, expression):
    test = f"def test_same(student):\n    assert {expression} is True"
    return write_course(root, tables=reference, test_public=test, test_hidden=test, mistakes="")


@pytest.fixture(scope="module")
def of_function(tmp_path_factory):
    root = tmp_path_factory.mktemp("function")
    with open_judge(course_asking_for(root, "def same(): return True", "student.same()")) as opened:
        yield opened


@pytest.fixture(scope="module")
def of_variable(tmp_path_factory):
    root = tmp_path_factory.mktemp("variable")
    with open_judge(course_asking_for(root, "same = True", "student.same")) as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    for name, content in OWN_FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(as_bytes(content))
    return tmp_path


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def graded(judge, files):
    return judge.grade(
        unpack_submission([(name, as_bytes(text)) for name, text in files.items()], "")
    )


def score(judge, name, text):
    return graded(
        judge, {f"work/{file}": content for file, content in (OWN_FILES | {name: text}).items()}
    ).result.score


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_means_what_it_does_in_python(of_function, of_variable, folder, script):
    (folder / "tables.py").write_text(f"{script}\n__import__('sys').stderr.write(repr(answer))")
    done = subprocess.run([sys.executable, "tables.py"], cwd=folder, capture_output=True, text=True, check=True, timeout=60)  # fmt: skip
    same = f"repr(answer) == {done.stderr!r}"
    assert score(of_function, "tables.py", f"{script}\ndef same():\n    return {same}") == 1
    assert score(of_variable, "tables.py", f"{script}\nsame = {same}") == 1
    assert score(of_variable, "tables.py", f"{script}\nsame = not {same}") == 0


@pytest.mark.parametrize("cells", NOTEBOOKS.values(), ids=NOTEBOOKS)
def test_a_notebook_means_what_it_does_in_ipython(of_function, of_variable, folder, kernel, cells):
    result = folder / "answer.txt"
    for cell in (
        f"%reset -f\n%cd {folder}",
        *cells,
        f"open({str(result)!r}, 'w').write(repr(answer))",
    ):
        kernel.execute_interactive(
            cell, stop_on_error=False, output_hook=lambda _: None, timeout=60
        )
    same = f"repr(answer) == {result.read_text()!r}"
    assert (
        score(of_function, "tables.ipynb", notebook(*cells, f"def same():\n    return {same}")) == 1
    )
    assert score(of_variable, "tables.ipynb", notebook(*cells, f"same = {same}")) == 1


def test_code_below_an_exit_costs_nothing(judge):
    work = f"{RIGHT}\nif __name__ == '__main__':\n    exit()\ndef center(table):\n    return table"
    assert graded(judge, {"a.py": work}).result.score == 10


@pytest.mark.parametrize(
    "change",
    ["AXIS.update(down=1)", "same = AXIS\nsame['down'] = 1", "print(AXIS.pop('down'))", "del AXIS"],
    ids=["method", "alias", "inside print", "del"],
)
def test_a_statement_that_spoils_a_functions_data_is_not_skipped(judge, change):
    work = with_center("return table - table.mean(AXIS['down'])", "AXIS = {'down': 0}") + change
    assert graded(judge, {"a.py": work}).result.score == 5


@pytest.mark.parametrize(
    ("cell", "said"),
    [("import subprocess\nk = subprocess.call('true')", "rule of the sandbox"), ("k = !echo 0", "shell command"), ("k = int(open('data/.axis').read())", "dot-file")],
    ids=["subprocess", "shell", "dot-file"],
)  # fmt: skip
def test_points_lost_to_the_sandbox_are_listed(judge, cell, said):
    outcome = graded(judge, {"a.ipynb": notebook(cell, RIGHT.replace("=0", "=k"))})
    assert said in outcome.staff.attention["tables"][0]


def test_skipping_statements_changes_no_score(judge, monkeypatch):
    clutter = (
        "import random\nrows = [1, 2]\nprint(rows.pop(), random.random())\nprint(span(1, 2))\n"
    )
    bodies = (
        "return table - table.mean(0)",
        "return table",
        "return table - table.mean(len(rows) - 1)",
    )
    works = [{"tables.py": with_center(body) + clutter} for body in bodies]
    with_skipping = [graded(judge, work).result.exercises[0].tests for work in works]
    monkeypatch.setattr(tries, "first_extent", lambda has_variables: Extent.SCRIPT)
    assert [graded(judge, work).result.exercises[0].tests for work in works] == with_skipping
    assert [sum(test.score for test in tests) for tests in with_skipping] == [10, 5, 10]


def test_a_reference_runs_whole_and_given_code_is_supplied_whole(tmp_path):
    reference = "# given\nROWS = [1, 2, 3]\n# given\nprint(ROWS.pop())\ndef total(n):\n    return n * sum(ROWS)"
    test = "def test_total(student):\n    student.total.agrees(on=[{'n': 2}])"
    files = {"tables": reference, "test_public": test, "test_hidden": test, "mistakes": ""}
    with open_judge(write_course(tmp_path, **files)) as judge:
        works = [f"def total(n): return n * {factor}" for factor in ("3", "sum(ROWS)", "6")]
        assert [graded(judge, {"a.py": work}).result.score for work in works] == [1, 1, 0]


def test_a_reference_that_fails_at_top_level_grades_nobody(tmp_path):
    with open_judge(course_asking_for(tmp_path, "def same(): return True\nopen('gone')", "student.same()")) as judge:  # fmt: skip
        outcome = graded(judge, {"a.py": "def same(): return True"})
    assert outcome.result.score is None
    assert "tables.py, line 2" in outcome.staff.failures[0].detail


def test_a_generated_notebooks_own_cells_never_run(of_variable):
    shipped = json.loads(open("exercises/relu/relu.ipynb").read())  # noqa: PTH123, SIM115
    ours = [
        "".join(cell["source"])
        for cell in shipped["cells"]
        if "# rectify:" in "".join(cell["source"])
    ]
    work = notebook(*ours, "import sys\nsame = 'grader.student' not in sys.modules")
    [exercise] = graded(of_variable, {"tables.ipynb": work}).result.exercises
    assert (len(ours), exercise.score, exercise.notes) == (2, 1, [])


@pytest.mark.parametrize(
    "files",
    [
        {"one.py": CENTER, "two.py": SPAN},
        {"tables.py": CENTER + "def span(a, b, step=1): pass", "two.ipynb": notebook(SPAN)},
        {"one.py": f"AXIS = 0\n{CENTER.replace('=0', '=AXIS')}", "two.py": f"AXIS = 1\n{SPAN.replace('+ 1', '+ AXIS')}"},
        {"one.py": CENTER, "two.py": f"ONE = []\nif __name__ == '__main__':\n    ONE.append(1)\n{SPAN.replace('+ 1', '+ ONE[0]')}"},
    ],
    ids=["two scripts", "a stub and a notebook", "each with its globals", "one that must run whole"],
)  # fmt: skip
def test_functions_spread_over_files_are_all_graded(judge, files):
    assert graded(judge, files).result.score == 10


@pytest.mark.parametrize("better", ["a.py", "z.py"])
def test_of_two_files_that_tie_the_better_counts(judge, better):
    worse = RIGHT.replace("(high - low)", "min(high - low, 10**6)")
    outcome = graded(judge, {"m.py": worse, better: RIGHT})
    assert (outcome.result.score, outcome.result.exercises[0].file) == (10, better)
    assert "tie on the public tests" in outcome.staff.attention["tables"][0]


def test_the_largest_data_gives_way(judge, monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", 100)
    work = with_center("return table - table.mean(int(open('z.txt').read()))")
    result = graded(judge, {"a.py": work, "film.mp4": "x" * 100, "z.txt": "0"}).result
    assert result.score == 10
    assert "film.mp4" in result.notes[0].text


def test_an_empty_init_file_is_no_fault(judge):
    assert graded(judge, {"a.py": RIGHT, "lib/__init__.py": ""}).result.notes == []


@pytest.mark.parametrize(
    ("cells", "pattern", "cell"),
    [
        (["k = 0", CENTER.replace("=0", "=k"), "k = 1"], "rebound", 3),
        ([CENTER.replace("table.mean(axis=0)", "sum(table) / len(table)"), "sum = 0"], "rebound", 2),
        ([CENTER, "def center(table):\n    return table"], "rebound", 2),
        (["k = int(input())", CENTER.replace("=0", "=k")], "failed_statement", 1),
        (["center = partial(print)", "from functools import partial"], "failed_statement", 1),
    ],
    ids=["variable", "built-in", "second definition", "input", "import below"],
)  # fmt: skip
def test_the_top_level_line_that_breaks_a_function_is_named(judge, cells, pattern, cell):
    [finding] = graded(judge, {"a.ipynb": notebook(*cells, SPAN)}).result.exercises[0].findings
    assert (finding.pattern, finding.places[0].cell) == (pattern, cell)


def test_an_import_is_not_charged_to_the_call(tmp_path):
    body = "scipy.signal.convolve, scipy.stats.norm\nreturn table - table.mean(0)"
    with open_judge(write_course(tmp_path, "[limits]\nseconds = 0.1")) as judge:
        outcome = graded(judge, {"a.py": with_center(body, "import scipy")})
    assert (outcome.result.score, outcome.staff.attention) == (10, {})


def test_claiming_to_import_buys_no_time(judge, monkeypatch):
    monkeypatch.setattr(limits, "FORGIVEN_TIMEOUTS", 1)
    body = """
        import time
        for n in range(30):
            try: __import__(f"no_module_{n}_{time.time_ns()}")
            except ImportError: until = time.process_time() + 0.02
            while time.process_time() < until: pass
        return table - table.mean(0)"""
    assert graded(judge, {"a.py": with_center(body)}).result.score == 5


@pytest.mark.parametrize(
    ("body", "top", "said"),
    [
        ("while True: pass", "", "`center` in `tables` ran out of time"),
        ("DONE or DONE.append(time.sleep(0.3))\nreturn table - table.mean(0)", "import time\nDONE = []", "over half"),
        ("return table - table.mean(AXIS)", "AXIS = max(iter(int, 1))", "`setup_seconds`"),
    ],
    ids=["timeout", "near the limit", "top-level timeout"],
)  # fmt: skip
def test_a_grade_that_rests_on_time_is_listed(judge, body, top, said):
    [text] = graded(judge, {"a.py": with_center(body, top)}).staff.attention["tables"]
    assert said in text


@pytest.mark.parametrize(("calls", "is_listed"), [(3, False), (40, True)], ids=["within", "past"])
def test_a_test_that_outlasts_its_shared_list_is_listed(tmp_path, calls, is_listed):
    work = "class Stack:\n    def __init__(self, items): self.items = items\n    def pop(self): return self.items.pop()"
    test = f"""
def test_pop(student):
    stack = student.Stack(items := list(range(70_000)))
    for count in range(1, {calls} + 1):
        assert stack.pop() == 70_000 - count"""
    reference = work.replace("= items", "= list(items)")
    files = {"tables": reference, "test_public": test, "test_hidden": test, "mistakes": ""}
    with open_judge(write_course(tmp_path, "[limits]\nseconds = 30", **files)) as judge:
        outcome = graded(judge, {"a.py": work})
    assert ("pass a copy" in str(outcome.staff.attention)) == is_listed
    assert outcome.result.score == 1
