"""Handles: what a test holds in place of an object that stays in the guest.

A handle's class has the name, bases and special methods of the object's class. So Python
itself decides what `isinstance`, `except`, `list` and the operators do with it.
"""

import dataclasses
import inspect
import sys
import types
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Protocol

from msgspec import Struct, field

from grader.course.outline import RequiredName
from grader.errors import GraderError
from grader.sandbox.guest.objects import SPECIAL
from grader.sandbox.protocol import Raised, Target
from grader.values import serialize, standins
from grader.values.course_classes import is_of_course

# The special names that are read in the guest. Libraries look for many others, and numpy would
# read the judge's memory at the address in `__array_interface__`.
_READABLE = {
    *SPECIAL, "__annotations__", "__array__", "__defaults__", "__dict__", "__doc__", "__init__",
    "__kwdefaults__", "__members__", "__name__", "__qualname__", "__slots__", "__wrapped__",
    "__getattr__", "__setattr__",
}  # fmt: skip
# These are read in the guest only for a test. Python, pytest and the grader get the handle's own.
_READABLE_BY_TESTS = {
    "__cause__", "__context__", "__suppress_context__", "__notes__", "__code__", "__signature__",
    "__dataclass_fields__", "__dataclass_params__", "__abstractmethods__", "__flags__",
    "__match_args__",
}  # fmt: skip
_READABLE_OF_CLASSES = (_READABLE | _READABLE_BY_TESTS) - {"__doc__", "__name__", "__qualname__"}
# An untrusted object keeps these, since none of them passes it a value that the test expects.
HARMLESS = {
    "__len__", "__getitem__", "__iter__", "__next__", "__reversed__", "__bool__", "__str__",
    "__repr__", "__format__", "__int__", "__float__", "__complex__", "__index__", "__call__",
    "__enter__", "__exit__", "__await__", "__aiter__", "__anext__", "__aenter__", "__aexit__",
}  # fmt: skip
_INTROSPECTING_MODULES = {"inspect", "dataclasses", "asyncio.coroutines"}
_COMPARISONS = {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}
# An iterator's first items are fetched one by one, and later ones in batches.
_SINGLE_ITEMS, _BATCH_ITEMS = 10_000, 100
_TYPES = {kind.__name__: kind for kind in vars(types).values() if isinstance(kind, type)}


class ChannelProtocol(Protocol):
    """What handles need of `Channel`, which imports this module."""

    def holds(self, address: "Address") -> bool: ...

    def read(self, address: "Address", attribute: str) -> Any: ...

    def operate(self, address: "Address", operation: str, *operands: Any) -> Any: ...

    def call(self, address: "Address", arguments: Any, keywords: dict[str, Any]) -> Any: ...

    def content(self, value: Any) -> Any: ...

    def can_send(self, value: Any) -> bool: ...


class Address(Struct, eq=False):
    """Where an object is, and how the test came by it."""

    channel: ChannelProtocol
    # Which of the channel's guests has the object. None for a top-level name, which each has.
    guest: int | None
    target: Target
    # What reports call it, and which of the exercise's names they blame.
    member: RequiredName
    owner: str
    # The last name on the way to it, as in `.owner` or `Account()`.
    source: str
    # Whether the test's operators may reach it. See trust.py.
    is_trusted: bool = True
    equals_by_content: bool = False
    # For an iterator: how many items the test has taken, and those fetched ahead.
    items_taken: int = 0
    items_ahead: deque[Any] = field(default_factory=deque)


class Handle:
    """Forwards what a test does with it to the object in the guest."""

    def __getattribute__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name == "__class__":
            address = address_of(self)
            if address and address.guest is None and _is_asked_by_test():
                self = address.channel.read(address, "")  # so far, only a function's name
            return _apparent_class(self, sys._getframe(1))
        if name in _READABLE_BY_TESTS and _is_asked_by_test():
            return _introspect(self, name)
        if not _is_forwarded(name):
            return object.__getattribute__(self, name)
        address = _address(self)
        return address.channel.read(address, name)

    def __setattr__(self, name: str, value: Any) -> None:
        _operate(self, "__setattr__", name, value)

    def __delattr__(self, name: str) -> None:
        _operate(self, "__delattr__", name)

    def __eq__(self, other: object) -> Any:
        __tracebackhide__ = True
        return _equality(self, other, "__eq__")

    def __ne__(self, other: object) -> Any:
        __tracebackhide__ = True
        return _equality(self, other, "__ne__")

    def __hash__(self) -> int:
        return hash(_address(self).target)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object>"

    def __copy__(self) -> Any:
        return _operate(self, "__copy__")

    def __deepcopy__(self, memo: object) -> Any:
        return _operate(self, "__deepcopy__")

    def __dir__(self) -> Any:
        return [] if _is_explaining() else _operate(self, "__dir__")

    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError("An object that stays in the sandbox cannot be pickled.")


class StudentError(Handle, Exception):
    """An exception from student code. It is also an instance of its nearest built-in type."""

    def __getattribute__(self, name: str) -> Any:
        __tracebackhide__ = True
        address = address_of(self)
        is_local = name in ("with_traceback", "add_note") or not _is_forwarded(name)
        if name in _READABLE_BY_TESTS and _is_asked_by_test():
            is_local = False
        if not is_local and address and address.channel.holds(address):
            return _introspect(self, name)
        return object.__getattribute__(self, name)

    def __str__(self) -> str:
        raised: Raised | None = _local_attributes(self).get("raised")
        return raised.message if raised else str(_operate(self, "__str__"))

    def __repr__(self) -> str:
        raised: Raised | None = _local_attributes(self).get("raised")
        return f"{type(self).__name__}({repr(raised.message) if raised else '...'})"

    # Python and pytest set attributes of an exception in flight, and keep it in sets.
    __setattr__: Any = Exception.__setattr__
    __eq__, __ne__, __hash__ = Exception.__eq__, Exception.__ne__, Exception.__hash__


class HandleClass(type):
    """The metaclass of handles. Each of its classes is also a handle on the class in the guest."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]
    ) -> "HandleClass":
        if "_address" not in namespace:
            raise GraderError(
                f"A test cannot derive `{name}` from the student's class. "
                "Put the subclass in the exercise, under `# given`."
            )
        return super().__new__(cls, name, bases, namespace)

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return _call(cls, *arguments, **keywords)

    def __getattribute__(cls, name: str) -> Any:
        __tracebackhide__ = True
        if name not in _READABLE_OF_CLASSES or not _is_asked_by_test():
            return type.__getattribute__(cls, name)
        if name != "__dict__" and name in vars(object) and _operate(cls, "inherits", name):
            return getattr(object, name)
        return _introspect(cls, name)

    def __getattr__(cls, name: str) -> Any:
        __tracebackhide__ = True
        # The grader's own look at a class, as in `serialize`, must not become a request.
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if not _is_forwarded(name) or caller.startswith("grader."):
            raise AttributeError(name)
        address = _address(cls)
        return address.channel.read(address, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        _operate(cls, "__setattr__", name, value)

    def __delattr__(cls, name: str) -> None:
        _operate(cls, "__delattr__", name)

    def __eq__(cls, other: object) -> bool:
        return cls is other or (other is not None and vars(cls)["_counterpart"] is other)

    __hash__ = type.__hash__


class EnumHandleClass(HandleClass):
    def __iter__(cls) -> Iterator[Any]:
        return iter(list(_operate(cls, "__iter__")))

    def __len__(cls) -> int:
        return int(_operate(cls, "__len__"))

    def __bool__(cls) -> bool:
        return True

    def __getitem__(cls, name: str) -> Any:
        return _operate(cls, "__getitem__", name)

    def __contains__(cls, member: object) -> bool:
        return bool(_operate(cls, "__contains__", member))


def address_of(value: Any) -> Address | None:
    found: Address | None = None
    if issubclass(type(value), Handle):
        found = _local_attributes(value).get("_address")
    elif issubclass(type(value), HandleClass):
        found = vars(value)["_address"]
    return found


def new_handle(kind: type, address: Address | None, raised: Raised | None = None) -> Any:
    built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    handle = built_in.__new__(kind)
    _local_attributes(handle).update(_address=address, raised=raised)
    return handle


def note_raised(error: StudentError, raised: Raised) -> None:
    _local_attributes(error)["raised"] = raised


def special_methods(names: list[str]) -> dict[str, Any]:
    """The forwarding methods of these names, for the class of a handle."""
    return {name: _SPECIAL_METHODS[name] for name in names if name in _SPECIAL_METHODS}


def counterpart(module: str, name: str) -> type | None:
    """The judge's own class of that name. A guest chose it, so nothing is imported for it."""
    if module not in sys.modules or module.partition(".")[0] in ("grader", "_pytest", "pytest"):
        return None
    found = vars(sys.modules[module]).get(name) or (module == "builtins" and _TYPES.get(name))
    return found if isinstance(found, type) and not is_of_course(module) else None


def _is_forwarded(name: str) -> bool:
    """Whether reading this attribute of a handle asks the guest."""
    is_internal = name.startswith(("__", "_asyncio", "_abc_", "_pytest")) and name not in _READABLE
    return not is_internal and not _is_explaining()


async def awaited(handle: Any) -> Any:
    """Await the object in the guest. Tasks that a test gathers all start before one finishes."""
    import asyncio

    __tracebackhide__ = True
    task = _operate(handle, "__await__")
    has_waited = not _operate(task, "is_done")
    await asyncio.sleep(0)
    result = _operate(task, "finish")
    # The event loop was blocked meanwhile. `asyncio.wait_for` needs these turns to time out.
    for _ in range(3 if has_waited else 0):
        await asyncio.sleep(0)
    return result


def _local_attributes(handle: Any) -> dict[str, Any]:
    found: dict[str, Any] = object.__getattribute__(handle, "__dict__")
    return found


def _address(handle: Any) -> Address:
    if (address := address_of(handle)) is None:
        raise AttributeError("The object is not in the sandbox.")
    return address


def _is_explaining() -> bool:
    """Whether pytest is describing a failure, which must not run student code again."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and not is_of_course(module := frame.f_globals.get("__name__", "")):
        if module.startswith(("_pytest.assertion", "_pytest._io", "_pytest._code", "traceback")):
            return True
        frame = frame.f_back
    return False


def _is_asked_by_test() -> bool:
    """Whether a test is reading the attribute, itself or through `inspect` or `dataclasses`."""
    frame: types.FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__") in _INTROSPECTING_MODULES:
        frame = frame.f_back
    return bool(frame and is_of_course(frame.f_globals.get("__name__", "")))


def _introspect(handle: Any, name: str) -> Any:
    """Read an attribute in the guest, in the form that `inspect` and `dataclasses` demand."""
    __tracebackhide__ = True
    if name == "__signature__":
        parameters, returns = _operate(handle, "signature")
        return inspect.Signature(
            [inspect.Parameter(label, kind, **rest) for label, kind, rest in parameters], **returns
        )
    if name == "__dataclass_fields__":
        if (fields := _operate(handle, "fields")) is None:
            raise AttributeError(name)
        return {remote.name: _Field(remote) for remote in fields}
    address = _address(handle)
    return address.channel.read(address, name)


class _Field:
    """A handle on a dataclass's field, with the marker that `dataclasses.fields` looks for."""

    _field_type = vars(dataclasses)["_FIELD"]

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def __getattr__(self, name: str) -> Any:
        return getattr(self._handle, name)


def _apparent_class(handle: Handle, caller: types.FrameType) -> type:
    """The `__class__` for `isinstance`: the test's class of that name, or a library's base."""
    if caller.f_globals.get("__name__") == "abc" and caller.f_back:  # as for scikit-learn's classes
        caller = caller.f_back
    kind, module = type(handle), caller.f_globals.get("__name__", "")
    is_asked_by_name = "__class__" in caller.f_code.co_names
    if is_asked_by_name or not (is_of_course(module) or module == "inspect"):
        return kind
    for base in (base for base in kind.__mro__ if isinstance(base, HandleClass)):
        found = caller.f_globals.get(base.__name__)
        if not isinstance(found, type):
            found = vars(base)["_counterpart"]
        # For a code object, `inspect` would read the judge's file at a path that the guest chose.
        if found and found is not types.CodeType:
            return found
    return kind


def _operate(handle: Any, operation: str, *operands: Any) -> Any:
    __tracebackhide__ = True
    if _is_explaining():
        raise TypeError("The object stays in the sandbox.")
    address = _address(handle)
    return address.channel.operate(address, operation, *operands)


def _call(handle: Any, /, *arguments: Any, **keywords: Any) -> Any:
    __tracebackhide__ = True
    address = _address(handle)
    return address.channel.call(address, arguments, keywords)


def _equality(handle: Handle, other: Any, operation: str) -> Any:
    __tracebackhide__ = True
    ours, theirs = _address(handle), address_of(other)
    if not ours.is_trusted or (theirs and not theirs.is_trusted) or _is_explaining():
        return NotImplemented
    # The test's own dataclass or enum is not the student's, so only contents can be equal.
    is_the_tests = (not theirs and standins.is_record(type(other))) or _is_enum_member(other)
    if is_the_tests or (theirs and (ours.equals_by_content or theirs.equals_by_content)):
        left, right = ours.channel.content([handle, other])
        if not (serialize.handles_in(left) and serialize.handles_in(right)):
            return bool(left == right) == (operation == "__eq__")
    elif ours.equals_by_content:
        return bool(ours.channel.content(handle) == other) == (operation == "__eq__")
    return _binary(operation)(handle, other)


def _is_enum_member(value: Any) -> bool:
    return any(base.__module__ == "enum" for base in type(value).__mro__)


def _binary(operation: str) -> Callable[..., Any]:
    def method(self: Any, other: Any, *more: Any) -> Any:
        __tracebackhide__ = True
        theirs = address_of(other)
        # What cannot be sent, such as `pytest.approx`, gets to try the reflected operator.
        if not (theirs.is_trusted if theirs else _address(self).channel.can_send(other)):
            return NotImplemented
        return _operate(self, operation, other, *more)

    return method


def _forwarding(operation: str) -> Callable[..., Any]:
    def method(self: Any, *operands: Any) -> Any:
        __tracebackhide__ = True
        return _operate(self, operation, *operands)

    return method


def _exiting(operation: str) -> Callable[..., Any]:
    def method(self: Any, kind: object, error: BaseException | None, traceback: object) -> Any:
        __tracebackhide__ = True
        if error is not None and not isinstance(error, Exception):
            return False  # the test is over
        swallows = _operate(self, operation, error)
        # Student code must not be able to swallow the test's failed assertion.
        is_failure = isinstance(error, AssertionError) and not isinstance(error, StudentError)
        if operation == "__aexit__":
            return _swallows_unless(is_failure, swallows)
        return swallows and not is_failure

    return method


async def _swallows_unless(is_failure: bool, swallows: Coroutine[Any, Any, Any]) -> Any:
    return await swallows and not is_failure


def _next(self: Any) -> Any:
    """The next item. A long run comes in batches, or the test would make too many requests."""
    __tracebackhide__ = True
    address = _address(self)
    address.items_taken += 1
    if address.items_taken > _SINGLE_ITEMS and not address.items_ahead:
        address.items_ahead.extend(_operate(self, "take", _BATCH_ITEMS))
    return address.items_ahead.popleft() if address.items_ahead else _operate(self, "__next__")


def _await(self: Any) -> Any:
    return awaited(self).__await__()


def _repr(self: Any) -> Any:
    address = _address(self)
    is_local = _is_explaining() or not address.channel.holds(address)
    return Handle.__repr__(self) if is_local else _operate(self, "__repr__")


def _is_binary(name: str) -> bool:
    return name in _COMPARISONS or any(
        f"__r{name[start:]}" in SPECIAL for start in (2, 3) if name[2:start] in ("", "r", "i")
    )


_SPECIAL_METHODS: dict[str, Callable[..., Any]] = {
    name: _binary(name) if _is_binary(name) else _forwarding(name)
    for name in SPECIAL
    if name not in ("__eq__", "__ne__")
} | {
    "__call__": _call,
    "__next__": _next,
    "__repr__": _repr,
    "__await__": _await,
    "__exit__": _exiting("__exit__"),
    "__aexit__": _exiting("__aexit__"),
}
