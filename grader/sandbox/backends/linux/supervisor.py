"""The system calls that the fork server makes for a guest, which seccomp pauses meanwhile.

Landlock does not cover `stat`, `chmod` or `utime`, and a filter cannot see their paths. Here,
`stat` hides access times, in which one guest could leave hidden inputs for the next by reading
chosen files. The other calls work inside the scratch folder only.

A guest can change its memory and its descriptors at any moment. So each path is read once and
opened once, and both the check and the action use that descriptor.
"""

import ctypes
import errno
import os
import resource
import signal
import stat
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from grader.sandbox import MOST_THREADS
from grader.sandbox.backends.linux import libc

THREAD_STACK_BYTES = 8 << 20
ALL_STACKS_BYTES = MOST_THREADS * THREAD_STACK_BYTES

_RECEIVE, _SEND, _IS_WAITING, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_WAKE_ON_SAME_PROCESSOR = _LET_THE_KERNEL_DO_IT = 1
_REQUEST, _RESPONSE = struct.Struct("=Q8xi12x6Q"), struct.Struct("=QqiI")

_WORKING_FOLDER, _NO_FOLLOW, _EMPTY_PATH = -100, 0x100, 0x1000
_PATH_BYTES = 4096
_STAT_BYTES = {"x86_64": 144, "aarch64": 128, "riscv64": 128}.get(os.uname().machine, 0)
_ACCESSED, _MODIFIED = slice(72, 88), slice(88, 104)

# Made once, since importing a large library takes thousands of calls.
_NO_REQUEST = bytes(_REQUEST.size)
_request = ctypes.create_string_buffer(_REQUEST.size)
_status = ctypes.create_string_buffer(_STAT_BYTES)


class Supervisor:
    """Serves one guest."""

    def __init__(self, listener: int, pid: int, scratch: str) -> None:
        self.listener = listener
        self._pid = pid
        self._scratch = scratch
        self._memory = -1
        self._opened: list[int] = []

    def answer(self, names: dict[int, str]) -> None:
        """Serve the call that waits. `names` gives each call's name by its number."""
        _request.raw = _NO_REQUEST
        if libc.ioctl(self.listener, _RECEIVE, _request) < 0:
            return  # a signal has ended the call
        serial, number, *arguments = _REQUEST.unpack(_request)
        failure = flags = 0
        try:
            if self._memory < 0:
                self._memory = os.open(f"/proc/{self._pid}/mem", os.O_RDWR)
                libc.ioctl(self.listener, _SET_FLAGS, _WAKE_ON_SAME_PROCESSOR)  # Linux 6.6
            with libc.without_capabilities:  # under root, see no more than the guest can
                flags = CALLS[names[number]](self, *arguments) or 0
        except OSError as error:
            failure = error.errno or errno.EACCES
        except OverflowError:
            failure = errno.EFAULT
        while self._opened:
            os.close(self._opened.pop())
        libc.ioctl(self.listener, _SEND, _RESPONSE.pack(serial, 0, -failure, flags))

    def close(self) -> None:
        os.close(self.listener)
        if self._memory >= 0:
            os.close(self._memory)

    def stat(self, folder: int, path: int | None, result: int, flags: int) -> None:
        file = self._open(folder, b"" if path is None else self._path(path), flags)
        libc.fstat(file, _status)
        status = bytearray(_status)
        status[_ACCESSED] = status[_MODIFIED]
        # Before Linux 5.19, a signal may have ended the call, so that its memory has been reused.
        if libc.ioctl(self.listener, _IS_WAITING, _request) == 0:
            os.pwrite(self._memory, status, result)

    def chmod(self, folder: int, path: int | None, mode: int) -> None:
        if path is None:
            file = self._open(folder, b"", _EMPTY_PATH)
        else:
            file = self._open(folder, self._path(path), 0)
        # Without its owner's rights, a folder could be neither measured nor removed.
        kept = 0o700 if stat.S_ISDIR(os.fstat(file).st_mode) else 0
        if self._place_in_scratch(file):
            os.chmod(_name_of(file), mode & 0o777 | kept)

    def utime(self, folder: int, path: int, times: int, flags: int) -> None:
        if path:
            file = self._open(folder, self._path(path), flags)
        else:
            file = self._open(folder, b"", _EMPTY_PATH)
        # The time of the scratch folder itself tells the watchdog whether to measure it.
        if self._place_in_scratch(file):
            both = os.pread(self._memory, 32, times).ljust(32, b"\0") if times else None
            libc.set_times(_name_of(file), both)

    def rename(self, old_folder: int, old: int, new_folder: int, new: int, flags: int = 0) -> None:
        """Needed under the first version of Landlock, which forbids moves between folders."""
        if flags:
            raise OSError(errno.EINVAL, "")
        source, source_name = self._open_parent(old_folder, old)
        target, target_name = self._open_parent(new_folder, new)
        os.rename(source_name, target_name, src_dir_fd=source, dst_dir_fd=target)

    def make_room_for_stack(self) -> int:
        """Raise the memory limit by one stack, since a thread uses little of what it reserves."""
        soft, hard = resource.prlimit(self._pid, resource.RLIMIT_AS)
        with suppress(OSError):
            raised = min(soft + THREAD_STACK_BYTES, hard)
            resource.prlimit(self._pid, resource.RLIMIT_AS, (raised, hard))
        return _LET_THE_KERNEL_DO_IT

    def _path(self, address: int) -> bytes:
        if not address:
            return b""
        for size in (256, _PATH_BYTES):
            path, end, _ = os.pread(self._memory, size, address).partition(b"\0")
            if end:
                return path
        raise OSError(errno.ENAMETOOLONG, "")

    def _open(self, folder: int, path: bytes, flags: int) -> int:
        """Open the path as the guest would resolve it. It is closed when the call is answered."""
        start = _WORKING_FOLDER
        if not path.startswith(b"/"):
            start = self._open_descriptor(ctypes.c_int(folder).value)
            if not path and flags & _EMPTY_PATH:
                return start
        self._opened.append(libc.locate(start, path, follow=not flags & _NO_FOLLOW))
        return self._opened[-1]

    def _open_descriptor(self, number: int) -> int:
        link = "cwd" if number == _WORKING_FOLDER else f"fd/{number}"
        try:
            self._opened.append(os.open(f"/proc/{self._pid}/{link}", os.O_PATH))
        except FileNotFoundError:
            raise OSError(errno.EBADF, "") from None
        return self._opened[-1]

    def _open_parent(self, folder: int, path: int) -> tuple[int, bytes]:
        head, name = os.path.split(self._path(path).rstrip(b"/"))
        parent = self._open(folder, head or b".", 0)
        self._place_in_scratch(parent)
        return parent, name

    def _place_in_scratch(self, file: int) -> str:
        """The file's path within the scratch folder, or "" for that folder. Raises if outside."""
        path = os.readlink(_name_of(file))
        if not f"{path}/".startswith(f"{self._scratch}/"):
            raise OSError(errno.EACCES, "")
        return path.removeprefix(self._scratch)


def _name_of(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"


# Each takes the supervisor and the call's six arguments.
CALLS: dict[str, Callable[..., Any]] = {
    "stat": lambda self, path, result, *_: self.stat(_WORKING_FOLDER, path, result, 0),
    "lstat": lambda self, path, result, *_: self.stat(_WORKING_FOLDER, path, result, _NO_FOLLOW),
    "fstat": lambda self, file, result, *_: self.stat(file, None, result, _EMPTY_PATH),
    "newfstatat": lambda self, *arguments: self.stat(*arguments[:4]),
    "chmod": lambda self, path, mode, *_: self.chmod(_WORKING_FOLDER, path, mode),
    "fchmod": lambda self, file, mode, *_: self.chmod(file, None, mode),
    "fchmodat": lambda self, *arguments: self.chmod(*arguments[:3]),
    "utimensat": lambda self, *arguments: self.utime(*arguments[:4]),
    "rename": lambda self, old, new, *_: self.rename(_WORKING_FOLDER, old, _WORKING_FOLDER, new),
    "renameat": lambda self, *arguments: self.rename(*arguments[:4]),
    "renameat2": lambda self, *arguments: self.rename(*arguments[:5]),
    "mmap": lambda self, *_: self.make_room_for_stack(),
}


def obstacle(enforce: libc.Prepared) -> str:
    """Why this machine cannot supervise a guest under that filter, if it cannot."""
    if not _STAT_BYTES:
        return f"its architecture is {os.uname().machine}"
    ours, theirs = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.write(theirs, bytes([ctypes.get_errno() if enforce() < 0 else 0]))
            signal.pause()
        finally:
            os._exit(1)
    os.close(theirs)
    try:
        if code := int.from_bytes(os.read(ours, 1)):
            return f"seccomp gives no listener ({os.strerror(code)})"
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDWR))
        os.close(libc.locate(_WORKING_FOLDER, b"/", follow=True))
    except OSError as error:
        return f"a process cannot look into its child ({error.strerror})"
    finally:
        os.close(ours)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return ""
