"""Pause guests at their supervised calls with ptrace, where seccomp gives no listener.

That is so under gVisor, before Linux 5.0, and where a container manager has taken the listener.
A call that nobody traces fails, so a guest gains nothing if the fork server dies.
"""

import ctypes
import os
import select
import signal
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from grader.sandbox.backends.linux import libc, users
from grader.sandbox.backends.linux.supervisor import Supervisor

IS_SUPPORTED = os.uname().machine == "x86_64"

_WRITE_WORD, _CONTINUE, _GET_REGISTERS, _SET_REGISTERS, _SEIZE = 5, 7, 12, 13, 0x4206
_NEW_THREADS, _SUPERVISED_CALLS = 0x8, 0x80
_AT_SUPERVISED_CALL = 7
_THREADS_TOO = 0x40000000
# Places in x86-64's `user_regs_struct`.
_RESULT, _NUMBER, _ARGUMENTS = 10, 15, (14, 13, 12, 7, 9, 8)
_SKIP_THE_CALL = -1

_registers = (ctypes.c_ulong * 27)()


def seize(pid: int, user: int | None) -> None:
    with users.acting_as(user):
        _ptrace(_SEIZE, pid, _NEW_THREADS | _SUPERVISED_CALLS)


class Tracer:
    """The kernel sends SIGCHLD when a guest pauses, and Python passes that on through a pipe."""

    def __init__(self, events: "select.poll") -> None:
        self._supervisors: dict[int, Supervisor] = {}
        self._ended: dict[int, int] = {}
        signalled, on_signal = os.pipe2(os.O_NONBLOCK)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(on_signal, warn_on_full_buffer=False)
        events.register(signalled, select.POLLIN)

    def watch(self, supervisor: Supervisor, listener: int | None) -> None:
        os.setpgid(supervisor.pid, 0)  # so that one `waitpid` covers all its threads
        seize(supervisor.pid, supervisor.user)
        self._supervisors[supervisor.pid] = supervisor

    def serve(self, signalled: int, event: int) -> None:
        os.read(signalled, 4096)
        for pid in self._supervisors.keys() - self._ended.keys():
            # All of them first: a thread that goes on may pause again at once, and so without end.
            for thread, status in list(self._paused_threads(pid, os.WNOHANG)):
                with suppress(ProcessLookupError):  # another thread has ended the guest
                    _resume(thread, status, self._supervisors[pid])

    def end(self, pid: int) -> int:
        """Kill a guest, and return its status."""
        if pid not in self._ended:
            os.kill(pid, signal.SIGKILL)
        if supervisor := self._supervisors.pop(pid, None):
            supervisor.close()
        else:
            return os.waitpid(pid, 0)[1]
        for _ in self._paused_threads(pid, 0):
            pass
        return self._ended.pop(pid)

    def _paused_threads(self, pid: int, flags: int) -> Iterator[tuple[int, int]]:
        """It also reaps those that have ended, of which the main thread is the last."""
        while pid not in self._ended:
            thread, status = os.waitpid(-pid, flags | _THREADS_TOO)
            if not thread:
                return
            if os.WIFSTOPPED(status):
                yield thread, status
            elif thread == pid:
                self._ended[pid] = status


def restore_signals() -> int:
    """In a guest, undo what the tracer has set."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return 0


def _resume(thread: int, status: int, supervisor: Supervisor) -> None:
    event = status >> 16
    if event == _AT_SUPERVISED_CALL:
        _ptrace(_GET_REGISTERS, thread, ctypes.addressof(_registers))
        arguments = [_registers[place] for place in _ARGUMENTS]
        result = supervisor.make(_registers[_NUMBER], arguments, partial(_write, thread))
        if result is not None:
            _registers[_NUMBER], _registers[_RESULT] = _SKIP_THE_CALL, result
            _ptrace(_SET_REGISTERS, thread, ctypes.addressof(_registers))
    # Without an event, the thread is about to get a signal, which is passed on.
    _ptrace(_CONTINUE, thread, 0 if event else os.WSTOPSIG(status))


def _write(thread: int, address: int, data: bytearray) -> None:
    """Word by word, since gVisor lets nobody write to a process's file of memory."""
    for index, (word,) in enumerate(struct.iter_unpack("q", data)):
        _ptrace(_WRITE_WORD, thread, word, address + 8 * index)


def _ptrace(request: int, thread: int, data: int, address: int = 0) -> None:
    libc.make(libc.prepare("ptrace", request, thread, address, data))
