"""The system calls that the fork server makes for a guest, which seccomp pauses meanwhile.

Landlock does not cover `stat`, `chmod` or `utime`, and a filter cannot see their paths. Here,
`stat` hides access times, in which one guest could leave hidden inputs for the next by reading
chosen files. The other calls work inside the scratch folder only.

A guest can change its memory and its descriptors at any moment. So each path is read once and
opened once, and both the check and the action use that descriptor.

The fork server works in /proc, which it so reaches by relative paths even from within a view.
"""

import ctypes
import errno
import os
import resource
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from grader.sandbox import MOST_THREADS
from grader.sandbox.backends.linux import libc, users
from grader.sandbox.backends.linux.libc import WORKING_FOLDER

THREAD_STACK_BYTES = 8 << 20
ALL_STACKS_BYTES = MOST_THREADS * THREAD_STACK_BYTES

_NO_FOLLOW, _EMPTY_PATH = 0x100, 0x1000
_PATH_BYTES = 4096
_STAT_BYTES = {"x86_64": 144, "aarch64": 128, "riscv64": 128}.get(os.uname().machine, 0)
_ACCESSED, _MODIFIED = slice(72, 88), slice(88, 104)
IS_SUPPORTED = _STAT_BYTES > 0

# Made once, since importing a large library takes thousands of calls.
_status = ctypes.create_string_buffer(_STAT_BYTES)

# Writes to an address in the guest.
Writer = Callable[[int, bytearray], None]


class Supervisor:
    """Serves one guest. `names` gives each call's name by its number."""

    def __init__(self, pid: int, user: int | None, scratch: str, names: dict[int, str]) -> None:
        self.pid = pid
        self.user = user
        self._scratch = scratch
        self._names = names
        # The descriptor of its memory, from its first call on.
        self.memory = -1
        self._opened: list[int] = []

    def make(self, number: int, arguments: Sequence[int], write: Writer) -> int | None:
        """The call's result, as the kernel gives it. None leaves the call to the kernel."""
        self._write = write
        try:
            with users.acting_as(self.user):
                if self.memory < 0:
                    self.memory = os.open(f"{self.pid}/mem", os.O_RDWR)
                with libc.without_capabilities:  # under root, see no more than the guest can
                    CALLS[self._names[number]](self, *arguments)
        except OSError as error:
            return -(error.errno or errno.EACCES)
        except OverflowError:
            return -errno.EFAULT
        finally:
            while self._opened:
                os.close(self._opened.pop())
        return None if self._names[number] == "mmap" else 0

    def close(self) -> None:
        if self.memory >= 0:
            os.close(self.memory)

    def stat(self, folder: int, path: int | None, result: int, flags: int) -> None:
        file = self._open(folder, b"" if path is None else self._path(path), flags)
        libc.fstat(file, _status)
        status = bytearray(_status)
        status[_ACCESSED] = status[_MODIFIED]
        self._write(result, status)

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
            both = os.pread(self.memory, 32, times).ljust(32, b"\0") if times else None
            libc.set_times(_name_of(file), both)

    def rename(self, old_folder: int, old: int, new_folder: int, new: int, flags: int = 0) -> None:
        """Needed under the first version of Landlock, which forbids moves between folders."""
        if flags:
            raise OSError(errno.EINVAL, "")
        source, source_name = self._open_parent(old_folder, old)
        target, target_name = self._open_parent(new_folder, new)
        os.rename(source_name, target_name, src_dir_fd=source, dst_dir_fd=target)

    def make_room_for_stack(self) -> None:
        """Raise the memory limit by one stack, since a thread uses little of what it reserves."""
        soft, hard = resource.prlimit(self.pid, resource.RLIMIT_AS)
        with suppress(OSError):
            raised = min(soft + THREAD_STACK_BYTES, hard)
            resource.prlimit(self.pid, resource.RLIMIT_AS, (raised, hard))

    def _path(self, address: int) -> bytes:
        if not address:
            return b""
        for size in (256, _PATH_BYTES):
            path, end, _ = os.pread(self.memory, size, address).partition(b"\0")
            if end:
                return path
        raise OSError(errno.ENAMETOOLONG, "")

    def _open(self, folder: int, path: bytes, flags: int) -> int:
        """Open the path as the guest would resolve it. It is closed when the call is answered."""
        start = WORKING_FOLDER
        if not path.startswith(b"/"):
            start = self._open_descriptor(ctypes.c_int(folder).value)
            if not path and flags & _EMPTY_PATH:
                return start
        self._opened.append(locate(start, path, self.user, follow=not flags & _NO_FOLLOW))
        return self._opened[-1]

    def _open_descriptor(self, number: int) -> int:
        link = "cwd" if number == WORKING_FOLDER else f"fd/{number}"
        try:
            self._opened.append(os.open(f"{self.pid}/{link}", os.O_PATH))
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


def locate(folder: int, path: bytes, user: int | None, *, follow: bool) -> int:
    """A descriptor that only names the file."""
    if user is None:
        return libc.locate(folder, path, follow=follow)
    # A view has no /proc to beware of, and its kernel may lack `openat2`.
    return os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW), dir_fd=folder)


def _name_of(descriptor: int) -> str:
    return f"self/fd/{descriptor}"


# Each takes the supervisor and the call's six arguments.
CALLS: dict[str, Callable[..., Any]] = {
    "stat": lambda self, path, result, *_: self.stat(WORKING_FOLDER, path, result, 0),
    "lstat": lambda self, path, result, *_: self.stat(WORKING_FOLDER, path, result, _NO_FOLLOW),
    "fstat": lambda self, file, result, *_: self.stat(file, None, result, _EMPTY_PATH),
    "newfstatat": lambda self, *arguments: self.stat(*arguments[:4]),
    "chmod": lambda self, path, mode, *_: self.chmod(WORKING_FOLDER, path, mode),
    "fchmod": lambda self, file, mode, *_: self.chmod(file, None, mode),
    "fchmodat": lambda self, *arguments: self.chmod(*arguments[:3]),
    "utimensat": lambda self, *arguments: self.utime(*arguments[:4]),
    "rename": lambda self, old, new, *_: self.rename(WORKING_FOLDER, old, WORKING_FOLDER, new),
    "renameat": lambda self, *arguments: self.rename(*arguments[:4]),
    "renameat2": lambda self, *arguments: self.rename(*arguments[:5]),
    "mmap": lambda self, *_: self.make_room_for_stack(),
}
