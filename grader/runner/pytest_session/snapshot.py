"""The state of test modules and of the process before any test ran, to restore for each student."""

import builtins
import decimal
import functools
import gc
import logging
import os
import pickle
import random
import re
import sys
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import PurePath
from typing import Any

import numpy as np
import pytest

_NUMBERS_AND_TEXT = {type(None), bool, int, float, complex, str, bytes}
_WITHOUT_STATE = (
    *(range, Decimal, date, time, timedelta, PurePath, re.Pattern, np.dtype, np.number, np.bool_),
    *(types.CodeType, types.GetSetDescriptorType, types.MemberDescriptorType),
    *(types.WrapperDescriptorType, types.MethodDescriptorType, types.GenericAlias, types.UnionType),
    *(np.ufunc, weakref.ref),
)
# Not saved, since importing the tests again would not renew these either.
_SHARED = (
    *(types.ModuleType, ModuleSpec, SourceFileLoader, logging.Logger),
    *(pytest.Config, pytest.Item, pytest.Collector),
)
# Immutable containers: only the objects in them need saving.
_FROZEN = {
    *_NUMBERS_AND_TEXT,
    *(object, tuple, frozenset, slice, property, staticmethod, classmethod, partial),
    *(types.MethodType, types.BuiltinMethodType, types.MappingProxyType, types.SimpleNamespace),
}
_CACHED_FUNCTION = type(functools.cache(len))
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
Settings = dict[str, Any]


class Snapshot:
    """The state of every object that can be reached from the roots."""

    def __init__(self, roots: Iterable[Any], own_modules: Collection[str]) -> None:
        self._own_modules = own_modules
        self._resets: list[Callable[[], object]] = []
        self._checks: list[Callable[[], bool]] = []
        # Every module holds the built-in names, and one may have imported `sys.modules`.
        seen = {id(value): value for value in (vars(builtins), *vars(sys).values())}
        waiting = list(roots)
        while waiting:
            value = waiting.pop()
            if type(value) not in _NUMBERS_AND_TEXT and id(value) not in seen:
                seen[id(value)] = value
                waiting += self._save(value)

    def restore(self) -> bool:
        """Reset the objects. False if some could not be, and the modules must be imported again."""
        try:
            for reset in self._resets:
                reset()
            return all(check() for check in self._checks)
        except Exception:  # a test closed a stream, froze an array or the like
            return False

    def _save(self, value: Any) -> Iterable[Any]:
        """Save the object's own state, and give the objects that it holds."""
        kind = type(value)
        if issubclass(kind, _WITHOUT_STATE + _SHARED) or self._belongs_to_a_library(value):
            return ()
        if issubclass(kind, type):
            return self._save_class(value)
        if kind is types.FunctionType:
            return self._save_function(value)
        parts: list[Any] = [kind]
        if kind.__dictoffset__:
            parts.append(object.__getattribute__(value, "__dict__"))
        parts += self._save_contents(value, _builtin_base(kind))
        if slots := _slots(kind):
            parts += self._watch(lambda: [getattr(value, name, None) for name in slots])
        return parts

    def _save_contents(self, value: Any, base: Any) -> Iterable[Any]:
        if base in _FROZEN:
            return gc.get_referents(value)
        if base in (dict, defaultdict, OrderedDict):
            items = dict(base.items(value))
            self._refill_later(value, base.clear, base.update, items)
            return [*items, *items.values(), value.default_factory if base is defaultdict else None]
        if base in (list, deque, bytearray, set):
            elements = base(base.__iter__(value))
            fill = set.update if base is set else base.extend
            self._refill_later(value, base.clear, fill, elements)
            return list(elements)
        if type(value) is np.ndarray and not value.dtype.hasobject:
            self._save_array(value)
            return [value.base]
        if base is types.CellType:
            with suppress(ValueError):  # an empty cell
                return self._save_attribute(value, "cell_contents")
        if base is _CACHED_FUNCTION:
            if value.cache_info().currsize:
                self._watch_equal(value.cache_info)
            else:
                self._resets.append(value.cache_clear)
            return ()
        if type(value) is np.random.Generator:
            # Drawing changes the state, and spawning changes the seed sequence.
            self._save_attribute(value.bit_generator, "state")
            self._watch_equal(partial(repr, value.bit_generator.seed_seq))
        elif type(value) is np.random.RandomState:
            self._resets.append(partial(value.set_state, value.get_state(legacy=False)))
        elif type(value) is random.Random:
            self._resets.append(partial(value.setstate, value.getstate()))
        elif base.__name__ not in ("_abc_data", "_tuplegetter"):  # parts of classes
            self._watch_equal(partial(pickle.dumps, value, pickle.HIGHEST_PROTOCOL))
        return ()

    def _refill_later(
        self, container: Any, clear: Callable[..., None], fill: Callable[..., None], contents: Any
    ) -> None:
        self._resets.append(partial(clear, container))
        self._resets += [partial(fill, container, contents)] if contents else []

    def _save_array(self, array: np.ndarray) -> None:
        saved, is_writeable = array.copy("K"), array.flags.writeable
        layout = array.shape, array.dtype

        def reset() -> None:
            if (array.shape, array.dtype) != layout or array.flags.writeable != is_writeable:
                raise ValueError("The array was changed in more than its values.")
            if is_writeable:
                array[...] = saved

        self._resets.append(reset)

    def _save_class(self, cls: type) -> Iterable[Any]:
        if cls.__flags__ & _IMMUTABLE_TYPE:
            return ()
        saved = dict(vars(cls))

        def reset() -> None:
            for name in vars(cls).keys() - saved.keys():
                type.__delattr__(cls, name)
            for name, value in saved.items():
                if vars(cls).get(name, saved) is not value:
                    type.__setattr__(cls, name, value)

        self._resets.append(reset)
        return [*saved.values(), *cls.__bases__, type(cls)]

    def _save_function(self, function: types.FunctionType) -> Iterable[Any]:
        defaults = self._save_attribute(function, "__defaults__") if function.__defaults__ else []
        return [*defaults, function.__kwdefaults__, function.__closure__, vars(function)]

    def _save_attribute(self, owner: Any, name: str) -> list[Any]:
        value = getattr(owner, name)
        self._resets.append(partial(setattr, owner, name, value))
        return [value]

    def _watch(self, read: Callable[[], list[Any]]) -> list[Any]:
        saved = read()
        self._checks.append(
            lambda: all(now is then for now, then in zip(read(), saved, strict=True))
        )
        return saved

    def _watch_equal(self, read: Callable[[], object]) -> None:
        try:
            saved = read()
        except Exception:  # a generator, an open file or the like, whose state cannot be read
            self._checks.insert(0, lambda: False)
        else:
            self._checks.append(lambda: read() == saved)

    def _belongs_to_a_library(self, value: Any) -> bool:
        """Whether it is a global of a library, such as `np.clip`, `Counter` or `os.environ`."""
        is_named = issubclass(type(value), (type, types.FunctionType, _CACHED_FUNCTION))
        module = (value if is_named else type(value)).__module__
        if module == "builtins" and not is_named:
            return value is Ellipsis or value is NotImplemented
        if module in self._own_modules or module not in sys.modules:
            return False
        homes = {module, module.partition(".")[0]} & sys.modules.keys()
        return any(id(value) in map(id, vars(sys.modules[home]).values()) for home in homes)


def _builtin_base(kind: type) -> type:
    """The nearest class that is written in C, and so may hold more than attributes."""
    base = kind
    while base.__base__ and _is_written_in_python(base):
        base = base.__base__
    return base


def _is_written_in_python(kind: type) -> bool:
    if kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE:
        return False
    # Extension modules make heap types too. Theirs have methods in C.
    in_c = (types.WrapperDescriptorType, types.MethodDescriptorType, types.BuiltinMethodType)
    return not any(
        isinstance(member, in_c) and kind in gc.get_referents(member)
        for member in vars(kind).values()
    )


def _slots(kind: type) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    ]


def _set_environment(variables: dict[Any, Any]) -> None:
    os.environ.clear()
    os.environ.update({os.fsdecode(name): os.fsdecode(text) for name, text in variables.items()})


def _decimal_context() -> dict[str, Any]:
    context = decimal.getcontext()
    names = ("prec", "rounding", "Emin", "Emax", "capitals", "clamp")
    signals = {"traps": context.traps.copy(), "flags": context.flags.copy()}
    return {name: getattr(context, name) for name in names} | signals


def _attribute(owner: object, name: str) -> tuple[Callable[[], Any], Callable[[Any], object]]:
    return lambda: getattr(owner, name), lambda value: setattr(owner, name, value)


# How to read each setting, and how to write it.
_ACCESS: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {
    # Decoding every variable would take longer than all the rest.
    "environment": (lambda: dict(vars(os.environ)["_data"]), _set_environment),
    "folder": (os.getcwd, os.chdir),
    "import path": (lambda: tuple(sys.path), lambda path: setattr(sys, "path", list(path))),
    "recursion limit": (sys.getrecursionlimit, sys.setrecursionlimit),
    "digits of integers": (sys.get_int_max_str_digits, sys.set_int_max_str_digits),
    "numpy errors": (np.geterr, lambda errors: np.seterr(**errors)),
    "numpy printing": (np.get_printoptions, lambda options: np.set_printoptions(**options)),
    "decimal": (_decimal_context, lambda fields: decimal.setcontext(decimal.Context(**fields))),
    "logging": (lambda: logging.root.manager.disable, logging.disable),
    **{stream: _attribute(sys, stream) for stream in ("stdin", "stdout", "stderr")},
}


def read_settings() -> Settings:
    return {name: read() for name, (read, _) in _ACCESS.items()}


def write_settings(settings: Settings) -> Settings:
    """Apply the settings, and return the old values of those that changed."""
    replaced = {}
    for name, wanted in settings.items():
        read, write = _ACCESS[name]
        try:
            current = read()
        except FileNotFoundError:  # a test removed the working folder
            current = wanted
            write(wanted)
        if current != wanted:
            replaced[name] = current
            write(wanted)
    return replaced
