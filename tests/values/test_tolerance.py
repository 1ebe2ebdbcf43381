"""The default tolerance, held against right and wrong ways to work out the same thing."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from grader.values.compare import Tolerance, difference
from grader.values.serialize import Remote


def failures(reference, variant, cases, within=Tolerance()):  # noqa: B008
    expected = [reference(*case) for case in cases]
    within = within.scaled_to(expected, cases)
    return sum(
        bool(difference(variant(*case), value, within))
        for case, value in zip(cases, expected, strict=True)
    )


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def gradients(x, w):
    hidden = np.tanh(x @ w)
    slope = (softmax(hidden) - np.eye(*hidden.shape, dtype=x.dtype)) * (1 - hidden**2)
    return x.T @ slope, slope.sum(axis=0)


def welford(x):
    mean = squares = 0.0
    for n, number in enumerate(x.ravel(), 1):
        mean += (step := number - mean) / n
        squares += step * (number - mean)
    return squares / x.size


# The reference, another right way, and a slip.
TASKS = {
    "sum": (lambda x, w: x.sum(), lambda x, w: sum(x.ravel()[::-1]), lambda x, w: x.ravel()[1:].sum()),
    "centre": (lambda x, w: x - x.mean(axis=0), lambda x, w: x - sum(x / len(x)), lambda x, w: x - x.mean()),
    "variance": (lambda x, w: x.var(), lambda x, w: welford(x), lambda x, w: x.var(ddof=1)),
    "product": (lambda x, w: x @ w, lambda x, w: np.einsum("ij,jk", x[:, ::-1], w[::-1]), lambda x, w: x @ w * 1.002),
    "running_sum": (lambda x, w: x.cumsum(axis=0), lambda x, w: np.tri(len(x)) @ x, lambda x, w: x.cumsum(axis=0).round(2)),
    "softmax": (lambda x, w: softmax(x / x.std() % 9), lambda x, w: softmax(x / x.std() % 9 + 1), lambda x, w: softmax(x / x.std() % 9) + 2e-3),
    "gradients": (lambda x, w: gradients(x / abs(x).max(), w), lambda x, w: gradients(x * (1 / abs(x).max()), w), lambda x, w: gradients(x / abs(x).max(), w * 1.01)),
}  # fmt: skip
DATA = {"ordinary": (0, 1), "offset": (100, 5), "large": (0, 1e6), "small": (0, 1e-9)}


def drawn(mean, spread, seed=0):
    rng = np.random.default_rng(seed)
    sizes = [2 + 3 * (n % 8) for n in range(16)]
    return [(rng.normal(mean, spread, (n + 1, n)), rng.normal(size=(n, 3))) for n in sizes]


def in_float32(function, convert):
    def variant(*arguments):
        result = function(*(argument.astype("f4") for argument in arguments))
        return tuple(map(convert, result)) if isinstance(result, tuple) else convert(result)

    return variant


@pytest.mark.parametrize("data", DATA.values(), ids=DATA)
@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_right_ways_pass_and_slips_fail(task, data):
    (reference, other_way, slip), cases = task, drawn(*data)
    assert not failures(reference, other_way, cases)
    for convert in (
        lambda result: result,
        lambda result: result.astype(float),
        lambda result: result.tolist(),
    ):
        assert not failures(reference, in_float32(reference, convert), cases)
        assert not failures(in_float32(reference, convert), reference, cases)
    if data[1] < 1e6 or task is not TASKS["running_sum"]:
        assert failures(reference, slip, cases)
        assert failures(reference, in_float32(slip, lambda result: result), cases)


COUNTS = [(n,) for n in range(1, 9)]


def uniform(*ranges, size=None):
    rng = np.random.default_rng(0)
    return [tuple(rng.uniform(low, high, size) for low, high in ranges) for _ in range(16)]


NOISE = {
    "triple_product": (
        lambda a: sum(np.cross(a, a[::-1]) * a),
        lambda a: 0.0,
        uniform((-1e4, 1e4), size=3),
    ),
    "total_momentum": (
        lambda m, v: (m * (v - m @ v / m.sum())).sum(),
        lambda m, v: sum((m * (v - np.average(v, weights=m)))[::-1]),
        uniform((1e24, 5e24), (-1e4, 1e4), size=5),
    ),
    "root": (
        lambda function, a, b: optimize.brentq(math.sin, a, b),
        lambda function, a, b: optimize.bisect(math.sin, a, b),
        [(Remote(0, "function"), *ends) for ends in uniform((-1, -0.5), (0.5, 1))],
    ),
    "spectrum": (
        lambda n: abs(np.fft.fft(np.cos(np.arange(n + 8) * 2 * np.pi / (n + 8)))),
        lambda n: np.isin(range(n + 8), (1, n + 7)) * (n + 8) / 2,
        COUNTS,
    ),
    "fixed_identity": (
        lambda x: np.linalg.inv(x) @ x,
        lambda x: np.eye(3),
        uniform((-1, 1), size=(3, 3)),
    ),
    "sine": (lambda x: math.sin(x), lambda x: 0, [(math.pi,)]),
    "degrees": (lambda n: math.cos(math.radians(n)), lambda n: 0.0, [(90,)]),
    "sines": (lambda n: math.sin(n * math.pi), lambda n: 0.0, COUNTS),
    "one_case": (lambda n: 0.1 * n - 0.3, lambda n: (n - 3) / 10, COUNTS),
    "in_a_list": (lambda n: [n / 3, 1e-17], lambda n: [n / 3, 0], COUNTS),
    "rotation": (lambda n: (n * math.cos(math.pi / 2), n), lambda n: (0, n), COUNTS),
    "centred_mean": (lambda x, w: (x - x.mean()).mean(), lambda x, w: 0.0, drawn(100, 5)),
    "identity": (lambda x, w: np.linalg.pinv(x) @ x, lambda x, w: np.eye(len(w)), drawn(0, 1)),
}


@pytest.mark.parametrize(("noisy", "exact", "cases"), NOISE.values(), ids=NOISE)
def test_zero_agrees_with_rounding_noise(noisy, exact, cases):
    assert not failures(noisy, exact, cases)
    assert not failures(exact, noisy, cases)


WRONG = {
    "small_beside_large": ([1e6, -9], [1e6, 0.03]),
    "zero_beside_large": ([1e6, 0], [1e6, 0.03]),
    "zero_beside_two_large": ([1e6, 2e6, 0], [1e6, 2e6, 0.03]),
    "beside_a_vast_one": ([6e23, 0.0], [6e23, 0.03]),
    "off_by_two": ([250_002.0], [250_000.0]),
    "tiny": ([0], [3e-19]),
}


@pytest.mark.parametrize("container", [list, tuple, np.array], ids=["list", "tuple", "array"])
@pytest.mark.parametrize(("actual", "expected"), WRONG.values(), ids=WRONG)
def test_a_wrong_element_is_not_hidden(actual, expected, container):
    assert failures(lambda n: container(expected), lambda n: container(actual), [(2,)])
    assert failures(lambda n: expected[-1], lambda n: actual[-1], [(2,)])


SMALL = {
    "signed_picos": (lambda x: x * 1e-12, lambda x: 0, uniform((-9, 9))),
    "binary_fractions": (lambda x: x, lambda x: 3 * x, [(2.0**27,), (-(2.0**-14),), (0.75,)]),
    "powers_of_a_half": (lambda n: 0.5 ** (20 + n), lambda n: 0, COUNTS),
    "signs": (lambda x: np.sign(x), lambda x: 0, uniform((-1e5, 1e5))),
    "decay": (
        lambda n: 1e23 * np.exp(-np.linspace(0, 100, n + 3)),
        lambda n: np.floor(1e23 * np.exp(-np.linspace(0, 100, n + 3))),
        COUNTS,
    ),
    "photons": (lambda n: 2e-18 / n, lambda n: 0, COUNTS),
    "charges": (lambda n: 1.6e-19 * n, lambda n: 0, [(-90,), (0,), (70,)]),
    "wavelength": (lambda f: 3e8 / f, lambda f: 0, [(6e14,)]),
    "beside_a_count": (lambda n: (n, 3e-19 * n), lambda n: (n, 0), COUNTS),
    "rate_in_float32": (
        lambda n: np.array([1e6 * n] * 7 + [0.003]),
        lambda n: np.float32([1e6 * n] * 7 + [0]),
        COUNTS,
    ),
    "one_tiny_case": (lambda x: x / 2, lambda x: round(x / 2, 9), [(1.0,), (3.0,), (1e-12,)]),
    "half_precision": (lambda n: n / 7, lambda n: np.float16(n / 7), COUNTS),
}


@pytest.mark.parametrize(("reference", "wrong", "cases"), SMALL.values(), ids=SMALL)
def test_small_values_are_not_taken_for_noise(reference, wrong, cases):
    assert failures(reference, wrong, cases)


LAYOUTS = {
    "tuple": lambda large, small: (large, small),
    "list": lambda large, small: [large, small],
    "array": lambda large, small: np.array([large, small]),
    "dict": lambda large, small: {"large": large, "small": small},
    "record": lambda large, small: SimpleNamespace(large=large, small=small),
    "table": lambda large, small: pd.DataFrame({"large": [large] * 20, "small": small}),
    "columns": lambda large, small: np.array([[large, small]] * 20),
    "rows": lambda large, small: np.array([[large] * 20, [small] * 20]),
    "list_of_pairs": lambda large, small: [(large, small)] * 20,
}
PAIRS = {
    "orbit": (lambda r: 7.8e44 / r, lambda r: math.sqrt(1.3e20 / r**3), uniform((1e11, 9e11))),
    "photon": (lambda w: 3e8 / w, lambda w: 2e-25 / w, uniform((2e-7, 9e-7))),
    "pico": (lambda x: x, lambda x: x * 1e-12, uniform((1, 9))),
    "one_case": (lambda w: 3e8 / w, lambda w: 2e-25 / w, [(5e-7,)]),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(("large", "small", "cases"), PAIRS.values(), ids=PAIRS)
def test_each_quantity_has_its_own_floor(large, small, cases, layout):
    def times(factor):
        return lambda x: layout(large(x), small(x) * factor)

    assert not failures(times(1), times(1 + 1e-6), cases)
    for factor in (0, 1.001):
        assert failures(times(1), times(factor), cases) == len(cases)


@pytest.mark.parametrize("mass", [1e12, 1e16, 1e24], ids=["comet", "asteroid", "planet"])
def test_large_arguments_do_not_loosen_a_result(mass):
    cases = uniform((mass, 9 * mass))
    assert failures(lambda m: 1e4 * m / mass, lambda m: 1.0001e4 * m / mass, cases) == len(cases)


TIMES = {
    "whole_seconds": ([(float(round(x)),) for (x,) in uniform((1e9, 2e9))], 1),
    "fractions_in_a_season": (uniform((1.7e9, 1.71e9)), 60),
    "julian_days": (uniform((2451545, 2451845)), 0.5),
}


@pytest.mark.parametrize(("cases", "error"), TIMES.values(), ids=TIMES)
def test_a_distant_origin_does_not_loosen_a_time(cases, error):
    assert failures(lambda time: time, lambda time: time + error, cases) > len(cases) / 2
    assert not failures(lambda time: time, lambda time: time / 86400 * 24 * 3600, cases)


def test_an_authors_tolerance_replaces_ours():
    assert not difference([100.0, 1.05], [100.0, 1.0], Tolerance(rtol=1e-3))
    assert difference([100.0, 1.2], [100.0, 1.0], Tolerance(rtol=1e-3))
    assert not difference(0, 3e-19, Tolerance(atol=1e-8))
    assert difference([1.0, 1e-17], [1.0, 0.0], Tolerance(atol=0))
    assert difference(np.float32(0.1), 0.1, Tolerance(0, 0))


def test_the_quick_ways_to_accept_change_no_outcome(monkeypatch):
    pairs = [
        (wrap(expected * (1 + share)), wrap(expected), within)
        for wrap in (float, np.atleast_1d)
        for expected in (250_000.0, -1e-7, 0.0, math.inf)
        for share in (-1, 1e-10, 2e-6, 4e-6)
        for within in (Tolerance(), Tolerance(1e-9, 0), Tolerance(atol=0))
    ]
    quick = [bool(difference(*pair)) for pair in pairs]
    monkeypatch.setattr(Tolerance, "is_surely_close", lambda self, gap, size: gap < 0)
    assert quick == [bool(difference(*pair)) for pair in pairs]
