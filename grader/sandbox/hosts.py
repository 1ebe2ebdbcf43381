"""Where guests come from: forked from a nursery and confined, or started as plain children."""

import os
import queue
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO, Any, Protocol

import msgspec

import grader
from grader.errors import GraderError, UsageError
from grader.sandbox.folder import Contents
from grader.sandbox.guest import Guest, ProcessGuest
from grader.sandbox.protocol import Greeting, Settings
from grader.sandbox.watchdog import TICK

_CHUNK = 1 << 16
_PASSED_ON = (
    *("OPENBLAS_", "MKL_", "BLIS_", "NPY_", "LD_LIBRARY_PATH"),
    # Windows has no other way to tell a library, as it is imported, where things are.
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    "PROCESSOR_ARCHITE",
)
_ONE_THREAD = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_UNSUPERVISED = (
    "Warning: on this machine {}, so student code can see when library files were last read, and "
    "could pass hidden inputs on that way. See docs/security.md."
)


class NoSandbox(UsageError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"Student code cannot be confined on this machine: {reason}. Grade on Linux 5.13 or "
            "later with Landlock (WSL 2, a Linux container or a CI runner will do). "
            "`grade` and `batch` also take --no-sandbox, which runs it with all your own rights."
        )


class Host(Protocol):
    def start_guest(self, contents: Contents) -> Guest:
        """A fresh guest, with these in its scratch folder."""

    def close(self) -> None: ...


def open_host(
    settings: Settings,
    *,
    confined: bool | None,
    private: Sequence[Path] = (),
    meanwhile: Callable[[], object] = lambda: None,
) -> Host:
    """`confined=None` confines where the machine can. `meanwhile` runs while the host warms up."""
    try:
        if confined is not False:
            with ExitStack() as on_failure:
                sandbox = on_failure.enter_context(closing(Sandbox(settings)))
                meanwhile()
                sandbox.wait_until_ready(private)
                on_failure.pop_all()
                return sandbox
    except NoSandbox:
        if confined:
            raise
    return PlainChildren(settings)


def _start(script: str, settings: Settings, **options: Any) -> "subprocess.Popen[bytes]":
    """A new interpreter that inherits no secret, and never imports from the working folder."""
    environment = {name: it for name, it in os.environ.items() if name.startswith(_PASSED_ON)}
    search = [str(Path(it).parents[1]) for it in (grader.__file__, msgspec.__file__)]
    environment |= dict.fromkeys(_ONE_THREAD, "1") | {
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
    path = Path(__file__).with_name(script)
    command = [sys.executable, "-P", str(path), msgspec.json.encode(settings).decode()]
    return subprocess.Popen(command, env=environment, **options)


def _read_greeting(line: bytes) -> Greeting:
    if not line:
        raise GraderError("The interpreter for student code did not start.")
    greeting = msgspec.json.decode(line, type=Greeting)
    if library := greeting.missing_library:
        raise UsageError(f"The course needs the library `{library}`. Install it beside the grader.")
    return greeting


class Sandbox:
    """Confined guests, forked from a warm nursery."""

    def __init__(self, settings: Settings) -> None:
        if sys.platform != "linux":
            raise NoSandbox("it does not run Linux")
        self._settings = settings
        self._folder = ""
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # In its own session, it survives Ctrl-C for long enough to clean up.
            self._nursery = _start(
                "nursery.py", settings, stdin=theirs, cwd="/", start_new_session=True
            )

    def wait_until_ready(self, private: Sequence[Path]) -> None:
        greeting = _read_greeting(self._control.recv(_CHUNK))
        self._folder = greeting.folder
        if greeting.unconfinable:
            raise NoSandbox(greeting.unconfinable)
        if greeting.unsupervised:
            print(_UNSUPERVISED.format(greeting.unsupervised), file=sys.stderr)
        for path in private:
            for library in filter(path.resolve().is_relative_to, greeting.readable):
                raise UsageError(f"Student code may read {library}, so move {path} out of it.")

    def start_guest(self, contents: Contents) -> Guest:
        ours, theirs = socket.socketpair()
        with theirs:
            pid, scratch, is_confined = self._tell_nursery(b"fork", theirs.fileno())
        process = Forked(ours, pid, scratch, lambda: int(self._tell_nursery(b"%d" % pid)))
        if not is_confined:
            process.end()
            raise GraderError("A guest could not confine itself, so no student code was run.")
        ours.settimeout(TICK)
        return ProcessGuest(process, self._settings.limits, contents)

    def _tell_nursery(self, message: bytes, *descriptors: int) -> Any:
        with suppress(OSError):
            socket.send_fds(self._control, [message], descriptors)
            if reply := self._control.recv(_CHUNK):
                return msgspec.json.decode(reply)
        raise GraderError("The sandbox's parent process has died.")

    def close(self) -> None:
        self._control.close()
        if self._nursery.wait() and self._folder:  # it was killed before it could clear up
            shutil.rmtree(self._folder, ignore_errors=True)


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
            return self._channel.recv(_CHUNK)
        except TimeoutError:
            return None
        except ConnectionError:
            return b""

    def end(self) -> int:
        with self._channel:
            return self._end()


class PlainChildren:
    """Guests without confinement, for the user's own code. Works on every system."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._spare = _Child(settings)

    def start_guest(self, contents: Contents) -> Guest:
        child, self._spare = self._spare, _Child(self._settings)
        child.wait_until_ready()
        return ProcessGuest(child, self._settings.limits, contents)

    def close(self) -> None:
        self._spare.end()


class _Child:
    def __init__(self, settings: Settings) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True)
        self.scratch = self._folder.name
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self._child = _start("child.py", settings, cwd=self.scratch, **pipes)
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.pid = self._child.pid

    def wait_until_ready(self) -> None:
        # On Windows, a virtual environment's python.exe only launches the real process.
        self.pid = _read_greeting(self._replies.readline()).pid
        # Windows cannot wait on a pipe with a time limit, but a thread can do the waiting.
        threading.Thread(target=self._pump, args=[self._replies], daemon=True).start()

    def _pump(self, replies: IO[bytes]) -> None:
        with suppress(OSError, ValueError):
            while chunk := replies.read(_CHUNK):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def write(self, data: memoryview) -> int:
        return self._requests.write(data)

    def read(self) -> bytes | None:
        try:
            return self._chunks.get(timeout=TICK)
        except queue.Empty:
            return None

    def end(self) -> int:
        with self._child:
            self._child.kill()
        self._folder.cleanup()
        return self._child.returncode
