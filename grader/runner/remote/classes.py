"""Make the handles on one guest's objects, with a handle class for each class in the guest."""

import builtins
import dataclasses
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import MethodType
from typing import Any

from msgspec.structs import replace

from grader import limits
from grader.runner.remote import handles
from grader.runner.remote.handles import (
    HARMLESS,
    Address,
    EnumHandleClass,
    Handle,
    HandleClass,
    StudentError,
)
from grader.sandbox.guest.objects import ABSTRACT_CLASSES
from grader.sandbox.protocol import ClassInfo, Raised

# The only instances of these classes, which a test compares with `is`.
_SINGLETONS = {
    (type(value).__module__, type(value).__name__): value
    for value in (NotImplemented, ..., dataclasses.MISSING)
}
_FUNCTION_CLASSES = {("builtins", "function"), ("functools", "_lru_cache_wrapper")}


class HandleRegistry:
    """The handle classes and handles of one guest, by the numbers that it gave them."""

    def __init__(self) -> None:
        self._classes: dict[int, tuple[ClassInfo, HandleClass]] = {}
        self._class_numbers: dict[int, int] = {}
        # By number, and by whether operators reach the object.
        self._handles: dict[tuple[int, bool], Any] = {}

    def learn(self, classes: list[ClassInfo], address_for: Callable[[int, str], Address]) -> None:
        for info in classes:
            if info.number not in self._classes and len(self._classes) < limits.HANDLE_CLASSES:
                bases = [self._classes[base][1] for base in info.bases if base in self._classes]
                address = address_for(info.number, info.name[:100])
                with suppress(TypeError, ValueError):  # no such class can exist
                    self._classes[info.number] = info, _handle_class(info, bases, address)
            self._class_numbers.update(dict.fromkeys(info.instances, info.number))

    def class_of(self, number: int) -> ClassInfo | None:
        found = self._classes.get(self._class_numbers.get(number, -1))
        return found[0] if found else None

    def handle(self, address: Address) -> Any:
        """The handle at that address. The same object always gives the same handle, for `is`."""
        number = int(address.target)
        if address.is_trusted and number in self._classes:
            info, handle_class = self._classes[number]
            built_in = info.module == "builtins" and vars(handle_class)["_counterpart"]
            return built_in or handle_class
        if (kind := self.class_of(number)) and (kind.module, kind.name) in _SINGLETONS:
            return _SINGLETONS[kind.module, kind.name]
        if (key := (number, address.is_trusted)) not in self._handles:
            self._handles[key] = handles.new_handle(self._class_for(address), address)
        elif known := handles.address_of(self._handles[key]):
            known.source, known.member, known.owner = address.source, address.member, address.owner
            known.equals_by_content |= address.equals_by_content
        return self._handles[key]

    def exception(self, address: Address, raised: Raised) -> StudentError:
        error = self.handle(replace(address, is_trusted=True))
        if not isinstance(error, StudentError):
            return handles.new_handle(_error_class(raised.nearest_builtin), None, raised)  # type: ignore[no-any-return]
        handles.note_raised(error, raised)
        return error

    def _class_for(self, address: Address) -> type:
        found = self._classes.get(self._class_numbers.get(int(address.target), -1))
        if found is None:
            return _untrusted_class("object", frozenset())
        info, handle_class = found
        if address.is_trusted:
            return handle_class
        return _untrusted_class(
            handle_class.__name__, frozenset(HARMLESS & {*info.special_methods})
        )


def builtin_exception(name: str) -> type[BaseException]:
    """The built-in exception of that name, or `Exception` if it would stop the judge."""
    found = getattr(builtins, name, None)
    return found if isinstance(found, type) and _can_be_raised(found) else Exception


def _can_be_raised(kind: type) -> bool:
    return issubclass(kind, Exception | SystemExit) and not issubclass(kind, BaseExceptionGroup)


@lru_cache(maxsize=100)
def _error_class(name: str) -> type:
    built_in = builtin_exception(name)
    return type(built_in.__name__, (StudentError, built_in), {})


@lru_cache(maxsize=100)
def _untrusted_class(name: str, special_methods: frozenset[str]) -> type:
    """The class of an untrusted handle, which has only these special methods."""
    return type(name, (Handle,), handles.special_methods(list(special_methods)))


def _bound(function: Any, instance: object, owner: type | None = None) -> Any:
    return function if instance is None else MethodType(function, instance)


def _handle_class(
    info: ClassInfo, handle_bases: list[HandleClass], address: Address
) -> HandleClass:
    counterpart = handles.counterpart(info.module, info.name)
    bases: list[type] = [*handle_bases]
    if counterpart is BaseException:
        bases = [StudentError]
    elif counterpart and _can_be_raised(counterpart) and bases:
        bases.append(counterpart)
    namespace: dict[str, Any] = {}
    if not any(issubclass(base, StudentError) for base in bases):
        namespace = handles.special_methods(info.special_methods)
        namespace.setdefault("__hash__", Handle.__hash__ if info.is_hashable else None)
    if (info.module, info.name) in _FUNCTION_CLASSES:  # a decorator's result, in a test's class
        namespace["__get__"] = _bound
    namespace |= {"__module__": "student", "__doc__": info.doc}
    namespace |= {"_address": address, "_counterpart": counterpart}
    is_enum = (info.module, info.name) == ("enum", "Enum")
    metaclass = EnumHandleClass if is_enum or EnumHandleClass in map(type, bases) else HandleClass
    handle_class = metaclass(address.member.name, tuple(bases) or (Handle,), namespace)
    for name in ABSTRACT_CLASSES.keys() & info.abstract_classes:
        ABSTRACT_CLASSES[name].register(handle_class)
    return handle_class
