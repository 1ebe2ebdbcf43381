"""What every backend offers, and what they share."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import msgspec

import grader
from grader.errors import GraderError, UsageError
from grader.sandbox import HUGE_BUFFERS, ONE_THREAD
from grader.sandbox.client import FolderContents, GuestClient
from grader.sandbox.protocol import Handshake, Settings

CHUNK_BYTES = 1 << 16
_PASSED_ON = (
    *("OPENBLAS_", "MKL_", "BLIS_", "NPY_", "LD_LIBRARY_PATH", "GRADER_CACHE"),
    # Windows has no other way to tell a library, as it is imported, where things are.
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    "PROCESSOR_ARCHITE",
)


class NoSandbox(UsageError):
    """Its argument is the cause."""

    def __str__(self) -> str:
        return (
            f"Student code cannot be confined on this machine: {self.args[0]}. Grade on Linux 5.13 "
            "or later with Landlock (WSL 2 or a CI runner will do), or as root in a container (see "
            "docs/container.md). `grade` and `batch` also take --no-sandbox, which runs it with "
            "all your own rights."
        )


class Backend(Protocol):
    def start_guest(self, contents: FolderContents) -> GuestClient:
        """A fresh guest, whose scratch folder holds `contents`."""

    def close(self) -> None: ...


def start_interpreter(
    script: str, settings: Settings, *arguments: str, **options: Any
) -> "subprocess.Popen[bytes]":
    """A new interpreter that inherits no secret, and never imports from the working folder."""
    environment = {name: text for name, text in os.environ.items() if name.startswith(_PASSED_ON)}
    search = [str(Path(file).parents[1]) for file in (grader.__file__, msgspec.__file__)]
    environment |= ONE_THREAD | HUGE_BUFFERS
    environment |= {
        "PYTHONPATH": os.pathsep.join([os.environ.get("PYTHONPATH", search[1]), *search]),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "LD_BIND_NOW": "1",  # or every guest would look up the same symbols again
        "MALLOC_ARENA_MAX": "1",  # or each thread would reserve 64 MB of the memory limit
        "JOBLIB_MULTIPROCESSING": "0",  # scikit-learn's `n_jobs` then means threads
        "LOGNAME": "student",  # for `getpass`, which cannot read the list of users
        "MPLBACKEND": "Agg",
        "TMPDIR": tempfile.gettempdir(),
    }
    path = Path(__file__).parents[1] / script
    command = [sys.executable, "-P", str(path), msgspec.json.encode(settings).decode()]
    return subprocess.Popen([*command, *arguments], env=environment, **options)


def read_handshake(line: bytes) -> Handshake:
    if not line:
        raise GraderError("The interpreter for student code did not start.")
    handshake = msgspec.json.decode(line, type=Handshake)
    if library := handshake.missing_library:
        raise UsageError(f"The course needs the library `{library}`. Install it beside the grader.")
    return handshake


class Forked:
    """A process at the other end of a socket. `end` kills it and gives its exit code."""

    def __init__(
        self, channel: socket.socket, pid: int, scratch: str, end: Callable[[], int]
    ) -> None:
        self._end = end
        self._channel = channel
        self.pid = pid
        self.scratch = scratch

    def write(self, data: memoryview) -> int:
        try:
            return self._channel.send(data)
        except TimeoutError:
            return 0

    def read(self) -> bytes | None:
        try:
            return self._channel.recv(CHUNK_BYTES)
        except TimeoutError:
            return None
        except ConnectionError:
            return b""

    def end(self) -> int:
        with self._channel:
            return self._end()
