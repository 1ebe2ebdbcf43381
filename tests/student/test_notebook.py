"""The set-up and check cells of a generated notebook, in real kernels."""

import base64
import bz2
import html
import io
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import msgspec
import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

from grader.authoring.notebook import check_cell
from grader.authoring.versions import environment_of
from grader.course.environment import FILE_NAME, Library
from grader.submission.finder import SubmissionFiles
from grader.submission.program import Extent, plan
from grader.submission.source import Source
from tests.student.handouts import DOUBLE, HALVE, SQUARE, TOTAL, set_up_of, write


class Kernel:
    def __init__(self, client, folder):
        self.client = client
        self.folder = folder
        self.count = 0

    def run(self, code, fails=False):
        """The cell's output as text."""
        outputs = []
        reply = self.client.execute_interactive(
            code, output_hook=lambda message: outputs.append(message["content"]), timeout=90
        )["content"]
        assert (reply["status"] == "error") == fails, reply
        self.count = reply["execution_count"]
        data = [output.get("data", {}) for output in outputs]
        pages = [
            re.sub(r"(?s)<style>.*?</style>|<.*?>", " ", bundle.get("text/html", ""))
            for bundle in data
        ]
        texts = [output.get("text", "") for output in outputs]
        return " ".join(html.unescape(" ".join(pages + texts)).split())

    def check(self, exercise="scale"):
        return self.run(check_cell(exercise))


@contextmanager
def kernel_in(folder):
    manager, client = start_new_kernel(
        cwd=str(folder), extra_arguments=["--HistoryManager.hist_file=:memory:"]
    )
    try:
        yield Kernel(client, folder)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def code_cells(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.fixture(scope="module", params=["forked", "in process"])
def running(request, repository, tmp_path_factory):
    folder = shutil.copytree(repository / "exercises", tmp_path_factory.mktemp("k") / "exercises")
    with kernel_in(folder / "scale") as kernel:
        if request.param == "in process":
            kernel.run("import os, random, tempfile; del os.fork")
        outputs = [kernel.run(cell) for cell in code_cells(folder / "scale/scale.ipynb")]
        assert "Ready." in outputs[0]
        assert "not attempted" in outputs[-1]
        yield kernel


@pytest.fixture
def kernel(running):
    running.run("import numpy as np\n" + HALVE + DOUBLE)
    return running


def test_findings_point_at_the_cell_and_line_that_are_live(kernel):
    assert "2 of 2 tests passed" in kernel.check()
    kernel.run("%reset -f")
    kernel.run("\n\n%who\n" + SQUARE)
    cell, shown = kernel.count, kernel.check()
    assert "You squared each value." in shown
    assert f"Defined in cell [{cell}], line 4" in shown
    assert "1 hidden test remains" in shown
    assert "Skipped" not in shown
    kernel.run("\ndef helper(x):\n    return x.no.such")
    kernel.run("%%time\n\ndef double(x):\n    return helper(x)")
    cell, shown = kernel.count, kernel.check()
    assert f"cell [{cell}], line 4 return helper(x) cell [{cell - 1}], line 3 return x.no" in shown


def test_closures_globals_and_deleted_names_count_as_they_now_stand(kernel):
    kernel.run("def times(n):\n    return lambda x: n * FACTOR * x\ndouble = times(1)\nFACTOR = 2")
    kernel.run("del times")
    assert "2 of 2 tests passed" in kernel.check()
    kernel.run("globals().update(FACTOR=3)")
    assert "1 of 2 tests passed" in kernel.check()
    kernel.run("del double")
    assert "not attempted Doubles" in kernel.check()
    kernel.run("def double(x):\n    raise NotImplementedError")
    assert "not attempted Doubles" in kernel.check()
    kernel.run("exec('def double(x): return x + x')")
    assert "2 of 2 tests passed" in kernel.check()


def test_a_failing_check_runs_once_whatever_else_the_kernel_holds(kernel, tmp_path):
    log = tmp_path / "calls"
    kernel.run("import json, os\nunused = sorted(range(9))\ndef show():\n    return np.ones(2)")
    kernel.run(
        f"def double(x):\n    with open({str(log)!r}, 'a') as file:\n"
        "        print(os.getcwd(), file=file)\n    return 2 * x\n"
        "def halve(x):\n    return x"
    )
    assert "1 of 2 tests passed" in kernel.check()
    # Every run of the tests has a working folder of its own.
    assert len(set(log.read_text().splitlines())) == 1


def test_a_helper_that_is_called_through_a_table_is_still_pointed_at(kernel):
    kernel.run("STEPS = []\ndef double(x):\n    return STEPS[0](x)")
    kernel.run("\ndef step(x):\n    return x[99]\nSTEPS.append(step)")
    assert f"cell [{kernel.count}], line 3 return x[99]" in kernel.check()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        pytest.param("def Double(x):\n    return 2 * x", "Rename it to double", id="misspelt"),
        pytest.param(
            "def outer():\n    def double(x):\n        return x", "inside another", id="nested"
        ),
    ],
)
def test_a_misplaced_definition_is_pointed_out(kernel, code, words):
    kernel.run(f"%reset -f\n{code}")
    shown = kernel.check()
    kernel.run("%reset -f")
    assert words in shown


def test_a_definition_that_never_ran_is_pointed_out(kernel):
    good = kernel.count
    kernel.run("1 / 0\n" + SQUARE, fails=True)
    shown = kernel.check()
    assert "2 of 2 tests passed" in shown
    assert f"did not take effect. Run its cell again. The older one of cell [{good}]" in shown
    kernel.run("def double(x)\n    return x", fails=True)
    assert "has a syntax error" in kernel.check()


@pytest.mark.parametrize(
    "body",
    [
        "while True:\n      try:\n        while True: input()\n      except:\n        pass",
        "__import__('time').sleep(1000)",
    ],
    ids=["loop that swallows exceptions", "sleep"],
)
def test_an_endless_call_costs_only_its_own_test(kernel, body):
    kernel.run(f"def double(x):\n    {body}")
    shown = kernel.check()
    assert "does not finish in time" in shown
    assert "1 of 2 tests passed" in shown


def test_a_slow_import_inside_a_function_has_time_as_in_grading(kernel):
    write(kernel.folder, {"slow.py": "import time\ntime.sleep(0.6)\nTWO = 2"})
    kernel.run("def double(x):\n    from slow import TWO\n    return TWO * x")
    assert "2 of 2 tests passed" in kernel.check()
    (kernel.folder / "slow.py").unlink()


UNTIDY = """
import os, random, signal, sys, warnings
table, calls = np.zeros(3), 0
class Log:
    entries = []
def make():
    seen = []
    def double(x, cache={}):
        global calls, leaked
        calls, leaked = calls + 1, 1
        table[0] = cache[0] = np.random.rand() + random.random()
        seen.append(1), Log.entries.append(1)
        warnings.simplefilter("error"), np.seterr(all="raise"), np.set_printoptions(precision=1)
        print("noise", file=sys.stderr), display("noise"), open("litter", "w").close()
        os.makedirs("below", exist_ok=True), os.chdir("below")
        return 2 * x
    return double, seen
double, seen = make()
def state():
    return repr([
        random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2:],
        np.geterr(), np.get_printoptions(), warnings.filters, os.getcwd(), os.listdir(),
        dict(os.environ), sys.path, sys.meta_path, sys.stdout, sys.gettrace(),
        signal.getsignal(signal.SIGINT), id(sys.modules["__main__"]),
        id(table), table, calls, seen, Log.entries, double.__defaults__,
        sorted(name for name in globals() if not name.startswith("_")),
    ])
_modules, _before = dict(sys.modules), state()
"""


def test_checking_leaves_the_kernel_as_it_was(kernel):
    kernel.run(UNTIDY)
    shown = kernel.check()
    assert "2 of 2 tests passed" in shown
    assert "noise" not in shown
    kernel.run("assert state() == _before")
    kernel.run("assert all(sys.modules[name] is module for name, module in _modules.items())")
    kernel.run(
        "assert not [name for name in sys.modules if name.startswith(('_course', 'submission'))]"
    )


def test_submit_notices_a_notebook_that_is_behind_its_kernel(kernel, run, monkeypatch):
    path = kernel.folder / "scale.ipynb"
    monkeypatch.chdir(kernel.folder)

    def save(*texts):
        cells = [nbformat.v4.new_code_cell(text) for text in texts]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), path)

    save(SQUARE, HALVE)
    kernel.check()
    assert "Unsaved: scale/scale.ipynb does not hold the `double` that" in run("submit").text
    save(DOUBLE + "# a comment makes no difference", HALVE)
    kernel.check()
    assert "Unsaved" not in run("submit").text


def test_a_notebook_alone_carries_its_tests_and_data(repository, tmp_path):
    set_up, *_, check = code_cells(repository / "exercises/totals/totals.ipynb")
    with kernel_in(tmp_path) as kernel:
        assert "Run the set-up cell first" in kernel.run(check)
        kernel.run("_names = set(dir())")
        kernel.run(set_up)
        kernel.run("assert not [name for name in set(dir()) - _names if name[0] != '_']")
        assert kernel.run(TOTAL + "print(total(0))") == "7"
        assert "1 of 1 test passed" in kernel.run(check)
        write(tmp_path, {"data/numbers.txt": "100"})
        kernel.run(set_up)
        assert (tmp_path / "data/numbers.txt").read_text() == "100"
        assert "1 of 1 test passed" in kernel.run(check)
        kernel.run("def total(extra):\n    __import__('os')._exit(1)")
        assert "ended the Python process" in kernel.run(check)


def test_grading_runs_neither_cell(repository):
    notebook = nbformat.read(repository / "exercises/scale/scale.ipynb", 4)
    own = "payload, grader = [], []\ndef double(x):\n    return eval('payload + grader')"
    notebook.cells.insert(2, nbformat.v4.new_code_cell(own))
    workspace = SubmissionFiles({"scale.ipynb": nbformat.writes(notebook).encode()})
    for extent in Extent:
        program = plan(
            {"double": workspace.source("scale.ipynb")}, Source(""), workspace.helper, extent
        )
        ran = {statement.cell.text for _, statement in program.steps}
        assert own in ran
        assert not [text for text in ran if text.startswith("# rectify:")]


def test_the_check_cell_warns_of_what_grading_lacks(kernel):
    environment = environment_of(["numpy"])
    del environment.modules["yaml"]
    environment.modules["numpy"] = Library("numpy", "1.2.3")
    record = kernel.folder.with_name(FILE_NAME)
    record.write_bytes(msgspec.json.encode(environment))
    kernel.run("def double(x):\n    import yaml\n    return 2 * x")
    cell, shown = kernel.count, kernel.check()
    record.unlink()
    assert "Grading has no yaml" in shown
    assert f"cell [{cell}], line 2" in shown
    assert "numpy==1.2.3" in shown


def test_the_set_up_cell_depends_only_on_what_a_check_needs():
    files = {"course.toml": b"a", "public_x.py": b"b", "one/test_public.py": b"c"}
    more = {"one/one.py": b"d", "one/figures/f.png": b"e", "two/recorded.json": b"f"}
    assert set_up_of("one", files) == set_up_of("one", more | dict(reversed(files.items())))
    assert set_up_of("one", files) != set_up_of("one", files | {"one/data/d.csv": b"g"})


def test_every_set_up_cell_holds_the_whole_wheel_and_its_own_files(tmp_path):
    """The wheel is compressed apart from the rest, and only for the first cell."""
    wheel = tmp_path / "rectify_grader-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as packed:
        packed.writestr("marker.py", "marker")
    for name in ("one", "two"):
        payload = set_up_of(name, {f"{name}/hints.toml": name.encode()}, wheel).split('"')[-2]
        archive = zipfile.ZipFile(io.BytesIO(bz2.decompress(base64.b64decode(payload))))
        assert archive.namelist() == [wheel.name, f"{name}/hints.toml"]
        assert archive.read(f"{name}/hints.toml") == name.encode()
        assert zipfile.ZipFile(archive.open(wheel.name)).read("marker.py") == b"marker"


def test_without_the_grader_the_set_up_cell_installs_a_wheel_or_says_what_to_do(tmp_path):
    """A stand-in for pip notes what it is asked to install."""
    pip = (
        "import sys, zipfile; sys.exit(f'{sys.argv[1]} {zipfile.ZipFile(sys.argv[2]).namelist()}')"
    )
    write(tmp_path, {"pip.py": pip, "contents/marker.py": ""})
    wheel = tmp_path / "contents/rectify_grader-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as packed:
        packed.writestr("marker.py", "")

    def output_of(cell):
        command = [sys.executable, "-S", "-E", "-c", cell]  # without site-packages
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    files = {"one/data/deep/d.csv": b"1"}
    assert "Take vendor/rectify_grader-*.whl from your handout" in output_of(
        set_up_of("one", files)
    )
    assert (tmp_path / "data/deep/d.csv").read_text() == "1"
    assert "install ['marker.py']" in output_of(set_up_of("one", files, wheel))
    shutil.copy(wheel, tmp_path)
    assert "install ['marker.py']" in output_of(set_up_of("one", files))
