"""The judge's side of the Linux sandbox: start the fork server, and ask it for guests."""

import os
import shutil
import socket
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import GraderError, UsageError
from grader.sandbox.backends.base import (
    CHUNK_BYTES,
    Forked,
    NoSandbox,
    read_handshake,
    start_interpreter,
)
from grader.sandbox.backends.linux.self_check import check_confinement
from grader.sandbox.client import FolderContents, GuestClient, ProcessClient
from grader.sandbox.protocol import Settings
from grader.sandbox.watchdog import TICK

_ALLOW_ACCESS_TIMES = "GRADER_ALLOW_ACCESS_TIMES"
_UNSUPERVISED = (
    "On this machine {}, so student code could pass hidden inputs on in the access times of "
    "files. Grade on another machine, or mount every file system with `noatime` and set "
    f"{_ALLOW_ACCESS_TIMES}=1. See docs/security.md."
)


class LinuxBackend:
    """Confined guests, forked from a warm fork server."""

    def __init__(self, settings: Settings, *, has_secrets: bool) -> None:
        if sys.platform != "linux":
            raise NoSandbox("it does not run Linux")
        self._settings = settings
        self._has_secrets = has_secrets
        self._folder = ""
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # In its own session, it survives Ctrl-C for long enough to clean up.
            self._fork_server = start_interpreter(
                "backends/linux/huge_pages.py",
                settings,
                *(["--secrets"] if has_secrets else []),
                stdin=theirs,
                cwd="/",
                start_new_session=True,
            )

    def wait_until_ready(self, private: Sequence[Path]) -> None:
        handshake = read_handshake(self._control.recv(CHUNK_BYTES))
        self._folder = handshake.folder
        if handshake.unconfinable:
            raise NoSandbox(handshake.unconfinable)
        must_hide = self._has_secrets and os.environ.get(_ALLOW_ACCESS_TIMES) != "1"
        if handshake.unsupervised and must_hide:
            raise UsageError(_UNSUPERVISED.format(handshake.unsupervised))
        for path in private:
            for library in filter(path.resolve().is_relative_to, handshake.readable):
                raise UsageError(f"Student code may read {library}, so move {path} out of it.")
        if os.path.islink(self._folder):  # into a view
            check_confinement(self._start, private)

    def start_guest(self, contents: FolderContents) -> GuestClient:
        return self._start(contents)[0]

    def _start(self, contents: FolderContents) -> tuple[GuestClient, str]:
        ours, theirs = socket.socketpair()
        with theirs:
            pid, scratch, user, is_confined = self._tell_fork_server(b"fork", theirs.fileno())
        process = Forked(ours, pid, scratch, lambda: int(self._tell_fork_server(b"%d" % pid)))
        if not is_confined:
            process.end()
            raise GraderError("A guest could not confine itself, so no student code was run.")
        ours.settimeout(TICK)
        guest = ProcessClient(process, self._settings.limits, contents)
        if user is not None:
            _give(scratch, user)
        return guest, scratch

    def _tell_fork_server(self, message: bytes, *descriptors: int) -> Any:
        with suppress(OSError):
            socket.send_fds(self._control, [message], descriptors)
            if reply := self._control.recv(CHUNK_BYTES):
                return msgspec.json.decode(reply)
        raise GraderError("The sandbox's parent process has died.")

    def close(self) -> None:
        self._control.close()
        if self._fork_server.wait() and self._folder:  # it ended before it could clear up
            shutil.rmtree(os.path.realpath(self._folder), ignore_errors=True)
            with suppress(OSError):
                os.unlink(self._folder)


def _give(scratch: str, user: int) -> None:
    """Make the folder, and what the judge has laid in it, the guest's own."""
    paths = [scratch]
    for path in paths:
        os.chown(path, user, user, follow_symlinks=False)
        if stat.S_ISDIR(os.lstat(path).st_mode):
            paths += (f"{path}/{name}" for name in os.listdir(path))
