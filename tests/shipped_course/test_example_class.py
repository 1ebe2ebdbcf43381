"""The example classes, through the commands that their README shows."""

import csv
import json
import statistics
import subprocess
import sys
from collections import Counter

from tests.shipped_course.shipped import HARD_CASES, ROOT

# Each score, and each named mistake as "function: mistake".
GOLDEN = {
    "aardvark": (180, []),
    "badger": (60, []),
    "capybara": (60, []),
    "dormouse": (59.5, []),
    "egret": (
        38,
        [
            "conv_output_size: plus_one_lost",
            "relu: works_in_place",
            "fit_piecewise: starting_height_lost",
        ],
    ),
    "ferret": (
        45,
        [
            "three_segment_neurons: neuron_believed_to_stop",
            "fit_piecewise: slope_instead_of_change",
        ],
    ),
    "gecko": (0, []),
    "heron": (46, []),
    "ibis": (56, []),
    "jackal": (0, []),
    "koala": (20, ["relu: absolute_value", "relu_grad: slope_at_zero"]),
    "lemur": (60, []),
    "marmot": (
        11,
        [
            "conv_output_size: true_division",
            "conv_output_size: no_value_error",
            "conv_parameter_count: bias_forgotten",
            "relu: max_along_axis",
        ],
    ),
    "newt": (33.5, ["rectified_feature_map: row_index_for_column"]),
    "ocelot": (
        26.5,
        [
            "conv_output_size: padding_counted_once",
            "stack_shapes: dilation_times_kernel",
            "pad_image: reflection_repeats_edge",
            "conv2d: bias_added_before_sum",
            "max_pool: maximum_starts_at_zero",
        ],
    ),
    "puffin": (
        20.5,
        [
            "three_segment_neurons: neuron_believed_to_stop",
            "fit_piecewise: even_spacing_assumed",
            "train_relu_net: stops_short",
        ],
    ),
    "quokka": (
        42.5,
        [
            "rectified_feature_map: kernel_flipped",
            "leaky_relu: larger_of_the_two",
            "local_linear_map: bias_not_switched",
            "two_sided_layer: sign_lost",
        ],
    ),
    "raven": (0, []),
    "stoat": (0, []),
    "tapir": (
        33,
        [
            "conv_output_size: plus_one_lost",
            "relu: works_in_place",
            "three_segment_neurons: neuron_believed_to_stop",
        ],
    ),
}


def named_mistakes(folder):
    exercises = json.loads((folder / "result.json").read_bytes())["exercises"]
    findings = [finding for exercise in exercises for finding in exercise["findings"]]
    return [
        f"{finding['function']}: {finding['mistake']}" for finding in findings if finding["mistake"]
    ]


def graded(students, out, *options):
    """Each student's score and named mistakes."""
    # Only Linux has the sandbox, and the example class is our own code.
    sandbox = [] if sys.platform == "linux" else ["--no-sandbox"]
    command = [sys.executable, "-m", "grader", "batch", students, "--out", out, *options, *sandbox]
    subprocess.run(command, cwd=ROOT, check=True)
    rows = csv.DictReader((out / "grades.csv").read_text("utf-8-sig").splitlines())
    return {
        row["student"]: (float(row["score"]), named_mistakes(out / "students" / row["student"]))
        for row in rows
    }


def test_scores_and_mistakes_are_golden(tmp_path):
    assert graded(HARD_CASES, tmp_path) == GOLDEN


def test_most_of_the_demo_class_does_well_and_mistakes_are_shared(tmp_path):
    results = graded(ROOT / "examples" / "class", tmp_path, "-a", "relu").values()
    assert statistics.median(score for score, _ in results) == 55.5
    mistakes = Counter(mistake for _, named in results for mistake in named)
    assert mistakes["local_linear_map: bias_not_switched"] == 8
    assert mistakes["leaky_relu: larger_of_the_two"] == 7
