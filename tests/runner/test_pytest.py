"""A test means what it does in plain pytest, or its author is told why it cannot."""

import json
import os
import subprocess
import sys
from textwrap import dedent

import pytest

from grader.submission.files import Submission
from tests.runner.pytest_corpus import CASES, REFERENCE, WRONG
from tests.tables import open_judge

# With this, plain pytest gives tests the student's module itself.
ORACLE = """
import asyncio, inspect, json, os, runpy, types
import pytest

PASSED = {}

@pytest.fixture(scope="module")
def _module():
    return types.SimpleNamespace(**runpy.run_path(os.environ["WORK"]))

@pytest.fixture
def student(_module):
    return _module

def pytest_pyfunc_call(pyfuncitem):
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
        return True

def pytest_runtest_logreport(report):
    if report.failed or (report.passed and report.when == "call"):
        name = report.nodeid.partition("[")[0].removeprefix("solutions/")
        PASSED[name] = PASSED.get(name, True) and report.passed

def pytest_sessionfinish():
    with open(os.environ["WORK"] + ".json", "w") as file:
        json.dump(PASSED, file)
"""


def write_cases(root, cases):
    """A course with one exercise for each case."""
    folder = root / "solutions"
    for name, case in cases.items():
        (folder / name).mkdir(parents=True)
        (folder / name / f"{name}.py").write_text(REFERENCE)
        files = case if isinstance(case, dict) else {"test_hidden.py": case}
        for file, text in ({"test_public.py": ""} | files).items():
            (folder / name / file).write_text(f"import numpy as np, pytest\n{dedent(text)}\n")
    settings = f'title = "Cases"\nseed = "s3cret-seed"\nexercises = {json.dumps(list(cases))}'
    (folder / "course.toml").write_text(settings)
    return folder


def program(name):
    text = REFERENCE
    for right, wrong in WRONG.get(name, {}).items():
        text = text.replace(right, wrong)
    return text


def outcomes(judge, name):
    result = judge.grade(Submission(name, {"work.py": program(name).encode()})).result
    return {
        f"{exercise.id}/{test.id}": test.outcome
        for exercise in result.exercises
        for test in exercise.tests
    }


def plain_pytest(root, *options, **variables):
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", *options, "solutions"]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    return subprocess.run(
        command, cwd=root, env=environment, capture_output=True, text=True, timeout=120
    ).stdout


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("corpus"), CASES)


@pytest.fixture(scope="module")
def by_pytest(corpus):
    root, passed = corpus.parent, {}
    (root / "conftest.py").write_text(ORACLE)
    for name in ("right", *WRONG):
        (work := root / f"{name}.txt").write_text(program(name))
        plain_pytest(root, "--import-mode=importlib", "--tb=no", WORK=str(work))
        passed[name] = json.loads((root / f"{name}.txt.json").read_text())
    return passed


@pytest.fixture(scope="module")
def by_judge(corpus):
    with open_judge(corpus) as judge:
        return [(name, outcomes(judge, name)) for name in (*WRONG, "right")]


def of_case(case, tests):
    return {name: value for name, value in tests.items() if name.startswith(f"{case}/")}


@pytest.mark.parametrize("case", CASES)
def test_the_judge_agrees_with_plain_pytest(case, by_judge, by_pytest):
    assert set(of_case(case, by_pytest["right"]).values()) == {True}
    assert not all(all(of_case(case, by_pytest[name]).values()) for name in WRONG)
    for name, tests in by_judge:
        judged = of_case(case, tests)
        assert "grader_error" not in judged.values(), judged
        passed = {test: outcome == "passed" for test, outcome in judged.items()}
        assert passed == of_case(case, by_pytest[name])


def test_results_are_the_same_without_the_shortcuts(corpus, by_judge, monkeypatch):
    monkeypatch.setattr(
        "grader.runner.pytest_session.session._needs_only_the_student", lambda item: False
    )
    monkeypatch.setattr(
        "grader.runner.pytest_session.snapshot.Snapshot.restore", lambda self: False
    )
    name, expected = by_judge[0]
    with open_judge(corpus) as judge:
        assert outcomes(judge, name) == expected


def test_modules_are_imported_again_only_at_need_and_keep_their_code(tmp_path):
    def noting(name, tests):
        log = str(tmp_path / name)
        return f"{tests}\nprint(id((lambda: 0).__code__), np.random.default_rng().random(), file=open({log!r}, 'a'))"

    unused = "import io, itertools, pandas\nUNUSED = io.StringIO(), itertools.count(), pandas.DataFrame({'a': [1]})"
    cases = {
        "kept": noting("kept", f"{unused}\n{CASES['in_place']}\n{dedent(CASES['fixtures'])}"),
        "renewed": noting("renewed", CASES["iterator"]),
    }
    with open_judge(write_cases(tmp_path, cases)) as judge:
        assert [set(outcomes(judge, "right").values()) for _ in range(2)] == [{"passed"}] * 2
    assert len((tmp_path / "kept").read_text().splitlines()) == 1
    renewed = (tmp_path / "renewed").read_text().splitlines()
    assert len(renewed) > 2
    assert len(set(renewed)) == 1


def calling(first="pass", fixtures="", top=""):
    """A test that calls the student after this statement, or within it."""
    indent = "        " if first.endswith(":") else "    "
    return (
        f"import os, sys, io, random, warnings\nfrom unittest import mock\n{top}\n"
        f"def test_a(student, {fixtures}):\n    {first}\n{indent}assert student.double(2) == 4"
    )


PATCHES = {
    "mock": (calling("with mock.patch('numpy.convolve'):"), 'student.patch("numpy.convolve"'),
    "decorator": (calling(top="@mock.patch('time.time', lambda: 0)"), 'student.patch("time.time"'),
    "typed_input": (calling("monkeypatch.setattr('builtins.input', str)", "monkeypatch"), "student.stdin"),
    "stdin": (calling("monkeypatch.setattr(sys, 'stdin', io.StringIO())", "monkeypatch"), "student.stdin"),
    "variable": (calling("monkeypatch.setenv('A', '1')", "monkeypatch"), "os.environ"),
    "variables": (calling("with mock.patch.dict(os.environ, A='1'):"), "os.environ"),
    "folder": (calling("monkeypatch.chdir(tmp_path)", "monkeypatch, tmp_path"), "student.write_file"),
    "assignment": (
        "import math\ndef test_a(student):\n    old, math.erf = math.erf, abs\n    try: student.double(1)\n    finally: math.erf = old",
        'student.patch("math.erf"',
    ),
    "module_fixture": (
        calling(top="@pytest.fixture(scope='module', autouse=True)\ndef f():\n    with mock.patch('math.erf'): yield"),
        'student.patch("math.erf"',
    ),
    "caught": (calling("with mock.patch('math.erf'), pytest.raises(Exception):"), "student.patch"),
    "temporary_path": (calling("student.double(str(tmp_path))", "tmp_path"), "student.write_file"),
    "guests_file": (calling("student.double(1), open('written.txt')"), "student.read_file"),
    "seed": (calling("random.seed(0); assert student.double(1) == random.random()"), "take a seed"),
    "warns": (calling("with pytest.warns(UserWarning):"), "warnings.warn"),
    "recwarn": (calling(fixtures="recwarn"), "warnings.warn"),
    "filter": (calling("warnings.simplefilter('error')"), "warnings.warn"),
    "filter_mark": (calling(top="@pytest.mark.filterwarnings('error')"), "warnings.warn"),
    "errstate": (calling("with np.errstate(all='raise'):"), "np.isfinite"),
    "caplog": (calling(fixtures="caplog"), "logging.warning"),
}  # fmt: skip
REFUSED = PATCHES | {
    "xfail": (calling(top="@pytest.mark.xfail"), "Remove the mark"),
    "skip_call": (calling("pytest.skip('later')"), "pytest.mark.skip"),
    "importorskip": (calling("pytest.importorskip('no_such_library')"), "no_such_library"),
    "skipped_file": (calling(top="pytest.importorskip('no_such_library')"), "whole file is skipped"),
    "all_skipped": (calling(top="pytestmark = pytest.mark.skip"), "Every test"),
    "no_parameters": (calling(fixtures="x", top="@pytest.mark.parametrize('x', [])"), "no parameters"),
    "constructor": (calling(top="class TestB:\n def __init__(self): pass\n def test_b(self): pass"), "__init__"),
    "no_fixture": (calling(fixtures="missing"), "`missing`"),
    "teardown": (calling(top="def teardown_module(): raise KeyError('late')"), "late"),
}  # fmt: skip


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    cases = {f"ex_{name}": tests for name, (tests, _) in REFUSED.items()}
    with open_judge(write_cases(tmp_path_factory.mktemp("refused"), cases)) as judge:
        return judge.grade(Submission("right", {"work.py": REFERENCE.encode()})).staff.failures


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_work_is_an_error_that_names_the_fix(case, refusals):
    [failure] = [failure for failure in refusals if failure.exercise == f"ex_{case}"]
    assert failure.outcome == "grader_error"
    assert REFUSED[case][1] in failure.detail


def test_plain_pytest_objects_to_patches_too(tmp_path):
    cases = {"ex_mock": PATCHES["mock"][0], "ex_async": CASES["async"]}
    write_cases(tmp_path, cases)
    output = plain_pytest(tmp_path, "-p", "grader.runner.pytest_session.plugin")
    assert "1 failed, 1 passed" in output
    assert PATCHES["mock"][1] in output


def test_a_test_that_gives_up_on_a_wrong_value_awards_nothing(tmp_path):
    tests = "def test_a(student):\n    if student.double(3) != 6: pytest.skip('no use')"
    with open_judge(write_cases(tmp_path, {"gives_up": tests})) as judge:
        assert list(outcomes(judge, "squares").values()) == ["failed"]
