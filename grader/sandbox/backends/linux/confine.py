"""Confine a guest before it sees student code: its files, system calls and resource limits."""

import _socket
import os
import resource
import signal
from pathlib import Path

from grader import limits
from grader.sandbox.backends.linux import libc, supervisor, tracer
from grader.sandbox.backends.linux.file_access import FileAccess
from grader.sandbox.backends.linux.seccomp import HANDOVER
from grader.sandbox.protocol import Settings

CHANNEL = 3
_LISTENER = 4  # the lowest free descriptor, which seccomp therefore takes


class Confinement:
    def __init__(self, settings: Settings, files: FileAccess) -> None:
        self._handover: _socket.socket
        self._placeholder = os.open(os.devnull, os.O_RDONLY)
        os.dup2(self._placeholder, HANDOVER, inheritable=False)  # nothing else may take its number
        self._syscalls = files.supervision.rules
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        memory = in_use + settings.limits.memory_mb * limits.MB
        self._steps = [
            *([tracer.restore_signals] if self._syscalls.pause == "ptrace" else []),
            *files.steps,
            # It must not outlive the fork server. A change of user would undo this.
            libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL),
            # Root could otherwise raise its limits and ignore file modes.
            libc.drop_capabilities,
            # An open descriptor would bypass the rules for files.
            libc.close_between(CHANNEL + 1, HANDOVER - 1),
            libc.close_between(HANDOVER + 1),
            # Standard streams of its own, since the flags of shared ones could carry a message.
            libc.close_between(0, 2),
            libc.prepare("open", os.fsencode(os.devnull), os.O_RDWR),
            libc.prepare("dup2", 0, 1),
            libc.prepare("dup2", 0, 2),
            _limit(resource.RLIMIT_AS, memory, room=supervisor.ALL_STACKS_BYTES),
            _limit(resource.RLIMIT_FSIZE, settings.limits.scratch_mb * limits.MB),
            _limit(resource.RLIMIT_CORE, 1),  # unlike 0, this also keeps crash reporters away
            # Late, because it forbids most of the above.
            self._syscalls.enforce,
            # The fork server answers the supervised calls. The guest must not be able to.
            *self._hand_over(),
            libc.prepare("close", HANDOVER),
            # After the handover: this also limits the descriptors that one user has in transit.
            _limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES),
        ]

    def _hand_over(self) -> list[libc.Prepared]:
        """Tell the fork server that the guest is confined, and pass it the seccomp listener."""
        if self._syscalls.pause != "listener":
            return [libc.prepare("write", HANDOVER, b"\n", 1)]
        return [libc.send_descriptor(HANDOVER, _LISTENER), libc.prepare("close", _LISTENER)]

    def prepare(self) -> None:
        """In the fork server, before each fork."""
        self._handover, theirs = _socket.socketpair()  # `socket`'s wrappers slow each fork
        libc.move_descriptor(theirs.detach(), HANDOVER)

    def enter(self, channel: int) -> None:
        """Confine this process for good. Its channel to the judge becomes descriptor 3."""
        os.dup2(channel, CHANNEL)
        for step in self._steps:
            libc.make(step)

    def wait_for_guest(self) -> tuple[bool, int | None]:
        """In the fork server, after each fork: whether the guest is confined, and its listener.

        The guest reports this before any student code runs in it, so it can be trusted.
        """
        os.dup2(self._placeholder, HANDOVER, inheritable=False)
        said, listener = libc.receive(self._handover)
        self._handover.close()
        return bool(said), listener


def _limit(kind: int, wanted: int, room: int = 0) -> libc.Prepared:
    """A resource limit that the supervisor can later raise by up to `room`."""
    hard = resource.getrlimit(kind)[1]
    most = wanted + room if hard == resource.RLIM_INFINITY else min(wanted + room, hard)
    return libc.set_limit(kind, min(wanted, most), most)
