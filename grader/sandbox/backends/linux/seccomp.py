"""seccomp: which system calls a guest may make. All others fail with "permission denied"."""

import ctypes
import errno
import marshal
import os
import struct
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Literal

from grader import limits
from grader.sandbox.backends.linux.libc import syscall

# The only descriptor on which `sendmsg` works. Once closed, the limit on open files keeps a guest
# from having it again. So it cannot use up the descriptors in transit, a limit that guests share.
HANDOVER = limits.OPEN_FILES

# How a supervised call waits for the fork server.
Pause = Literal["listener", "ptrace"]

_SET_FILTER, _NEW_LISTENER = 1, 8
_PAUSES = {"listener": 0x7FC00000, "ptrace": 0x7FF00000, None: 0}
# Otherwise a signal could end a call whose result the supervisor is about to write into the guest.
_WAIT_FOR_ANSWER = 32
_CLONE_THREAD, _MAP_STACK = 0x10000, 0x20000
_EVERY_BIT = 2**64 - 1

# Absent on purpose: network sockets, new processes, signals, chown, links, shared memory,
# io_uring and truncation by name. Landlock covers those only in part, or not at all.
_ALLOWED = """
    read readv pread64 preadv write writev pwrite64 pwritev lseek ftruncate fsync fdatasync
    close dup dup2 dup3 access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir unlink unlinkat rmdir
    brk munmap mremap mprotect madvise msync
    futex set_robust_list rseq sched_yield sched_getaffinity
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm getitimer setitimer
    clock_gettime clock_getres gettimeofday time times getrusage nanosleep clock_nanosleep
    poll ppoll select pselect6 pause epoll_create1 epoll_ctl epoll_wait epoll_pwait
    pipe pipe2 eventfd2 sendto recvfrom shutdown getsockname getpeername
    getpid getppid gettid getuid geteuid getgid getegid getgroups getrlimit getrandom uname sysinfo
    exit exit_group
"""
_ALLOWED_UNLESS_SUPERVISED = "stat lstat fstat newfstatat rename renameat renameat2 mmap"
_EXTENDED_ATTRIBUTES = "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr"


class SyscallRules:
    """Compiled once in the fork server. Raises OSError, with the cause, if that fails.

    With a listener, `enforce` returns the descriptor on which the `supervised` calls wait.
    """

    def __init__(self, supervised: Collection[str], pause: Pause | None) -> None:
        self.pause = pause
        code, numbers = _compile_in_child(supervised, _PAUSES[pause])
        self.names = {number: name for name, number in numbers.items()}
        self._code = ctypes.create_string_buffer(code, len(code))
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(self._code))
        flags = _NEW_LISTENER if pause == "listener" else 0
        # Does the kernel know this flag (5.19)? If so, it goes on to object to the null address.
        syscall(numbers["seccomp"], _SET_FILTER, flags | _WAIT_FOR_ANSWER, 0)()
        if ctypes.get_errno() == errno.EFAULT:
            flags |= _WAIT_FOR_ANSWER
        self.enforce = syscall(numbers["seccomp"], _SET_FILTER, flags, program)


def _compile_in_child(supervised: Collection[str], pause: int) -> tuple[bytes, dict[str, int]]:
    """Compile in a child: each library that the fork server loads makes every fork slower."""
    ours, theirs = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            with os.fdopen(theirs, "wb") as pipe:
                try:
                    marshal.dump(_compile(supervised, pause), pipe)
                except Exception as error:
                    marshal.dump(_cause(error), pipe)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(theirs)
    with os.fdopen(ours, "rb") as pipe:
        reply = pipe.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
        raise OSError(f"the process that compiles the seccomp filter ended with status {status}")
    compiled: str | tuple[bytes, dict[str, int]] = marshal.loads(reply)
    if isinstance(compiled, str):
        raise OSError(compiled)
    return compiled


def _cause(error: Exception) -> str:
    if "Unable to find libseccomp" in str(error):
        return "libseccomp was not found (on Debian: libseccomp2)"
    return f"the seccomp filter did not compile ({type(error).__name__}: {error})"


def _compile(supervised: Collection[str], pause: int) -> tuple[bytes, dict[str, int]]:
    """The filter, and this architecture's numbers of the calls that we need by number."""
    import tempfile

    import pyseccomp as seccomp

    with tempfile.TemporaryFile() as file:
        _build_filter(supervised, pause).export_bpf(file)
        file.seek(0)
        code = file.read()
    names = ["seccomp", *supervised]
    return code, {name: seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) for name in names}


def _build_filter(supervised: Collection[str], pause: int) -> Any:
    import fcntl
    import resource
    import socket
    import termios

    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EACCES))

    # Compile to a binary tree, which the kernel installs faster than a list.
    with suppress(OSError):  # before libseccomp 2.5
        rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)

    def add(action: int, name: str, *conditions: tuple[int, int, int]) -> None:
        """Each condition is an argument's index, a mask, and what the masked bits must be."""
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
            tests = (
                seccomp.Arg(at, seccomp.MASKED_EQ, mask, bits) for at, mask, bits in conditions
            )
            rules.add_rule(action, name, *tests)

    allow, pretend, absent = seccomp.ALLOW, seccomp.ERRNO(0), seccomp.ERRNO(errno.ENOSYS)
    for name in _ALLOWED.split():
        add(allow, name)
    for name in _ALLOWED_UNLESS_SUPERVISED.split():
        if name not in supervised:
            add(allow, name)
    for name in supervised:
        if name == "mmap":  # only for the stack of a thread
            add(pause, name, (3, _MAP_STACK, _MAP_STACK))
            add(allow, name, (3, _MAP_STACK, 0))
        else:
            add(pause, name)
    if not supervised:  # `shutil.copy` and `Path.touch` then work, but change no mode or time
        for name in ("chmod", "fchmod", "fchmodat", "utimensat"):
            add(pretend, name)

    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, opening read-only with O_TRUNC empties a file that Landlock protects.
        add(allow, name, (flags, os.O_TRUNC, 0))
        add(allow, name, (flags, os.O_ACCMODE, os.O_WRONLY))
        add(allow, name, (flags, os.O_ACCMODE, os.O_RDWR))
    # Without its owner's rights, a folder could be neither measured nor removed.
    for name, mode in (("mkdir", 1), ("mkdirat", 2)):
        add(allow, name, (mode, 0o700, 0o700))
    add(allow, "umask", (0, 0o700, 0))
    for name in _EXTENDED_ATTRIBUTES.split():
        add(seccomp.ERRNO(errno.ENOTSUP), name)  # the answer that `shutil.copystat` accepts

    # F_SETOWN would signal other processes.
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        add(allow, "fcntl", (1, _EVERY_BIT, command))
    add(allow, "fcntl", (1, _EVERY_BIT, fcntl.F_SETFL), (2, os.O_ASYNC, 0))
    for command in (termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX):
        add(allow, "ioctl", (1, _EVERY_BIT, command))
    # Another guest could see a real lock on a library. A lone process has nobody to lock out.
    add(allow, "fcntl", (1, _EVERY_BIT, fcntl.F_GETLK))
    for command in (fcntl.F_SETLK, fcntl.F_SETLKW):
        add(pretend, "fcntl", (1, _EVERY_BIT, command))
    add(pretend, "flock")

    # An event loop needs one. Unlike a pair for datagrams, it can reach no other address.
    add(allow, "socketpair", (0, _EVERY_BIT, socket.AF_UNIX), (1, 0xF, socket.SOCK_STREAM))
    add(allow, "sendmsg", (0, _EVERY_BIT, HANDOVER))
    add(allow, "prlimit64", (0, _EVERY_BIT, 0), (2, _EVERY_BIT, 0))  # read its own limits
    for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_STACK):  # it cannot raise a hard limit
        add(allow, "prlimit64", (0, _EVERY_BIT, 0), (1, _EVERY_BIT, kind))
    add(allow, "clone", (0, _CLONE_THREAD, _CLONE_THREAD))
    # This answer makes libc use the older call, which a filter or the supervisor understands.
    for name in ("clone3", "statx", "fchmodat2"):
        add(absent, name)
    return rules
