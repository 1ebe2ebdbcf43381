"""Results built by hand, with something of everything that a view must show."""

import io

from msgspec import Struct
from msgspec.structs import replace
from rich.console import Console

from grader.figures import Curve, Curves, Grid, Grids, Point, Span, Strip
from grader.results import (
    Adjustment,
    Example,
    ExerciseResult,
    Failure,
    Final,
    Finding,
    Graded,
    Note,
    Place,
    Result,
    Shown,
    StaffNotes,
    TestResult,
    total,
)

GRIDS = Grids(
    [
        Grid("Input", [[2, 1, -1], [-1, 1, 3]]),
        Grid("Expected", [[2, 1, 0], [0, 1, 3]]),
        Grid("Yours", [[2, 1, 1], [1, 1, 3]], [(0, 2), (1, 0)]),
        Grid("Difference", [[0, 0, 1], [1, 0, 0]], [(0, 2), (1, 0)]),
    ],
    "Negative entries should vanish.",
)
CURVES = Curves(
    [
        Curve("target", [0, 1, 2, 3], [2, 0, 1, 4], "expected"),
        Curve("your sum", [0, 1, 5 / 3, 3], [2, 0, 2 / 3, 6], "yours"),
        Curve("neuron 1", [0, 1, 3], [2, 0, 0]),
        Curve("neuron 2", [0, 1, 3], [0, 0, 2]),
        Curve("neuron 3", [0, 5 / 3, 3], [0, 0, 4]),
    ],
    [Point("they part here", 5 / 3, 2 / 3)],
    "Your sum beside the target.",
)
STRIP = Strip(
    ["0", *"abcdefg", "0"],
    [Span("window 1", 0, 3), Span("window 2", 3, 6), Span("overhangs", 8, 11, marked=True)],
    shaded=[0, 8],
    caption="The kernel along the padded input.",
)
FINDING = Finding(
    function="relu",
    headline="You flipped negative values with `abs`.",
    mistake="absolute_value",
    detail="Positive values are right.",
    example=Example(
        call="relu(np.array([[2, 1, -1], [-1, 1, 3]]))",
        actual=Shown("[[2, 1, 1],\n [1, 1, 3]]", (8, 9)),
        expected=Shown("[[2, 1, 0],\n [0, 1, 3]]", (8, 9)),
        difference="They first differ at `[0, 2]`.",
        printed="debugging\n",
    ),
    figure=GRIDS,
    places=[Place("relu.ipynb", 2, cell=3, code="    return np.abs(x)")],
    hint="What should become of a value below zero?",
    also_breaks=["feature_map"],
)


def outcome(title, outcome="passed", points=2.0, function="relu", hidden=True, hint=""):
    score = {"passed": points, "grader_error": None}.get(outcome, 0.0)
    return TestResult(
        id=title,
        title=title,
        function=function,
        hidden=hidden,
        outcome=outcome,
        score=score,
        max_score=points,
        hint=hint,
    )


def exercise(id, *tests, **fields):
    score, most = total(test.score for test in tests), sum(test.max_score for test in tests)
    fields = {"title": id.title(), "file": f"{id}.py", **fields}
    return ExerciseResult(id=id, score=score, max_score=most, tests=list(tests), **fields)


def result(*exercises, **fields):
    score, most = total(e.score for e in exercises), sum(e.max_score for e in exercises)
    fields = {"student": "mquill", "course": "Convolution and ReLU", **fields}
    return Result(score=score, max_score=most, exercises=list(exercises), **fields)


def with_finding(**fields):
    finding = replace(FINDING, **fields)
    return result(exercise("relu", outcome("Zeroes negatives", "failed"), findings=[finding]))


RELU = exercise(
    "relu",
    outcome("Matches the lesson", points=0.0, hidden=False),
    outcome("Zeroes negatives", "failed", hint=FINDING.hint),
    outcome("Keeps its input", hint="A hint that nobody needs."),
    outcome("Is flat at zero", "error", function="relu_grad", hint="Try an exact zero."),
    outcome("Copes with a large map", "timeout", function="feature_map"),
    findings=[FINDING],
    notes=[Note("Skipped `!pip install`.", Place("relu.ipynb", 1, cell=1))],
    file="relu.ipynb",
    hidden_remaining=3,
)
UNTOUCHED = exercise("pooling", outcome("Takes the maximum", "not_attempted"))
BROKEN = exercise("padding", outcome("Pads with zeros", "grader_error"))
DONE = exercise("sizes", outcome("Rounds down", points=4.0))
FITTING = exercise(
    "fitting",
    outcome("Meets the corners", "failed", function="fit"),
    findings=[
        Finding(function="fit", headline="The third neuron is too steep.", figure=CURVES),
        Finding(function="size", headline="You rounded up.", figure=STRIP),
    ],
)
FULL = result(
    DONE,
    RELU,
    UNTOUCHED,
    FITTING,
    notes=[Note("Chose the newer file.")],
    final=Final(
        score=30.0,
        max_score=100.0,
        scaled=37.5,
        comment="Come to office hours.",
        adjustments=[Adjustment("One day late", -10.0), Adjustment("Bonus", 2.5)],
    ),
)
GRADED = Graded(
    FULL,
    StaffNotes(
        [Failure("relu", "test_negatives", "failed", "relu([-731]) gave [731]", "saw -731")],
        {
            "cells.ipynb": "# cell 1",
            "relu.py": "def relu(x):\n    return np.abs(x)  # <all> of it\n",
        },
    ),
)

# What every view of FULL must say.
FULL_SAYS = [
    "You flipped negative values with",
    "Positive values are right.",
    FINDING.example.call,
    "[[2, 1, 1],",
    "[[2, 1, 0],",
    "They first differ at",
    "debugging",
    "Difference",
    GRIDS.caption,
    "relu.ipynb, cell 3, line 2",
    "return np.abs(x)",
    FINDING.hint,
    "also fails because it calls",
    "!pip install",
    "Chose the newer file.",
    "guidance",
    "raised an error",
    "ran out of time",
    "not attempted",
    "Try an exact zero.",
    "3 hidden tests remain",
    "your sum",
    "neuron 3",
    "they part here",
    "overhangs",
    "Raw score 6 / 16",
    "37.5 / 100",
    "One day late -10",
    "Bonus +2.5",
    "Final score 30 / 100",
    "Come to office hours.",
]


def tainted(value, text):
    """A copy of a result, or any part of one, with `text` in front of each of its strings."""
    if isinstance(value, Struct):
        names = set(value.__struct_fields__) - {"outcome", "role"}
        return replace(value, **{name: tainted(getattr(value, name), text) for name in names})
    if isinstance(value, list):
        return [tainted(item, text) for item in value]
    if isinstance(value, dict):
        return {text + key: text + item for key, item in value.items()}
    return text + value if isinstance(value, str) else value


def printed(view, result, width=80, encoding="utf-8"):
    """What a terminal view writes to a stream without colour."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    view(result, Console(file=stream, width=width, color_system=None))
    stream.seek(0)
    return stream.read()
