"""The `ignore` option: bring two values into line, wherever they differ only in what is ignored."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from grader.errors import GraderError
from grader.values.compare import NUMBERS, SEQUENCES
from grader.values.copied_types import plain
from grader.values.dataframes import Table

IGNORABLE = ("order", "column order", "index", "case")
# Few enough that rounding errors seldom part two equal rows. Those that are parted still meet
# when the rest are sorted.
_DIGITS = 5


def ignorable(ignore: str | Iterable[str]) -> frozenset[str]:
    names = frozenset([ignore] if isinstance(ignore, str) else ignore)
    if unknown := names.difference(IGNORABLE):
        raise GraderError(f"`ignore` takes any of {IGNORABLE}, and not {min(unknown)!r}.")
    return names


def aligned(actual: Any, expected: Any, ignore: Collection[str]) -> tuple[Any, Any]:
    """Rows and items of `actual` stay in place, so that a difference is found where they are."""
    if "case" in ignore:
        actual, expected = _folded(actual), _folded(expected)
    got, want = plain(actual), plain(expected)
    if isinstance(got, Table) and isinstance(want, Table):
        return _of_tables(got.source, want.source, ignore)
    if "order" in ignore and is_listed(got) and is_listed(want) and len(got) == len(want):
        order = _partners(list(map(_key, got)), list(map(_key, want)))
        return actual, want[order] if isinstance(want, np.ndarray) else [want[at] for at in order]
    return actual, expected


def _of_tables(got: Any, want: Any, ignore: Collection[str]) -> tuple[Any, Any]:
    if got.shape != want.shape:
        return got, want
    if "column order" in ignore and got.ndim == 2:
        ours, theirs = (list(map(_key, table.columns)) for table in (got, want))
        if sorted(ours) == sorted(theirs):
            got = got.iloc[:, _partners(theirs, ours)]
    if "order" in ignore:
        # Labels that only count the rows, as a datascience table's do, would fix their order.
        if all(table.index.tolist() == [*range(len(table))] for table in (got, want)):
            ignore = {*ignore, "index"}
        want = want.iloc[_partners(_row_keys(got, ignore), _row_keys(want, ignore))]
    return got, want.set_axis(got.index) if "index" in ignore else want


def _row_keys(source: Any, ignore: Collection[str]) -> list[Any]:
    table = Table(source)
    columns = [[0] * len(source) if "index" in ignore else table.rows, *table.cells]
    return list(zip(*(map(_key, column) for column in columns), strict=True))


def _partners(ours: list[Any], theirs: list[Any]) -> list[int]:
    """For each of our keys, the place of an equal one of theirs. The rest pair off in order."""
    places: dict[Any, deque[int]] = defaultdict(deque)
    for place, key in enumerate(theirs):
        places[key].append(place)
    partners = [places[key].popleft() if places[key] else -1 for key in ours]
    alone = sorted((at for at, place in enumerate(partners) if place < 0), key=ours.__getitem__)
    left = (place for key in sorted(places) for place in places[key])
    for at, place in zip(alone, left, strict=True):
        partners[at] = place
    return partners


def _key(value: Any) -> tuple[Any, ...]:
    """Keys of any values can be sorted, and values that agree nearly always have equal ones."""
    value = plain(value)
    if isinstance(value, NUMBERS) and not isinstance(value, complex):
        try:
            number = float(value)
        except (OverflowError, ValueError):
            return ("other",)
        if number != number:
            return ("missing",)
        return "number", number if number.is_integer() else float(f"{number:.{_DIGITS}g}")
    if is_listed(value):
        return "list", *map(_key, value)
    if isinstance(value, dict):
        return "dict", *sorted(map(_key, value.items()))
    if isinstance(value, set | frozenset):
        return "set", *sorted(map(_key, value))
    return "text", str(value)


def is_listed(value: Any) -> bool:
    return isinstance(value, SEQUENCES) and getattr(value, "ndim", 1) > 0


def _folded(value: Any) -> Any:
    """The value with its texts in lower case, and without blanks at their ends."""
    if isinstance(value, str):
        return value.strip().casefold()
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(_folded, value))
    if isinstance(value, np.ndarray) and value.dtype.kind in "UO":
        return np.frompyfunc(_folded, 1, 1)(value)
    if isinstance(value, dict):
        return {key: _folded(part) for key, part in value.items()}
    table = plain(value)
    return table.source.map(_folded) if isinstance(table, Table) else value
