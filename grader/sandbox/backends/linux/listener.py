"""Pause guests at their supervised calls with a seccomp listener."""

import ctypes
import os
import select
import signal
import struct

from grader.sandbox.backends.linux import libc
from grader.sandbox.backends.linux.supervisor import Supervisor

_RECEIVE, _SEND, _IS_WAITING, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40082104
_WAKE_ON_SAME_PROCESSOR = _LET_THE_KERNEL_DO_IT = 1
_REQUEST, _RESPONSE = struct.Struct("=Q8xi12x6Q"), struct.Struct("=QqiI")

# Made once, since importing a large library takes thousands of calls.
_NO_REQUEST = bytes(_REQUEST.size)
_request = ctypes.create_string_buffer(_REQUEST.size)


class Listeners:
    """Each guest hands over a descriptor, on which its calls arrive."""

    def __init__(self, events: "select.poll") -> None:
        self._events = events
        self._supervisors: dict[int, Supervisor] = {}

    def watch(self, supervisor: Supervisor, listener: int | None) -> None:
        if listener is not None:
            self._supervisors[listener] = supervisor
            self._events.register(listener, select.POLLIN)

    def serve(self, listener: int, event: int) -> None:
        if event & select.POLLHUP:  # its guest has ended
            self._events.unregister(listener)
            self._supervisors.pop(listener).close()
            os.close(listener)
        elif event & select.POLLIN:
            _answer(listener, self._supervisors[listener])

    def end(self, pid: int) -> int:
        """Kill a guest, and return its status."""
        os.kill(pid, signal.SIGKILL)
        return os.waitpid(pid, 0)[1]


def _answer(listener: int, supervisor: Supervisor) -> None:
    _request.raw = _NO_REQUEST
    if libc.ioctl(listener, _RECEIVE, _request) < 0:
        return  # a signal has ended the call
    if supervisor.memory < 0:
        libc.ioctl(listener, _SET_FLAGS, _WAKE_ON_SAME_PROCESSOR)  # Linux 6.6
    serial, number, *arguments = _REQUEST.unpack(_request)

    def write(address: int, data: bytearray) -> None:
        # Before Linux 5.19, a signal may have ended the call, so that its memory has been reused.
        if libc.ioctl(listener, _IS_WAITING, _request) == 0:
            os.pwrite(supervisor.memory, data, address)

    result = supervisor.make(number, arguments, write)
    flags = _LET_THE_KERNEL_DO_IT if result is None else 0
    libc.ioctl(listener, _SEND, _RESPONSE.pack(serial, 0, result or 0, flags))
