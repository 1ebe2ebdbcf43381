"""Stand-ins for a test's functions and objects, which stay in the judge and are called there."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

# Takes the object's number, what to do, and the arguments by position and by name.
CallBack = Callable[[int, str, tuple[Any, ...], dict[str, Any]], Any]
_Parameter = inspect.Parameter


class _StandIn:
    """An object of which only the methods can be used."""

    # Kept out of `__dict__`, which `functools.wraps` copies.
    __slots__ = ("__dict__", "__name__", "__weakref__", "_call_back", "_number")

    def __init__(self, number: int, name: str, call_back: CallBack) -> None:
        self._number = number
        self._call_back = call_back
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._call_back(self._number, "method", (name,), {})

    def __deepcopy__(self, memo: object) -> "_StandIn":
        return self

    def __repr__(self) -> str:
        return f"<the test's {self.__name__}>"


class _Function(_StandIn):
    """To `inspect` it is a function with the test's parameters, but without its code or values."""

    __slots__ = ("_attributes",)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call_back(self._number, "call", arguments, keywords)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return FunctionType
        if name not in _FUNCTION_ATTRIBUTES or name in vars(self):
            return object.__getattribute__(self, name)
        if not hasattr(self, "_attributes"):
            description = self._call_back(self._number, "signature", (), {})
            self._attributes = _function_attributes(self.__name__, *description)
        return self._attributes[name]


def _function_attributes(
    name: str, doc: str | None, flags: int, parameters: list[tuple[str, int, bool]]
) -> dict[str, Any]:
    """A parameter is its name, its kind, and whether it has a default, which shows as `...`."""

    def names(*kinds: int) -> list[str]:
        return [parameter for parameter, kind, _ in parameters if kind in kinds]

    positional = names(_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
    keyword = names(_Parameter.KEYWORD_ONLY)
    variables = (*positional, *keyword, *names(_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD))
    optional = {parameter for parameter, _, has_default in parameters if has_default}
    flags |= inspect.CO_VARARGS * len(names(_Parameter.VAR_POSITIONAL))
    flags |= inspect.CO_VARKEYWORDS * len(names(_Parameter.VAR_KEYWORD))
    empty: CodeType = (lambda: None).__code__
    return {
        "__code__": empty.replace(
            co_name=name,
            co_argcount=len(positional),
            co_posonlyargcount=len(names(_Parameter.POSITIONAL_ONLY)),
            co_kwonlyargcount=len(keyword),
            co_varnames=variables,
            co_nlocals=len(variables),
            co_flags=empty.co_flags | flags,
        ),
        "__defaults__": (...,) * len(optional.intersection(positional)) or None,
        "__kwdefaults__": dict.fromkeys(optional.intersection(keyword), ...) or None,
        "__doc__": doc,
        "__qualname__": name,
        "__annotations__": {},
        "__globals__": {},
        "__closure__": (CellType(),),
    }


_FUNCTION_ATTRIBUTES = frozenset(_function_attributes("", None, 0, []))


def _special_method(name: str) -> Callable[..., Any]:
    return lambda self, *operands: self._call_back(self._number, "special", (name, *operands), {})


async def _awaited(number: int, call_back: CallBack) -> Any:
    return call_back(number, "await", (), {})


def stand_in(number: int, description: str, call_back: CallBack) -> Any:
    """`description` is the sort of object and its name, as in "function square"."""
    sort, _, name = description.partition(" ")
    if sort == "function":
        return _Function(number, name, call_back)
    if sort == "coroutine":
        return _awaited(number, call_back)
    if sort == "exception":
        try:
            call_back(number, "raise", (), {})
        except BaseException as error:
            return error
    special = call_back(number, "special methods", (), {})
    kind = type(name, (_StandIn,), {method: _special_method(method) for method in special})
    return kind(number, name, call_back)


@contextmanager
def extra_frames(count: int) -> Iterator[None]:
    """Raise the recursion limit, so that the grader's frames around a callback do not use it up."""
    sys.setrecursionlimit(sys.getrecursionlimit() + count)
    try:
        yield
    finally:
        sys.setrecursionlimit(max(sys.getrecursionlimit() - count, count))
