"""The tables of the datascience library as simpler values, and back."""

import importlib
from typing import Any

import numpy as np

# numpy pads each text to its column's longest, with four bytes for each character. A table of
# 3 MB may so take 60, and a column at least this wide is sent as a list instead.
_WIDE_CELL_BYTES = 128
_BYTES_PER_MICROSECOND = 100


def parts(table: Any) -> list[Any]:
    return [dict(zip(table.labels, map(_compact, table.columns), strict=True))]


def _compact(cells: np.ndarray) -> Any:
    if cells.dtype.kind == "U" and cells.ndim == 1 and cells.itemsize >= _WIDE_CELL_BYTES:
        return cells.tolist(), cells.itemsize // 4
    return cells


def build(columns: dict[str, Any]) -> Any:
    table = importlib.import_module("datascience").Table()
    for label, column in columns.items():
        match column:
            case np.ndarray():
                table.append_column(label, column)
            case list(texts), int(width) if width > 0 and {str}.issuperset(map(type, texts)):
                table.append_column(label, np.array(texts, f"U{width}"))
            case _:
                raise ValueError("not a column")
    return table


def cost(columns: dict[str, Any]) -> int:
    """A short message could ask for a great deal of padding."""
    padded = 0
    for column in columns.values():
        match column:
            case list(texts), int(width) if width > 0:
                padded += 4 * width * len(texts)
    return 20 + 5 * len(columns) + padded // _BYTES_PER_MICROSECOND


def own_references(value: Any) -> int:
    """How often a table holds itself, through `take` and `exclude`. 0 for any other value."""
    if not type(value).__module__.startswith("datascience"):
        return 0
    return sum(getattr(part, "_table", None) is value for part in vars(value).values())
