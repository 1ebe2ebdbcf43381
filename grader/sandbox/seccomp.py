"""seccomp: which system calls a guest may make. All others fail with "permission denied"."""

import ctypes
import errno
import os
import struct
from contextlib import suppress
from typing import Any

from grader.sandbox.kernel import PR_SET_SECCOMP, prctl

_FILTER_MODE = 2
_CLONE_THREAD = 0x10000

# Absent on purpose: sockets, new processes, signals, chmod, chown, links, locks, shared memory,
# ioctl, io_uring and truncation by name. Landlock covers those only in part, or not at all.
_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir unlink unlinkat rmdir rename renameat renameat2
    brk mmap munmap mremap mprotect madvise
    futex set_robust_list rseq sched_yield sched_getaffinity
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm setitimer
    clock_gettime clock_getres gettimeofday time times getrusage nanosleep clock_nanosleep
    poll ppoll select pselect6 pause
    getpid gettid getuid geteuid getgid getegid getrlimit getrandom uname sysinfo exit exit_group
"""


class SyscallRules:
    """Compiled once in the nursery. Raises OSError without libseccomp."""

    def __init__(self) -> None:
        code = _compile()
        self._code = ctypes.create_string_buffer(code, len(code))
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(self._code))
        self.enforce = prctl(PR_SET_SECCOMP, _FILTER_MODE, program)


def _compile() -> bytes:
    """In a child, since each library that the nursery loads makes every fork slower."""
    ours, theirs = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            _build_filter().export_bpf(os.fdopen(theirs, "wb"))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(theirs)
    with os.fdopen(ours, "rb") as pipe:
        code = pipe.read()
    if os.waitpid(pid, 0)[1]:
        raise OSError("libseccomp is not installed (on Debian: libseccomp2)")
    return code


def _build_filter() -> Any:
    import fcntl

    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EACCES))

    # A tree, not a list: the kernel tries the filter on every call's number as it installs it.
    with suppress(OSError):  # before libseccomp 2.5
        rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)

    def allow(name: str, *conditions: tuple[int, int, int]) -> None:
        """Each condition is an argument's index, a mask, and what the masked bits must be."""
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            tests = (
                seccomp.Arg(at, seccomp.MASKED_EQ, mask, bits) for at, mask, bits in conditions
            )
            rules.add_rule(seccomp.ALLOW, name, *tests)

    every_bit = 2**64 - 1
    for name in _ALLOWED.split():
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, opening read-only with O_TRUNC empties a file that Landlock protects.
        allow(name, (flags, os.O_TRUNC, 0))
        allow(name, (flags, os.O_ACCMODE, os.O_WRONLY))
        allow(name, (flags, os.O_ACCMODE, os.O_RDWR))
    for name, mode in (("mkdir", 1), ("mkdirat", 2)):
        allow(name, (mode, 0o700, 0o700))  # or we could neither measure nor remove it
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", (1, every_bit, command))  # F_SETOWN would signal other processes
    allow("prlimit64", (0, every_bit, 0), (2, every_bit, 0))  # read its own limits
    allow("clone", (0, _CLONE_THREAD, _CLONE_THREAD))
    # Its flags are out of a filter's sight; this answer makes libc use `clone`.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    return rules
