"""A user of its own for each guest, which root can give where there is no Landlock."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from grader.sandbox.backends.linux import libc

# Above ordinary accounts, and within the 65,536 ids that a rootless container has.
_IDS = range(60_706, 65_520)
_CAPABILITIES = {
    "CAP_CHOWN": 0,
    "CAP_DAC_OVERRIDE": 1,
    "CAP_FOWNER": 3,
    "CAP_KILL": 5,
    "CAP_SETGID": 6,
    "CAP_SETUID": 7,
    "CAP_SYS_CHROOT": 18,
    "CAP_MKNOD": 27,
}
_make_dumpable = libc.prctl(libc.PR_SET_DUMPABLE, 1)


def require_root() -> None:
    """Raise OSError, with the cause, unless this process can give guests users and a view."""
    if os.geteuid():
        raise OSError("the grader is not root")
    if lacking := [name for name, bit in _CAPABILITIES.items() if not libc.has_capability(bit)]:
        raise OSError(f"root lacks {', '.join(lacking)}")
    try:
        os.setgroups([])
        with acting_as(_IDS[-1]):
            pass
    except OSError as fault:
        raise OSError(f"root cannot change to another user ({fault.strerror})") from None


class Users:
    """Hands out ids. A lock on one byte of a file keeps each from other fork servers."""

    def __init__(self, locks: str) -> None:
        self._locks = os.open(locks, os.O_RDWR | os.O_CREAT, 0o600)
        self._untried = iter(_IDS)
        self._free: list[int] = []

    def take(self) -> int:
        if self._free:
            return self._free.pop()
        for user in self._untried:
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, user)
                return user
        raise OSError("every user for guests is taken")

    def give_back(self, user: int) -> None:
        self._free.append(user)


def become(user: int) -> None:
    """Leave root for good."""
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    libc.make(_make_dumpable)  # or the supervisor could not look into this process


@contextmanager
def acting_as(user: int | None) -> Iterator[None]:
    """Take a guest's ids, if it has its own: a container's root may not look into other users."""
    if user is None:
        yield
        return
    try:
        os.setresgid(user, user, 0)
        os.setresuid(user, user, 0)
        libc.regain_capabilities()
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
