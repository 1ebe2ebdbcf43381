"""Settings of the whole process, which a test may change and the next student must not meet."""

import decimal
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Settings = dict[str, Any]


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
    """Gives the values that were replaced."""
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
