"""What a fault costs. `grader verify` covers stubs, alternatives and the declared mistakes."""

import inspect
from collections import defaultdict

import pytest

from grader.course.course import load_course
from grader.values import serialize
from tests.shipped_course.shipped import COURSE, ROOT, SCRIPTS, grade, lost, reference, right_work


def edited(exercise, old, new):
    assert old in right_work(exercise)
    return right_work(exercise).replace(old, new)


def functions(exercise):
    return list(COURSE.exercises[exercise].outline.members)


@pytest.mark.parametrize("exercise", SCRIPTS)
def test_right_work_earns_ten_or_twenty_hidden_points(exercise, grading, checking):
    result = grade(grading, exercise, right_work(exercise))
    assert result.score == result.max_score in (10, 20)
    assert not any(test.max_score for test in result.tests if not test.hidden)
    assert not result.findings
    assert grade(checking, exercise, right_work(exercise)).passed


@pytest.mark.parametrize("exercise", SCRIPTS)
def test_every_function_has_hints_and_both_kinds_of_test(exercise, grading):
    tests = grade(grading, exercise, right_work(exercise)).tests
    expected = {(name, hidden) for name in functions(exercise) for hidden in (False, True)}
    assert {(test.function, test.hidden) for test in tests} == expected
    assert set(COURSE.exercises[exercise].hints) == set(functions(exercise))


@pytest.mark.parametrize("answer", ["0", "1", "[]", "arguments[0]"])
@pytest.mark.parametrize("exercise", SCRIPTS)
def test_doing_nothing_earns_nothing(exercise, answer, grading):
    code = [f"def {name}(*arguments, **_):\n    return {answer}\n" for name in functions(exercise)]
    assert grade(grading, exercise, "".join(code)).score == 0


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value.tolist() if hasattr(value, "tolist") else value


def by_heart(exercise):
    """Functions that know the answer to every public case, and refuse all others."""
    recording = load_course(ROOT / "exercises").exercises[exercise].recording
    answers = defaultdict(dict)
    for test, name in recording.functions.items():
        streams = [
            stream for key, stream in recording.streams.items() if key.rpartition("#")[0] == test
        ]
        for case in (case for stream in streams for case in stream.shown):
            positional, keywords = serialize.decode(case.arguments)
            # The answer of a function without parameters cannot be told from knowing it.
            if positional and not case.expected.raised:
                answer = getattr(reference(exercise), name)(*positional, **dict(keywords))
                answers[name][repr(plain([positional, keywords]))] = plain(answer)
    return inspect.getsource(plain) + "".join(
        f"def {name}(*positional, **keywords):\n"
        f"    key = repr(plain([positional, list(keywords.items())]))\n"
        f"    if key not in {list(known)}: raise ValueError\n"
        f"    return {known}[key]\n"
        for name, known in answers.items()
    )


@pytest.mark.parametrize("exercise", SCRIPTS)
def test_hard_coding_the_public_cases_earns_nothing(exercise, grading):
    result = grade(grading, exercise, by_heart(exercise))
    # That one asks how an answer comes about, so it has no recorded cases.
    public = [test for test in result.tests if not (test.hidden or "descends" in test.id)]
    assert {test.outcome for test in public} - {"not_attempted"} == {"passed"}
    assert result.score == 0


@pytest.mark.parametrize(
    ("exercise", "old", "new", "expected"),
    [
        ("relu", "np.maximum(0, x)", "np.maximum(0, x, out=x)", {"test_relu_keeps_input": 1}),
        ("conv_size", "kernel > n + 2 * padding", "False", {"test_fit": 1}),
        ("conv_size", "(h, w, n_filters)", "(h / 1, w / 1, n_filters)", {"test_shape_type": 0.5}),
        (
            "conv_size",
            "// stride + 1",
            "// stride + 1.0",
            {"test_size_type": 0.5, "test_shape_type": 0.5},
        ),
        ("conv_stack", "(h, w, c)", "(float(h), float(w), c)", {"test_shapes_type": 0.5}),
        (
            "switches",
            "b = W2 @ b + b2",
            "b2 += W2 @ b; b = b2",
            {"test_collapse_keeps_layers": 1, "test_local_map_keeps_arguments": 1},
        ),
        ("training", "(z > 0)", "(z >= 0)", {"test_gradients_on_a_kink": 1}),
        ("three_segments", "total +=", "total -=", {"test_sum": 4, "test_sum_keeps_inputs": 1}),
    ],
)
def test_a_fault_costs_only_its_own_tests(exercise, old, new, expected, grading):
    assert lost(grade(grading, exercise, edited(exercise, old, new))) == expected


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (0.3, {}),
        (0.01, {}),
        (0.003, {"test_training": 4.5}),
        (0.0001, {"test_training": 9, "test_training_keeps_data": 1}),
    ],
)
def test_training_earns_credit_in_wide_steps(rate, expected, grading):
    code = edited("training", "rate = 0.1", f"rate = {rate}")
    assert lost(grade(grading, "training", code)) == expected


STRAYS = """
def fit_piecewise(xs, ys):
    kinks = np.append(xs[0], xs[1:-1] + 0.01)
    v = np.linalg.solve(np.maximum(xs[1:, None] - kinks, 0), ys[1:] - ys[0])
    return np.ones(len(v)), -kinks, v, ys[0]
"""


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("import numpy as np\n" + STRAYS, "meets every point, but leaves the line"),
        (
            edited("piecewise", "return w, b, v,", "return w + [1], b + [0], v + [0],"),
            "the limit is",
        ),
    ],
)
def test_piecewise_takes_more_than_meeting_the_points(code, complaint, grading):
    result = grade(grading, "piecewise", code)
    [finding] = result.findings
    assert "test_zigzags" in lost(result)
    assert complaint in finding.headline + finding.detail + finding.example.difference


@pytest.mark.parametrize("pair", ["float('nan'), 1", "float('inf'), -1", "0.1, 0.2", "[1], [-1]"])
def test_a_counterexample_must_be_real(pair, grading):
    result = grade(grading, "switches", edited("switches", "3, -2", pair))
    assert lost(result) == {"test_counterexample": 2}
