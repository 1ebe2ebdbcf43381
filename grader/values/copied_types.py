"""The table of the types that are copied: how each is sent, compared and shown.

serialize.py itself knows numbers, text, lists, tuples, dicts, sets and numeric arrays. Each entry
here takes a value apart into those. Its `build` gets whatever a guest sent, and may raise anything.
"""

import array
import collections
import datetime
import importlib
import math
import pathlib
import re
import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np
from msgspec import Struct

from grader import limits
from grader.values import dataframes, datascience_tables, standins
from grader.values.dataframes import Unsupported as Unsupported
from grader.values.dataframes import pandas

# A call that makes a value: what is called, the positional arguments and the keyword arguments.
# If nothing is called, the only argument stands alone.
Written = tuple[str, list[Any], dict[str, Any]]

_NOT_A_TIME = np.datetime64("NaT", "s")
_FACTORIES: dict[str, type] = {"Counter": collections.Counter, "deque": collections.deque}
_FACTORIES |= {kind.__name__: kind for kind in (bool, int, float, str, list, tuple, dict, set)}
_PURE_NAMES = {*_FACTORIES, "collections", "defaultdict"}
_ZONE_NAME = re.compile(r"[\w+-]{1,30}(/[\w+-]{1,30}){0,2}", re.ASCII)
_TENSOR_DTYPES = {"bool", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"}
_TENSOR_DTYPES |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class CopiedType(Struct, frozen=True):
    # Its class, by a dotted name, so that the table imports no library. Also its tag in the JSON.
    name: str
    parts: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]
    # What it is compared as. By default it is compared with `==`.
    plain: Callable[[Any], Any] | None = None
    # How it is shown. By default with `repr`.
    written: Callable[[Any], Written] | None = None
    # Roughly the microseconds that building and reading it take, beyond the size of its parts.
    cost: Callable[..., int] = lambda *parts: 1
    # The class itself, if it cannot be found by `name`, as with the views of a dict.
    kind: type | None = None

    def find_class(self) -> type | None:
        module, _, name = self.name.rpartition(".")
        return self.kind or getattr(sys.modules.get(module), name, None)


def _attributes(names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names.split()]


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"not a {kind.__name__}")
    return value


def _range_parts(numbers: range) -> list[int]:
    if numbers[limits.REPLY_ITEMS :]:
        raise Unsupported
    return [numbers.start, numbers.stop, numbers.step]


def _range_cost(start: int, stop: int, step: int) -> int:
    """A range is short to send, but a test may make a list of it."""
    return len(range(start, stop, step)) * (1 + max(abs(start), abs(stop)).bit_length() // 64)


class _Constant:
    """The factory of a defaultdict, which was a lambda such as `lambda: [0, 0]`."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return deepcopy(self._value)


def _defaultdict_parts(mapping: collections.defaultdict[Any, Any]) -> list[Any]:
    factory = mapping.default_factory
    if isinstance(factory, type) and factory in _FACTORIES.values():
        return [dict(mapping), factory.__name__]
    # Only a function that uses no outside name is safe to call; another might have side effects.
    if isinstance(factory, _Constant) or (
        isinstance(factory, FunctionType)
        and not factory.__closure__
        and not factory.__code__.co_argcount
        and _PURE_NAMES.issuperset(factory.__code__.co_names)
    ):
        return [dict(mapping), [factory()]]
    return [dict(mapping), None]


def _defaultdict(items: dict[Any, Any], factory: Any) -> Any:
    made = _Constant(*factory) if isinstance(factory, list) else _FACTORIES.get(factory)
    return collections.defaultdict(made, _typed(items, dict))


def _defaultdict_written(mapping: collections.defaultdict[Any, Any]) -> Written:
    factory = mapping.default_factory
    if isinstance(factory, _Constant):
        return "defaultdict", [_Code(f"lambda: {factory()!r}"), dict(mapping)], {}
    return "defaultdict", [_Code(getattr(factory, "__name__", "None")), dict(mapping)], {}


class _Code:
    """A piece of code that is shown as it is, as an argument in a `Written`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


def _time_parts(names: str) -> Callable[[Any], list[Any]]:
    return _attributes(f"{names} hour minute second microsecond tzinfo fold")


def _zone_parts(zone: datetime.tzinfo) -> list[Any]:
    """zoneinfo, pytz and dateutil each keep a zone's name in their own way."""
    file = str(getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or file
    if _ZONE_NAME.fullmatch(name) and (name != "UTC" or hasattr(zone, "key")):
        return [name, "pytz"] if hasattr(zone, "localize") else [name]
    if (offset := zone.utcoffset(None)) is None:
        raise Unsupported
    label = zone.tzname(None)
    is_usual = label in (None, datetime.timezone(offset).tzname(None))
    return [offset] if is_usual else [offset, label]


def _zone(name_or_offset: Any, *label: str) -> Any:
    if isinstance(name_or_offset, str) and _ZONE_NAME.fullmatch(name_or_offset):
        # pandas 2 takes the same zone from two libraries for two dtypes.
        if label == ("pytz",):
            return importlib.import_module("pytz").timezone(name_or_offset)
        import zoneinfo

        return zoneinfo.ZoneInfo(name_or_offset)
    return datetime.timezone(name_or_offset, *label)


def _datetime_parts(instant: datetime.datetime) -> list[Any]:
    *fields, zone, fold = _time_parts("year month day")(instant)
    if hasattr(zone, "localize"):  # pytz keeps the offset in the zone, and has no use for `fold`
        zone = datetime.timezone(instant.utcoffset() or datetime.timedelta())
    return [*fields, zone, fold]


def _numpy_plain(value: Any) -> Any:
    """A numpy scalar as the Python value that equals it."""
    if value.dtype.kind not in "mM":
        return value.item()
    if np.isnat(value):
        return _NOT_A_TIME
    # Python's own types count microseconds. Of a finer unit, `item` would make an integer.
    if np.datetime_data(value.dtype)[0] == "ns":
        coarser = value.astype(f"{value.dtype.kind}8[us]")
        value = coarser if coarser == value else value
    return value if isinstance(value.item(), int) else value.item()


def _scalar_parts(value: np.generic) -> list[Any]:
    return [np.asarray(value)]


def _objects_parts(values: np.ndarray) -> list[Any]:
    """For arrays of objects or fields, which cannot be sent as raw memory."""
    if values.dtype.names:
        return [list(values.shape), {name: values[name] for name in values.dtype.names}]
    if values.dtype.kind not in "OT":
        raise Unsupported
    return [list(values.shape), values.ravel().tolist()]


def _objects(shape: list[int], content: Any) -> np.ndarray:
    if not isinstance(content, dict):
        return checked_shape(np.fromiter(_typed(content, list), object).reshape(shape))
    columns = {name: _typed(column, np.ndarray) for name, column in content.items()}
    if not columns or any(list(cells.shape[: len(shape)]) != shape for cells in columns.values()):
        raise ValueError("fields of different shapes")
    fields = [(name, cells.dtype, cells.shape[len(shape) :]) for name, cells in columns.items()]
    made = np.empty(shape, fields)
    for name, cells in columns.items():
        made[name] = cells
    return made


def _objects_cost(shape: list[int], content: Any) -> int:
    """Each field of each row may become an object."""
    return 5 + (sum(cells.size for cells in content.values()) if isinstance(content, dict) else 0)


def checked_shape(values: np.ndarray) -> np.ndarray:
    """Refuse a shape such as (10**9, 0), which is short to send but slow to loop over."""
    rows = math.prod(length or 1 for length in values.shape)
    if not values.size and rows > limits.EMPTY_ARRAY_ROWS:
        raise ValueError("an empty array with a vast shape")
    return values


def _array_plain(values: np.ndarray) -> Any:
    if not values.ndim:
        return values.item() if values.dtype.names else plain(values[()])
    return values.tolist() if values.dtype.names else values


def is_masked(value: Any) -> bool:
    """Without importing `numpy.ma`, which is slow."""
    return "numpy.ma" in sys.modules and value is np.ma.masked


def _masked_parts(values: Any) -> list[Any]:
    return [] if values is np.ma.masked else [np.asarray(values.data), np.ma.getmaskarray(values)]


def _masked(*parts: np.ndarray) -> Any:
    if not parts:
        return np.ma.masked
    cells, mask = (_typed(part, np.ndarray) for part in parts)
    if cells.shape != mask.shape or mask.dtype != bool:
        raise ValueError("a mask that does not fit")
    return np.ma.MaskedArray(cells, mask)


def _masked_plain(values: Any) -> Any:
    if not np.ma.is_masked(values):
        return plain(np.asarray(values))
    if not values.ndim:
        return np.ma.masked
    cells = np.asarray(values).astype(object)
    cells[values.mask] = np.fromiter([np.ma.masked], object)
    return cells


def _masked_written(values: Any) -> Written:
    if values is np.ma.masked:
        return "", [_Code("np.ma.masked")], {}
    cells, mask = _masked_parts(values)
    return "np.ma.array", [cells], {"mask": mask}


def _tensor_cells(tensor: Any) -> np.ndarray:
    """numpy has no bfloat16, but float32 holds it exactly."""
    tensor = tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor
    return np.asarray(tensor.numpy(force=True))


def _tensor_parts(tensor: Any) -> list[Any]:
    dtype = str(tensor.dtype).removeprefix("torch.")
    is_dense = str(tensor.layout) == "torch.strided" and not (tensor.is_meta or tensor.is_nested)
    if dtype not in _TENSOR_DTYPES or not is_dense:
        raise Unsupported
    gradient = tensor.grad if tensor.is_leaf else None
    return [_tensor_cells(tensor), dtype, tensor.requires_grad, gradient]


def _torch_dtype(name: str) -> Any:
    if name not in _TENSOR_DTYPES:
        raise ValueError("not a dtype")
    import torch

    return getattr(torch, name)


def _tensor(cells: np.ndarray, dtype: str, requires_grad: bool, gradient: Any) -> Any:
    if cells.dtype.name != ("float32" if dtype == "bfloat16" else dtype):
        raise ValueError("cells of another type")
    import torch

    made = torch.from_numpy(cells).to(_torch_dtype(dtype)).requires_grad_(requires_grad)
    made.grad = gradient
    return made


def _tensor_written(tensor: Any) -> Written:
    options: dict[str, Any] = {"requires_grad": True} if tensor.requires_grad else {}
    if str(tensor.dtype) not in ("torch.float32", "torch.int64", "torch.bool"):
        options["dtype"] = tensor.dtype
    if not tensor.numel():
        return "torch.empty", [tuple(tensor.shape)], options | {"dtype": tensor.dtype}
    cells = _tensor_cells(tensor)
    return "torch.tensor", [cells.tolist() if cells.size <= 4000 else cells], options


def _timestamp_written(instant: Any) -> Written:
    if instant.tz is None or isinstance(instant.tz, datetime.timezone):
        return "pd.Timestamp", [str(instant).removesuffix(" 00:00:00")], {}
    return "pd.Timestamp", [str(instant)], {"tz": str(instant.tz)}


def _view(method: str, parts: Callable[[Any], dict[Any, Any]]) -> CopiedType:
    return CopiedType(
        f"dict.{method}",
        lambda view: [parts(view)],
        lambda items: getattr(dict, method)(items),
        list,
        lambda view: (f"dict.{method}", [parts(view)], {}),
        kind=type(getattr({}, method)()),
    )


def _path(name: str, kind: type) -> CopiedType:
    shown = name.removeprefix("pathlib.")
    return CopiedType(
        name,
        lambda path: [str(path)],
        lambda text: kind(_typed(text, str)),
        written=lambda path: (shown, [str(path)], {}),
        cost=lambda text: 5 + len(text),
    )


def _costs(microseconds: int) -> Callable[..., int]:
    return lambda *parts: microseconds


# The first entry that fits is used, so a subclass must come before its base class.
COPIED_TYPES = [
    CopiedType("builtins.range", _range_parts, range, list, cost=_range_cost),
    CopiedType("builtins.slice", _attributes("start stop step"), slice),
    CopiedType(
        "builtins.bytearray",
        lambda data: [bytes(data)],
        lambda data: bytearray(_typed(data, bytes)),
        bytes,
    ),
    _view("keys", dict.fromkeys),
    _view("values", lambda view: dict(enumerate(view))),
    _view("items", dict),
    CopiedType(
        "array.array",
        lambda numbers: [numbers.typecode, numbers.tolist()],
        lambda code, numbers: array.array(code, _typed(numbers, list)),
        list,
        lambda numbers: ("array.array", [numbers.typecode, numbers.tolist()], {}),
    ),
    CopiedType(
        "collections.deque",
        lambda queue: [list(queue), queue.maxlen],
        lambda items, most: collections.deque(_typed(items, list), most),
        list,
        lambda queue: (
            "deque",
            [list(queue)],
            {} if queue.maxlen is None else {"maxlen": queue.maxlen},
        ),
    ),
    CopiedType(
        "collections.OrderedDict",
        lambda mapping: [dict(mapping)],
        lambda items: collections.OrderedDict(_typed(items, dict)),
        written=lambda mapping: ("OrderedDict", [dict(mapping)], {}),
    ),
    CopiedType(
        "collections.Counter",
        lambda counts: [dict(counts)],
        lambda counts: collections.Counter(_typed(counts, dict)),
        written=lambda counts: ("Counter", [dict(counts)], {}),
    ),
    CopiedType(
        "collections.defaultdict", _defaultdict_parts, _defaultdict, written=_defaultdict_written
    ),
    CopiedType(
        "collections.ChainMap",
        lambda chain: [dict(mapping) for mapping in chain.maps],
        lambda *maps: collections.ChainMap(*(_typed(mapping, dict) for mapping in maps)),
        dict,
        lambda chain: ("ChainMap", chain.maps, {}),
        cost=lambda *maps: len(maps) * sum(map(len, maps)) // 10,
    ),
    _path("pathlib.Path", pathlib.Path),
    _path("pathlib.PurePosixPath", pathlib.PurePosixPath),
    _path("pathlib.PureWindowsPath", pathlib.PureWindowsPath),
    CopiedType(
        "pandas.DataFrame",
        dataframes.frame_parts,
        dataframes.frame,
        dataframes.Table,
        dataframes.written,
        cost=lambda rows, columns, cells: 500 + 100 * len(cells),
    ),
    CopiedType(
        "pandas.Series",
        dataframes.series_parts,
        dataframes.series,
        dataframes.Table,
        dataframes.written,
        _costs(100),
    ),
    CopiedType(
        "pandas.Index",
        dataframes.index_parts,
        dataframes.index,
        dataframes.cells_of,
        dataframes.written,
        dataframes.index_cost,
    ),
    CopiedType(
        "pandas.api.extensions.ExtensionArray",
        dataframes.array_parts,
        dataframes.array,
        dataframes.cells_of,
        dataframes.written,
        dataframes.array_cost,
    ),
    CopiedType(
        "pandas.Timestamp",
        lambda instant: [instant.asm8, instant.tz],
        dataframes.timestamp,
        written=_timestamp_written,
        cost=_costs(10),
    ),
    CopiedType(
        "pandas.Timedelta",
        _attributes("asm8"),
        lambda duration: pandas().Timedelta(_typed(duration, np.timedelta64)),
        written=lambda duration: ("pd.Timedelta", [str(duration)], {}),
        cost=_costs(10),
    ),
    CopiedType(
        "pandas.Period",
        _attributes("ordinal freqstr"),
        lambda ordinal, frequency: pandas().Period(
            ordinal=ordinal, freq=dataframes.checked(frequency)
        ),
        written=lambda period: ("pd.Period", [str(period), period.freqstr], {}),
        cost=_costs(30),
    ),
    CopiedType(
        "pandas.Interval",
        _attributes("left right closed"),
        lambda *parts: pandas().Interval(*parts),
        written=lambda span: ("pd.Interval", [span.left, span.right, span.closed], {}),
    ),
    CopiedType(
        "pandas.api.typing.NAType",
        _attributes(""),
        lambda: pandas().NA,
        written=lambda _: ("", [_Code("pd.NA")], {}),
    ),
    CopiedType(
        "pandas.api.typing.NaTType",
        _attributes(""),
        lambda: pandas().NaT,
        written=lambda _: ("", [_Code("pd.NaT")], {}),
    ),
    CopiedType(
        "datascience.Table",
        datascience_tables.parts,
        datascience_tables.build,
        lambda table: dataframes.Table(table.to_df()),
        lambda table: (
            "Table().with_columns",
            [part for pair in table.items() for part in pair],
            {},
        ),
        datascience_tables.cost,
    ),
    CopiedType(
        "datetime.datetime",
        _datetime_parts,
        lambda *parts: datetime.datetime(*parts[:-1], fold=parts[-1]),
    ),
    CopiedType("datetime.date", _attributes("year month day"), datetime.date),
    CopiedType(
        "datetime.time",
        _time_parts(""),
        lambda *parts: datetime.time(*parts[:-1], fold=parts[-1]),
    ),
    CopiedType("datetime.timedelta", _attributes("days seconds microseconds"), datetime.timedelta),
    CopiedType("datetime.tzinfo", _zone_parts, _zone, cost=_costs(20)),
    CopiedType(
        "torch.Tensor",
        _tensor_parts,
        _tensor,
        lambda tensor: plain(_tensor_cells(tensor)),
        _tensor_written,
        _costs(20),
    ),
    CopiedType("torch.dtype", lambda dtype: [str(dtype).removeprefix("torch.")], _torch_dtype),
    CopiedType(
        "numpy.ma.MaskedArray",
        _masked_parts,
        _masked,
        _masked_plain,
        _masked_written,
        lambda *parts: 30 + sum(part.size for part in parts) // 4,
    ),
    CopiedType("numpy.ndarray", _objects_parts, _objects, _array_plain, cost=_objects_cost),
    CopiedType(
        "numpy.generic",
        _scalar_parts,
        lambda cell: _typed(cell, np.ndarray).reshape(())[()],
        _numpy_plain,
    ),
]
BY_NAME = {copied.name: copied for copied in COPIED_TYPES}


def copied_type_of(value: Any) -> CopiedType | None:
    """The table's entry for this value, if it has one."""
    kind: type = type(value)
    return _for_class(kind)


@lru_cache(maxsize=1000)
def _for_class(kind: type) -> CopiedType | None:
    """Safe to cache: a class exists only once its library has been imported."""
    for copied in COPIED_TYPES:
        if isinstance(found := copied.find_class(), type) and issubclass(kind, found):
            return copied
    return None


def plain(value: Any) -> Any:
    """The value as it is compared."""
    if type(value) is standins.Items:
        return value.items
    copied = copied_type_of(value)
    return copied.plain(value) if copied and copied.plain else value
