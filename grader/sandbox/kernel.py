"""The Linux calls that the standard library lacks."""

import ctypes
import os
import struct

_libc = ctypes.CDLL(None, use_errno=True)
_holding_the_lock = ctypes.PyDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
_CLOSE_RANGE = 436
_CAPABILITY_VERSION_3 = 0x20080522


def _call(name: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(it) if isinstance(it, int) else it for it in arguments)
    result: int = getattr(_libc, name)(*words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


def syscall(number: int, *arguments: int | bytes) -> int:
    return _call("syscall", number, *arguments)


def prctl(option: int, first: int, second: int | bytes = 0) -> None:
    _call("prctl", option, first, second, 0, 0)


def fork() -> int:
    """Without Python's own work around a fork, and without letting go of the interpreter."""
    pid: int = _holding_the_lock.fork()
    if pid < 0:
        raise OSError(ctypes.get_errno(), "cannot start a process")
    return pid


def close_from(descriptor: int) -> None:
    """In some builds of Python, `os.closerange` would try every number in turn."""
    syscall(_CLOSE_RANGE, descriptor, 2**32 - 1, 0)


def drop_capabilities() -> None:
    _call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
