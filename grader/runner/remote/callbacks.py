"""A test's functions and objects as arguments: they stay in the judge, and the guest calls back."""

import dataclasses
import inspect
import io
import sys
from collections.abc import Iterator
from functools import reduce
from typing import Any

from grader.errors import GraderError
from grader.sandbox.guest.objects import COPIED, SPECIAL, is_library
from grader.sandbox.protocol import BY_NAME, FIRST_TEST_OBJECT
from grader.values import copied_types, serialize
from grader.values.course_classes import is_of_course, methods_from_course

_NAME_CHARACTERS = 100  # `serialize` cuts a longer name short


class TestObjects:
    """Numbers the objects that a test has passed, so that a guest can refer to them."""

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
            self._remotes[id(value)] = serialize.Remote(
                FIRST_TEST_OBJECT - len(self.objects), description
            )
            self.objects.append(value)
        return self._remotes[id(value)]

    def find(self, number: int) -> Any:
        """The object with that number. Raises LookupError if there is none."""
        if number > FIRST_TEST_OBJECT:
            raise LookupError(number)
        return self.objects[FIRST_TEST_OBJECT - number]


def importable_name(value: Any) -> str:
    """The "module:name" of a library's function or class, which the guest can import itself."""
    if value is NotImplemented or value is Ellipsis:
        return f"builtins:{value}"
    if value is dataclasses.MISSING:
        return "dataclasses:MISSING"
    if not callable(value) or _is_mock(value):
        return ""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if not isinstance(name, str):
        return ""
    own_module = getattr(value, "__module__", None) or "builtins"
    short = name.rpartition(".")[2]
    # Ufuncs name no module, `random.random` is a method, and the grader may have wrapped `open`.
    for module, path in (own_module, name), ("numpy", name), ("random", short), ("builtins", name):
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


def use(target: Any, action: str, positional: list[Any], keywords: dict[str, Any]) -> Any:
    """Do what the guest asks with a test's object. These actions are all that it may ask."""
    match action, positional:
        case "call", _:
            return target(*positional, **keywords)
        case "signature", []:
            return _signature(target)
        case "special methods", []:
            return sorted(_special_methods(target))
        case "special", [str(name), *operands] if name in _special_methods(target):
            return getattr(target, name)(*operands)
        case "bases", [] if _is_exception_class(target):
            return lineage(target)[1:]
        case "method", [str(name)]:
            return _method(target, name)
        case "await", [] if inspect.iscoroutine(target):
            return _run(target)
        case "raise", [] if isinstance(target, BaseException):
            raise target
    raise TypeError(f"A test's {_name_of(target)} cannot be used in this way.")


def lineage(kind: type) -> list[Any]:
    """A class and its bases, nearest first: a library's class itself, any other by its name."""
    return [base if importable_name(base) else base.__name__ for base in kind.__mro__[:-1]]


def _signature(function: Any) -> tuple[str | None, int, list[tuple[str, int, bool]]]:
    """Its docstring, flags and parameters. Default values stay here, since they may be secret."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        signature = inspect.signature(lambda *args, **kwargs: None)
    parameters = [
        (name, int(parameter.kind), parameter.default is not parameter.empty)
        for name, parameter in signature.parameters.items()
    ]
    flags = (
        inspect.CO_COROUTINE * inspect.iscoroutinefunction(function)
        | inspect.CO_GENERATOR * inspect.isgeneratorfunction(function)
        | inspect.CO_ASYNC_GENERATOR * inspect.isasyncgenfunction(function)
    )
    return function.__doc__ if inspect.isroutine(function) else None, flags, parameters


def _special_methods(value: Any) -> set[str]:
    """Those that student code may call. An inherited `__repr__` could reveal hidden values."""
    names = methods_from_course(type(value)) & SPECIAL.keys()
    if isinstance(value, Iterator):
        names |= {"__iter__", "__next__"}
    if isinstance(value, io.StringIO | io.BytesIO):
        names |= {"__enter__", "__exit__"}
    return names


def _is_exception_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)


def _is_mock(value: Any) -> bool:
    return any(kind.__module__ == "unittest.mock" for kind in type(value).__mro__)


def _has_methods(value: Any) -> bool:
    is_of_the_test = is_of_course(type(value).__module__)
    return is_of_the_test or _is_mock(value) or isinstance(value, io.StringIO | io.BytesIO)


def _method(target: Any, name: str) -> Any:
    """Look up a public method. Fields, and a mock's own controls, could reveal hidden values."""
    is_allowed = _has_methods(target) and not name.startswith("_")
    if is_allowed and _is_mock(target):
        is_allowed = name not in dir(sys.modules["unittest.mock"].AsyncMock)
    if is_allowed and callable(method := getattr(target, name)):
        return method
    raise AttributeError(
        f"Student code cannot reach `{name}` of a test's object, only its public methods. "
        "A dataclass or a `SimpleNamespace` is copied with its fields."
    )


def _sort_of(value: Any) -> str:
    """Which stand-in the guest should make for the value."""
    if isinstance(value, COPIED) or copied_types.copied_type_of(value):
        _refuse_subclass(type(value))
    if _is_exception_class(value):
        return "error"
    if isinstance(value, BaseException):
        return "exception"
    if inspect.iscoroutine(value):
        return "coroutine"
    if callable(value):
        return "function"
    if isinstance(value, Iterator):
        return "iterator"
    if _has_methods(value) or type(value) is object:
        return "object"
    raise TypeError(f"a {type(value).__name__} cannot go to student code")


def _refuse_subclass(kind: type) -> None:
    if methods := methods_from_course(kind):
        base = next(base for base in kind.__mro__ if not is_of_course(base.__module__)).__name__
        raise GraderError(
            f"Student code would get `{kind.__name__}` as a plain `{base}`, without its "
            f"`{min(methods)}`. Let the class hold the `{base}` instead of deriving from it: "
            "student code can then use its public and special methods."
        )


def _name_of(value: Any) -> str:
    name = value.__name__ if inspect.isroutine(value) or inspect.isclass(value) else None
    return name or type(value).__name__


def _run(coroutine: Any) -> Any:
    """Run it in a thread, since the test's own event loop may be blocked by this call."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()
