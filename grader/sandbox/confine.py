"""Everything that a guest gives up before it sees student code."""

import os
import resource
import signal
import site
import sys
import sysconfig
from pathlib import Path

from grader import limits
from grader.sandbox import kernel
from grader.sandbox.landlock import FileRules
from grader.sandbox.protocol import Settings
from grader.sandbox.seccomp import SyscallRules

CHANNEL = 3

_SYSTEM = "/lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /usr/share/zoneinfo /usr/share/fonts"


def readable_paths(libraries: list[str]) -> list[Path]:
    """Installed libraries only. Not `sys.path`: an editable install puts a course on it."""
    paths = [*_SYSTEM.split(), sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib"]
    paths += site.getsitepackages()
    paths += [it for it in sys.path if it.endswith(("site-packages", "dist-packages"))]
    for library in ("numpy", *libraries):
        paths += getattr(sys.modules.get(library.partition(".")[0]), "__path__", [])
    found = {Path(path).resolve() for path in paths if Path(path).exists()}
    return sorted(path for path in found if found.isdisjoint(path.parents))


class Confinement:
    def __init__(self, settings: Settings, readable: list[Path]) -> None:
        self._files = FileRules(readable)
        self._syscalls = SyscallRules()
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        wanted = {
            resource.RLIMIT_AS: in_use + settings.limits.memory_mb * limits.MB,
            resource.RLIMIT_FSIZE: settings.limits.scratch_mb * limits.MB,
            resource.RLIMIT_NOFILE: limits.OPEN_FILES,
            resource.RLIMIT_CORE: 1,  # unlike 0, this also keeps crash reporters away
        }
        # Landlock and seccomp both require this, and every guest inherits it.
        kernel.make(kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1))
        self._steps = [
            # It must not outlive the nursery.
            kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL),
            # Root could otherwise raise its limits and ignore file modes.
            kernel.drop_capabilities,
            # Libraries to read, one folder to write. This also hides /proc, and so the judge.
            self._files.enforce,
            # An open descriptor would bypass those rules.
            kernel.close_from(CHANNEL + 1),
            *(kernel.set_limit(kind, _within_hard_limit(kind, it)) for kind, it in wanted.items()),
            # Last, because it forbids most of the above.
            self._syscalls.enforce,
        ]

    def prepare(self, scratch: str) -> None:
        """In the nursery, before each fork."""
        self._files.renew(scratch)

    def enter(self, channel: int) -> None:
        """Confine this process for good. Its channel to the judge becomes descriptor 3."""
        os.dup2(channel, CHANNEL)
        for step in self._steps:
            kernel.make(step)


def _within_hard_limit(kind: int, wanted: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
