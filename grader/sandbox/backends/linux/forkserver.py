"""The parent of all guests. It imports numpy, but never a test, a reference or a submission.

The judge sends a socket to have a guest forked on it, or a guest's id to have it ended. In
between, the fork server answers the guests' supervised calls. When the judge goes away, for any
reason, the fork server ends its guests and clears their folders.
"""

import gc
import io
import marshal
import os
import posix  # for the calls that `adapt_libraries` takes out of `os`
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

import msgspec
import numpy as np

from grader.sandbox.backends.linux import libc
from grader.sandbox.backends.linux.adaptations import adapt_libraries
from grader.sandbox.backends.linux.confine import CHANNEL, Confinement, readable_paths
from grader.sandbox.backends.linux.seccomp import HANDOVER
from grader.sandbox.backends.linux.supervisor import Supervisor
from grader.sandbox.guest.main import prepare, silence
from grader.sandbox.guest.runtime import Server, serve
from grader.sandbox.protocol import Call, Envelope, Load, Request, Settings, Step
from grader.sandbox.seeding import seed_all
from grader.values import serialize

_BUFFER_BYTES = 1 << 17
_WARM_UP_ROUNDS = 20


class ForkServer:
    def __init__(self, confinement: Confinement, folder: str) -> None:
        self._confinement = confinement
        self._folder = folder
        self._scratches: dict[int, str] = {}
        # By the descriptor on which their guests' calls arrive.
        self._supervisors: dict[int, Supervisor] = {}
        self._events = select.poll()
        # `_fork` puts each guest's folder in Python's copy of the environment only, since `putenv`
        # would slow a guest by a tenth. C libraries see the working folder instead.
        os.environ["HOME"] = os.environ["TMPDIR"] = os.curdir
        self._environment: dict[bytes, bytes] = vars(os.environ)["_data"]
        # Made once for all guests, each of which puts its own channel on this descriptor.
        requests = os.fdopen(CHANNEL, "rb", _BUFFER_BYTES, closefd=False)
        self._guests_server = Server(requests, os.fdopen(CHANNEL, "wb", closefd=False), {})

    def serve(self, judge: socket.socket) -> None:
        self._events.register(judge, select.POLLIN)
        try:
            while True:
                for descriptor, event in self._events.poll():
                    if descriptor in self._supervisors:
                        self._supervise(descriptor, event)
                    elif not self._answer_judge(judge):
                        return
        finally:
            for pid in list(self._scratches):
                self._end(pid)

    def _answer_judge(self, judge: socket.socket) -> bool:
        """Carry out one request. False if the judge has gone."""
        message, channel = libc.receive(judge)
        if message:
            judge.send(self._end(int(message)) if channel is None else self._fork(channel))
        return bool(message)

    def _supervise(self, listener: int, event: int) -> None:
        if event & select.POLLHUP:  # its guest has ended
            self._events.unregister(listener)
            self._supervisors.pop(listener).close()
        elif event & select.POLLIN:
            self._supervisors[listener].answer(self._confinement.call_names)

    def _fork(self, channel: int) -> bytes:
        # Landlock does not hide whether a path exists, so no other guest may guess this one.
        scratch = f"{self._folder}/{int.from_bytes(os.urandom(8))}"
        os.mkdir(scratch)
        self._environment[b"HOME"] = self._environment[b"TMPDIR"] = os.fsencode(scratch)
        self._confinement.prepare(scratch)
        pid = _fork_quickly()
        if pid == 0:
            self._run_guest(channel, scratch)
        os.close(channel)
        self._scratches[pid] = scratch
        is_confined, listener = self._confinement.wait_for_guest()
        if listener is not None:
            self._supervisors[listener] = Supervisor(listener, pid, scratch)
            self._events.register(listener, select.POLLIN)
        return msgspec.json.encode((pid, scratch, is_confined))

    def _run_guest(self, channel: int, scratch: str) -> NoReturn:
        try:
            os.chdir(scratch)
            self._confinement.enter(channel)
            self._guests_server.run()
        finally:
            os._exit(1)

    def _end(self, pid: int) -> bytes:
        os.kill(pid, signal.SIGKILL)
        _, status = os.waitpid(pid, 0)
        _remove(self._scratches.pop(pid))
        return msgspec.json.encode(os.waitstatus_to_exitcode(status))


def _fork_quickly() -> int:
    """Without threads, skip Python's work after a fork, which takes a tenth of a guest's time."""
    return libc.make(libc.fork) if threading.active_count() == 1 else posix.fork()


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        # Unlike shutil.rmtree, rm copes with any depth.
        os.waitpid(posix.posix_spawnp("rm", ["rm", "-rf", folder], {}), 0)


def _warm_up() -> None:
    """Run a guest's usual code until Python has specialised it, or every guest would do that."""
    statements = ("import numpy as np", "SIZE = 1", "def echo(x): return x")
    steps = [
        Step("_warm", "_warm", marshal.dumps(compile(line, "", "exec"))) for line in statements
    ]
    cases = [serialize.encode([[value], []]) for value in (1, (1.5, "a"), np.ones((2, 2)))]
    calls = (Call("echo", cases, by_content=True, track_arguments=flag) for flag in (True, False))
    requests: tuple[Request, ...] = (Load(steps, "_warm"), *calls)
    lines = b"\n".join(msgspec.json.encode(Envelope(0, request)) for request in requests)
    for _ in range(_WARM_UP_ROUNDS):
        serve(io.BytesIO(lines), io.BytesIO())
    gc.freeze()  # or a guest's first collection would copy every page


def main(when_warm: Callable[[], None]) -> None:
    judge = socket.socket(fileno=os.dup(0))
    os.dup2(0, HANDOVER, inheritable=False)  # before a library can take that number
    settings = msgspec.json.decode(sys.argv[1], type=Settings)
    folder = f"{os.path.realpath(os.environ['TMPDIR'])}/grader-{os.urandom(8).hex()}"
    handshake = prepare(settings)
    readable = readable_paths(settings.libraries)
    handshake.readable, handshake.folder = list(map(str, readable)), folder
    os.umask(0o077)
    os.mkdir(folder)
    try:
        confinement = Confinement(settings, readable, folder)
    except OSError as fault:
        os.rmdir(folder)
        handshake.unconfinable = str(fault)
        judge.send(msgspec.json.encode(handshake))
        return
    handshake.unsupervised = confinement.obstacle
    adapt_libraries()
    _warm_up()
    when_warm()
    os.register_at_fork(after_in_child=lambda: seed_all(0))  # `random` reseeds itself there
    silence(2)
    try:
        judge.send(msgspec.json.encode(handshake))
        ForkServer(confinement, folder).serve(judge)
    finally:
        _remove(folder)
    os._exit(0)  # an orderly exit would take as long as ten guests
