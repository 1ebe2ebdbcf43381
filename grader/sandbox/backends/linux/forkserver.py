"""The parent of all guests. It imports numpy, but never a test, a reference or a submission.

The judge sends a socket to have a guest forked on it, or a guest's id to have it ended. In
between, the fork server answers the guests' supervised calls. When the judge goes away, for any
reason, the fork server ends its guests and clears their folders.
"""

import gc
import os
import posix  # for the calls that `adapt_libraries` takes out of `os`
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import msgspec

from grader.sandbox.backends.linux import libc
from grader.sandbox.backends.linux.adaptations import adapt_libraries
from grader.sandbox.backends.linux.confine import CHANNEL, Confinement
from grader.sandbox.backends.linux.file_access import FileAccess, choose_file_access
from grader.sandbox.backends.linux.listener import Listeners
from grader.sandbox.backends.linux.readable import outermost, readable_paths
from grader.sandbox.backends.linux.seccomp import HANDOVER
from grader.sandbox.backends.linux.supervisor import Supervisor
from grader.sandbox.backends.linux.tracer import Tracer
from grader.sandbox.backends.linux.warm_up import warm_up
from grader.sandbox.guest.main import prepare, silence
from grader.sandbox.guest.runtime import Server
from grader.sandbox.protocol import Settings
from grader.sandbox.seeding import seed_all

_BUFFER_BYTES = 1 << 17


class ForkServer:
    def __init__(self, confinement: Confinement, files: FileAccess, folder: str) -> None:
        self._confinement = confinement
        self._files = files
        self._folder = folder
        # Each guest's scratch folder and user, by its id.
        self._guests: dict[int, tuple[str, int | None]] = {}
        self._events = select.poll()
        self._syscalls = files.supervision.rules
        self._calls = (Tracer if self._syscalls.pause == "ptrace" else Listeners)(self._events)
        # `_fork` puts each guest's folder in Python's copy of the environment only, since `putenv`
        # would slow a guest by a tenth. C libraries see the working folder instead.
        os.environ["HOME"] = os.environ["TMPDIR"] = os.curdir
        self._environment: dict[bytes, bytes] = vars(os.environ)["_data"]
        # Made once for all guests, each of which puts its own channel on this descriptor.
        requests = os.fdopen(CHANNEL, "rb", _BUFFER_BYTES, closefd=False)
        self._guests_server = Server(requests, os.fdopen(CHANNEL, "wb", closefd=False), {})

    def serve(self, judge: socket.socket) -> None:
        self._events.register(from_judge := judge.fileno(), select.POLLIN)
        try:
            while True:
                for descriptor, event in self._events.poll():
                    if descriptor != from_judge:
                        self._calls.serve(descriptor, event)
                    elif not self._answer_judge(judge):
                        return
        finally:
            for pid in list(self._guests):
                self._end(pid)

    def _answer_judge(self, judge: socket.socket) -> bool:
        """Carry out one request. False if the judge has gone."""
        message, channel = libc.receive(judge)
        if message:
            judge.send(self._end(int(message)) if channel is None else self._fork(channel))
        return bool(message)

    def _fork(self, channel: int) -> bytes:
        # Landlock does not hide whether a path exists, so no other guest may guess this one.
        scratch = f"{self._folder}/{int.from_bytes(os.urandom(8))}"
        os.mkdir(scratch)
        self._environment[b"HOME"] = self._environment[b"TMPDIR"] = os.fsencode(scratch)
        user = self._files.prepare(scratch)
        self._confinement.prepare()
        pid = _fork_quickly()
        if pid == 0:
            self._run_guest(channel, scratch)
        os.close(channel)
        self._guests[pid] = scratch, user
        is_confined, listener = self._confinement.wait_for_guest()
        if is_confined:
            self._calls.watch(Supervisor(pid, user, scratch, self._syscalls.names), listener)
        return msgspec.json.encode((pid, scratch, user, is_confined))

    def _run_guest(self, channel: int, scratch: str) -> NoReturn:
        try:
            os.chdir(scratch)
            self._confinement.enter(channel)
            self._guests_server.run()
        finally:
            os._exit(1)

    def _end(self, pid: int) -> bytes:
        status = self._calls.end(pid)
        scratch, user = self._guests.pop(pid)
        _remove(scratch)
        self._files.release(user)
        return msgspec.json.encode(os.waitstatus_to_exitcode(status))


def _fork_quickly() -> int:
    """Without threads, skip Python's work after a fork, which takes a tenth of a guest's time."""
    return libc.make(libc.fork) if threading.active_count() == 1 else posix.fork()


def _remove(scratch: str) -> None:
    """Unlike `shutil.rmtree`, it copes with any depth, by moving each folder to the top."""
    with suppress(OSError):
        os.rmdir(scratch)
        return
    folders = [scratch]
    with suppress(OSError):  # the judge clears up what is left
        for folder in folders:
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{scratch}/{os.urandom(16).hex()}")
                    os.chmod(entry, 0o700)
                    os.rename(entry, folders[-1])
                else:
                    os.unlink(entry)
        for folder in reversed(folders):
            os.rmdir(folder)


def main(when_warm: Callable[[], None]) -> None:
    gc.disable()  # importing makes many objects, but little garbage
    judge = socket.socket(fileno=os.dup(0))
    os.dup2(0, HANDOVER, inheritable=False)  # before a library can take that number
    settings = msgspec.json.decode(sys.argv[1], type=Settings)
    has_secrets = "--secrets" in sys.argv
    folder = f"{os.path.realpath(os.environ['TMPDIR'])}/grader-{os.urandom(8).hex()}"
    handshake = prepare(settings)
    readable = readable_paths(settings.libraries)
    handshake.readable, handshake.folder = list(map(str, outermost(readable))), folder
    os.umask(0o077)
    try:
        # A view takes seconds to make, which is too much for a user's own code.
        files = choose_file_access(readable, folder, may_use_view=has_secrets)
    except OSError as fault:
        handshake.unconfinable = str(fault)
        judge.send(msgspec.json.encode(handshake))
        return
    confinement = Confinement(settings, files)
    handshake.unsupervised = files.shows_access_times
    adapt_libraries()
    warm_up()
    gc.freeze()  # or a guest's first collection would copy every page
    gc.enable()
    when_warm()
    os.register_at_fork(after_in_child=lambda: seed_all(0))  # `random` reseeds itself there
    silence(2)
    try:
        os.chdir("/proc")  # for the supervisor
        files.start()
        judge.send(msgspec.json.encode(handshake))
        ForkServer(confinement, files, folder).serve(judge)
    finally:
        files.close()
    os._exit(0)  # an orderly exit would take as long as ten guests
