"""The references against known values, and against implementations that share no code with them."""

import doctest
import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage, signal

from tests.shipped_course.shipped import COURSE, SCRIPTS, reference

sizes, stack, pooling = map(reference, ["conv_size", "conv_stack", "pooling"])
relu, variants, switches = map(reference, ["relu", "relu_variants", "switches"])
training = reference("training")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def network_output(network, x):
    w, b, v, c = network
    return c + sum(v[i] * (w[i] * x + b[i]).clip(0) for i in range(len(w)))


def random_layers(rng, widths):
    pairs = itertools.pairwise(widths)
    return [(rng.normal(size=(m, n)), rng.normal(size=m)) for n, m in pairs]


def test_examples_in_docstrings_are_true():
    results = [doctest.testmod(reference(exercise)) for exercise in SCRIPTS]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 40


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (sizes.conv_output_size, (32, 5), 28),
        (sizes.conv_output_size, (7, 3), 5),
        (sizes.conv_output_size, (7, 3, 2), 3),
        (sizes.conv_output_size, (7, 3, 3, 1), 3),
        (sizes.conv_output_size, (7, 3, 3), 2),
        (sizes.conv_output_shape, ((32, 32, 3), 4, 5), (28, 28, 4)),
        (sizes.min_padding, (7, 3, 3), 1),
        (sizes.min_padding, (7, 3, 2), 0),
        (sizes.min_padding, (8, 3, 2), None),
        (sizes.receptive_field_size, (5, 3), 75),
        (sizes.conv_parameter_count, (5, 3, 4), 304),
        (stack.stack_receptive_field, (stack.ALEXNET,), 195),
    ],
)
def test_known_sizes(function, arguments, expected):
    assert function(*arguments) == expected


def test_alexnet_shapes():
    shapes = stack.stack_shapes((227, 227, 3), stack.ALEXNET)
    assert [side for side, _, _ in shapes] == [55, 27, 27, 13, 13, 13, 13, 6]
    assert shapes[-1] == (6, 6, 256)


def test_output_size_counts_numpy_windows():
    for n, kernel, stride, padding in itertools.product(*[range(1, 8)] * 2, (1, 2, 3), (0, 1, 2)):
        row = np.pad(np.ones(n), padding)
        if kernel > len(row):
            with pytest.raises(ValueError):
                sizes.conv_output_size(n, kernel, stride, padding)
        else:
            windows = np.lib.stride_tricks.sliding_window_view(row, kernel)[::stride]
            assert sizes.conv_output_size(n, kernel, stride, padding) == len(windows)


def test_min_padding_agrees_with_a_long_search():
    for n, kernel, stride in itertools.product(range(1, 12), repeat=3):
        exact = (p for p in range(100) if n + 2 * p in range(kernel, 300, stride))
        assert sizes.min_padding(n, kernel, stride) == next(exact, None)


def test_stack_agrees_with_tracing_pixels(rng):
    """Each cell carries the first and last pixel behind it through the stack."""
    keys = "kernel", "stride", "padding", "dilation", "filters"
    for settings in rng.integers([1, 1, 0, 1, 1], 4, (20, 3, 5)).tolist():
        layers = [dict(zip(keys, setting, strict=True)) for setting in settings]
        cells, lengths = [(pixel, pixel) for pixel in range(400)], []
        for kernel, stride, padding, dilation, _ in settings:
            row = [(np.nan, np.nan)] * padding + cells + [(np.nan, np.nan)] * padding
            windows = [row[start::dilation][:kernel] for start in range(0, len(row), stride)]
            cells = [(window[0][0], window[-1][1]) for window in windows if len(window) == kernel]
            lengths.append(len(cells))
        first, last = cells[len(cells) // 2]
        assert [shape[1] for shape in stack.stack_shapes((300, 400, 1), layers)] == lengths
        assert stack.stack_receptive_field(layers) == last - first + 1


@pytest.mark.parametrize("width", [0, 1, 3])
@pytest.mark.parametrize(
    ("mode", "for_numpy", "for_scipy"),
    [
        ("zero", {}, {"mode": "constant"}),
        ("constant", {"constant_values": 2.5}, {"mode": "constant", "cval": 2.5}),
        ("edge", {"mode": "edge"}, {"mode": "nearest"}),
        ("reflect", {"mode": "reflect"}, {"mode": "mirror"}),
    ],
)
def test_padding_agrees_with_numpy_and_scipy(rng, width, mode, for_numpy, for_scipy):
    image = rng.normal(size=(4, 5, 2))
    padded = reference("padding").pad_image(image, width, mode, 2.5)
    places = np.mgrid[-width : 4 + width, -width : 5 + width]
    assert padded.shape[2] == 2
    for channel in range(2):
        plane, framed = image[..., channel], padded[..., channel]
        assert np.array_equal(framed, np.pad(plane, width, **for_numpy))
        assert np.array_equal(framed, ndimage.map_coordinates(plane, places, order=0, **for_scipy))


@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (2, 0), (1, 2), (3, 1)])
def test_convolution_agrees_with_scipy(rng, stride, padding):
    image, filters, bias = (rng.normal(size=shape) for shape in [(7, 9, 3), (4, 2, 3, 3), 4])
    framed = np.dstack([np.pad(image[..., channel], padding) for channel in range(3)])
    maps = (
        np.dstack([signal.correlate(framed, weights, "valid", "direct") for weights in filters])
        + bias
    )
    result = reference("convolution").conv2d(image, filters, bias, stride, padding)
    np.testing.assert_allclose(result, maps[::stride, ::stride], strict=True)


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (2, 2), (3, 2), (2, 3)])
def test_pooling_agrees_with_scipy(rng, size, stride):
    feature_map = rng.normal(size=(8, 9, 2))
    centres = tuple(slice(size // 2, n - (size - 1) // 2, stride) for n in (8, 9))
    for pool, blur in [
        (pooling.max_pool, ndimage.maximum_filter),
        (pooling.avg_pool, ndimage.uniform_filter),
    ]:
        expected = blur(feature_map, (size, size, 1))[centres]
        np.testing.assert_allclose(pool(feature_map, size, stride), expected, strict=True)


def test_relu_and_its_slope(rng):
    x = np.array([[2, 1, -1], [-1, 1, 3], [2, 1, -5]])
    assert relu.relu(x).tolist() == [[2, 1, 0], [0, 1, 3], [2, 1, 0]]
    # A difference from the left gives the agreed slope at 0 as well.
    x = np.append(rng.normal(size=20), 0)
    np.testing.assert_allclose(relu.relu_grad(x), (relu.relu(x) - relu.relu(x - 1e-6)) / 1e-6)


def test_feature_map_agrees_with_scipy(rng):
    image, kernel = rng.normal(size=(6, 8)), rng.normal(size=(3, 2))
    expected = signal.correlate2d(image, kernel, "valid").clip(0)
    np.testing.assert_allclose(relu.rectified_feature_map(image, kernel), expected, strict=True)


def test_relu_lesson_draws_its_pictures():
    command = [sys.executable, COURSE.exercises["relu"].module]
    drawn = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    before, after = drawn.split("Its feature map\n")[1].split("After ReLU\n")
    # The background is zero: grey before, black after.
    assert set(before.splitlines()[0]) == {"="} and set(after.splitlines()[0]) == {" "}
    assert "@" in after


def test_variants_are_combinations_of_the_two_halves(rng):
    x, slopes = rng.normal(size=(2, 3, 4)), np.array([0, 0.3, -1, 2.5])
    up, down = (abs(x) + x) / 2, (abs(x) - x) / 2
    assert np.array_equal(variants.crelu(x), np.dstack([up, down]))
    assert np.allclose(variants.leaky_relu(x), up - 0.01 * down)
    assert np.allclose(variants.leaky_relu(x, 3), up - 3 * down)
    assert np.allclose(variants.prelu(x, slopes), up - down @ np.diag(slopes))


def test_collapsed_layers_do_the_same(rng):
    layers, x = random_layers(rng, [3, 5, 4, 2]), rng.normal(size=3)
    weights, bias = switches.collapse_linear(layers)
    collapsed = weights @ x + bias
    for weights, bias in layers:
        x = weights @ x + bias
    assert np.allclose(collapsed, x)


def test_counterexample_is_one():
    a, b = switches.additivity_counterexample()
    assert max(a + b, 0) != max(a, 0) + max(b, 0)


def test_local_map_is_the_network_nearby(rng):
    layers, x = random_layers(rng, [3, 8, 6, 2]), rng.normal(size=3)
    (w1, b1), (w2, b2), (w3, b3) = layers
    weights, bias = switches.local_linear_map(layers, x)
    assert weights.any()
    for point in x + 1e-4 * rng.normal(size=(5, 3)):
        first = (w1 @ point + b1).clip(0)
        second = (w2 @ first + b2).clip(0)
        np.testing.assert_allclose(weights @ point + bias, w3 @ second + b3, rtol=1e-10)
    assert all(map(np.array_equal, switches.relu_switches(layers, x), [first > 0, second > 0]))


def test_two_sided_layer_and_its_crelu_form(rng):
    two_sided = reference("two_sided")
    x, (w_pos, w_neg) = np.array([1.5, -2, 0, -0.5]), rng.normal(size=(2, 3, 4))
    expected = 1.5 * w_pos[:, 0] - 2 * w_neg[:, 1] - 0.5 * w_neg[:, 3]
    assert np.allclose(two_sided.two_sided_layer(x, w_pos, w_neg), expected)
    assert np.allclose(two_sided.as_crelu_weights(w_pos, w_neg) @ variants.crelu(x), expected)


def test_three_segments_and_the_classic_mistake():
    module = reference("three_segments")
    weights, biases = module.three_segment_neurons()
    assert set(zip(weights, biases, strict=True)) == {(-2, 2), (1, -1), (2, -4)}
    x = np.linspace(0, 3, 61)
    target = np.interp(x, [0, 1, 2, 3], [2, 0, 1, 4])
    assert np.allclose(module.sum_of_relus(x, weights, biases), target)
    classic = module.sum_of_relus(np.array([5 / 3, 2, 3]), [-2, 1, 3], [2, -1, -5])
    assert np.allclose(classic, [2 / 3, 2, 6])


@pytest.mark.parametrize("count", [2, 3, 12])
def test_piecewise_network_is_the_polyline(rng, count):
    xs, ys = np.sort(rng.normal(size=count)), rng.normal(size=count)
    network = reference("piecewise").fit_piecewise(xs, ys)
    x = np.linspace(xs[0], xs[-1], 500)
    assert len(network[0]) < count
    assert np.allclose(network_output(network, x), np.interp(x, xs, ys))


def test_gradients_agree_with_finite_differences(rng):
    (x, y), numbers = rng.normal(size=(2, 9)), rng.normal(size=13)

    def network(numbers):
        return *numbers[:12].reshape(3, 4), numbers[12]

    def loss(numbers):
        return np.mean((network_output(network(numbers), x) - y) ** 2)

    slopes = [(loss(numbers + step) - loss(numbers - step)) / 2e-6 for step in 1e-6 * np.eye(13)]
    gradients = training.relu_net_gradients(x, y, *network(numbers))
    np.testing.assert_allclose(np.hstack(gradients), slopes, atol=1e-7)


def test_training_fits_between_the_points():
    x, unseen = np.linspace(-1, 1, 20), np.linspace(-1, 1, 77)
    network = training.train_relu_net(x, 2 * x**2 - 1, 6)
    assert np.abs(network_output(network, unseen) - (2 * unseen**2 - 1)).max() < 0.15
