"""Play other machines, by taking capabilities and system calls from our own child.

`python machines.py NAME COMMAND...` runs a command as on that machine.
"""

import ctypes
import errno
import os
import sys

_LANDLOCK, _CLOSE_RANGE, _OPENAT2 = 444, 436, 437
_DROP_FROM_BOUNDING_SET, _NEW_LISTENER = 24, 8
_SETUID = 7
DOCKERS_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31}

# What each lacks. Under root, all have only Docker's default capabilities.
MACHINES = {
    "container": [],
    "no-landlock": [_LANDLOCK],
    "old-kernel": [_LANDLOCK, _CLOSE_RANGE, _OPENAT2, "listener"],
    "no-listener": ["listener"],
    "no-supervisor": ["listener", "ptrace"],
    "no-sandbox": [_LANDLOCK, "users"],
}
IS_ROOT = sys.platform == "linux" and os.geteuid() == 0
HAS_LANDLOCK = sys.platform == "linux" and ctypes.CDLL(None).syscall(_LANDLOCK, 0, 0, 1) > 0


def on(machine, *command):
    return [sys.executable, "-P", __file__, machine, *map(str, command)]


def _become(lacks):
    import pyseccomp as seccomp

    kept = DOCKERS_CAPABILITIES - ({_SETUID} if "users" in lacks else set())
    for capability in set(range(64)) - kept:
        ctypes.CDLL(None).prctl(_DROP_FROM_BOUNDING_SET, capability, 0, 0, 0)
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for call in lacks:
        if call == "listener":
            flag = seccomp.Arg(1, seccomp.MASKED_EQ, _NEW_LISTENER, _NEW_LISTENER)
            rules.add_rule(seccomp.ERRNO(errno.EINVAL), "seccomp", flag)
        elif call != "users":
            rules.add_rule(seccomp.ERRNO(errno.ENOSYS), call)
    rules.load()


if __name__ == "__main__":
    _become(MACHINES[sys.argv[1]])
    os.execvp(sys.argv[2], sys.argv[2:])
