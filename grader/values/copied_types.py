"""The table of the types that are copied: how each is sent, compared and shown.

wire.py itself knows numbers, text, lists, tuples, dicts, sets and numeric arrays. A form takes a
value apart into those. Its `build` gets whatever a guest sent, and may raise anything.
"""

import array
import collections
import datetime
import importlib
import pathlib
import re
import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np

from grader import limits
from grader.values import dataframes, standins
from grader.values.dataframes import Unsupported as Unsupported
from grader.values.dataframes import pandas

# A call that makes a value: what is called, the positional arguments and the keyword arguments.
# If nothing is called, the only argument stands alone.
Written = tuple[str, list[Any], dict[str, Any]]

NOT_A_TIME = np.datetime64("NaT", "s")
_FACTORIES: dict[str, type] = {"Counter": collections.Counter, "deque": collections.deque}
_FACTORIES |= {kind.__name__: kind for kind in (bool, int, float, str, list, tuple, dict, set)}
_PURE_NAMES = {*_FACTORIES, "collections", "defaultdict"}
_ZONE_NAME = re.compile(r"[\w+-]{1,30}(/[\w+-]{1,30}){0,2}", re.ASCII)
_TENSOR_DTYPES = {
    "bfloat16",
    "bool",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "complex64",
    "complex128",
}
_TENSOR_DTYPES |= {"int8", "int16", "int32", "int64", "float16", "float32", "float64"}


@dataclass(frozen=True)
class Form:
    # Its class, by a dotted name, so that the table imports no library. Also its tag on the wire.
    name: str
    parts: Callable[[Any], Sequence[Any]]
    build: Callable[..., Any]
    # What it is compared as. By default it is compared with `==`.
    plain: Callable[[Any], Any] | None = None
    # How it is shown. By default with `repr`.
    written: Callable[[Any], Written] | None = None
    # Roughly the microseconds that building and reading it take, beyond the size of its parts.
    cost: Callable[..., int] = lambda *parts: 1
    # For a class that its module does not name.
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
    """It takes no room until a test makes a list of it."""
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
    # Any other function might change something when it is called.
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
        return "defaultdict", [Source(f"lambda: {factory()!r}"), dict(mapping)], {}
    return "defaultdict", [Source(getattr(factory, "__name__", "None")), dict(mapping)], {}


class Source:
    """Code, where a `Written` needs more than a value."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


def _moment_parts(names: str) -> Callable[[Any], list[Any]]:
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


def _datetime_parts(moment: datetime.datetime) -> list[Any]:
    *fields, zone, fold = _moment_parts("year month day")(moment)
    if hasattr(zone, "localize"):  # pytz keeps the offset in the zone, and has no use for `fold`
        zone = datetime.timezone(moment.utcoffset() or datetime.timedelta())
    return [*fields, zone, fold]


def _numpy_plain(value: Any) -> Any:
    """For a scalar."""
    if value.dtype.kind not in "mM":
        return value.item()
    if np.isnat(value):
        return NOT_A_TIME
    # Python's own types count microseconds. Of a finer unit, `item` would make an integer.
    if np.datetime_data(value.dtype)[0] == "ns":
        coarser = value.astype(f"{value.dtype.kind}8[us]")
        value = coarser if coarser == value else value
    return value if isinstance(value.item(), int) else value.item()


def _scalar_parts(value: np.generic) -> list[Any]:
    return [np.asarray(value)]


def _objects_parts(values: np.ndarray) -> list[Any]:
    """For the arrays whose memory alone does not say what they hold."""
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
    if (
        not values.size
        and np.prod([n or 1 for n in values.shape], dtype=float) > limits.EMPTY_ARRAY_ROWS
    ):
        raise ValueError("an empty array with a vast shape")
    return values


def _array_plain(values: np.ndarray) -> Any:
    if not values.ndim:
        return values.item() if values.dtype.names else plain(values[()])
    return values.tolist() if values.dtype.names else values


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
        return "", [Source("np.ma.masked")], {}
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


def _timestamp_written(moment: Any) -> Written:
    if moment.tz is None or isinstance(moment.tz, datetime.timezone):
        return "pd.Timestamp", [str(moment).removesuffix(" 00:00:00")], {}
    return "pd.Timestamp", [str(moment)], {"tz": str(moment.tz)}


def _view(method: str, parts: Callable[[Any], dict[Any, Any]]) -> Form:
    return Form(
        f"dict.{method}",
        lambda view: [parts(view)],
        lambda items: getattr(dict, method)(items),
        list,
        lambda view: (f"dict.{method}", [parts(view)], {}),
        kind=type(getattr({}, method)()),
    )


def _path(name: str, kind: type) -> Form:
    shown = name.removeprefix("pathlib.")
    return Form(
        name,
        lambda path: [str(path)],
        lambda text: kind(_typed(text, str)),
        written=lambda path: (shown, [str(path)], {}),
        cost=lambda text: 5 + len(text),
    )


def _costs(microseconds: int) -> Callable[..., int]:
    return lambda *parts: microseconds


# The first form that fits counts, so a class stands above those that it extends.
FORMS = [
    Form("builtins.range", _range_parts, range, list, cost=_range_cost),
    Form("builtins.slice", _attributes("start stop step"), slice),
    Form(
        "builtins.bytearray",
        lambda data: [bytes(data)],
        lambda data: bytearray(_typed(data, bytes)),
        bytes,
    ),
    _view("keys", dict.fromkeys),
    _view("values", lambda view: dict(enumerate(view))),
    _view("items", dict),
    Form(
        "array.array",
        lambda numbers: [numbers.typecode, numbers.tolist()],
        lambda code, numbers: array.array(code, _typed(numbers, list)),
        list,
        lambda numbers: ("array.array", [numbers.typecode, numbers.tolist()], {}),
    ),
    Form(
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
    Form(
        "collections.OrderedDict",
        lambda mapping: [dict(mapping)],
        lambda items: collections.OrderedDict(_typed(items, dict)),
        written=lambda mapping: ("OrderedDict", [dict(mapping)], {}),
    ),
    Form(
        "collections.Counter",
        lambda counts: [dict(counts)],
        lambda counts: collections.Counter(_typed(counts, dict)),
        written=lambda counts: ("Counter", [dict(counts)], {}),
    ),
    Form("collections.defaultdict", _defaultdict_parts, _defaultdict, written=_defaultdict_written),
    Form(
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
    Form(
        "pandas.DataFrame",
        dataframes.frame_parts,
        dataframes.frame,
        dataframes.Table,
        dataframes.written,
        cost=lambda rows, columns, cells: 500 + 100 * len(cells),
    ),
    Form(
        "pandas.Series",
        dataframes.series_parts,
        dataframes.series,
        dataframes.Table,
        dataframes.written,
        _costs(100),
    ),
    Form(
        "pandas.Index",
        dataframes.index_parts,
        dataframes.index,
        dataframes.cells_of,
        dataframes.written,
        dataframes.index_cost,
    ),
    Form(
        "pandas.api.extensions.ExtensionArray",
        dataframes.array_parts,
        dataframes.array,
        dataframes.cells_of,
        dataframes.written,
        dataframes.array_cost,
    ),
    Form(
        "pandas.Timestamp",
        lambda moment: [moment.asm8, moment.tz],
        dataframes.timestamp,
        written=_timestamp_written,
        cost=_costs(10),
    ),
    Form(
        "pandas.Timedelta",
        _attributes("asm8"),
        lambda duration: pandas().Timedelta(_typed(duration, np.timedelta64)),
        written=lambda duration: ("pd.Timedelta", [str(duration)], {}),
        cost=_costs(10),
    ),
    Form(
        "pandas.Period",
        _attributes("ordinal freqstr"),
        lambda ordinal, frequency: pandas().Period(
            ordinal=ordinal, freq=dataframes.checked(frequency)
        ),
        written=lambda period: ("pd.Period", [str(period), period.freqstr], {}),
        cost=_costs(30),
    ),
    Form(
        "pandas.Interval",
        _attributes("left right closed"),
        lambda *parts: pandas().Interval(*parts),
        written=lambda span: ("pd.Interval", [span.left, span.right, span.closed], {}),
    ),
    Form(
        "pandas.api.typing.NAType",
        _attributes(""),
        lambda: pandas().NA,
        written=lambda _: ("", [Source("pd.NA")], {}),
    ),
    Form(
        "pandas.api.typing.NaTType",
        _attributes(""),
        lambda: pandas().NaT,
        written=lambda _: ("", [Source("pd.NaT")], {}),
    ),
    Form(
        "datetime.datetime",
        _datetime_parts,
        lambda *parts: datetime.datetime(*parts[:-1], fold=parts[-1]),
    ),
    Form("datetime.date", _attributes("year month day"), datetime.date),
    Form(
        "datetime.time",
        _moment_parts(""),
        lambda *parts: datetime.time(*parts[:-1], fold=parts[-1]),
    ),
    Form("datetime.timedelta", _attributes("days seconds microseconds"), datetime.timedelta),
    Form("datetime.tzinfo", _zone_parts, _zone, cost=_costs(20)),
    Form(
        "torch.Tensor",
        _tensor_parts,
        _tensor,
        lambda tensor: plain(_tensor_cells(tensor)),
        _tensor_written,
        _costs(20),
    ),
    Form("torch.dtype", lambda dtype: [str(dtype).removeprefix("torch.")], _torch_dtype),
    Form(
        "numpy.ma.MaskedArray",
        _masked_parts,
        _masked,
        _masked_plain,
        _masked_written,
        lambda *parts: 30 + sum(part.size for part in parts) // 4,
    ),
    Form("numpy.ndarray", _objects_parts, _objects, _array_plain, cost=_objects_cost),
    Form(
        "numpy.generic",
        _scalar_parts,
        lambda cell: _typed(cell, np.ndarray).reshape(())[()],
        _numpy_plain,
    ),
]
BY_NAME = {form.name: form for form in FORMS}


def form_of(value: Any) -> Form | None:
    kind: type = type(value)
    return _form_of_class(kind)


@lru_cache(maxsize=1000)
def _form_of_class(kind: type) -> Form | None:
    """A library is loaded before any of its classes exists, so the answer never changes."""
    for form in FORMS:
        if isinstance(found := form.find_class(), type) and issubclass(kind, found):
            return form
    return None


def plain(value: Any) -> Any:
    """The value as it is compared."""
    if type(value) is standins.Items:
        return value.items
    form = form_of(value)
    return form.plain(value) if form and form.plain else value
