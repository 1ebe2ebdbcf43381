"""Values survive encoding, and hostile bytes do no harm."""

from collections import Counter
from contextlib import suppress

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.values import copied_types, serialize, show
from grader.values.compare import Tolerance, difference

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)

KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary()
VALUES = st.recursive(
    KEYS
    | st.floats()
    | st.complex_numbers(allow_nan=False)
    | st.fractions(max_denominator=99)
    | st.frozensets(KEYS, max_size=3)
    | arrays.arrays(st.sampled_from(["?", "u1", "i8", "f4", "f8"]), arrays.array_shapes(min_dims=0, min_side=0)),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)  # fmt: skip
TAGS = "array tuple dict set frozenset remote int float complex bytes decimal fraction".split()  # noqa: SIM905
TAGS += [
    "number",
    "named",
    "record",
    "member",
    "iterator",
    *(name for name in copied_types.BY_NAME if not name.startswith(("torch", "datascience"))),
]
HOSTILE = st.recursive(
    st.none() | st.integers(-2, 9) | st.sampled_from(["<f8", "|O", "AAAAAAAAAAA=", "", "0x0", "sNaN", "1e999999999"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(TAGS), inner, max_size=2),
    max_leaves=8,
)  # fmt: skip


@seeded
@given(VALUES)
def test_values_survive_encoding(value):
    back = serialize.decode(serialize.encode(value))
    assert type(back) is type(value)
    assert serialize.encode(back) == serialize.encode(value)
    assert difference(back, value, Tolerance(0, 0)) is None


@seeded
@given(HOSTILE.map(msgspec.json.encode) | st.binary())
def test_hostile_bytes_decode_or_are_malformed(data):
    with suppress(serialize.Malformed):
        assert show.value_text(serialize.decode(data)).text


@seeded
@given(VALUES, VALUES)
def test_any_two_values_can_be_compared_and_shown(actual, expected):
    if found := difference(actual, expected, Tolerance()):
        assert show.difference_text(found).endswith(".")
        assert show.value_text(actual, found).text


@pytest.mark.parametrize(
    "packed",
    [
        {"array": ["|O", [1], "AAAAAAAAAAA="]},
        {"array": ["<f8", [10**9, 10**9], "AAAAAAAAAAA="]},
        {"array": ["<f8", [10**9, 0], ""]},
        {"set": [{"int": hex(n * (2**61 - 1))} for n in range(200)]},
        {"fraction": [hex(3**9999), hex(7**9999)]},
        {"dict": [[], 1]},
    ],
    ids=[
        "pointers",
        "vast shape",
        "vast and empty",
        "colliding keys",
        "vast fraction",
        "list as key",
    ],
)
def test_costly_or_unsafe_values_are_refused(packed):
    with pytest.raises(serialize.Malformed):
        serialize.decode(msgspec.json.encode(packed))


def test_subclasses_arrive_as_their_base():
    sent = [type("Own", (base,), {})() for base in (list, tuple, dict, set, str, int, Counter)]
    arrived = serialize.decode(
        serialize.encode([*sent, np.str_("a"), np.ones(2).view(np.recarray)])
    )
    assert [*map(type, arrived)] == [list, tuple, dict, set, str, int, Counter, str, np.ndarray]


DIFFERENCES = {
    "list_and_tuple": ([28, 28, 4], (28, 28, 4), None),
    "array_and_tuple": (np.array([28.0, 4]), (28, 4), None),
    "signed_zero": (-0.0, 0.0, None),
    "booleans": ([True, False], np.array([1.0, 0.0]), None),
    "float32": (np.float32([0.1, 1e6]), np.array([0.1, 1e6]), None),
    "near_an_integer": (10**6 + 0.5, 10**6, "value"),
    "large_integers": (10**20 + 1, 10**20, "value"),
    "nan": (float("nan"), 1.0, "value"),
    "infinity": (np.array([np.inf]), np.array([1.0]), "value"),
    "number_for_array": (0.0, np.zeros(3), "kind"),
    "array_for_number": (np.zeros(1), 0.0, "kind"),
    "text_for_number": ("1", 1, "kind"),
    "extra_axis": (np.zeros((1, 3)), np.zeros(3), "shape"),
    "ragged": ([[1], [1, 2]], np.ones((2, 2)), "shape"),
    "other_key": ({"a": 1}, {"b": 1}, "keys"),
}


@pytest.mark.parametrize(("actual", "expected", "what"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_comparison_goes_by_kind_then_shape_then_value(actual, expected, what):
    assert getattr(difference(actual, expected, Tolerance()), "what", None) == what


@seeded
@given(arrays.arrays(st.sampled_from(["u1", "i8", "f8"]), arrays.array_shapes(max_side=3)))
def test_a_call_can_be_pasted(array):
    text = show.call_text("f", {"x": array, "k": (1, "a")}, {"k"})
    pasted, k = eval(text, {"np": np, "f": lambda x, *, k: (x, k)})
    np.testing.assert_array_equal(pasted, array, strict=True)
    assert k == (1, "a")
