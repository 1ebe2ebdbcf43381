import numpy as np
import pytest

from ..public_arrays import between
from .test_public import (
    CLOSE,
    ROUGH,
    SECONDS,
    SOLVERS,
    TOLERANCE,
    curve,
    error_share,
    points_and_networks,
    points_on_a_kink,
    same_kinks,
    shortcut,
)


def sizes(rng):
    return np.linspace(-1, 1, between(rng, 18, 22)), between(rng, 6, 8)


def train(student, target, x, n_neurons):
    """The call, its error share at points that it was not given, and any sign of a formula."""
    call = student.train_relu_net.call(x, target(x), n_neurons)
    unseen = np.linspace(-0.97, 0.97, 40)
    share = error_share(call.result, unseen, target(unseen), n_neurons)
    return call, share, share < ROUGH and shortcut(call.result, x, target(x), n_neurons)


def share_text(share):
    return f"{100 * share:.3g}% of a flat line's" if np.isfinite(share) else "not a finite number"


@pytest.mark.points(8)
@pytest.mark.hint(
    "Nudge one number by 1e-6, and compare the change in the loss with your gradient."
)
def test_gradients(student):
    """Gives the gradient for any points and neurons"""
    student.relu_net_gradients.agrees(on=points_and_networks, cases=16, atol=TOLERANCE)


@pytest.mark.points(1)
@pytest.mark.hint("A neuron whose input is exactly 0 counts as off.")
def test_gradients_on_a_kink(student):
    """Gives the gradient when a point lies on a kink"""
    student.relu_net_gradients.agrees(on=points_on_a_kink, cases=8, atol=TOLERANCE)


@pytest.mark.points(1)
def test_gradients_keep_arguments(student):
    """Gives the gradient without changing its arguments"""
    student.relu_net_gradients.agrees(
        on=points_and_networks, cases=8, keeps_arguments=True, atol=TOLERANCE
    )


@pytest.mark.points(9)
@pytest.mark.seconds(SECONDS)
@pytest.mark.hint(
    "Step all of `w`, `b`, `v` and `c`, and print the loss. If it still falls, go on for longer."
)
def test_training(student, rng, credit):
    """Descends to a bowl and a hill, also between the points"""
    student.train_relu_net.avoids(*SOLVERS)
    # The worse of two opposite curves counts, so that no fixed network earns anything.
    x, n_neurons = sizes(rng)
    fits = [train(student, curve(rng, direction), x, n_neurons) for direction in (1, -1)]
    calls, (bowl, hill), shortcuts = zip(*fits, strict=True)
    measured = f"The error is {share_text(bowl)} on the bowl, and {share_text(hill)} on the hill."
    if not (bowl < ROUGH and hill < ROUGH):
        credit(0, measured, for_student=f"Your error is not below {ROUGH:.0%} of a flat line's.")
    elif all(shortcuts):
        cause = f"Your network was {shortcuts[0]}, and not found by gradient descent."
        credit(0, f"Both networks were {shortcuts[0]}.", for_student=cause)
    elif same_kinks(calls[0].result, calls[1].result, n_neurons):
        cause = "Your kinks are the same for a bowl and for a hill, so `w` and `b` do not learn."
        credit(0, "The kinks do not depend on `y`.", for_student=cause)
    elif max(bowl, hill) >= CLOSE:
        rule = f"Your error is below {ROUGH:.0%} of a flat line's, but not below {CLOSE:.0%}."
        credit(0.5, measured, for_student=rule)


@pytest.mark.points(1)
@pytest.mark.seconds(SECONDS)
def test_training_keeps_data(student, rng, credit):
    """Trains without changing the data"""
    student.train_relu_net.avoids(*SOLVERS)
    # A hill, where the public example is a bowl.
    call, share, found = train(student, curve(rng, -1), *sizes(rng))
    if call.changed_arguments:
        advice = "Shuffling or rescaling `x` and `y` in place changes the caller's data."
        credit(0, f"It changed {' and '.join(call.changed_arguments)}.", for_student=advice)
    elif not share < ROUGH:
        cause = "Failed on a poor fit, not on changed data."
        credit(0, f"The error is {share_text(share)}.", for_student=cause)
    elif found:
        cause = "Failed on a fit without gradient descent, not on changed data."
        credit(0, f"The network was {found}.", for_student=cause)
