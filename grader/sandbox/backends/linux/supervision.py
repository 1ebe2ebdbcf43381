"""Find out how this machine can pause a guest for the supervisor."""

import ctypes
import os
import signal
from collections.abc import Collection
from dataclasses import dataclass

from grader.sandbox.backends.linux import libc, supervisor, tracer, users
from grader.sandbox.backends.linux.seccomp import Pause, SyscallRules

_LACKING = {"listener": "seccomp gives no listener", "ptrace": "seccomp cannot trace"}


@dataclass(frozen=True)
class Supervision:
    rules: SyscallRules
    # Why no call is supervised, if none is.
    obstacle: str = ""


def choose_supervision(calls: Collection[str], user: int | None = None) -> Supervision:
    """Try each way on a child, which becomes `user` as a guest would."""
    if not supervisor.IS_SUPPORTED:
        return Supervision(SyscallRules([], None), f"its architecture is {os.uname().machine}")
    ways: list[Pause] = ["listener", "ptrace"] if tracer.IS_SUPPORTED else ["listener"]
    obstacles = []
    for pause in ways:
        try:
            rules = SyscallRules(calls, pause)
        except OSError:  # libseccomp refuses what the kernel lacks. Other faults recur below.
            obstacles.append(_LACKING[pause])
            continue
        if not (obstacle := _obstacle(rules, pause, user)):
            return Supervision(rules)
        obstacles.append(obstacle)
    return Supervision(SyscallRules([], None), " and ".join(dict.fromkeys(obstacles)))


def _obstacle(rules: SyscallRules, pause: Pause, user: int | None) -> str:
    ours, theirs = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            if user is not None:
                users.become(user)
            os.write(theirs, bytes([ctypes.get_errno() if rules.enforce() < 0 else 0]))
            signal.pause()
        finally:
            os._exit(1)
    os.close(theirs)
    cause = _LACKING[pause]
    try:
        if code := int.from_bytes(os.read(ours, 1)):
            raise OSError(code, os.strerror(code))
        cause = "a process cannot look into its child"
        with users.acting_as(user):
            os.close(os.open(f"/proc/{pid}/mem", os.O_RDWR))
        os.close(supervisor.locate(libc.WORKING_FOLDER, b"/", user, follow=True))
        if pause == "ptrace":
            cause = "ptrace is forbidden"
            tracer.seize(pid, user)
    except OSError as error:
        return f"{cause} ({error.strerror})"
    finally:
        os.close(ours)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return ""
