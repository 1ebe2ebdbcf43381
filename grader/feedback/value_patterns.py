"""Ways of being wrong that can be recognised in any course, without the author's help."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grader.feedback.slips import Slip
from grader.results import Evidence, Place
from grader.runner.comparison import CaseResult, FailureKind
from grader.runner.examples import is_withheld, type_difference
from grader.values import show
from grader.values.compare import EXACTLY, Tolerance, as_array, difference, wrong_cells
from grader.values.copied_types import plain
from grader.values.dataframes import Table

_MOST_ITEMS = 100


@dataclass(frozen=True)
class Pattern:
    name: str
    # Completes a sentence that starts with the function's name.
    headline: str
    hint: str = ""
    places: Sequence[Place] = ()
    slip: Slip | None = None

    @property
    def evidence(self) -> Evidence | None:
        if self.name in ("exception", "syntax_error", "failed_statement"):
            return "exception"
        # These say only that there was no result.
        return None if self.name in ("", "timeout", "crash", "not_defined") else "pattern"


_WRONG_ORDER = Pattern(
    "wrong_order",
    "returns the right items, but in the wrong order.",
    "What decides which item comes first?",
)


@dataclass
class Calls:
    """All of one function's calls on which a value was expected."""

    example: CaseResult
    case_results: list[CaseResult]

    @cached_property
    def arrays(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each call's result and expected value. Empty unless all are made of real numbers."""
        pairs = []
        for case_result in self.case_results:
            if (
                case_result.answer.raised
                or not case_result.options.compares_results
                or is_withheld(case_result)
            ):
                return []
            got, want = as_array(case_result.result), as_array(case_result.expected)
            if got is None or want is None or "c" in got.dtype.kind + want.dtype.kind:
                return []
            pairs.append((got.astype(float), want.astype(float)))
        return pairs

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray] | None:
        """All those numbers in a row, if the shapes agree."""
        if not self.arrays or any(got.shape != want.shape for got, want in self.arrays):
            return None
        got, want = (
            np.concatenate([array.ravel() for array in side])
            for side in zip(*self.arrays, strict=True)
        )
        return got, want

    def is_always(self, change: Callable[[np.ndarray], np.ndarray]) -> bool:
        """Whether every result is this change of what was expected, and it explains the error."""
        changed = [np.asarray(change(want)) for _, want in self.arrays]
        # Working out a tolerance is slow, and most guesses are nowhere near.
        room = max((np.abs(guess).max(initial=0) for guess in changed), default=0) / 100 + 1e-3
        for (got, _), guess in zip(self.arrays, changed, strict=True):
            if got.shape != guess.shape or (np.abs(got - guess) > room).any():
                return False
        within = Tolerance().scaled_to(
            changed, [case_result.arguments for case_result in self.case_results]
        )
        matters = False
        for (got, want), guess in zip(self.arrays, changed, strict=True):
            if wrong_cells(got, guess, within).any():
                return False
            if got.shape != want.shape:
                matters = True
            elif (wrong := wrong_cells(got, want, within)).any():
                # Large numbers leave room for a guess that is close to them, but not to the error.
                with np.errstate(all="ignore"):
                    if (np.abs(got - guess) > np.abs(got - want) / 20)[wrong].any():
                        return False
                matters = True
        return matters


def recognise(
    example: CaseResult, case_results: list[CaseResult], failure_kind: FailureKind
) -> Pattern:
    if failure_kind != "values":
        return _OTHER_KINDS[failure_kind](example)
    calls = Calls(example, [result for result in case_results if not result.case.expected.raised])
    found = filter(None, (pattern(calls) for pattern in _OF_VALUES))
    return next(found, Pattern("", "returns a wrong result."))


def returned_nothing(printed: str) -> Pattern:
    if printed:
        hint = "`print` only shows a value. Which statement hands it to the caller?"
        return Pattern("printed_not_returned", "prints, but returns `None`.", hint)
    return Pattern(
        "returns_none", "returns `None`.", "Does every path through it end in a `return`?"
    )


def _none(calls: Calls) -> Pattern | None:
    if all(call.result is None for call in calls.case_results):
        return returned_nothing(calls.example.answer.printed)
    return None


def _wrong_kind(calls: Calls) -> Pattern | None:
    found = calls.example.difference
    if not found or found.what != "kind" or found.path or found.expected is None:
        return None
    if found.actual is None:
        hint = "Follow this example through your code. Which `return` does it reach, if any?"
        return Pattern(
            "sometimes_none", "returns `None` for some inputs that have an answer.", hint
        )
    got, want = show.kind_text(found.actual), show.kind_text(found.expected)
    hint = "Read in the docstring what it should return."
    return Pattern("wrong_kind", f"returns {got} where {want} is expected.", hint)


def _not_a_number(calls: Calls) -> Pattern | None:
    found = calls.example.difference
    if not found or not isinstance(found.actual, float) or not np.isnan(found.actual):
        return None
    hint = "NaN comes from 0 / 0, from inf - inf, or from the root or log of a negative number."
    return Pattern("nan", "returns NaN (not a number).", hint)


def _transposed(calls: Calls) -> Pattern | None:
    def swap_first_axes(array: np.ndarray) -> np.ndarray:
        return array.swapaxes(0, 1) if array.ndim > 1 else array

    if not calls.is_always(np.transpose) and not calls.is_always(swap_first_axes):
        return None
    hint = "Which index runs over rows, and which over columns?"
    return Pattern("transposed", "returns the right values, but transposed.", hint)


def _wrong_order(calls: Calls) -> Pattern | None:
    failing = [call for call in calls.case_results if "values" in call.failure_kinds]
    for call in failing:
        got, want = call.result, call.expected
        are_lists = isinstance(got, list | tuple) and isinstance(want, list | tuple)
        if not are_lists or not call.options.compares_results or is_withheld(call):
            return None
        if len(got) != len(want) or len(want) > _MOST_ITEMS or _contents(got) != _contents(want):
            return None
    return _WRONG_ORDER


def of_literals(got: object, want: object) -> Pattern | None:
    """For two plain values that a test has compared with `==`."""
    if got is None or want is None:
        return None
    if isinstance(got, list | tuple) and isinstance(want, list | tuple):
        if type(got) is type(want):
            return _WRONG_ORDER if _contents(got) == _contents(want) else None
    elif isinstance(got, int | float) and isinstance(want, int | float):
        return None
    if type(got) is type(want):
        return None
    headline = f"returns {show.kind_text(got)} where {show.kind_text(want)} is expected."
    return Pattern("wrong_kind", headline, "Print the type of what you return.")


def _contents(items: Sequence[object]) -> list[str]:
    return sorted(show.value_text(item).text for item in items)


def _wrong_shape(calls: Calls) -> Pattern | None:
    found = calls.example.difference
    if not found or found.what != "shape":
        return None
    if isinstance(plain(found.expected), Table):
        return Pattern("wrong_length", "returns too many or too few rows.")
    if as_array(found.expected) is None or all(map(_is_flat_list, (found.actual, found.expected))):
        return Pattern("wrong_length", "returns too many or too few items.")
    hint = "Work out the result's shape for this example by hand, then print your own step by step."
    return Pattern("wrong_shape", "returns a result of the wrong shape.", hint)


def _is_flat_list(value: object) -> bool:
    return isinstance(value, list | tuple) and all(map(np.isscalar, value))


def _wrong_labels(calls: Calls) -> Pattern | None:
    found = calls.example.difference
    if found and found.what == "columns":
        hint = "Check the names of the columns, and their order."
        return Pattern("wrong_columns", "returns a table with other columns than expected.", hint)
    if found and found.what == "rows":
        hint = "Check the order of the rows, and whether the index should be kept or reset."
        return Pattern("wrong_index", "returns a table with another index than expected.", hint)
    return None


def _truncated(calls: Calls) -> Pattern | None:
    # Nothing but zeros is as likely a placeholder.
    if not any(got.any() for got, _ in calls.arrays):
        return None
    if not any(map(calls.is_always, (np.trunc, np.floor))):
        return None
    hint = "Look for `//`, for `int`, and for an array of integers that fractions are stored in."
    return Pattern("truncated", "cuts its results down to whole numbers.", hint)


def _offset_or_factor(calls: Calls) -> Pattern | None:
    # Any single wrong number is off by something, so it takes two different ones.
    if calls.cells is None or (calls.cells[1] == calls.cells[1][:1]).all():
        return None
    got, want = calls.cells
    sizes = np.where(np.isfinite(want), np.abs(want), np.nan)
    if np.isnan(sizes).all():
        return None
    # Rounding disturbs an offset least at a small number, and a factor at a large one.
    small, large = np.nanargmin(sizes), np.nanargmax(sizes)
    with np.errstate(all="ignore"):
        offset, factor = got[small] - want[small], got[large] / want[large]
    if np.isfinite(offset) and calls.is_always(lambda right: right + offset):
        headline = f"is always {abs(offset):.6g} too {'large' if offset > 0 else 'small'}."
        return Pattern("offset", headline, "Which term is missing, or there once too often?")
    if factor and np.isfinite(factor) and calls.is_always(lambda right: right * factor):
        headline = f"always returns {factor:.6g} times the right result."
        hint = "Which factor is missing, or there once too often?"
        return Pattern(
            "factor", "always has the wrong sign." if abs(factor + 1) < 1e-6 else headline, hint
        )
    return None


def _only_off_default(calls: Calls) -> Pattern | None:
    for name, written in calls.example.member.defaults:
        try:
            default = ast.literal_eval(written)
        except ValueError:
            continue
        usual = [
            case_result
            for case_result in calls.case_results
            if not difference(case_result.arguments.get(name, default), default, EXACTLY)
        ]
        if len(usual) >= 2 and not any(
            "values" in case_result.failure_kinds for case_result in usual
        ):
            headline = f"is right for `{name}={written}`, but not for other values of `{name}`."
            return Pattern("only_default", headline, f"Where should `{name}` enter, and does it?")
    return None


def _wrong_types(case_result: CaseResult) -> Pattern:
    if found := type_difference(case_result):
        got, want = show.kind_text(found.actual), show.kind_text(found.expected)
        headline = f"has the right values, but in {got} where {want} is expected."
        return Pattern("wrong_type", headline, "Read in the docstring what it should return.")
    return Pattern(
        "float_for_integer",
        "has the right value, but as a float where an integer is expected.",
        "Which of your operations gives a float even when its result is whole?",
    )


_OF_VALUES = (
    _none,
    _wrong_kind,
    _not_a_number,
    _transposed,
    _wrong_order,
    _truncated,
    _offset_or_factor,
    _only_off_default,
    _wrong_shape,
    _wrong_labels,
)
_OTHER_KINDS: dict[FailureKind, Callable[[CaseResult], Pattern]] = {
    "arguments": lambda _: Pattern(
        "input_changed",
        "changes its input.",
        "The caller still holds that object. How can you build the result without writing into it?",
    ),
    "types": _wrong_types,
    "refusals": lambda case_result: Pattern(
        "does_not_raise",
        f"should raise `{case_result.case.expected.raised}` here.",
        "Read in the docstring which inputs it must refuse.",
    ),
}
