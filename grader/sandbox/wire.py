"""Python values as JSON, and back. No class but those named here ever crosses.

None, booleans, text, lists and ordinary numbers stand for themselves. Anything else is
`{tag: content}`. `unpack` trusts nothing: it allocates no more than it was sent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import msgspec
import numpy as np

from grader import limits
from grader.text import valid_text

_DTYPES = {
    dtype.str: dtype
    for dtype in map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split())  # noqa: SIM905
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_LIST_OR_TUPLE = (list, tuple)
_INT64 = range(-(2**63), 2**63)


class Malformed(Exception):
    """Bytes that `pack` could not have produced."""


class TooDeep(ValueError):
    """A value that nests too deeply to send, or contains itself."""


@dataclass(frozen=True, eq=False)
class Remote:
    """An object that stays in the guest."""

    number: int
    type_name: str

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"


def pack(value: Any, refer: Callable[[Any], Remote], depth: int = 0) -> Any:
    """`value` in types that msgspec writes. `refer` stands in for whatever is not plain data."""
    kind = type(value)
    if kind is np.ndarray and (dtype := _DTYPE_NAMES.get(value.dtype)):
        return {"array": [dtype, value.shape, value.tobytes()]}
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
    if isinstance(value, _LIST_OR_TUPLE):
        items = [pack(item, refer, depth + 1) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, np.ndarray):
        plain = value.tolist() if kind is np.ndarray else np.asarray(value)
        return pack(plain, refer, depth + 1)
    if isinstance(value, dict):
        return {"dict": [pack(part, refer, depth + 1) for pair in value.items() for part in pair]}
    if isinstance(value, set | frozenset):
        items = sorted((pack(item, refer, depth + 1) for item in value), key=repr)
        return {"set" if isinstance(value, set) else "frozenset": items}
    return _pack_scalar(value, refer)


def _pack_scalar(value: Any, refer: Callable[[Any], Remote]) -> Any:
    if isinstance(value, float | np.floating):
        return pack(float(value), refer)
    if isinstance(value, int | np.integer):
        return pack(int(value), refer)
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, str):
        return valid_text(str.__str__(value))
    if isinstance(value, bytes | bytearray):
        return {"bytes": msgspec.to_builtins(bytes(value))}
    if isinstance(value, complex | np.complexfloating):
        return {"complex": repr(complex(value))}
    if isinstance(value, Fraction):
        return {"fraction": [hex(value.numerator), hex(value.denominator)]}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    remote = refer(value)
    return {"remote": [remote.number, remote.type_name]}


def unpack(packed: Any, resolve: Callable[[Remote], Any], depth: int = 0) -> Any:
    """The reverse of `pack`. `resolve` turns each stand-in into what the receiver should hold."""
    kind = type(packed)
    if kind is not list and kind is not dict:
        return packed
    if depth > limits.VALUE_DEPTH + 1:
        raise ValueError("nested too deeply")
    if kind is list:
        return [unpack(item, resolve, depth + 1) for item in packed]
    [(tag, content)] = packed.items()
    if tag == "array":
        return _unpack_array(*content)
    match tag, content:
        case "tuple", list():
            return tuple(unpack(content, resolve, depth))
        case "dict", list():
            parts = unpack(content, resolve, depth)
            return dict(zip(_keys(parts[::2]), parts[1::2], strict=True))
        case "set" | "frozenset", list():
            keys = _keys(unpack(content, resolve, depth))
            return set(keys) if tag == "set" else frozenset(keys)
        case "remote", [int(number), str(type_name)]:
            return resolve(Remote(number, type_name[:100]))
    return _unpack_scalar(tag, content)


def _unpack_scalar(tag: str, content: Any) -> Any:
    match tag, content:
        case "int", str() if 4 * len(content) <= limits.INTEGER_BITS:
            return int(content, 16)
        case "float", str():
            return float(content)
        case "complex", str():
            return complex(content)
        case "bytes", str():
            return msgspec.convert(content, bytes)
        case "decimal", str() if len(content) <= limits.DECIMAL_DIGITS:
            number = Decimal(content)
            if not number.is_snan() and abs(number.adjusted()) <= limits.DECIMAL_DIGITS:
                return number
        case "fraction", [str(top), str(bottom)] if 4 * len(top + bottom) <= limits.FRACTION_BITS:
            return Fraction(int(top, 16), int(bottom, 16))
    raise ValueError("unknown tag")


def _unpack_array(dtype: str, shape: list[int], data: str) -> np.ndarray:
    array = np.frombuffer(msgspec.convert(data, bytes), _DTYPES[dtype]).reshape(shape)
    if not array.size and math.prod(filter(None, array.shape)) > limits.EMPTY_ARRAY_ROWS:
        raise ValueError("an empty array with a vast shape")
    return array.copy()


def _keys(keys: list[Any]) -> list[Any]:
    if len(keys) - len(set(map(hash, keys))) > limits.HASH_COLLISIONS:
        raise ValueError("keys chosen to collide")
    return keys


def refuse(value: Any) -> Remote:
    raise TypeError(f"only plain data can go to student code, not a {type(value).__name__}")


def encode(
    value: Any, refer: Callable[[Any], Remote] = refuse, *, by_content: bool = False
) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(pack(value, refer)))


def decode(data: msgspec.Raw | bytes, resolve: Callable[[Remote], Any] = lambda it: it) -> Any:
    try:
        return unpack(msgspec.json.decode(data), resolve)
    except (msgspec.DecodeError, ValueError, TypeError, LookupError, ArithmeticError) as fault:
        raise Malformed(str(fault)) from None
    except RecursionError:
        raise Malformed("nested too deeply") from None
