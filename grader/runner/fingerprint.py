"""Recognise a generator of cases without running it: by its code, and by every value it can see."""

import marshal
import pickle
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from grader.sandbox.shared_values import IMMUTABLE, MARSHAL_VERSION
from grader.values.course_classes import is_of_course

Fingerprint = tuple[Any, ...]


def fingerprint(value: Any) -> Fingerprint | None:
    """Equal fingerprints mean that the values behave alike. None if that cannot be told."""
    reader = _Reader()
    try:
        reader.read(value)
    except Exception:  # pickling may raise anything
        return None
    return tuple(reader.parts)


class _Reader:
    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._seen: dict[int, int] = {}

    def read(self, value: Any) -> None:
        kind, parts = type(value), self.parts
        if kind is np.ndarray and not value.dtype.hasobject:
            parts += value.dtype, value.shape, value.tobytes()
        elif kind is str:
            parts.append(value)
        elif kind in IMMUTABLE:
            parts.append(marshal.dumps(value, MARSHAL_VERSION))
        elif kind is dict:
            parts += kind, len(value)
            for key, item in value.items():
                self.read(key)
                self.read(item)
        elif kind is list or kind is tuple:
            self._read_items(value)
        elif kind is partial:
            self._read_items((kind, value.func, value.args, value.keywords))
        elif kind is MethodType:
            self._read_items((kind, value.__func__, value.__self__))
        elif kind is ModuleType or kind is FunctionType or isinstance(value, type):
            self._read_code(value)
        elif kind.__module__.startswith("grader.runner"):
            raise TypeError("It can reach the student's code.")
        elif is_of_course(kind.__module__) and hasattr(value, "__dict__"):
            items = list(value) if isinstance(value, list | tuple) else None
            self._read_items((kind, items, _public(vars(value))))
        else:
            parts += kind, pickle.dumps(value)

    def _read_items(self, items: list[Any] | tuple[Any, ...]) -> None:
        self.parts += type(items), len(items)
        if IMMUTABLE.issuperset(map(type, items)):
            self.parts.append(marshal.dumps(items, MARSHAL_VERSION))
        else:
            for item in items:
                self.read(item)

    def _read_code(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            is_the_courses = is_of_course(value.__name__)
        elif isinstance(value, FunctionType):
            is_the_courses = is_of_course(value.__globals__.get("__name__", "")) or bool(
                value.__closure__
            )
        else:
            is_the_courses = is_of_course(value.__module__)
        if not is_the_courses:
            self.parts.append(value)
        elif id(value) in self._seen:
            self.parts.append(self._seen[id(value)])
        else:
            self._seen[id(value)] = len(self._seen)
            self.read(
                self._function(value) if isinstance(value, FunctionType) else _contents(value)
            )

    def _function(self, function: FunctionType) -> list[Any]:
        self.parts.append(code := function.__code__)
        namespace = function.__globals__
        names = _names_in(code) if is_of_course(namespace.get("__name__", "")) else ()
        return [
            {name: namespace[name] for name in names if name in namespace},
            [cell.cell_contents for cell in function.__closure__ or ()],
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
        ]


def _contents(holder: ModuleType | type) -> list[Any]:
    """What a module or class of the course holds. Descriptors count by their function."""
    found = {
        name: getattr(value, "__func__", None) or getattr(value, "fget", None) or value
        for name, value in vars(holder).items()
        if isinstance(value, FunctionType) or not name.startswith(("__", "@", "_abc", "_member"))
    }
    return [holder.__name__, list(getattr(holder, "__bases__", ())), found]


def _public(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if not name.startswith("__")}


@lru_cache(maxsize=4096)
def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = (_names_in(part) for part in code.co_consts if isinstance(part, CodeType))
    names = sorted({*code.co_names}.union(*inner))
    return tuple(name for name in names if not name.startswith("@"))  # pytest's own
