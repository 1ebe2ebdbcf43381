"""Tests as authors write them, and whose fault a failure is."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from grader.errors import UsageError
from grader.submission.files import Submission
from tests.tables import REFERENCE, RIGHT, grade, open_judge, with_center, write_course

GRADER = Path(sys.executable).with_name("grader")


def run(*arguments, cwd):
    command = [GRADER, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


def hidden_results(tmp_path, tests, *works):
    with open_judge(write_course(tmp_path, test_hidden=tests)) as judge:
        results = [grade(judge, work) for work in works]
    return [
        [(test.outcome, test.score) for test in result.exercises[0].tests if test.hidden]
        for result in results
    ]


def test_thirds_of_a_point_add_up(tmp_path):
    third = "@pytest.mark.points(1 / 3)\ndef test_{}(student): assert student.span(1, 2) == 2\n"
    tests = "import pytest\n" + "".join(map(third.format, "abc"))
    with open_judge(write_course(tmp_path, test_hidden=tests)) as judge:
        result = grade(judge, RIGHT)
    assert (result.score, result.max_score) == (1, 1)


def test_partial_credit(tmp_path):
    tests = """
        import pytest

        @pytest.mark.points(4)
        @pytest.mark.parametrize("high", [1, 2, 3, 4])
        def test_cases(student, high):
            assert student.span(1, high) == high

        @pytest.mark.points(2)
        def test_steps(student, credit):
            credit(student.span(1, 4) / 4)
    """
    [result] = hidden_results(tmp_path, tests, "def span(low, high): return min(high, 3)")
    assert result == [("failed", 3), ("failed", 1.5)]


def test_nothing_carries_over_between_students(tmp_path):
    tests = """
        import numpy as np, pytest

        RNG = np.random.default_rng(0)
        QUEUE = [3]
        ONCE = (high for high in [8])
        SAME = [np.array([4])] * 2

        @pytest.fixture(scope="session")
        def shared():
            return [5]

        @pytest.mark.parametrize("stock", [[7]])
        def test_state(student, shared, stock, tmp_path):
            for high in (QUEUE.pop(), shared.pop(), stock.pop(), next(ONCE)):
                assert student.span(1, high) == high

            SAME[0] += 1
            assert student.span(1, int(SAME[1][0])) == 5

        class TestChance:
            def test_draws(self, student, rng, credit):
                highs = [int(source.integers(1, 10**4)) for source in (RNG, rng, np.random.default_rng())]
                credit(1 if student.span(1, sum(highs)) == sum(highs) else sum(highs) / 10**5)
    """
    wrong = "def span(low, high): return min(high, 9)"
    first, right, second = hidden_results(tmp_path, tests, wrong, RIGHT, wrong)
    assert first == second
    assert first[0] == right[0] == right[1] == ("passed", 1)


def test_a_generator_cannot_pass_on_hidden_parameters(tmp_path):
    tests = """
        import pytest

        @pytest.mark.parametrize("high", [987654])
        def test_far(student, high):
            student.span.agrees(on=lambda rng, size: {"low": size, "high": high})
    """
    with open_judge(write_course(tmp_path, test_hidden=tests)) as judge:
        result = grade(judge, RIGHT.replace("(high - low)", "min(high - low, 9999)"))
    assert result.score == 0
    assert "987654" not in repr(result)


def test_a_result_cannot_keep_a_test_busy_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.limits.TEST_SECONDS", 0.3)
    tests = "def test_sum(student):\n    assert sum(n for n in range(student.span(1, 3))) == 3"
    assert hidden_results(tmp_path, tests, "def span(a, b): return 10**15") == [[("timeout", 0)]]


def test_a_stub_or_a_hang_cannot_pass_for_an_exception(tmp_path):
    tests = """
        import pytest

        def test_refuses(student):
            with pytest.raises(BaseException):
                student.span(3, 2)
    """
    works = (
        "def span(a, b):\n    a = 1\n    raise NotImplementedError",
        "def span(a, b): __import__('os')._exit(0)",
    )
    assert hidden_results(tmp_path, tests, *works) == [[("error", 0)]] * 2


@pytest.mark.parametrize(
    "files",
    [
        {"test_hidden": "def test_a(student):\n    assert student.span(1, 2) == 3"},
        {"test_hidden": "def test_a(student):\n    student.spam(1, 2)"},
        {"test_hidden": "def test_a(student, no_such_fixture): pass"},
        {"test_hidden": "def test_a(student): pass"},
        {"test_hidden": "def test_a(student):\n    student.span.agrees(on=[])"},
        {"test_hidden": "import pytest\n@pytest.mark.points('x')\ndef test_a(student): student.span(1, 2)"},
        {"test_hidden": "def test_a(student):\n    return student.span(1, 2) == 2"},
        {"test_hidden": "def test_a(student, rng):\n    return student.span(1, 2) == 2"},
        {"test_hidden": "def check_a(student): pass"},
        {"test_hidden": "import numpy\ndef test_a(student):\n    student.span(1, 2) == 2 or numpy.clipp"},
        {"test_hidden": "import nothing_of_the_kind"},
        {"test_hidden": "def test_a(:"},
        {"test_hidden": "def test_a(student):\n    if student.span(1, 2) != 2:\n        undefined"},
        {"tables": REFERENCE.replace("mean", "maen")},
        {"tables": REFERENCE + "def ("},
    ],
    ids=[
        "fails on the reference", "unknown function", "unknown fixture", "calls nothing", "no cases",
        "bad mark", "returns", "returns with a fixture", "no test", "misspelt library name",
        "bad import", "syntax error", "undefined name", "reference raises", "reference does not parse",
    ],
)  # fmt: skip
def test_a_broken_test_or_reference_is_never_a_zero(tmp_path, files):
    with open_judge(write_course(tmp_path, **files)) as judge:
        result = grade(judge, RIGHT.replace("+ 1", ""))
    assert result.score is result.exercises[0].score is None
    assert any(
        test.outcome == "grader_error" and test.score is None for test in result.exercises[0].tests
    )


def test_a_grader_error_exits_with_3(tmp_path):
    write_course(tmp_path, tables=REFERENCE.replace("mean", "maen"))
    (tmp_path / "hw.py").write_text(RIGHT)
    done = run("grade", "hw.py", "--out", "out", cwd=tmp_path)
    assert done.returncode == 3
    assert "maen" in done.stderr
    assert json.loads((tmp_path / "out" / "result.json").read_text())["score"] is None
    assert "maen" not in (tmp_path / "out" / "report.html").read_text()


def test_planted_files_never_run_in_the_judge(course, tmp_path):
    work, mark = tmp_path / "work", tmp_path / "ran"
    work.mkdir()
    for name in (
        "conftest",
        "sitecustomize",
        "usercustomize",
        "numpy",
        "pytest",
        "msgspec",
        "random",
    ):
        (work / f"{name}.py").write_text(f"open({str(mark)!r}, 'w')")
    (work / "pytest.ini").write_text("[pytest]\naddopts = -p numpy --deselect tables")
    (work / "tables.py").write_text(with_center("return table"))
    done = run("grade", ".", "--course", course, "--out", tmp_path / "out", cwd=work)
    assert (done.returncode, mark.exists()) == (0, False)
    assert json.loads((tmp_path / "out" / "result.json").read_text())["score"] == 5


def test_a_link_to_the_reference_earns_nothing(course, tmp_path):
    (tmp_path / "tables.py").symlink_to(course / "tables" / "tables.py")
    assert run("grade", "tables.py", "--course", course, cwd=tmp_path).returncode == 0
    result = json.loads((tmp_path / "results" / "result.json").read_text())
    assert result["score"] == 0
    assert "link" in result["problem"]


def test_a_course_inside_the_submission_is_refused(tmp_path):
    write_course(tmp_path)
    done = run("grade", ".", cwd=tmp_path)
    assert done.returncode == 2
    assert "inside the submission" in done.stderr


def test_the_seed_decides_the_graded_cases(tmp_path, monkeypatch):
    tests = """
        def test_draw(student, rng, credit):
            credit(1 if student.span(1, 1) == 1 else rng.random())
    """
    wrong = "def span(a, b): return 0"
    by_course = hidden_results(tmp_path / "a", tests, wrong)
    assert by_course == hidden_results(tmp_path / "b", tests, wrong)
    monkeypatch.setenv("GRADER_SEED", "another")
    assert by_course != hidden_results(tmp_path / "c", tests, wrong)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('libaries = ["scipy"]', "course.toml:4: unknown setting `libaries`. Did you mean `libraries`?"),
        ('[limits]\nseconds = "2"', "course.toml:5: correct `seconds`"),
        ('[assignments.one]\nexercises = ["table"]', "course.toml:5: `table` is not among"),
        ("feedback = “full”", "line 4"),
        ('libraries = ["no_such_library"]', "needs the library `no_such_library`"),
    ],
    ids=["misspelt setting", "wrong type", "unknown exercise", "curly quotes", "missing library"],
)  # fmt: skip
def test_a_mistake_in_course_toml_gets_its_place_and_fix(tmp_path, settings, message):
    with pytest.raises(UsageError) as raised:
        open_judge(write_course(tmp_path, settings))
    assert message in str(raised.value)


def test_plain_pytest_tests_the_references(tmp_path):
    def pytest_on(root):
        command = [sys.executable, "-m", "pytest", "-q", "solutions"]
        return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=120).stdout

    write_course(tmp_path / "right")
    write_course(tmp_path / "wrong", tables=REFERENCE.replace("+ 1", ""))
    assert "8 passed" in pytest_on(tmp_path / "right")
    assert "4 failed, 4 passed" in pytest_on(tmp_path / "wrong")


def test_only_the_files_chosen_from_the_uploads_count(judge):
    files = {"tables.py": RIGHT.encode(), "newer.py": b"def span(low, high): return 0"}
    result = judge.grade(Submission("ada", files, chosen={"tables": ["newer.py"]})).result
    assert (result.exercises[0].file, result.score) == ("newer.py", 0)
