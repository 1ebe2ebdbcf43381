"""The Linux calls that the standard library lacks.

A call is prepared in the nursery and made in the guest. Every Python object that a guest touches
costs it the copy of a page, so as little as possible is left for it to do.
"""

import ctypes
import os
import struct
from collections.abc import Callable
from functools import partial
from typing import NoReturn

# Returns a negative number if it fails.
Prepared = Callable[[], int]

# Unlike a CDLL, it holds on to the interpreter during a call, as a fork needs.
_libc = ctypes.PyDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
_CLOSE_RANGE = 436
_MADV_COLLAPSE = 25
_CAPABILITY_VERSION_3 = 0x20080522


def make(call: Prepared) -> int:
    return result if (result := call()) >= 0 else _fail()


def _fail() -> NoReturn:
    code = ctypes.get_errno()
    raise OSError(code, os.strerror(code))


def _prepare(name: str, *arguments: int | bytes) -> Prepared:
    words = (ctypes.c_long(it) if isinstance(it, int) else it for it in arguments)
    return partial(getattr(_libc, name), *words)


def syscall(number: int, *arguments: int | bytes) -> Prepared:
    return _prepare("syscall", number, *arguments)


def prctl(option: int, first: int, second: int | bytes = 0) -> Prepared:
    return _prepare("prctl", option, first, second, 0, 0)


def set_limit(kind: int, most: int) -> Prepared:
    return _prepare("setrlimit", kind, struct.pack("LL", most, most))


def close_from(descriptor: int) -> Prepared:
    """In some builds of Python, `os.closerange` would try every number in turn."""
    return syscall(_CLOSE_RANGE, descriptor, 2**32 - 1, 0)


def collapse(start: int, size: int) -> Prepared:
    """Put that memory into huge pages. Linux can since 6.1."""
    return _prepare("madvise", start, size, _MADV_COLLAPSE)


drop_capabilities = _prepare("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
# Without Python's own work around a fork.
fork = _prepare("fork")
