"""pandas objects as simpler values, and back. pandas is imported only to build one."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from grader import limits

_FREQUENCY = re.compile(r"-?\d{0,6}[A-Za-z]{1,5}(-\w{1,4}){0,3}")


class Unsupported(Exception):
    """A value of a known type, in a variety that cannot be copied."""


class Table:
    """A frame or a series, as it is compared and shown. A series has no column labels."""

    def __init__(self, source: Any) -> None:
        self.source = source

    @property
    def rows(self) -> list[Any]:
        return _labels(self.source.index)

    @property
    def columns(self) -> list[Any] | None:
        return _labels(self.source.columns) if self.source.ndim == 2 else None

    @property
    def cells(self) -> list[np.ndarray]:
        """Column by column."""
        return [cells_of(column) for column in columns_of(self.source)]


def pandas() -> Any:
    import pandas

    return pandas


def columns_of(table: Any) -> list[Any]:
    return [table.iloc[:, at] for at in range(table.shape[1])] if table.ndim == 2 else [table]


def cells_of(column: Any) -> np.ndarray:
    """A series, an index or a pandas array as a numpy array, with NaN for any missing value."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufc":
        return np.asarray(column)
    cells = np.array(column.astype(object), dtype=object)
    cells[pandas().isna(cells)] = np.nan
    return cells


def _labels(index: Any) -> list[Any]:
    return list(index if index.nlevels > 1 else cells_of(index).tolist())


def _array_of(column: Any) -> Any:
    """A numpy array if the column has a numpy dtype, else its pandas array."""
    return np.asarray(column) if isinstance(column.dtype, np.dtype) else column.array


def array_parts(array: Any) -> list[Any]:
    pd, dtype = pandas(), array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return ["category", array.codes, array.categories, bool(array.ordered)]
    if isinstance(dtype, pd.StringDtype):
        texts = array.to_numpy(object, na_value=None).tolist()
        return ["string", texts, dtype.storage, dtype.na_value is pd.NA]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ["zoned", np.asarray(array.tz_convert(None)), dtype.tz]
    if isinstance(dtype, pd.PeriodDtype):
        return ["period", array.asi8, array.freqstr]
    if isinstance(dtype, pd.IntervalDtype):
        return ["interval", array.left, array.right, array.closed]
    if isinstance(dtype, pd.SparseDtype):
        return ["sparse", np.asarray(array), dtype.fill_value]
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return ["nullable", array.to_numpy(dtype.numpy_dtype, na_value=False), array.isna()]
    if type(array).__module__.startswith("pandas.core.arrays.arrow"):
        raise Unsupported
    if isinstance(dtype, np.dtype) or isinstance(array, pd.arrays.NumpyExtensionArray):
        return ["numpy", np.asarray(array)]
    raise Unsupported


def array(*parts: Any) -> Any:
    pd = pandas()
    match parts:
        case "category", np.ndarray() as codes, pd.Index() as categories, bool(ordered):
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "string", list(texts), str(storage), bool(uses_na):
            if not all(text is None or isinstance(text, str) for text in texts):
                raise ValueError("not text")
            missing = {} if uses_na or storage == "pyarrow_numpy" else {"na_value": np.nan}
            return pd.array(texts, pd.StringDtype(storage, **missing))
        case "zoned", np.ndarray() as instants, zone if not isinstance(zone, str):
            return pd.DatetimeIndex(instants).tz_localize("UTC").tz_convert(zone).array
        case "period", np.ndarray() as ordinals, str(frequency):
            return pd.arrays.PeriodArray(ordinals, dtype=pd.PeriodDtype(checked(frequency)))
        case "interval", pd.Index() as left, pd.Index() as right, str(closed):
            return pd.arrays.IntervalArray.from_arrays(left, right, closed)
        case "sparse", np.ndarray() as cells, fill_value:
            return pd.arrays.SparseArray(cells, fill_value=fill_value)
        case "nullable", np.ndarray(ndim=1) as cells, np.ndarray() as missing:
            name = {"b": "BooleanArray", "f": "FloatingArray"}.get(cells.dtype.kind, "IntegerArray")
            return getattr(pd.arrays, name)(cells, missing)
        case "numpy", np.ndarray(ndim=1) as cells:
            is_time = cells.dtype.kind in "mM"
            return pd.array(cells) if is_time else pd.arrays.NumpyExtensionArray(cells)
    raise ValueError("not a pandas array")


def index_parts(index: Any) -> list[Any]:
    if isinstance(index, pandas().MultiIndex):
        return ["levels", list(index.levels), list(index.codes), list(index.names)]
    if isinstance(index, pandas().RangeIndex) and len(index) <= limits.REPLY_ITEMS // 10:
        return ["range", range(index.start, index.stop, index.step), index.name]
    frequency = index.freqstr if index.dtype.kind in "mM" else None
    return ["labels", _array_of(index), index.name, frequency]


def index(*parts: Any) -> Any:
    pd = pandas()
    match parts:
        case "levels", list(levels), list(codes), list(names):
            return pd.MultiIndex(list(map(_index, levels)), list(map(_flat, codes)), names=names)
        case "range", range() as labels, name:
            return pd.RangeIndex(labels.start, labels.stop, labels.step, name=name)
        case "labels", labels, name, frequency:
            made = pd.Index(
                _hashable(_flat(labels)), dtype=labels.dtype, name=name, tupleize_cols=False
            )
            if frequency and made.dtype.kind in "mM":
                with suppress(ValueError):  # a calendar with its own holidays has no name
                    made = type(made)(made, freq=checked(frequency))
            return made
    raise ValueError("not an index")


def array_cost(variety: str, cells: Any, *rest: Any) -> int:
    """Each cell may become an object."""
    return 200 + len(cells) // 2


def index_cost(variety: str, labels: Any, *rest: Any) -> int:
    if variety == "levels":
        return 500 + sum(map(len, rest[0]))
    # pandas checks a calendar's frequency date by date.
    is_calendar = variety == "labels" and re.search("[BCWMQY]", rest[1] or "")
    return 200 + len(labels) * (20 if is_calendar else 1)


def series_parts(series: Any) -> list[Any]:
    return [series.index, _array_of(series), series.name]


def series(rows: Any, cells: Any, name: Any = None) -> Any:
    pd = pandas()
    if len(_flat(cells)) != len(_index(rows)):
        raise ValueError("cells and labels do not match")
    return pd.Series(cells, index=rows, dtype=cells.dtype, name=name, copy=False)


def frame_parts(frame: Any) -> list[Any]:
    return [frame.index, frame.columns, [_array_of(column) for column in columns_of(frame)]]


def frame(rows: Any, columns: Any, cells: list[Any]) -> Any:
    pd = pandas()
    positions = pd.RangeIndex(len(rows))
    made = pd.DataFrame(dict(enumerate(series(positions, column) for column in cells)), positions)
    made.index, made.columns = _index(rows), _index(columns)
    return made


def timestamp(instant: np.datetime64, zone: Any) -> Any:
    if not isinstance(instant, np.datetime64) or isinstance(zone, str):
        raise ValueError("not a timestamp")
    made = pandas().Timestamp(instant)
    return made if zone is None else made.tz_localize("UTC").tz_convert(zone)


def checked(frequency: str) -> str:
    """Refuse a frequency that does not look like one of pandas' own names."""
    if not _FREQUENCY.fullmatch(frequency):
        raise ValueError("not a frequency")
    return frequency


def _flat(cells: Any) -> Any:
    if not isinstance(cells, np.ndarray | pandas().api.extensions.ExtensionArray):
        raise ValueError("not an array")
    if cells.ndim != 1:
        raise ValueError("not a column")
    return cells


def _hashable(labels: Any) -> Any:
    """pandas puts labels in a hash table, which labels chosen to collide would make slow."""
    if labels.dtype == object:
        first: dict[int, Any] = {}
        pairs = ((first.setdefault(hash(label), label), label) for label in labels)
        # In lists, so that a NaN equals itself.
        if sum([known] != [label] for known, label in pairs) > limits.HASH_COLLISIONS:
            raise ValueError("labels chosen to collide")
    return labels


def _index(labels: Any) -> Any:
    if not isinstance(labels, pandas().Index):
        raise ValueError("not an index")
    return labels


def written(value: Any) -> tuple[str, list[Any], dict[str, Any]]:
    """A call that makes this frame, series, index or array."""
    pd = pandas()
    options: dict[str, Any] = {}
    if isinstance(value, pd.DataFrame | pd.Series):
        rows = value.index
        if rows.name is not None or not rows.identical(pd.RangeIndex(len(rows))):
            options["index"] = rows
    if isinstance(value, pd.DataFrame):
        columns = [_shortest(column) for column in columns_of(value)]
        if value.columns.is_unique and value.columns.names == [None]:
            return "pd.DataFrame", [dict(zip(value.columns, columns, strict=True))], options
        by_row = [list(row) for row in value.itertuples(index=False)]
        return "pd.DataFrame", [by_row], options | {"columns": value.columns}
    if isinstance(value, pd.MultiIndex):
        levels = [value.get_level_values(at).rename(None) for at in range(value.nlevels)]
        return (
            "pd.MultiIndex.from_arrays",
            [list(map(_shortest, levels))],
            {"names": [*value.names]},
        )
    if isinstance(value, pd.Series | pd.Index):
        if value.name is not None:
            options["name"] = value.name
        if value.dtype == object:
            options["dtype"] = "object"
        return (
            f"pd.{'Series' if isinstance(value, pd.Series) else 'Index'}",
            [_shortest(value)],
            options,
        )
    cells = [None if pd.isna(cell) is True else cell for cell in value.tolist()]
    if isinstance(value, pd.Categorical):
        categories = value.categories.tolist()
        return "pd.Categorical", [cells], {"categories": categories, "ordered": value.ordered}
    return "pd.array", [cells], {"dtype": str(value.dtype)}


def _shortest(column: Any) -> Any:
    """The column as a list if pandas would infer the same dtype from that, else as an array."""
    is_usual = str(column.dtype) in ("int64", "float64", "bool", "object", "str")
    if len(column) and (is_usual or column.dtype.kind == "M"):
        return column.tolist()
    return _array_of(column)
