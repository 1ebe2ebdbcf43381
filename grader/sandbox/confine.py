"""Everything that a guest gives up before it sees student code."""

import _socket
import os
import resource
import signal
from pathlib import Path

from grader import limits
from grader.sandbox import kernel, supervisor
from grader.sandbox.landlock import FileRules
from grader.sandbox.protocol import Settings
from grader.sandbox.readable import hidden_paths
from grader.sandbox.seccomp import HANDOVER, SyscallRules

CHANNEL = 3
_LISTENER = 4  # the lowest free descriptor, which seccomp therefore takes


class Confinement:
    def __init__(self, settings: Settings, readable: list[Path], scratches: str) -> None:
        """`scratches` holds the folders of all guests."""
        self._handover: _socket.socket
        self._placeholder = os.open(os.devnull, os.O_RDONLY)
        os.dup2(self._placeholder, HANDOVER, inheritable=False)  # nothing else may take its number
        # Landlock and seccomp both require this, and every guest inherits it.
        kernel.make(kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1))
        self._files = FileRules(readable)
        calls = [*supervisor.CALLS]
        if self._files.can_move_between_folders:
            calls = [name for name in calls if not name.startswith("rename")]
        self._syscalls = SyscallRules(calls)
        self.obstacle = supervisor.obstacle(self._syscalls.enforce)
        if self.obstacle:
            self._syscalls = SyscallRules([])
        self.call_names = self._syscalls.names

        hidden = hidden_paths(readable)
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        memory = in_use + settings.limits.memory_mb * limits.MB
        self._steps = [
            # It must not outlive the nursery.
            kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL),
            # Root could otherwise raise its limits and ignore file modes.
            kernel.drop_capabilities,
            # Libraries to read, one folder to write. This also hides /proc, and so the judge.
            self._files.enforce,
            *([self._files.hiding(hidden, readable, scratches)] if hidden else []),
            # An open descriptor would bypass those rules.
            kernel.close_between(CHANNEL + 1, HANDOVER - 1),
            kernel.close_between(HANDOVER + 1),
            # Standard streams of its own, since the flags of shared ones could carry a message.
            kernel.close_between(0, 2),
            kernel.prepare("open", os.fsencode(os.devnull), os.O_RDWR),
            kernel.prepare("dup2", 0, 1),
            kernel.prepare("dup2", 0, 2),
            _limit(resource.RLIMIT_AS, memory, room=supervisor.ALL_STACKS_BYTES),
            _limit(resource.RLIMIT_FSIZE, settings.limits.scratch_mb * limits.MB),
            _limit(resource.RLIMIT_CORE, 1),  # unlike 0, this also keeps crash reporters away
            # Late, because it forbids most of the above.
            self._syscalls.enforce,
            # The nursery answers the supervised calls. The guest must not be able to.
            *self._hand_over(),
            kernel.prepare("close", HANDOVER),
            # After the handover, because it also bounds the descriptors that a user has under way.
            _limit(resource.RLIMIT_NOFILE, limits.OPEN_FILES),
        ]

    def _hand_over(self) -> list[kernel.Prepared]:
        if self.obstacle:
            return [kernel.prepare("write", HANDOVER, b"\n", 1)]
        return [kernel.send_descriptor(HANDOVER, _LISTENER), kernel.prepare("close", _LISTENER)]

    def prepare(self, scratch: str) -> None:
        """In the nursery, before each fork."""
        self._files.renew(scratch)
        self._handover, theirs = _socket.socketpair()  # without the wrappers, which cost pages
        kernel.move_descriptor(theirs.detach(), HANDOVER)

    def enter(self, channel: int) -> None:
        """Confine this process for good. Its channel to the judge becomes descriptor 3."""
        os.dup2(channel, CHANNEL)
        for step in self._steps:
            kernel.make(step)

    def wait_for_guest(self) -> tuple[bool, int | None]:
        """In the nursery, after each fork: whether the guest is confined, and its listener if any.

        It says so before any student code arrives, so it can be believed.
        """
        os.dup2(self._placeholder, HANDOVER, inheritable=False)
        said, listener = kernel.receive(self._handover)
        self._handover.close()
        return bool(said), listener


def _limit(kind: int, wanted: int, room: int = 0) -> kernel.Prepared:
    """The supervisor can raise it by `room`."""
    hard = resource.getrlimit(kind)[1]
    most = wanted + room if hard == resource.RLIM_INFINITY else min(wanted + room, hard)
    return kernel.set_limit(kind, min(wanted, most), most)
