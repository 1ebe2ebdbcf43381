import pytest

from .test_public import networks, stacks, two_sides


def networks_with_negative_output(rng, size):
    """A ReLU after the last layer must show, so one output is pulled far below 0."""
    case = networks(rng, size)
    if size >= 4:
        case["layers"][-1][1][0] = -1000
    return case


@pytest.mark.points(4)
@pytest.mark.hint("Try a single layer, and four layers of different widths.")
def test_collapse(student):
    """Collapses any number of layers"""
    student.collapse_linear.agrees(on=stacks, cases=16)


@pytest.mark.points(1)
def test_collapse_keeps_layers(student):
    """Collapses without changing the layers"""
    student.collapse_linear.agrees(on=stacks, cases=8, keeps_arguments=True)


@pytest.mark.points(2)
@pytest.mark.hint("Work out both sides by hand for your two numbers.")
def test_counterexample(student):
    """Shows that ReLU is not additive"""
    student.additivity_counterexample.agrees(meaning=two_sides)


@pytest.mark.points(5)
@pytest.mark.hint("Try a single layer, a deep network, and a unit whose input is exactly 0.")
def test_switches(student):
    """Finds the switches of any network"""
    student.relu_switches.agrees(on=networks, cases=16)


@pytest.mark.points(1)
def test_switches_keep_arguments(student):
    """Finds the switches without changing its arguments"""
    student.relu_switches.agrees(on=networks, cases=8, keeps_arguments=True)


@pytest.mark.points(6)
@pytest.mark.hint("Check that `W @ x + b` is the network's output, also for a single layer.")
def test_local_map(student):
    """Finds the local map of any network"""
    student.local_linear_map.agrees(on=networks_with_negative_output, cases=16)


@pytest.mark.points(1)
def test_local_map_keeps_arguments(student):
    """Finds the local map without changing its arguments"""
    student.local_linear_map.agrees(on=networks, cases=8, keeps_arguments=True)
