"""Guests as plain child processes, for the user's own code."""

import queue
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import IO

from grader.sandbox.backends.base import CHUNK_BYTES, read_handshake, start_interpreter
from grader.sandbox.client import FolderContents, GuestClient, ProcessClient
from grader.sandbox.protocol import Settings
from grader.sandbox.watchdog import TICK


class UnconfinedBackend:
    """Guests without confinement, for the user's own code. Works on every system."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._spare = _Child(settings)

    def start_guest(self, contents: FolderContents) -> GuestClient:
        child, self._spare = self._spare, _Child(self._settings)
        child.wait_until_ready()
        return ProcessClient(child, self._settings.limits, contents)

    def close(self) -> None:
        self._spare.end()


class _Child:
    def __init__(self, settings: Settings) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True)
        self.scratch = self._folder.name
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        self._child = start_interpreter("guest/main.py", settings, cwd=self.scratch, **pipes)
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.pid = self._child.pid

    def wait_until_ready(self) -> None:
        # On Windows, a virtual environment's python.exe only launches the real process.
        self.pid = read_handshake(self._replies.readline()).pid
        # Only the thread may close this pipe, or it could read from the next one with that number.
        self._child.stdout = None
        # Windows cannot wait on a pipe with a time limit, but a thread can do the waiting.
        threading.Thread(target=self._pump, args=[self._replies], daemon=True).start()

    def _pump(self, replies: IO[bytes]) -> None:
        with suppress(OSError), replies:
            while chunk := replies.read(CHUNK_BYTES):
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
