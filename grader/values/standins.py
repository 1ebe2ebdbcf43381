"""What arrives in place of an object whose class exists only on the other side."""

import dataclasses
import enum
import pathlib
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, Self


class Record:
    """A dataclass instance or a namespace. Its fields are its attributes."""

    __slots__ = ("__dict__", "_class_name", "_compared")

    def __init__(self, class_name: str, compared: dict[str, Any], others: dict[str, Any]) -> None:
        self._class_name, self._compared = class_name, tuple(compared)
        vars(self).update(_attributes(compared | others))

    def __eq__(self, other: object) -> bool:
        if not is_record(type(other)):
            return NotImplemented
        return record_parts(self)[:2] == record_parts(other)[:2]

    def __hash__(self) -> int:
        return hash((self._class_name, frozenset(record_parts(self)[1].items())))

    def __repr__(self) -> str:
        return _constructor(*record_parts(self)[:2])


class Member:
    """A member of an enum."""

    class_name: str
    name: str
    value: Any

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Member | enum.Enum):
            return super().__eq__(other)
        return member_parts(self)[:2] == member_parts(other)[:2]

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.value if isinstance(self, int | str) else self.name)

    def __repr__(self) -> str:
        return f"{self.class_name}.{self.name}"


class _IntMember(Member, int):
    pass


class _StrMember(Member, str):
    pass


class NamedTuple(tuple[Any, ...]):
    """Any named tuple. `namedtuple` would compile a class for each name that a guest invents."""

    _class_name: str
    _fields: tuple[str, ...]

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, /, **changes: Any) -> "NamedTuple":
        return named_tuple(self._class_name, self._asdict() | changes)

    def __repr__(self) -> str:
        return _constructor(self._class_name, self._asdict())


class Items(Iterator[Any]):
    """An iterator whose remaining items can be looked at without using them up."""

    def __init__(self, items: list[Any]) -> None:
        self._rest = deque(items)

    @property
    def items(self) -> list[Any]:
        return list(self._rest)

    def __next__(self) -> Any:
        if not self._rest:
            raise StopIteration
        return self._rest.popleft()

    def __repr__(self) -> str:
        return f"iter({self.items!r})"


if sys.platform == "win32":
    _Path = pathlib.WindowsPath
else:
    _Path = pathlib.PosixPath


class GuestPath(_Path):
    """A path from a guest. It cannot be opened, or a guest could make a test read any file."""

    def __fspath__(self) -> str:
        raise OSError(f"{self} is a path in the sandbox. A test can compare it, but not open it.")

    def resolve(self, strict: bool = False) -> Self:
        return self


def is_record(kind: type) -> bool:
    return kind is Record or kind is SimpleNamespace or dataclasses.is_dataclass(kind)


def record_parts(value: Any) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The name of its class, the fields that `==` looks at, and the others."""
    if isinstance(value, SimpleNamespace):
        return "SimpleNamespace", dict(vars(value)), {}
    if isinstance(value, Record):
        others = dict(vars(value))
        compared = {name: others.pop(name) for name in value._compared if name in others}
        return value._class_name, compared, others
    compared, others = {}, {}
    for field in dataclasses.fields(value):
        if hasattr(value, field.name):
            (compared if field.compare else others)[field.name] = getattr(value, field.name)
    return type(value).__name__, compared, others


def record(class_name: str, compared: dict[str, Any], others: dict[str, Any]) -> Any:
    if class_name == "SimpleNamespace":
        return SimpleNamespace(**_attributes(compared))
    return Record(class_name, compared, others)


def member_parts(member: Member | enum.Enum) -> tuple[str, str, bool]:
    """The name of its class, its own name, and whether it equals its value, as in an IntEnum."""
    class_name = member.class_name if isinstance(member, Member) else type(member).__name__
    # A combination of flags may have no name.
    return class_name, member.name or str(member.value), isinstance(member, int | str)


def member(class_name: str, name: str, equals_value: bool, value: Any = None) -> Member:
    made = Member()
    if equals_value:
        made = _StrMember(value) if isinstance(value, str) else _IntMember(int.__int__(value))
    made.class_name, made.name, made.value = class_name, name, value
    return made


def tuple_fields(value: tuple[Any, ...]) -> dict[str, Any]:
    """A named tuple's items by name. Empty for a plain tuple."""
    names = getattr(value, "_fields", None) or getattr(value, "__match_args__", ())
    return dict(zip(names, value, strict=True)) if len(names) == len(value) else {}


def named_tuple(class_name: str, fields: dict[str, Any]) -> NamedTuple:
    if fields.keys() & vars(NamedTuple):
        raise ValueError("not the name of a field")
    made = NamedTuple(fields.values())
    vars(made).update(_attributes(fields), _class_name=class_name, _fields=tuple(fields))
    return made


def class_name_of(value: Any) -> str:
    """The name of the class that the value had where it came from."""
    if isinstance(value, Record | NamedTuple):
        return value._class_name
    if isinstance(value, Member):
        return value.class_name
    if isinstance(value, Items):
        return "iterator"
    return "Path" if isinstance(value, _Path) else type(value).__name__


def instance_of(kind: type, fields: dict[str, Any]) -> Any:
    """An instance with exactly these fields. Its constructor runs too, for its other effects."""
    if issubclass(kind, tuple):
        return kind(*fields.values())
    derived: Iterable[str] = ()
    if dataclasses.is_dataclass(kind):
        derived = [field.name for field in dataclasses.fields(kind) if not field.init]
    try:
        made = kind(**{name: value for name, value in fields.items() if name not in derived})
    except Exception:
        made = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


def _attributes(fields: dict[str, Any]) -> dict[str, Any]:
    # numpy would read memory at the address in an attribute called `__array_interface__`.
    if not all(isinstance(name, str) and not name.startswith("__") for name in fields):
        raise ValueError("not the name of a field")
    return fields


def _constructor(class_name: str, fields: dict[str, Any]) -> str:
    return f"{class_name}({', '.join(f'{name}={value!r}' for name, value in fields.items())})"
