"""Confine a guest before it sees student code: its files, system calls and resource limits."""

import _socket
import os
import re
import resource
import signal
import site
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from grader import limits
from grader.sandbox.backends.linux import libc, supervisor
from grader.sandbox.backends.linux.landlock import FileRules
from grader.sandbox.backends.linux.seccomp import HANDOVER, SyscallRules
from grader.sandbox.protocol import Settings

CHANNEL = 3
_LISTENER = 4  # the lowest free descriptor, which seccomp therefore takes
_SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /dev/urandom /etc/localtime
    /usr/share/zoneinfo /usr/share/fonts /usr/local/share/fonts /etc/os-release
"""
# `mimetypes` fails if one of these exists and cannot be read.
_MIME_TYPES = """
    /etc /etc/httpd /etc/httpd/conf /etc/apache /etc/apache2 /usr/local/etc
    /usr/local/etc/httpd/conf /usr/local/lib/netscape
"""
# The templates hold the worked exercise, which is part of every course that `init` has made.
_TEMPLATES = "grader/authoring/templates"
_ARCHIVES = (".whl", ".egg", ".zip", ".tar.gz")
# In a package's list of its files, what it has put directly into `share/`.
_IN_SHARE = re.compile(r"^(?:\.\./)+share/[^/,]+", re.MULTILINE)


class Confinement:
    def __init__(self, settings: Settings, readable: list[Path], scratches: str) -> None:
        """`scratches` holds the folders of all guests."""
        self._handover: _socket.socket
        self._placeholder = os.open(os.devnull, os.O_RDONLY)
        os.dup2(self._placeholder, HANDOVER, inheritable=False)  # nothing else may take its number
        # Landlock and seccomp both require this, and every guest inherits it.
        libc.make(libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1))
        self._files = FileRules(readable)
        calls = [*supervisor.CALLS]
        if self._files.can_move_between_folders:
            calls = [name for name in calls if not name.startswith("rename")]
        self._syscalls = SyscallRules(calls)
        self.obstacle = supervisor.obstacle(self._syscalls.enforce)
        if self.obstacle:
            self._syscalls = SyscallRules([])
        self.call_names = self._syscalls.names

        hidden = _hidden_paths(readable)
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        memory = in_use + settings.limits.memory_mb * limits.MB
        self._steps = [
            # It must not outlive the fork server.
            libc.prctl(libc.PR_SET_PDEATHSIG, signal.SIGKILL),
            # Root could otherwise raise its limits and ignore file modes.
            libc.drop_capabilities,
            # Libraries to read, one folder to write. This also hides /proc, and so the judge.
            self._files.enforce,
            *([self._files.hiding(hidden, readable, scratches)] if hidden else []),
            # An open descriptor would bypass those rules.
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
        if self.obstacle:
            return [libc.prepare("write", HANDOVER, b"\n", 1)]
        return [libc.send_descriptor(HANDOVER, _LISTENER), libc.prepare("close", _LISTENER)]

    def prepare(self, scratch: str) -> None:
        """In the fork server, before each fork."""
        self._files.renew(scratch)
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


def readable_paths(libraries: list[str]) -> list[Path]:
    """What a guest may read. Not all of `sys.path`: an editable install puts a course on it."""
    packages = site.getsitepackages()
    packages += [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    paths = [*_SYSTEM.split(), *(f"{folder}/mime.types" for folder in _MIME_TYPES.split())]
    paths += [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *packages]
    paths += _shared_data(packages)
    for library in ("numpy", *libraries):
        paths += getattr(sys.modules.get(library.partition(".")[0]), "__path__", [])
    found = {Path(path).resolve() for path in paths if os.path.exists(path)}
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _shared_data(packages: list[str]) -> list[str]:
    """The environment's `share/`. Where other programs use it too, only the packages' files."""
    home = os.path.expanduser("~")
    if os.path.normpath(sys.prefix) not in ("/", "/usr", "/usr/local", home, f"{home}/.local"):
        return [f"{sys.prefix}/share"]
    found = set()
    for folder in packages:
        for record in Path(folder).glob("*.dist-info/RECORD"):
            with suppress(OSError):
                names = _IN_SHARE.findall(record.read_text(errors="replace"))
                found |= {f"{folder}/{name}" for name in names}
    return [*found]


def _hidden_paths(readable: list[Path]) -> list[Path]:
    """What a guest may not read although it lies among the readable paths.

    Another Python on the machine, such as the base of this one, may have the grader too.
    """
    found = [Path(__file__).parents[4] / _TEMPLATES]
    for path in filter(os.path.isdir, readable):
        for folder in (path, *path.glob("*-packages"), *path.glob("python*/*-packages")):
            found += filter(os.path.exists, [folder / _TEMPLATES])
            found += (
                file for file in folder.glob("rectify?grader*") if file.name.endswith(_ARCHIVES)
            )
    resolved = {path.resolve() for path in found}
    return sorted(path for path in resolved if any(map(path.is_relative_to, readable)))
