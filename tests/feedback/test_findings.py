"""What a student is told."""

import numpy as np
import pytest

from grader.report.html import render_report
from grader.submission.files import Submission
from tests.tables import CENTER, SPAN, grade, notebook, open_judge, with_center, write_course

CENTRED = "(table - table.mean(0))"


def finding_for(judge, work):
    [finding] = grade(judge, work).exercises[0].findings
    return finding


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        (f"return {CENTRED} + 2", "offset"),
        (f"return {CENTRED} / 2", "factor"),
        (f"return {CENTRED}.T", "transposed"),
        (f"return {CENTRED}.ravel()", "wrong_shape"),
        ("table - 1", "returns_none"),
        (f"print({CENTRED})", "printed_not_returned"),
        ("return table * np.nan", "nan"),
        (f"return {CENTRED}.astype(int)", "truncated"),
        ("table -= table.mean(0)\nreturn table", "input_changed"),
        ("return 0", "wrong_kind"),
        ("return table[99]", "exception"),
        ("return table ** 2", None),
    ],
    ids=[
        "offset", "factor", "transposed", "flattened", "no return", "printed", "nan", "truncated",
        "in place", "a number", "exception", "no pattern",
    ],
)  # fmt: skip
def test_general_patterns(judge, body, pattern):
    finding = finding_for(judge, with_center(body))
    assert (finding.pattern, finding.mistake) == (pattern, None)


@pytest.mark.parametrize(
    ("work", "pattern", "line"),
    [
        (SPAN.replace("// step", "// 1") + CENTER, "only_default", 4),
        (SPAN.replace("// step", "// step * 1.0") + CENTER, "float_for_integer", 4),
        (SPAN + CENTER.replace("center", "centre"), "misspelt", 6),
        (SPAN + CENTER.replace("(table)", "(table, axis)"), "wrong_signature", 6),
        (SPAN + "def center(table):\n    return t - t.mean(0)\nt = np.eye(2)", "global_for_parameter", 6),
    ],
    ids=["ignores a default", "float", "misspelt", "extra parameter", "global"],
)  # fmt: skip
def test_patterns_of_form(judge, work, pattern, line):
    finding = finding_for(judge, work)
    assert (finding.pattern, finding.places[0].line) == (pattern, line)


def test_a_mistake_is_named_by_its_behaviour(judge):
    work = with_center("return [[x - sum(row) / len(row) for x in row] for row in table]")
    [exercise] = grade(judge, work).exercises
    [finding] = exercise.findings
    assert (finding.headline, finding.mistake) == ("You centred each row.", "centres_rows")
    assert {test.mistake for test in exercise.tests if test.function == "center"} == {
        "centres_rows"
    }
    assert eval(finding.example.call, {"np": np, "center": np.shape}) == (2, 3)
    titles = [grid.title for grid in finding.figure.grids]
    assert titles == ["input table", "expected result", "your result", "difference"]
    start, stop = finding.example.actual.mark
    assert finding.example.actual.text[start:stop] in finding.example.difference


def test_two_matching_mistakes_name_neither(tmp_path):
    twins = "from grader import mistake\n" + "".join(
        f'@mistake("center")\ndef {name}(table):\n    "{name}"\n    return table\n' for name in "ab"
    )
    with open_judge(write_course(tmp_path, mistakes=twins)) as judge:
        assert finding_for(judge, with_center("return table")).mistake is None


def test_a_traceback_has_only_the_students_frames(judge):
    cells = (
        "import numpy as np",
        "\ndef mean(t):\n    return np.mean(t, 5)",
        "def center(t):\n    return mean(t)",
    )
    finding = finding_for(judge, {"a.ipynb": notebook(*cells, SPAN)})
    assert [(place.cell, place.line, place.code) for place in finding.places] == [
        (3, 2, "return mean(t)"),
        (2, 3, "return np.mean(t, 5)"),
    ]


def test_a_caller_shares_its_callees_finding(judge):
    work = SPAN.replace("+ 1", "") + "def center(t):\n    return t - t.sum(0) / span(1, len(t))"
    finding = finding_for(judge, work)
    assert (finding.function, finding.also_breaks) == ("span", ["center"])


def test_an_attribute_of_the_same_name_is_no_call(judge):
    center = "import re\ndef center(t):\n    return t - re.match('a', 'a').span()[1]"
    findings = grade(judge, SPAN.replace("+ 1", "") + center).exercises[0].findings
    assert {finding.function: finding.also_breaks for finding in findings} == {
        "span": [],
        "center": [],
    }


IMPORT_ERRORS = {
    "pandas 2": ("Missing optional dependency 'absent'.  Use pip or conda to install absent.", "absent"),
    "pandas 3": ("`Import absent` failed.  Use pip or conda to install the absent package.", "absent"),
    "pip command": ("Plots need more. Run `pip install -U absent`.", "absent"),
    "prose": ("This function requires spacy.", "spacy"),
    "installed": ("Missing optional dependency 'numpy'.", None),
    "no library": ("This function requires care.", None),
}  # fmt: skip


@pytest.mark.parametrize(("message", "library"), IMPORT_ERRORS.values(), ids=IMPORT_ERRORS)
def test_a_missing_optional_dependency_is_listed_for_staff(judge, message, library):
    work = with_center(f"raise ImportError({message!r})")
    attention = judge.grade(Submission("ada", {"tables.py": work.encode()})).staff.attention
    listed = [text.partition(".")[0] for text in attention.get("tables", [])]
    assert listed == ([f"Missing library: `{library}`"] if library else [])


def test_a_hidden_test_shows_only_its_title_and_hint(judge):
    finding = finding_for(judge, CENTER + SPAN.replace("(high - low)", "min(high - low, 10**6)"))
    assert "Counts far" in finding.headline
    assert (finding.hint, finding.example, finding.detail) == ("Try large numbers.", None, "")


def test_an_exam_shows_outcomes_alone(tmp_path):
    with open_judge(write_course(tmp_path, 'feedback = "outcomes"')) as judge:
        work = "def span(a, b, step=1): return 0\ndef center(t): return t - t.mean(1)[:, None]"
        [exercise] = grade(judge, work).exercises
    assert exercise.findings == []
    assert {(test.outcome, test.mistake, test.hint) for test in exercise.tests} == {
        ("failed", None, "")
    }


ODD_RESULTS = [
    "None", "10**5000", "{10**5000}", "float('inf')", "1j", "np.zeros((0, 3))", "np.array(1)", "[[]]",
    "np.full(table.shape, np.inf)", "table * 1j", "table > 0", "np.ones((1,) * 9)", "[table, 1]",
    "np.array(['a', 'b'])", "np.array([None, table], dtype=object)", "{(1, 2): {3}}", "b'x' * 110_000",
    "'\\ud800\\ue000' * 10**4", "[[0.5] * 150] * 150", "iter([])", "Decimal('NaN')", "Decimal('1e999999')",
    "[[Fraction(1, 3)] * len(row) for row in table]", "table.astype('u8') - np.uint64(1)", "type",
]  # fmt: skip


@pytest.mark.parametrize("value", ODD_RESULTS)
def test_any_result_gets_a_finding_and_a_report(judge, value):
    top = "from decimal import Decimal\nfrom fractions import Fraction"
    work = with_center(f"return {value}", top) + "def span(*a, **k):\n    return center(np.eye(2))"
    result = grade(judge, work)
    assert result.score == 0
    assert result.exercises[0].findings[0].example.call.startswith("center(")
    assert len(render_report(result)) < 100_000
