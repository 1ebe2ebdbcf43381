"""The objects that the judge knows by number, and what a test can do to them."""

import collections.abc
import copy
import dataclasses
import enum
import inspect
import math
import numbers
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec.structs import replace

from grader.sandbox.guest.modules import finish
from grader.sandbox.protocol import Answer, ClassInfo
from grader.text import valid_text
from grader.values import copied_types, serialize

Operation = Callable[..., Any]
COPIED = (int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()  # noqa: SIM905
_OF_OPERATOR = [
    *_ARITHMETIC,
    *(f"i{name}" for name in _ARITHMETIC),
    *"eq ne lt le gt ge neg pos invert index contains getitem setitem delitem".split(),  # noqa: SIM905
]
_FUNCTIONS: list[Operation] = [
    abs, bool, bytes, complex, dir, divmod, float, format, hash, int, iter, len, next, pow, repr,
    reversed, round, str, aiter, anext, math.ceil, math.floor, math.trunc, copy.copy,
]  # fmt: skip
# A handle's class must be registered with these. The other ABCs go by special methods alone.
ABSTRACT_CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        collections.abc.Sequence, collections.abc.MutableSequence, collections.abc.Mapping,
        collections.abc.MutableMapping, collections.abc.Set, collections.abc.MutableSet,
        collections.abc.Generator, collections.abc.AsyncGenerator, collections.abc.Coroutine,
        numbers.Number, numbers.Complex, numbers.Real, numbers.Rational, numbers.Integral,
    )
}  # fmt: skip
_DOC_CHARACTERS = 2000


def _reflected(operation: Operation) -> Operation:
    return lambda right, left: operation(left, right)


def _exit(manager: Any, error: BaseException | None, method: str) -> Any:
    return getattr(manager, method)(None if error is None else type(error), error, None)


def _start(awaitable: Any) -> Any:
    """Start it as a task on the guest's event loop."""
    import asyncio

    async def start() -> Any:
        return asyncio.ensure_future(awaitable)

    return finish(start())


def _take(iterator: Iterator[Any], count: int) -> list[Any]:
    return list(islice(iterator, count))


def _plain(value: Any) -> list[Any]:
    """The data that the object stands for and equals, such as a `UserList`'s list, if any."""
    if issubclass(type(value), COPIED) or copied_types.copied_type_of(value):
        return [value]  # a subclass is copied as its base
    kinds: list[type] = []
    if isinstance(value, Mapping):
        kinds = [dict]
    elif isinstance(value, Set):
        kinds = [set]
    elif isinstance(value, Sequence):
        kinds = [list, tuple, str]
    elif hasattr(type(value), "__float__") or hasattr(type(value), "__int__"):
        kinds = [int, float, complex]
    for kind in kinds:
        with suppress(Exception):
            if value == (data := kind(value)):
                return [data]
    return []


def _signature(function: Any) -> tuple[list[tuple[str, int, dict[str, Any]]], dict[str, Any]]:
    """The arguments for each `inspect.Parameter`, and for the `inspect.Signature`."""

    def given(owner: Any, *names: str) -> dict[str, Any]:
        values = {name: getattr(owner, name) for name in names}
        return {name: value for name, value in values.items() if value is not owner.empty}

    signature = inspect.signature(function)
    parameters = [
        (name, int(parameter.kind), given(parameter, "default", "annotation"))
        for name, parameter in signature.parameters.items()
    ]
    return parameters, given(signature, "return_annotation")


# A handle's class has those of these that the object's class has.
SPECIAL: dict[str, Operation] = {
    **{f"__{name}__": getattr(operator, f"__{name}__") for name in _OF_OPERATOR},
    **{f"__r{name}__": _reflected(getattr(operator, f"__{name}__")) for name in _ARITHMETIC},
    **{f"__{function.__name__}__": function for function in _FUNCTIONS},
    "__rdivmod__": _reflected(divmod),
    "__call__": operator.call,
    "__await__": _start,
    "__enter__": lambda manager: manager.__enter__(),
    "__aenter__": lambda manager: manager.__aenter__(),
    "__exit__": lambda manager, error: _exit(manager, error, "__exit__"),
    "__aexit__": lambda manager, error: _exit(manager, error, "__aexit__"),
}
# All that a `Call` may name as its `operation`.
OPERATIONS: dict[str, Operation] = SPECIAL | {
    "__setattr__": setattr,
    "__delattr__": delattr,
    "__deepcopy__": copy.deepcopy,
    "read": lambda value: value,
    "is_done": lambda task: task.done(),
    "finish": finish,
    "take": _take,
    "plain": _plain,
    "signature": _signature,
    "fields": lambda value: dataclasses.fields(value) if dataclasses.is_dataclass(value) else None,
    "inherits": lambda kind, name: getattr(kind, name) is getattr(object, name),
}


class Objects:
    """Keeps each object that a test holds a handle on, under its number."""

    def __init__(self) -> None:
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._classes: dict[int, ClassInfo] = {}
        # The numbers that were sent since the last answer.
        self.sent: list[int] = []

    def __getitem__(self, number: int) -> Any:
        return self._objects[number]

    def __contains__(self, value: object) -> bool:
        return id(value) in self._numbers

    def keep(self, value: Any) -> serialize.Remote:
        if isinstance(value, serialize.Remote):
            return value
        self.sent.append(number := self._number(value))
        return serialize.Remote(number, type(value).__name__)

    def describe_in(self, answer: Answer) -> None:
        """Add the class of each object that was sent."""
        found: dict[int, ClassInfo] = {}
        for number in dict.fromkeys(self.sent):
            if isinstance(value := self._objects[number], type):
                self._describe(value, found)
            self._describe(type(value), found).instances.append(number)
        answer.classes = list(found.values())

    def _number(self, value: Any) -> int:
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        return number

    def _describe(self, kind: type, found: dict[int, ClassInfo]) -> ClassInfo:
        if (number := self._number(kind)) not in found:
            bases = [
                self._describe(base, found).number for base in kind.__bases__ if base is not object
            ]
            if number not in self._classes:
                self._classes[number] = _class_info(kind, number, bases)
            found[number] = replace(self._classes[number], instances=[])
        return found[number]


def is_library(module: str) -> bool:
    """Whether a loaded module is part of Python or installed, so that both sides can have it."""
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top in sys.stdlib_module_names or (top != "grader" and "-packages" in file)


def _class_info(kind: type, number: int, bases: list[int]) -> ClassInfo:
    is_of_library = is_library(str(kind.__module__))
    defined = {name: method for base in kind.__mro__[-2::-1] for name, method in vars(base).items()}
    special = [name for name in SPECIAL if defined.get(name) is not None]
    # `dataclass` compiles its `__eq__` from a string.
    origin = getattr(getattr(defined.get("__eq__"), "__code__", None), "co_filename", "")
    is_record = "__dataclass_fields__" in defined and origin == "<string>"
    return ClassInfo(
        number,
        kind.__name__,
        kind.__module__ if is_of_library else "",
        bases,
        special,
        [name for name, abstract in ABSTRACT_CLASSES.items() if issubclass(kind, abstract)],
        None if is_of_library or not kind.__doc__ else valid_text(kind.__doc__[:_DOC_CHARACTERS]),
        is_hashable=kind.__hash__ is not None,
        equals_by_content=is_record or issubclass(kind, enum.Enum),
    )
