"""Values, calls and differences as text for people."""

import math
from collections.abc import Collection
from itertools import islice
from typing import Any

import numpy as np

from grader.judge.compare import NUMBERS, Difference, Path, as_array
from grader.results import Shown
from grader.sandbox.wire import Remote

_OPEN, _CLOSE = "\ue000", "\ue001"  # around the marked part; `repr` escapes them in any text
_MOST_CELLS = 400
_MOST_ITEMS = 50
_MOST_CHARACTERS = 4000
_WIDTH = 72


def value_text(value: Any, difference: Difference | None = None, *, exact: bool = False) -> Shown:
    """The value with the difference marked. Unless `exact`, 5.0 is written 5, as it compares."""
    return _marked(_write(value, difference.path if difference else None, exact), difference)


def meaning_text(value: Any, difference: Difference | None) -> Shown:
    """Labelled values go one to a line, so that they do not pass for what the call returned."""
    if not isinstance(value, dict) or not all(isinstance(label, str) for label in value):
        return value_text(value, difference)
    path = difference.path if difference else ()
    lines = (
        _join(f"{label}: ", [_write(it, path[1:] if path[:1] == (label,) else None, False)], "")
        for label, it in value.items()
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


def difference_text(found: Difference, *, of_meaning: bool = False) -> str:
    """One sentence on the first difference. The keys of a meaning are its author's own labels."""
    path, name = found.path, "result"
    if of_meaning and path and isinstance(path[0], str):
        name, path = path[0], path[1:]
    where = _where(path, name)
    if found.what == "kind":
        return f"{where} is {kind_text(found.actual)}, but should be {kind_text(found.expected)}."
    if found.what == "keys":
        if missing := [key for key in found.expected if key not in found.actual]:
            return f"{where} lacks the key {brief(missing[0])}."
        extra = next(key for key in found.actual if key not in found.expected)
        return f"{where} should not have the key {brief(extra)}."
    if found.what == "value":
        return f"{where} is {brief(found.actual)}, but should be {brief(found.expected)}."
    if isinstance(found.actual, np.ndarray) and isinstance(found.expected, np.ndarray):
        return f"{where} has shape {found.actual.shape}, but should have {found.expected.shape}."
    return f"{where} has length {len(found.actual)}, but should have {len(found.expected)}."


def kind_text(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, NUMBERS):
        return "a single number"
    name = value.type_name if isinstance(value, Remote) else type(value).__name__
    name = {"ndarray": "array", "str": "string"}.get(name, name)
    return f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name}"


def brief(value: Any) -> str:
    return clip(" ".join(_write(value, None, exact=False).split("\n")), 60)


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _where(path: Path, name: str) -> str:
    if not path:
        return f"The {name}"
    if all(isinstance(step, int) for step in path):
        return f"At [{', '.join(map(str, path))}], the {name}"
    return f"At {''.join(f'[{brief(step)}]' for step in path)}, the {name}"


def _write(value: Any, mark: Path | None, exact: bool, depth: int = 0) -> str:
    """`mark` is the path to the part to mark. `exact` text evaluates to the same value."""
    if mark == ():
        return _OPEN + _write(value, None, exact, depth) + _CLOSE
    if isinstance(value, np.ndarray):
        return _write_array(value, mark, exact)
    if not isinstance(value, list | tuple | dict | set | frozenset):
        return _write_scalar(value, exact)
    most = _MOST_CELLS if exact else max(_MOST_ITEMS >> 2 * max(depth - 1, 0), 0)
    items = sorted(value, key=brief) if isinstance(value, set | frozenset) else value
    parts = []
    for key, item in islice(items.items() if isinstance(items, dict) else enumerate(items), most):
        text = _write(item, mark[1:] if mark and mark[0] == key else None, exact, depth + 1)
        parts.append(_join(f"{brief(key)}: ", [text], "") if isinstance(value, dict) else text)
    parts += ["..."] * (len(value) > most)
    if isinstance(value, tuple):
        return _join("(", parts, ",)" if len(parts) == 1 else ")")
    if isinstance(value, list):
        return _join("[", parts, "]")
    return _join("{", parts, "}") if parts or isinstance(value, dict) else "set()"


def _write_scalar(value: Any, exact: bool) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if not exact:
            return repr(float(f"{value:.7g}") + 0.0).removesuffix(".0")
        return repr(value) if math.isfinite(value) else f'float("{value}")'
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"<an integer of {value.bit_length():,} bits>"
    return clip(repr(value), _MOST_CHARACTERS)


def _write_array(array: np.ndarray, mark: Path | None, exact: bool) -> str:
    if array.size > (10 if exact else 1) * _MOST_CELLS or not array.size:
        return f"<an array of shape {array.shape}>" if array.size else f"np.empty({array.shape})"
    cells = [_write_scalar(it, exact) for it in array.ravel().tolist()]
    if array.ndim > 1:
        width = max(map(len, cells))
        cells = [cell.rjust(width) for cell in cells]
    if mark and len(mark) == array.ndim:
        index = int(np.ravel_multi_index(mark, array.shape))
        digits = cells[index].lstrip()
        cells[index] = cells[index].removesuffix(digits) + _OPEN + digits + _CLOSE
    for axis, length in enumerate(reversed(array.shape)):
        rows = (cells[at : at + length] for at in range(0, len(cells), length))
        # A short innermost axis of three is an element's channels, and stays on its line.
        stacked = axis > (array.ndim > 2 and array.shape[-1] * array.shape[-2] <= 12)
        cells = [_join("[", row, "]", stacked) for row in rows]
    if not exact:
        return cells[0]
    usual = as_array(array.tolist())
    dtype = "" if usual is not None and usual.dtype == array.dtype else f', dtype="{array.dtype}"'
    return _join("np.array(", cells, f"{dtype})")


def _fit_one_line(parts: list[str]) -> bool:
    return sum(len(part) + 2 for part in parts) <= _WIDTH and not any("\n" in it for it in parts)


def _join(opening: str, parts: list[str], closing: str, stacked: bool | None = None) -> str:
    if stacked is None:
        stacked = not _fit_one_line(parts) and any(len(part) > 12 for part in parts)
    text = (",\n" if stacked else ", ").join(parts)
    return opening + text.replace("\n", "\n" + " " * len(opening)) + closing
