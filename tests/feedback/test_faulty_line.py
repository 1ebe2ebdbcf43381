"""Which line a finding marks, and on what evidence."""

import os
import subprocess
import sys
from textwrap import dedent

import msgspec
import pytest

from grader import limits
from grader.feedback.blame import Blame
from grader.feedback.repair.functions import StudentFunction
from grader.feedback.repair.search import Search
from grader.report.html import render_report, render_staff
from grader.report.plain_text import explain
from grader.submission.files import Submission
from tests.authoring.commands import grader
from tests.feedback.basics import (
    GENERAL_HINT,
    SECRET,
    findings,
    graded,
    marked_lines,
    write_basics,
)
from tests.feedback.wrong_programs import NAMED, REPAIRED
from tests.tables import RIGHT, grade, open_judge, with_center

STOPS_SHORT = REPAIRED[0][1]
NO_SMALL_EDIT = """
    def total(numbers):
        if not numbers:
            return -1
        result = 7
        for number in numbers:
            result = result * 31 % 1009
        return result + len(numbers) ** 5
"""
RIGHT_MEAN = "def mean(numbers):\n    return total(numbers) / len(numbers)\n"
WRONG_TOTAL = "def total(numbers):\n    return sum(numbers[1:])\n"


@pytest.fixture(scope="module")
def without_search(tmp_path_factory):
    with open_judge(write_basics(tmp_path_factory.mktemp("off"), "find_repairs = false")) as judge:
        yield judge


@pytest.fixture(scope="module")
def students_judge(basics):
    """As in `grader check`, which has no reference."""
    grader("build", "--course", basics)
    with open_judge(basics.parent / "exercises", hidden=False) as judge:
        yield judge


@pytest.fixture(params=["basics_judge", "students_judge"])
def any_judge(request):
    return request.getfixturevalue(request.param)


def slips(programs):
    return pytest.mark.parametrize(("slip", "code"), programs, ids=[slip for slip, _ in programs])


@slips(REPAIRED)
def test_an_edit_proves_the_line(basics_judge, slip, code):
    [finding] = findings(basics_judge, code)
    assert (finding.evidence, finding.slip) == ("repair", slip)
    assert [place.line for place in finding.places] == marked_lines(code)


@slips(NAMED)
def test_common_slips_are_named_without_the_search(without_search, slip, code):
    [finding] = findings(without_search, code)
    assert (finding.evidence, finding.slip) == ("pattern", slip)
    assert [place.line for place in finding.places] == marked_lines(code)


@pytest.mark.parametrize(
    ("result", "pattern"),
    [("sorted(set(items))", "wrong_order"), ("set(items)", "wrong_kind"), ("items", None)],
)
def test_a_plain_assert_shows_patterns_too(without_search, result, pattern):
    [finding] = findings(without_search, f"def distinct(items):\n    return {result}")
    assert (finding.pattern, finding.detail.endswith("== [3, 1, 2]")) == (pattern, True)


def test_two_slips_are_both_marked(basics_judge):
    [finding] = findings(basics_judge, STOPS_SHORT.replace("result = 0", "result = 1"))
    assert sorted(place.line for place in finding.places) == [2, 3]
    assert all(place.remark for place in finding.places)


def test_a_student_sees_the_part_and_only_staff_the_edit(any_judge):
    result = graded(any_judge, STOPS_SHORT)
    [[place]] = (finding.places for finding in result.result.exercises[0].findings)
    assert place.code[slice(*place.part)] == "len(numbers) - 1"
    corrected = "range(len(numbers))"
    assert f"+    for i in {corrected}:" in result.staff.repairs["basics"][0].diff
    assert corrected in render_staff(result)
    assert corrected not in msgspec.json.encode(result.result).decode()
    assert corrected not in render_report(result.result)


def test_the_search_changes_no_score(basics_judge, without_search):
    on, off = (graded(judge, STOPS_SHORT + "\n") for judge in (basics_judge, without_search))
    assert on.result.exercises[0].tests == off.result.exercises[0].tests
    assert on.staff.repairs and not off.staff.repairs


def test_without_evidence_there_is_a_trace_and_no_mark(basics_judge):
    [finding] = findings(basics_judge, NO_SMALL_EDIT)
    assert (finding.evidence, finding.places, finding.hint) == (None, [], GENERAL_HINT)
    effects = {line.number: line.effect for line in finding.trace}
    assert (effects[3], effects[4]) == ("did not run", "result = 7")
    assert effects[6].startswith("result = 217 → 673")
    assert "result = 217" in explain(finding)


def test_the_general_hint_gives_way_to_evidence(basics_judge):
    for code in (STOPS_SHORT, "def total(numbers):\n    return {}.nothing(3, 4)"):
        assert findings(basics_judge, code)[0].hint != GENERAL_HINT


def test_a_slip_that_did_not_run_is_not_marked(without_search):
    [finding] = findings(without_search, NO_SMALL_EDIT.replace("return -1", "numbers == [0]"))
    assert finding.places == []


def test_a_hidden_case_gives_no_line_and_no_trace(basics_judge):
    code = "def total(numbers):\n    return sum(number % 10**6 for number in numbers)"
    result = graded(basics_judge, code)
    [finding] = result.result.exercises[0].findings
    assert (finding.places, finding.trace, result.staff.repairs) == ([], [], {})
    assert str(SECRET) not in msgspec.json.encode(result.result).decode()


def test_a_right_caller_is_not_blamed(any_judge):
    [finding] = findings(any_judge, WRONG_TOTAL + RIGHT_MEAN)
    assert (finding.function, finding.also_breaks) == ("total", ["mean"])


def test_a_callers_own_bug_is_found_too(any_judge):
    total, mean = findings(any_judge, WRONG_TOTAL + RIGHT_MEAN.replace("/", "*"))
    assert total.also_breaks == []
    assert (mean.evidence, [place.line for place in mean.places]) == ("repair", [4])


def test_a_callees_exception_is_not_the_callers_fault(basics_judge):
    code = "def total(numbers):\n    return {}.nothing(3)\n" + RIGHT_MEAN.replace("/", "*")
    _, mean = findings(basics_judge, code)
    assert (mean.headline, mean.places) == ("`mean` has a fault of its own.", [])


def test_nothing_is_claimed_of_a_caller_that_cannot_be_tried(students_judge):
    code = dedent(NO_SMALL_EDIT) + RIGHT_MEAN
    total, mean = findings(students_judge, code)
    assert (total.also_breaks, mean.pattern, mean.places) == ([], "uses_failing", [])


def test_the_reference_stays_out_of_the_students_words(basics_judge):
    """The caller tells all that it can see of its callee, and of its inputs."""
    mean = (
        "def mean(numbers):\n    print(total, total(numbers), numbers)\n"
        "    raise ValueError(getattr(total, '__code__', total), total(numbers), numbers)\n"
    )
    code = "def total(numbers):\n    return 'mine'\n" + mean
    result = graded(basics_judge, code).result
    assert "mine" in result.exercises[0].findings[1].example.printed
    assert str(SECRET) not in msgspec.json.encode(result).decode()


def test_right_work_and_named_mistakes_start_no_search(judge, monkeypatch):
    searches = []
    monkeypatch.setattr(Search, "run", lambda search: searches.append(search))
    grade(judge, RIGHT)
    named = grade(judge, with_center("return table - table.mean(1, keepdims=True)"))
    assert (named.exercises[0].findings[0].evidence, searches) == ("mistake", [])
    grade(judge, with_center("return table + table.mean(0)"))
    assert searches


def test_calls_into_a_library_count_as_work(basics_judge, monkeypatch):
    tried = []
    compiled = StudentFunction.compiled
    monkeypatch.setattr(StudentFunction, "compiled", lambda own: tried.append(1) or compiled(own))
    counts = []
    for size in (1, 2000):
        code = dedent(NO_SMALL_EDIT).replace("= 7", f"= len(copy.deepcopy([[]] * {size}))")
        findings(basics_judge, f"import copy\n{code}")
        counts.append(len(tried) - sum(counts))
    assert counts[1] < counts[0] / 2


def test_a_large_case_is_not_searched(basics_judge, monkeypatch):
    monkeypatch.setattr(limits, "REPAIR_CASE_BYTES", 5)
    [finding] = findings(basics_judge, STOPS_SHORT)
    assert (finding.places, finding.trace) == ([], [])


def test_code_too_deep_to_edit_is_still_graded(basics_judge):
    result = graded(basics_judge, "def total(numbers):\n    return " + "+".join("1" * 900)).result
    assert (result.score, len(result.exercises[0].findings)) == (0, 1)


def test_a_fault_in_the_search_costs_no_score(basics_judge, monkeypatch):
    monkeypatch.setattr(Blame, "assign", lambda blame: 1 / 0)
    result = basics_judge.grade(Submission("ada", {"basics.py": WRONG_TOTAL.encode()}))
    assert result.result.score == 0
    assert "ZeroDivisionError" in result.staff.attention["basics"][0]


@pytest.mark.slow
def test_every_process_gives_the_same_reports(basics):
    script = (
        "import sys, pathlib\nfrom tests.feedback import basics, wrong_programs\n"
        "from tests.tables import open_judge\n"
        "with open_judge(pathlib.Path(sys.argv[1])) as judge:\n"
        "    for _, code in (wrong_programs.REPAIRED + wrong_programs.NAMED)[:: int(sys.argv[2])]:\n"
        "        print(repr(basics.findings(judge, code)))"
    )

    def reports(hash_seed, order):
        command = [sys.executable, "-c", script, str(basics), str(order)]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONUTF8": "1"}
        return subprocess.check_output(command, env=environment).splitlines()[::order]

    assert reports("1", 1) == reports("2", -1)
