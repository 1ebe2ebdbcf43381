"""A test's functions and iterators as arguments: they stay in the judge, which runs them."""

import inspect
import io
import sys
from collections.abc import Iterator
from functools import reduce
from typing import Any

from grader.sandbox.guest.objects import is_library
from grader.sandbox.protocol import BY_NAME, FIRST_LENT
from grader.values import serialize

_NAME_CHARACTERS = 100  # as the wire format cuts them


class Loans:
    def __init__(self) -> None:
        self.objects: list[Any] = []
        self._remotes: dict[int, serialize.Remote] = {}

    def refer(self, value: Any) -> serialize.Remote:
        if isinstance(value, serialize.Remote):
            return value
        if name := importable_name(value):
            return serialize.Remote(BY_NAME, name)
        if id(value) not in self._remotes:
            description = f"{_sort_of(value)} {_name_of(value)}"
            self._remotes[id(value)] = serialize.Remote(FIRST_LENT - len(self.objects), description)
            self.objects.append(value)
        return self._remotes[id(value)]

    def find(self, number: int) -> Any:
        """Raises LookupError for a number that was never given."""
        if number > FIRST_LENT:
            raise LookupError(number)
        return self.objects[FIRST_LENT - number]


def importable_name(value: Any) -> str:
    """The "module:name" of a library's function or class, which the guest can import itself."""
    if not callable(value) or _is_mock(value):
        return ""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if not isinstance(name, str):
        return ""
    home = getattr(value, "__module__", None) or "builtins"
    short = name.rpartition(".")[2]
    # Ufuncs name no module, and `random.random` is a method.
    for module, path in (home, name), ("numpy", name), ("random", short):
        found = sys.modules.get(module)
        for part in path.split("."):
            found = getattr(found, part, None)
        if found is value and is_library(module) and len(module + path) < _NAME_CHARACTERS:
            return f"{module}:{path}"
    return ""


def named(remote: serialize.Remote) -> Any:
    """The library's object that `importable_name` named. Never use it on what a guest sent."""
    module, _, name = remote.type_name.partition(":")
    return reduce(getattr, name.split("."), __import__(module, fromlist=["_"]))


def use(lent: Any, action: str, positional: list[Any], keywords: dict[str, Any]) -> Any:
    """All that a guest can do with a lent object."""
    match action, positional:
        case "call", _:
            return lent(*positional, **keywords)
        case "next", []:
            return next(lent)
        case "method", [str(name)]:
            return _method(lent, name)
        case "await", [] if inspect.iscoroutine(lent):
            return _run(lent)
        case "raise", [] if isinstance(lent, BaseException):
            raise lent
    raise TypeError(f"A test's {_name_of(lent)} cannot be used in this way.")


def classes_of(error: BaseException) -> list[Any]:
    """The exception's classes, nearest first: a library's itself, any other by its name."""
    return [kind if importable_name(kind) else kind.__name__ for kind in type(error).__mro__[:-1]]


def is_of_course(module: str) -> bool:
    """Whether it is a module of tests, or one of their helpers."""
    return module.startswith("_course_") or module.rpartition(".")[2] == "conftest"


def _is_mock(value: Any) -> bool:
    return any(kind.__module__ == "unittest.mock" for kind in type(value).__mro__)


def _has_methods(value: Any) -> bool:
    is_of_the_test = is_of_course(type(value).__module__)
    return is_of_the_test or _is_mock(value) or isinstance(value, io.StringIO | io.BytesIO)


def _method(lent: Any, name: str) -> Any:
    """Only a public method: data, and a mock's own controls, would lead to the test's secrets."""
    is_allowed = _has_methods(lent) and not name.startswith("_")
    if is_allowed and _is_mock(lent):
        is_allowed = name not in dir(sys.modules["unittest.mock"].AsyncMock)
    if is_allowed and callable(method := getattr(lent, name)):
        return method
    raise AttributeError(f"Student code cannot reach `{name}` of a test's object.")


def _sort_of(value: Any) -> str:
    if isinstance(value, BaseException):
        return "exception"
    if inspect.iscoroutine(value):
        return "coroutine"
    if callable(value):
        return "function"
    if isinstance(value, Iterator):
        return "iterator"
    if _has_methods(value):
        return "object"
    raise TypeError(f"a {type(value).__name__} cannot go to student code")


def _name_of(value: Any) -> str:
    name = value.__name__ if inspect.isroutine(value) or inspect.isclass(value) else None
    return name or type(value).__name__


def _run(coroutine: Any) -> Any:
    """In a thread, since the test's own event loop may be waiting for this very call."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()
