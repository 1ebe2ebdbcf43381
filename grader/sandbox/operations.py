"""What a test can do to an object in the guest, by the name of Python's special method."""

import copy
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from grader.sandbox import forms
from grader.sandbox.modules import finish

Operation = Callable[..., Any]

_COPIED = (int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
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


def _reflected(operation: Operation) -> Operation:
    return lambda right, left: operation(left, right)


def _exit(manager: Any, error: BaseException | None, method: str) -> Any:
    return getattr(manager, method)(None if error is None else type(error), error, None)


def _start(awaitable: Any) -> Any:
    import asyncio

    async def start() -> Any:
        return asyncio.ensure_future(awaitable)

    return finish(start())


def _take(iterator: Iterator[Any], count: int) -> list[Any]:
    return list(islice(iterator, count))


def _plain(value: Any) -> list[Any]:
    """The data that the object stands for and equals, such as a `UserList`'s list, if any."""
    if issubclass(type(value), _COPIED) or forms.form_of(value):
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
OPERATIONS: dict[str, Operation] = SPECIAL | {
    "__setattr__": setattr,
    "__delattr__": delattr,
    "__deepcopy__": copy.deepcopy,
    "read": lambda value: value,
    "finish": finish,
    "take": _take,
    "plain": _plain,
}
