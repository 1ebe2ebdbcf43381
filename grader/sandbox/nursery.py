"""The warm parent of all guests. It holds numpy, and never a test, a reference or a submission.

The judge sends a socket to have a guest forked on it, or a guest's id to have it ended. When
the judge goes away, however that happens, the nursery ends its guests and clears their folders.
"""

import gc
import io
import marshal
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from itertools import count
from typing import NoReturn

import msgspec
import numpy as np

from grader.sandbox import kernel, wire
from grader.sandbox.chance import fix_randomness
from grader.sandbox.child import prepare, silence
from grader.sandbox.confine import CHANNEL, Confinement, readable_paths
from grader.sandbox.protocol import Call, Envelope, Load, Settings, Step
from grader.sandbox.runtime import serve

_BUFFER_BYTES = 1 << 17


class Nursery:
    def __init__(self, confinement: Confinement, folder: str) -> None:
        self._confinement = confinement
        self._folder = folder
        self._numbers = count()
        self._scratches: dict[int, str] = {}
        # Made once, for the descriptor that each guest's channel will replace.
        self._requests = os.fdopen(CHANNEL, "rb", _BUFFER_BYTES, closefd=False)
        self._replies = os.fdopen(CHANNEL, "wb", closefd=False)

    def serve(self, judge: socket.socket) -> None:
        try:
            while (received := socket.recv_fds(judge, 32, 1))[0]:
                message, channels, *_ = received
                judge.send(self._fork(channels[0]) if channels else self._end(int(message)))
        finally:
            for pid in list(self._scratches):
                self._end(pid)

    def _fork(self, channel: int) -> bytes:
        scratch = f"{self._folder}/{next(self._numbers)}"
        os.mkdir(scratch)
        self._confinement.prepare(scratch)
        pid = _fork_quickly()
        if pid == 0:
            self._be_guest(channel, scratch)
        os.close(channel)
        self._scratches[pid] = scratch
        return msgspec.json.encode((pid, scratch))

    def _be_guest(self, channel: int, scratch: str) -> NoReturn:
        try:
            os.chdir(scratch)
            self._confinement.enter(channel)
            # Said before any student code arrives, so the judge can believe it.
            os.write(CHANNEL, b"\n")
            serve(self._requests, self._replies)
        finally:
            os._exit(1)

    def _end(self, pid: int) -> bytes:
        os.kill(pid, signal.SIGKILL)
        _, status = os.waitpid(pid, 0)
        _remove(self._scratches.pop(pid))
        return msgspec.json.encode(os.waitstatus_to_exitcode(status))


def _fork_quickly() -> int:
    """Python's repairs after a fork take a tenth of a guest's time, and only threads need them."""
    return kernel.make(kernel.fork) if threading.active_count() == 1 else os.fork()


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        # Unlike shutil.rmtree, rm copes with any depth.
        os.waitpid(os.posix_spawnp("rm", ["rm", "-rf", folder], {}), 0)


def _warm_up() -> None:
    """Do here, once, what every guest would otherwise initialise for itself."""
    code = compile("def echo(x): return x", "warm-up", "exec")
    cases = [wire.encode([[value], []]) for value in (1, (1.5, "a"), np.ones((2, 2)))] * 20
    requests = (Load([Step("_warm", "_warm", marshal.dumps(code))], "_warm"), Call("echo", cases))
    lines = b"\n".join(msgspec.json.encode(Envelope(0, request)) for request in requests)
    serve(io.BytesIO(lines), io.BytesIO())
    gc.freeze()  # or a guest's first collection would copy every page


def main(when_warm: Callable[[], None]) -> None:
    judge = socket.socket(fileno=os.dup(0))
    settings = msgspec.json.decode(sys.argv[1], type=Settings)
    folder = f"{os.environ['TMPDIR']}/grader-{os.urandom(8).hex()}"
    greeting = prepare(settings)
    readable = readable_paths(settings.libraries)
    greeting.readable, greeting.folder = list(map(str, readable)), folder
    try:
        confinement = Confinement(settings, readable)
    except OSError as fault:
        greeting.unconfinable = str(fault)
        judge.send(msgspec.json.encode(greeting))
        return
    os.umask(0o077)
    _warm_up()
    when_warm()
    os.mkdir(folder)
    os.register_at_fork(after_in_child=lambda: fix_randomness(0))  # `random` reseeds itself there
    silence(2)
    try:
        judge.send(msgspec.json.encode(greeting))
        Nursery(confinement, folder).serve(judge)
    finally:
        _remove(folder)
    os._exit(0)  # an orderly exit would take as long as ten guests
