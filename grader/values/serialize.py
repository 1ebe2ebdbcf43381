"""Python values as JSON, and back. Only the types here and in copied_types.py are copied.

None, booleans, text, lists and ordinary numbers stand for themselves. Anything else is
`{tag: content}`. `decode` trusts nothing: its time and memory are bounded by what it was sent.
"""

import enum
import io
import math
import numbers
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import chain, groupby, islice
from typing import Any

import msgspec
import numpy as np

from grader import limits
from grader.text import valid_text
from grader.values import copied_types, framing, standins
from grader.values.course_classes import methods_from_course

_DTYPES = {
    dtype.str: dtype
    for dtype in map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())  # noqa: SIM905
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
# Text, dates and durations, whose memory is as safe to copy as that of numbers.
_OTHER_DTYPES = re.compile(r"(<U|\|S)[1-9]\d{0,6}|<[mM]8(\[\d{0,6}[A-Za-z]{1,2}\])?")
_OWN_NUMBERS = (int, float, Fraction, np.generic)
_INT64 = range(-(2**63), 2**63)
_TEXT_TYPES, _CONTAINERS = {str, type(None)}, {list, dict}


class Malformed(Exception):
    """Bytes that `encode` could not have produced."""


class TooDeep(ValueError):
    """A value that nests too deeply to send, or contains itself."""


class Remote:
    """An object that stays in the guest."""

    def __init__(self, number: int, type_name: str) -> None:
        self.number = number
        self.type_name = type_name

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"


Refer = Callable[[Any], Remote]
Resolve = Callable[[Remote], Any]
_Classes = Callable[[str], type | None]


class LongIterator(chain[Any]):
    """An iterator with too many items to send. It still yields them all."""


class _Packer:
    def __init__(self, refer: Refer, by_content: bool, python_numbers: bool) -> None:
        self._python_numbers = python_numbers
        self._refer = refer
        self._by_content = by_content
        self._items_left, self._bytes_left = limits.ITERATOR_ITEMS, limits.ITERATOR_BYTES
        self._in_optional_part = False
        self.blocks: list[memoryview] = []

    def pack(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is np.ndarray and (dtype := _DTYPE_NAMES.get(value.dtype)):
            return {"array": [dtype, value.shape, self._memory_of(value)]}
        if value is None or kind is bool:
            return value
        if kind is int:
            return value if value in _INT64 else {"int": hex(value)}
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind is str:
            return valid_text(value)
        if depth > limits.VALUE_DEPTH:
            raise TooDeep(f"a value nests over {limits.VALUE_DEPTH} deep")
        if kind is list:
            return self._each(value, depth)
        if kind is dict:
            return {"dict": self._each(chain.from_iterable(value.items()), depth)}
        if kind is tuple:
            return {"tuple": self._each(value, depth)}
        is_stand_in = issubclass(kind, standins.Record | standins.Member)
        packed = self._content(value, depth) if self._by_content or is_stand_in else None
        if packed is not None:
            return packed
        if methods_from_course(kind) and not hasattr(kind, "_fields"):  # a copy would lose them
            return _pack_remote(self._refer(value))
        if issubclass(kind, np.generic) and value.dtype.kind in "biufcUS":
            return self._numpy_scalar(value, depth)
        if copied := copied_types.copied_type_of(value):
            return self._pack_copied(copied, value, depth)
        if isinstance(value, list):
            return self._each(value, depth)
        if isinstance(value, tuple):
            if fields := standins.tuple_fields(value):
                name = standins.class_name_of(value)
                return {"named": [name, list(fields), self._each(value, depth)]}
            return {"tuple": self._each(value, depth)}
        if isinstance(value, dict):
            return self.pack(dict(value.items()), depth)
        if isinstance(value, set | frozenset):
            items = sorted(self._each(value, depth), key=repr)
            return {"set" if isinstance(value, set) else "frozenset": items}
        return self._scalar(value)

    def _memory_of(self, values: np.ndarray) -> bytes | msgspec.Raw:
        if values.nbytes < framing.BLOCK_BYTES:
            return values.tobytes()
        return self._block(values.ravel().view("u1").data)

    def _block(self, buffer: memoryview) -> msgspec.Raw:
        self.blocks.append(buffer)
        return framing.stand_in_for_block(len(self.blocks) - 1)

    def _numpy_scalar(self, value: Any, depth: int) -> Any:
        if self._python_numbers or not (dtype := _DTYPE_NAMES.get(value.dtype)):
            return self._scalar(value)
        return {"number": [dtype, self.pack(value.item(), depth + 1)]}

    def _pack_copied(self, copied: copied_types.CopiedType, value: Any, depth: int) -> Any:
        if copied.name == "numpy.ndarray":
            value = _portable(value)
            if value.dtype in _DTYPE_NAMES or _OTHER_DTYPES.fullmatch(value.dtype.str):
                return {"array": [value.dtype.str, value.shape, self._memory_of(value)]}
        try:
            parts = copied.parts(value)
        except copied_types.Unsupported:
            return _pack_remote(self._refer(value))
        return {copied.name: self._each(parts, depth)}

    def _each(self, items: Any, depth: int) -> list[Any]:
        if type(items) is list and _is_plain_text(items):
            return items
        return [self.pack(item, depth + 1) for item in items]

    def _content(self, value: Any, depth: int) -> Any:
        """For a type that is compared by its content. None for any other."""
        kind = type(value)
        if standins.is_record(kind):
            name, compared, others = standins.record_parts(value)
            return {"record": [name, self.pack(compared, depth), self._optional(others, depth)]}
        if issubclass(kind, enum.Enum | standins.Member):
            others = self._optional({"value": value.value}, depth)
            return {"member": [*standins.member_parts(value), others]}
        if kind is standins.Items:
            return {"iterator": self._each(value.items, depth)}
        if issubclass(kind, Iterator) and not issubclass(kind, io.IOBase):
            return self._iterator(value, depth)
        if issubclass(kind, numbers.Real) and not issubclass(kind, _OWN_NUMBERS):
            return self.pack(_python_number(value), depth)
        return None

    def _optional(self, fields: dict[str, Any], depth: int) -> Any:
        """Fields that are not compared are left out if they cannot be sent."""
        if self._in_optional_part:  # give up at the outermost level, or cycles would take for ever
            return self.pack(fields, depth)
        packed = []
        self._in_optional_part = True
        for field in fields.items():
            with suppress(TooDeep, TypeError):
                packed += self._each(field, depth)
        self._in_optional_part = False
        return {"dict": packed}

    def _iterator(self, iterator: Iterator[Any], depth: int) -> dict[str, Any]:
        if isinstance(iterator, groupby):  # each step empties the group before it
            iterator = (
                (key, iter([*islice(group, limits.ITERATOR_ITEMS)])) for key, group in iterator
            )
        items = []
        for item in iterator:
            items.append(item)
            self._items_left -= 1
            self._bytes_left -= sys.getsizeof(item)
            if self._items_left < 0 or self._bytes_left < 0:
                return _pack_remote(self._refer(LongIterator(items, iterator)))
        return {"iterator": self._each(items, depth)}

    def _scalar(self, value: Any) -> Any:
        if isinstance(value, float | np.floating):
            return self.pack(float(value), 0)
        if isinstance(value, int | np.integer):
            return self.pack(int(value), 0)
        if isinstance(value, np.bool_):
            return bool(value)
        if isinstance(value, str):
            return valid_text(str.__str__(value))
        if isinstance(value, bytes):
            if len(value) >= framing.BLOCK_BYTES:
                return {"bytes": self._block(memoryview(value))}
            # As base64 text, they can be sorted as items of a set.
            return {"bytes": msgspec.to_builtins(bytes(value))}
        if isinstance(value, complex | np.complexfloating):
            return {"complex": repr(complex(value))}
        if isinstance(value, Fraction):
            return {"fraction": [hex(value.numerator), hex(value.denominator)]}
        if isinstance(value, Decimal):
            return {"decimal": str(value)}
        return _pack_remote(self._refer(value))


def _is_plain_text(items: list[Any]) -> bool:
    """Whether each would be packed as it is, like the cells of a table's column of text."""
    if not _TEXT_TYPES.issuperset(map(type, items)):
        return False
    return valid_text(joined := "".join(filter(None, items))) == joined


def _python_number(number: Any) -> int | Fraction | float:
    """For a library's own kind of real number, such as sympy's or mpmath's."""
    if isinstance(number, numbers.Integral):
        return int(number)
    if isinstance(number, numbers.Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    return float(number)


def _pack_remote(remote: Remote) -> dict[str, Any]:
    return {"remote": [remote.number, remote.type_name]}


def _portable(values: np.ndarray) -> np.ndarray:
    """Of the base class, in this machine's byte order, and no longer than float64."""
    dtype = {"g": "f8", "G": "c16"}.get(values.dtype.char)
    return np.asarray(
        values, dtype or (None if values.dtype.isnative else values.dtype.newbyteorder("="))
    )


class _Unpacker:
    def __init__(self, resolve: Resolve, classes: _Classes | None, trusted: bool) -> None:
        self._trusted = trusted
        self._cost = 0
        self._buffers: dict[int, memoryview] = {}
        self._resolve = resolve
        self._classes = classes or (lambda name: None)

    def read(self, encoded: msgspec.Raw | bytes) -> Any:
        packed, self._buffers = framing.parse(encoded)
        return self.unpack(packed, 0)

    def _buffer(self, data: str | int) -> bytes | memoryview:
        """A block can be used only once, or a short message could ask for many copies."""
        return self._buffers.pop(data) if isinstance(data, int) else msgspec.convert(data, bytes)

    def unpack(self, packed: Any, depth: int) -> Any:
        kind = type(packed)
        if kind is not list and kind is not dict:
            return packed
        if depth > limits.VALUE_DEPTH + 1:
            raise ValueError("nested too deeply")
        if kind is list:
            if _CONTAINERS.isdisjoint(map(type, packed)):
                return packed
            return [self.unpack(item, depth + 1) for item in packed]
        [(tag, content)] = packed.items()
        if tag == "array":
            dtype, shape, data = content
            return _unpack_array(dtype, shape, self._buffer(data))
        if tag == "bytes":
            return bytes(self._buffer(content))
        if type(content) is not list or tag == "fraction":
            return _unpack_scalar(tag, content)
        # These put their fields in one more list, which must not count as depth.
        is_wrapped = tag in ("record", "member", "named")
        match tag, self.unpack(content, depth - is_wrapped):
            case "tuple", items:
                return tuple(items)
            case "dict", parts:
                return dict(zip(_keys(parts[::2]), parts[1::2], strict=True))
            case "set" | "frozenset", keys:
                return set(_keys(keys)) if tag == "set" else frozenset(_keys(keys))
            case "remote", [int(number), str(type_name)]:
                return self._resolve(Remote(number, type_name[:100]))
            case "number", [str(dtype), int() | float() | complex() as number]:
                return _DTYPES[dtype].type(number)
            case "named", [str(name), list(names), list(items)]:
                fields = dict(zip(_keys(names), items, strict=True))
                own = self._classes(name)
                if own and getattr(own, "_fields", None) == tuple(names):
                    return own(*items)
                return standins.named_tuple(name[:100], fields)
            case _, parts if tag in copied_types.BY_NAME:
                return self._build(copied_types.BY_NAME[tag], parts)
            case "iterator", items:
                return standins.Items(items)
            case "record", [str(name), dict(compared), dict(others)]:
                if own := self._classes(name):
                    with suppress(Exception):
                        return standins.instance_of(own, compared | others)
                return standins.record(name[:100], compared, others)
            case "member", [str(class_name), str(name), bool(equals_value), dict(others)]:
                if isinstance(own := self._classes(class_name), enum.EnumType):
                    with suppress(KeyError, ValueError):
                        is_flag = issubclass(own, enum.Flag) and name not in own.__members__
                        return own(others["value"]) if is_flag else own[name]
                return standins.member(class_name[:100], name, equals_value, others.get("value"))
        raise ValueError("unknown tag")

    def _build(self, copied: copied_types.CopiedType, parts: list[Any]) -> Any:
        self._cost += copied.cost(*parts)
        if self._cost > limits.BUILDING_COST and not self._trusted:
            raise ValueError("too costly to build")
        made = copied.build(*parts)
        is_guests_path = copied.name == "pathlib.Path" and not self._trusted
        return standins.GuestPath(made) if is_guests_path else made


def unpack(packed: Any, resolve: Resolve, classes: _Classes | None = None) -> Any:
    """The reverse of `encode`, for what the judge sent.

    `resolve` turns each `Remote` into what the receiver should hold. `classes` finds the
    receiver's own class of a name, for records, named tuples and members of enums.
    """
    unpacker = _Unpacker(resolve, classes, trusted=True)
    return unpacker.read(packed) if type(packed) is msgspec.Raw else unpacker.unpack(packed, 0)


def _unpack_scalar(tag: str, content: Any) -> Any:
    match tag, content:
        case "int", str() if 4 * len(content) <= limits.INTEGER_BITS:
            return int(content, 16)
        case "float", str():
            return float(content)
        case "complex", str():
            return complex(content)
        case "decimal", str() if len(content) <= limits.DECIMAL_DIGITS:
            number = Decimal(content)
            if not number.is_snan() and abs(number.adjusted()) <= limits.DECIMAL_DIGITS:
                return number
        case "fraction", [str(top), str(bottom)] if 4 * len(top + bottom) <= limits.FRACTION_BITS:
            return Fraction(int(top, 16), int(bottom, 16))
    raise ValueError("unknown tag")


def _unpack_array(dtype: str, shape: list[int], data: bytes | memoryview) -> np.ndarray:
    known = np.dtype(dtype) if _OTHER_DTYPES.fullmatch(dtype) else _DTYPES[dtype]
    array = np.frombuffer(data, known)
    if known.kind == "U" and array.view("u4").max(initial=0) > sys.maxunicode:
        raise ValueError("not text")
    return copied_types.checked_shape(array.reshape(shape)).copy()


def _keys(keys: list[Any]) -> list[Any]:
    """Refuse keys with equal hashes, which would make a dict or set slow to build."""
    if len(keys) - len(set(map(hash, keys))) > limits.HASH_COLLISIONS:
        raise ValueError("keys chosen to collide")
    return keys


def refuse(value: Any) -> Remote:
    raise TypeError(f"only plain data can go to student code, not a {type(value).__name__}")


def encode(
    value: Any, refer: Refer = refuse, *, by_content: bool = False, python_numbers: bool = False
) -> msgspec.Raw:
    """The value as JSON. `refer` gives a handle for each part that cannot be copied.

    With `by_content`, records, members of enums, iterators and libraries' numbers are copied too.
    With `python_numbers`, numpy's single numbers arrive as Python's.
    """
    packer = _Packer(refer, by_content, python_numbers)
    text = msgspec.json.encode(packer.pack(value, 0))
    return msgspec.Raw(framing.with_blocks(text, packer.blocks) if packer.blocks else text)


def decode(
    data: msgspec.Raw | bytes,
    resolve: Resolve = lambda remote: remote,
    classes: _Classes | None = None,
) -> Any:
    """As `unpack`, but for what a guest sent. Raises `Malformed`."""
    try:
        return _Unpacker(resolve, classes, trusted=False).read(data)
    except Exception as fault:  # libraries raise all sorts when they are given nonsense
        raise Malformed(str(fault)) from None


def handles_in(value: Any) -> list[Remote]:
    """Those parts of a decoded value that cannot be compared."""
    if isinstance(value, Remote):
        return [value]
    return [remote for part in _parts_of(value) for remote in handles_in(part)]


def _parts_of(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return chain(value, value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, standins.Items):
        return value.items
    if isinstance(value, np.generic) or (
        isinstance(value, np.ndarray) and not value.dtype.hasobject
    ):
        return ()
    if standins.is_record(type(value)):
        return standins.record_parts(value)[1].values()
    copied = copied_types.copied_type_of(value)
    return copied.parts(value) if copied else ()
