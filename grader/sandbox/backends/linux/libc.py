"""The Linux calls that the standard library lacks.

A call is prepared in the fork server and made in the guest. After a fork, each Python object that
a guest touches makes the kernel copy a page of memory, so the guest does as little as possible.
"""

import ctypes
import os
import resource
import socket
import struct
import sys
from collections.abc import Callable
from functools import partial
from typing import NoReturn

# Returns a negative number if it fails.
Prepared = Callable[[], int]
Buffer = ctypes.Array[ctypes.c_char]

# Unlike a CDLL, it keeps the GIL during a call, as a fork needs.
_libc = ctypes.PyDLL(None, use_errno=True)

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_NO_NEW_PRIVS = 38
WORKING_FOLDER = -100
_FEW_DESCRIPTORS = 1024
_CLOSE_RANGE, _OPENAT2 = 436, 437
_FSTAT = 5 if os.uname().machine == "x86_64" else 80
_NO_MAGIC_LINKS = 2
_ROOM_FOR_A_DESCRIPTOR = socket.CMSG_LEN(4)
_THIS_THREAD = struct.pack("Ii", 0x20080522, 0)  # as version 3 of capabilities names it


def make(call: Prepared) -> int:
    """Make the call, and raise OSError if it fails."""
    return result if (result := call()) >= 0 else _fail()


def _checked(result: int) -> int:
    return result if result >= 0 else _fail()


def _fail() -> NoReturn:
    code = ctypes.get_errno()
    raise OSError(code, os.strerror(code))


def prepare(name: str, *arguments: int | bytes | Buffer) -> Prepared:
    """A call of that function in libc."""
    words = (ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
    return partial(getattr(_libc, name), *words)


def syscall(number: int, *arguments: int | bytes) -> Prepared:
    return prepare("syscall", number, *arguments)


def prctl(option: int, value: int) -> Prepared:
    return prepare("prctl", option, value, 0, 0, 0)


def set_limit(kind: int, soft: int, hard: int) -> Prepared:
    return prepare("setrlimit", kind, struct.pack("LL", soft, hard))


def close_between(first: int, last: int = 2**32 - 1) -> Prepared:
    """Close a range of descriptors. In some builds, `os.closerange` tries each number in turn."""
    if syscall(_CLOSE_RANGE, 2**31, 2**31, 0)() == 0:
        return syscall(_CLOSE_RANGE, first, last, 0)
    # Before Linux 5.9 there is no other way, so keep the numbers few.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft, _FEW_DESCRIPTORS), hard))

    def close_each() -> int:
        os.closerange(first, min(last + 1, _FEW_DESCRIPTORS))
        return 0

    return close_each


def send_descriptor(over: int, descriptor: int) -> Prepared:
    """Send a descriptor and one byte over a socket, as `socket.send_fds` would."""
    message = ctypes.create_string_buffer(128)
    vector, control = ctypes.addressof(message) + 64, ctypes.addressof(message) + 96
    size = _ROOM_FOR_A_DESCRIPTOR
    struct.pack_into("PIPNPNi", message, 0, 0, 0, vector, 1, control, size, 0)
    struct.pack_into("PN", message, 64, vector, 1)
    struct.pack_into("Niii", message, 96, size, socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor)
    return prepare("sendmsg", over, message, 0)


def receive(connection: socket.SocketType) -> tuple[bytes, int | None]:
    """A short message, and its descriptor if any. `socket.recv_fds` touches far more pages."""
    message, attached, _, _ = connection.recvmsg(32, _ROOM_FOR_A_DESCRIPTOR)
    return message, int.from_bytes(attached[0][2], sys.byteorder) if attached else None


def move_descriptor(descriptor: int, number: int) -> None:
    os.dup2(descriptor, number, inheritable=False)
    os.close(descriptor)


def ioctl(descriptor: int, request: int, argument: int | bytes | Buffer) -> int:
    result: int = _libc.ioctl(descriptor, ctypes.c_ulong(request), argument)
    return result


_OPEN_HOW = {
    follow: struct.pack("QQQ", os.O_PATH | os.O_CLOEXEC | flag, 0, _NO_MAGIC_LINKS)
    for follow, flag in ((True, 0), (False, os.O_NOFOLLOW))
}
_OPEN_HOW_SIZE = ctypes.c_size_t(24)


def locate(folder: int, path: bytes, *, follow: bool) -> int:
    """A descriptor that only names the file. It follows no link of /proc into a process."""
    return _checked(_libc.syscall(_OPENAT2, folder, path, _OPEN_HOW[follow], _OPEN_HOW_SIZE))


def fstat(descriptor: int, result: Buffer) -> None:
    """Fill `result` with the kernel's own `struct stat`. glibc before 2.33 has no `fstat`."""
    _checked(_libc.syscall(_FSTAT, descriptor, result))


def set_times(path: str, times: bytes | None) -> None:
    """Unlike `os.utime`, it takes the kernel's marks for "now" and "unchanged"."""
    _checked(_libc.utimensat(WORKING_FOLDER, os.fsencode(path), times, 0))


def _read_capabilities() -> bytes:
    """Two halves, each of the effective, the permitted and the inheritable set."""
    sets = ctypes.create_string_buffer(24)
    _libc.capget(_THIS_THREAD, sets)
    return sets.raw


_CAPABILITIES = _read_capabilities()
_NONE_IN_EFFECT = bytes(4) + _CAPABILITIES[4:12] + bytes(4) + _CAPABILITIES[16:]
_HAS_CAPABILITIES = any(_CAPABILITIES)


def has_capability(bit: int) -> bool:
    return bool(int.from_bytes(_CAPABILITIES[:4], sys.byteorder) >> bit & 1)


def regain_capabilities() -> None:
    _checked(_libc.capset(_THIS_THREAD, _CAPABILITIES))


class _WithoutCapabilities:
    """Sets root's special rights aside for the length of a `with` block."""

    def __enter__(self) -> None:
        if _HAS_CAPABILITIES:
            _checked(_libc.capset(_THIS_THREAD, _NONE_IN_EFFECT))

    def __exit__(self, *exception: object) -> None:
        if _HAS_CAPABILITIES:
            regain_capabilities()


without_capabilities = _WithoutCapabilities()
drop_capabilities = prepare("capset", _THIS_THREAD, bytes(24))
# Without Python's own work around a fork.
fork = prepare("fork")
