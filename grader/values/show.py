"""Values, calls and differences as text for people."""

import datetime
import math
from collections.abc import Collection
from itertools import islice
from typing import Any

import numpy as np

from grader.results import Shown
from grader.text import clip, count
from grader.values import copied_types, standins
from grader.values.compare import NUMBERS, Cell, Difference, Field, Path, as_array
from grader.values.dataframes import Table
from grader.values.serialize import Remote

_OPEN, _CLOSE = "\ue000", "\ue001"  # around the marked part; `repr` escapes them in any text
_MOST_CELLS = 400
_MOST_ITEMS = 50
_MOST_CHARACTERS = 4000
_MOST_ROWS, _MOST_COLUMNS = 12, 8
_WIDTH = 72


def value_text(value: Any, difference: Difference | None = None, *, exact: bool = False) -> Shown:
    """The value with the difference marked. Unless `exact`, 5.0 is written 5, as it compares."""
    return _marked(_write(value, difference.path if difference else None, exact), difference)


def meaning_text(value: Any, difference: Difference | None) -> Shown:
    """What a `meaning` gave, one label to a line, so that it does not look like the result."""
    if not isinstance(value, dict) or not all(isinstance(label, str) for label in value):
        return value_text(value, difference)
    path = difference.path if difference else ()
    lines = (
        _join(f"{label}: ", [_write(part, path[1:] if path[:1] == (label,) else None, False)], "")
        for label, part in value.items()
    )
    return _marked("\n".join(lines), difference)


def _marked(text: str, difference: Difference | None) -> Shown:
    start, stop = text.find(_OPEN), text.find(_CLOSE) - 1
    text = clip(text.replace(_OPEN, "").replace(_CLOSE, ""), _MOST_CHARACTERS)
    if difference is None or start < 0 or stop > len(text):
        return Shown(text)
    if isinstance(difference.actual, str) and isinstance(difference.expected, str):
        pairs = zip(repr(difference.actual), repr(difference.expected), strict=False)
        start += next((at for at, (ours, theirs) in enumerate(pairs) if ours != theirs), 0)
        stop = min(start + 1, stop)
    elif difference.what != "value" and not difference.path:
        return Shown(text)
    return Shown(text, (start, stop))


def call_text(name: str, arguments: dict[str, Any], by_keyword: Collection[str]) -> str:
    """The call, ready to paste."""
    parts = [
        _join(f"{key}=" if key in by_keyword else "", [_write(value, None, exact=True)], "")
        for key, value in arguments.items()
    ]
    if _fit_one_line(parts):
        return f"{name}({', '.join(parts)})"
    lines = "".join(f"\n{part}," for part in parts).replace("\n", "\n    ")
    return clip(f"{name}({lines}\n)", 4 * _MOST_CHARACTERS)


def difference_text(found: Difference, *, of_meaning: bool = False, name: str = "result") -> str:
    """One sentence on the first difference. The keys of a meaning are its author's own labels."""
    path = found.path
    if of_meaning and path and isinstance(path[0], str):
        name, path = path[0], path[1:]
    where = _where(path, name)
    if found.what in ("columns", "rows", "order"):
        return f"{where} {_labels_text(found)}."
    if found.what == "keys" and all(
        isinstance(key, Field) for key in [*found.actual, *found.expected]
    ):
        got, want = (
            clip(", ".join(fields) or "none", 60) for fields in (found.actual, found.expected)
        )
        return f"{where} has the fields {got}, but should have {want}."
    if found.what in ("kind", "type"):
        return f"{where} is {kind_text(found.actual)}, but should be {kind_text(found.expected)}."
    if found.what == "keys":
        if missing := [key for key in found.expected if key not in found.actual]:
            return f"{where} {_missing_key_text(missing[0], found)}."
        extra = next(key for key in found.actual if key not in found.expected)
        return f"{where} should not have the key {brief(extra, exact=True)}."
    if found.what == "value":
        got, want = brief(found.actual), brief(found.expected)
        if got == want and isinstance(found.actual, float):
            got, want = repr(found.actual), repr(found.expected)
        if type(found.actual) is datetime.datetime and found.actual.tzinfo:
            got, want = str(found.actual), str(found.expected)  # `brief` would cut off the zone
        return f"{where} is {got}, but should be {want}."
    if isinstance(copied_types.plain(found.expected), Table):
        rows = count(len(found.actual), "row")
        return f"{where} has {rows}, but should have {len(found.expected)}."
    if isinstance(found.actual, np.ndarray) and isinstance(found.expected, np.ndarray):
        return f"{where} has shape {found.actual.shape}, but should have {found.expected.shape}."
    return f"{where} has length {len(found.actual)}, but should have {len(found.expected)}."


def discreet_difference_text(found: Difference) -> str:
    """Like `difference_text`, but it tells nothing of the expected value beyond its kind."""
    where, got, want = _where(found.path, "value"), found.actual, found.expected
    if found.what in ("kind", "type"):
        gives_it_away = want is None or isinstance(copied_types.plain(want), bool)
        wanted = "another kind of value" if gives_it_away else kind_text(want)
        return f"{where} is {kind_text(got)}, but should be {wanted}."
    if found.what == "value":
        return f"{where} {brief(got)} is wrong." if found.path else ""
    if found.what == "shape":
        if isinstance(got, np.ndarray) and got.ndim * np.ndim(want) != 1:
            return f"{where} has the wrong shape, {got.shape}."
        size = count(len(got), "row" if isinstance(copied_types.plain(got), Table) else "item")
        return f"{where} has {size}, which is too {'few' if len(got) < len(want) else 'many'}."
    noun = {"columns": "column", "rows": "row label"}.get(found.what, "key")
    ours, theirs = (dict.fromkeys(map(brief, islice(labels, 10_000))) for labels in (got, want))
    if extra := [label for label in ours if label not in theirs]:
        return f"{where} should not have the {noun} {extra[0]}."
    if len(ours) < len(theirs):
        return f"{where} lacks a {noun}."
    return f"{where} has the wrong {noun}s, or has them in another order."


def _missing_key_text(key: Any, found: Difference) -> str:
    text = f"lacks the key {brief(key, exact=True)}"
    extra = islice((other for other in found.actual if other not in found.expected), 1000)
    for other in extra:
        if brief(other) == brief(key):
            return f"{text}. It has {brief(other, exact=True)}, but keys must match exactly"
    return text


def _labels_text(found: Difference) -> str:
    got, want = found.actual, found.expected
    noun = {"columns": "column", "rows": "row label", "order": "key"}[found.what]
    ours, theirs = dict.fromkeys(map(brief, got[:1000])), dict.fromkeys(map(brief, want[:1000]))
    if max(len(got), len(want)) <= 1000:
        if missing := [label for label in theirs if label not in ours]:
            return f"lacks the {noun} {missing[0]}"
        if extra := [label for label in ours if label not in theirs]:
            return f"should not have the {noun} {extra[0]}"
    return f"has the {noun}s {brief(got)}, but should have {brief(want)}"


def kind_text(value: Any) -> str:
    """What sort of thing the value is, such as "a list"."""
    if value is None:
        return "None"
    if copied_types.is_masked(value):
        return "masked"
    if isinstance(copied_types.plain(value), bool):
        return str(bool(value))
    if isinstance(copied_types.plain(value), NUMBERS) and not isinstance(value, standins.Member):
        return "a single number"
    name = value.type_name if isinstance(value, Remote) else standins.class_name_of(value)
    name = {"ndarray": "array", "str": "string", "str_": "string"}.get(name, name)
    return f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name}"


def brief(value: Any, *, exact: bool = False) -> str:
    """The value on one short line."""
    return clip(" ".join(_write(value, None, exact).split("\n")), 60)


def _where(path: Path, name: str) -> str:
    if not path:
        return f"The {name}"
    if all(isinstance(step, int) for step in path):
        return f"At [{', '.join(map(str, path))}], the {name}"
    if len(path) == 1 and isinstance(path[0], Field):
        return f"The field `{path[0]}` of the {name}"
    return f"At {''.join(map(_step_text, path)).strip()}, the {name}"


def _step_text(step: Any) -> str:
    if isinstance(step, Cell):
        column = "" if step.column is None else f", column {brief(step.column_label)}"
        return f" row {brief(step.row_label)}{column}"
    return f".{step}" if isinstance(step, Field) else f"[{brief(step)}]"


def _write(value: Any, mark: Path | None, exact: bool, depth: int = 0) -> str:
    """`mark` is the path to the part to mark. `exact` text evaluates to the same value."""
    if mark == ():
        return _OPEN + _write(value, None, exact, depth) + _CLOSE
    if type(value) is np.ndarray:
        return _write_array(value, mark, exact, depth)
    if type(value) in (list, tuple, dict, set, frozenset):
        return _write_items(value, mark, exact, depth)
    if isinstance(value, standins.Items):
        return _join("iter(", [_write(value.items, mark, exact, depth)], ")")
    if isinstance(value, standins.NamedTuple):
        if mark and isinstance(mark[0], int):
            mark = (value._fields[mark[0]], *mark[1:])
        return _write_call((value._class_name, [], value._asdict()), mark, exact, depth)
    if standins.is_record(type(value)):
        name, compared, others = standins.record_parts(value)
        return _write_call((name, [], compared | (others if exact else {})), mark, exact, depth)
    copied = copied_types.copied_type_of(value)
    if copied is None or copied.written is None:
        return _write_scalar(value, exact)
    if isinstance(table := copied_types.plain(value), Table) and not exact:
        return _write_table(table, mark)
    return _write_call(copied.written(value), mark, exact, depth)


def _write_items(value: Any, mark: Path | None, exact: bool, depth: int) -> str:
    most = _MOST_CELLS if exact else max(_MOST_ITEMS >> 2 * max(depth - 1, 0), 0)
    items = sorted(value, key=brief) if isinstance(value, set | frozenset) else value
    parts = []
    for key, item in islice(items.items() if isinstance(items, dict) else enumerate(items), most):
        text = _write(item, _inside(mark, key), exact, depth + 1)
        if isinstance(value, dict):
            label = _write(key, None, exact, depth + 1) if exact else _key_text(key)
            text = _join(f"{label}: ", [text], "")
        parts.append(text)
    parts += ["..."] * (len(value) > most)
    if isinstance(value, tuple):
        return _join("(", parts, ",)" if len(parts) == 1 else ")")
    if isinstance(value, list):
        return _join("[", parts, "]")
    text = _join("{", parts, "}") if parts or isinstance(value, dict) else "set()"
    return _join("frozenset(", [text], ")") if exact and isinstance(value, frozenset) else text


def _key_text(key: Any) -> str:
    """Keys must match exactly, so two floats that differ must not be rounded to look alike."""
    parts = key if isinstance(key, tuple) else (key,)
    return brief(
        key, exact=any(isinstance(part, float) and not part.is_integer() for part in parts)
    )


def _inside(mark: Path | None, step: Any) -> Path | None:
    # By way of a set, since `==` on a label such as pandas' NA gives no truth value.
    return mark[1:] if mark and step in {mark[0]} else None


def _write_call(call: copied_types.Written, mark: Path | None, exact: bool, depth: int) -> str:
    """`mark` leads to a keyword argument, or else into the only list or dict argument."""
    name, positional, keywords = call
    containers = [part for part in positional if isinstance(part, list | dict)]
    parts = [
        _write(part, mark if len(containers) == 1 and part is containers[0] else None, exact, depth)
        for part in positional[:_MOST_ITEMS]
    ]
    for key, part in islice(keywords.items(), _MOST_ITEMS):
        parts.append(_join(f"{key}=", [_write(part, _inside(mark, key), exact, depth + 1)], ""))
    return _join(f"{name}(", parts, ")") if name else parts[0]


def _write_table(table: Table, mark: Path | None) -> str:
    """The table as pandas prints it. A large one is cut down to the part around the mark."""
    cell = mark[0] if mark and isinstance(mark[0], Cell) else None
    top = max(cell.row - _MOST_ROWS + 2, 0) if cell else 0
    left = max((cell.column or 0) - _MOST_COLUMNS + 1, 0) if cell else 0
    window = (slice(top, top + _MOST_ROWS), slice(left, left + _MOST_COLUMNS))
    part = Table(table.source.iloc[window[: table.source.ndim]])
    if not part.source.size:
        return f"<an empty {type(table.source).__name__} of shape {table.source.shape}>"
    columns = [["", *map(label_text, part.rows)]]
    for label, cells in zip(part.columns or [""], part.cells, strict=True):
        columns.append([label_text(label), *map(brief, cells)])
    columns = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
    if cell:
        column, row = columns[1 + (cell.column or 0) - left], 1 + cell.row - top
        column[row] = _mark_padded(column[row])
    lines = ["  ".join(row) for row in zip(*columns, strict=True)][part.columns is None :]
    if part.source.shape != table.source.shape:
        lines.append(f"(part of shape {table.source.shape})")
    return "\n".join(lines)


def label_text(label: Any) -> str:
    return clip(label, 30) if isinstance(label, str) and label.isprintable() else brief(label)


def _mark_padded(text: str) -> str:
    return text.removesuffix(text.lstrip()) + _OPEN + text.lstrip() + _CLOSE


def _write_scalar(value: Any, exact: bool) -> str:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return repr(value).replace("numpy.", "np.")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if not exact:
            return repr(float(f"{value:.7g}") + 0.0).removesuffix(".0")
        return repr(value) if math.isfinite(value) else f'float("{value}")'
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"<an integer of {value.bit_length():,} bits>"
    return clip(repr(value), _MOST_CHARACTERS)


def _write_array(array: np.ndarray, mark: Path | None, exact: bool, depth: int) -> str:
    if array.size > (10 if exact else 1) * _MOST_CELLS or not array.size:
        return f"<an array of shape {array.shape}>" if array.size else f"np.empty({array.shape})"
    if array.dtype.kind in "OV":
        items = _write(array.tolist(), mark, exact, depth + 1)
        dtype = "object" if array.dtype.kind == "O" else array.dtype
        return _join("np.array(", [items], f", dtype={dtype})") if exact else items
    listed = array.astype(str) if array.dtype.kind == "M" else array
    cells = [_write_scalar(cell, exact) for cell in listed.ravel()]
    if array.ndim > 1:
        width = max(map(len, cells))
        cells = [cell.rjust(width) for cell in cells]
    if mark and len(mark) == array.ndim and all(type(step) is int for step in mark):
        index = int(np.ravel_multi_index(mark, array.shape))
        cells[index] = _mark_padded(cells[index])
    for axis, length in enumerate(reversed(array.shape)):
        rows = (cells[at : at + length] for at in range(0, len(cells), length))
        # With three or more axes, a short last axis (a pixel's channels) gets no line of its own.
        stacked = axis > (array.ndim > 2 and array.shape[-1] * array.shape[-2] <= 12)
        cells = [_join("[", row, "]", stacked) for row in rows]
    if not exact:
        return cells[0]
    usual = as_array(array.tolist()) if array.dtype.kind in "biufc" else None
    dtype = "" if usual is not None and usual.dtype == array.dtype else f', dtype="{array.dtype}"'
    return _join("np.array(", cells, f"{dtype})")


def _fit_one_line(parts: list[str]) -> bool:
    return sum(len(part) + 2 for part in parts) <= _WIDTH and "\n" not in "".join(parts)


def _join(opening: str, parts: list[str], closing: str, stacked: bool | None = None) -> str:
    if stacked is None:
        stacked = not _fit_one_line(parts) and any(len(part) > 12 for part in parts)
    text = (",\n" if stacked else ", ").join(parts)
    return opening + text.replace("\n", "\n" + " " * len(opening)) + closing
