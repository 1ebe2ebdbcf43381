"""Hold a guest to its limits from outside, where it cannot interfere."""

import os
import sys
import time
from contextlib import suppress
from typing import Any, Literal

from msgspec import Raw

from grader import limits
from grader.sandbox import MOST_THREADS

TICK = 0.02
_INTERPRETER_BYTES = 1024 * limits.MB
# A process that gets less than this share of a processor for so many ticks is taken to be asleep.
_IDLE_SHARE, _IDLE_TICKS = 0.05, 5


class GuestStopped(Exception):
    """The guest hung, crashed or broke a rule, and is gone. `reason` follows "Your code"."""

    def __init__(self, outcome: Literal["timeout", "error"], reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason
        # The call's first case without an answer. Unless the guest answered each case at once
        # (an eager call), a later case may be the one at fault.
        self.case: Raw | None = None


class TimeLimit:
    """The time that one test may take: `seconds` per call, and a multiple of that in all."""

    def __init__(self, seconds: float, calls: int = limits.CALLS_PER_TEST) -> None:
        self.seconds = seconds
        self._most = seconds * calls
        self._this_call = 0.0
        self._in_all = 0.0
        self._ticks = 0
        self._requests = 0
        # The largest share of either limit that was used, not counting calls that imported.
        self.share_used = 0.0
        # The modules that calls began to import, in order.
        self.imports: dict[str, None] = {}
        self._is_importing = False

    @property
    def is_spent(self) -> bool:
        return self._in_all > self._most

    def start_request(self) -> None:
        self._requests += 1
        self.start_call()
        if self._requests > limits.REQUESTS_PER_TEST:
            raise GuestStopped("timeout", "kept the test going without end")

    def start_call(self) -> None:
        if not self._is_importing:
            shares = self._this_call / self.seconds, self._in_all / self._most
            self.share_used = max(self.share_used, *shares)
        self._this_call, self._ticks, self._is_importing = 0.0, 0, False

    def note_import(self, module: str) -> None:
        if module not in self.imports and len(self.imports) < limits.IMPORTS_NOTED:
            self.imports[module], self._is_importing = None, True

    def refund(self, seconds: float) -> None:
        """Give back time that the guest spent on the grader's own work."""
        self._this_call -= seconds
        self._in_all -= seconds

    def charge(self, seconds: float) -> None:
        self._this_call += seconds
        self._in_all += seconds
        # Counting ticks, not reading a clock, forgives a laptop that went to sleep.
        self._ticks += 1
        if max(self._this_call, self._ticks * TICK / limits.WALL_FACTOR) > self.seconds:
            raise GuestStopped("timeout", f"did not finish within {self.seconds:g} s")
        if self._in_all > self._most:
            raise GuestStopped("timeout", f"did not finish within {self._most:g} s in all")


class Watchdog:
    """Measures a guest's time, memory, threads and files, at most once per tick."""

    def __init__(self, pid: int, scratch: str, allowed: limits.Limits) -> None:
        self._pid = pid
        self._scratch = scratch
        self._allowed = allowed
        # The course's own data files do not count against the student.
        self._given = _measure(scratch, limits.ENTRIES)
        if not self._given[0]:
            os.utime(scratch, (0, 0))  # any other time shows that the guest has written there
        self._process: Any = None
        self._cpu: float | None = None
        self._due = 0.0
        self._recently_spent: list[float] = []

    def start(self) -> None:
        self._cpu, self._due = None, time.monotonic() + TICK
        self._recently_spent.clear()

    def look(self, time_limit: TimeLimit, silent: bool) -> None:
        """Charge time spent computing or sleeping, but none spent waiting for a processor."""
        if time.monotonic() < self._due:
            return
        import psutil  # slow to import, and most guests answer within a tick

        self._due = time.monotonic() + TICK
        spent = 0.0
        with suppress(psutil.NoSuchProcess):  # its channel will report the end
            process = self._process = self._process or psutil.Process(self._pid)
            with process.oneshot():
                cpu = sum(process.cpu_times()[:2])
                spent, self._cpu = (0.0 if self._cpu is None else cpu - self._cpu), cpu
                spent += self._time_asleep(spent, silent)
                self._check_size(process.num_threads(), process.memory_info().rss)
        self._measure_scratch()
        time_limit.charge(spent)

    def _time_asleep(self, spent: float, silent: bool) -> float:
        if not silent:
            self._recently_spent.clear()
            return 0.0
        if sys.platform == "linux":
            return TICK if not spent and _is_asleep(self._pid) else 0.0
        # macOS and Windows call every process "running", so there only its progress can tell.
        self._recently_spent.append(spent)
        if len(self._recently_spent) < _IDLE_TICKS:
            return 0.0
        used, period = sum(self._recently_spent), _IDLE_TICKS * TICK
        self._recently_spent.clear()
        return period - used if used < _IDLE_SHARE * period else 0.0

    def _check_size(self, threads: int, memory: int) -> None:
        if threads > MOST_THREADS:
            raise GuestStopped("error", f"started over {limits.THREADS} threads")
        # For unconfined guests. The kernel stops a confined one at a lower limit.
        if memory > self._allowed.memory_mb * limits.MB + _INTERPRETER_BYTES:
            raise self.out_of_memory()

    def out_of_memory(self) -> GuestStopped:
        return GuestStopped(
            "error", f"ran out of memory (the limit is {self._allowed.memory_mb} MB)"
        )

    def check_scratch(self) -> None:
        """Measure the scratch folder, unless its time shows that nothing was written there."""
        with suppress(OSError):
            if not os.stat(self._scratch).st_mtime:
                return
        self._measure_scratch()

    def _measure_scratch(self) -> None:
        most_entries = limits.SCRATCH_ENTRIES + self._given[0]
        entries, size = _measure(self._scratch, most_entries)
        if entries > most_entries or size - self._given[1] > self._allowed.scratch_mb * limits.MB:
            most = f"{self._allowed.scratch_mb} MB or {limits.SCRATCH_ENTRIES} files"
            raise GuestStopped("error", f"wrote more than {most}")


def _is_asleep(pid: int) -> bool:
    """Whether all its threads sleep, other than to wait for a busy fork server."""
    try:
        threads = [_status(f"{pid}/task/{thread}") for thread in os.listdir(f"/proc/{pid}/task")]
        if any(state != b"S" for state, _ in threads):
            return False
        parent = int(threads[0][1])
        # The fork server may just have answered, and so woken the guest.
        return parent == os.getpid() or _status(str(parent))[0] == _status(str(pid))[0] == b"S"
    except OSError:
        return False  # a thread has just ended


def _status(process: str) -> list[bytes]:
    """The state of a process or thread, and its parent's id."""
    with open(f"/proc/{process}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[:2]


def _measure(folder: str, most_entries: int) -> tuple[int, int]:
    """The number of entries below a folder, and their bytes. It stops after `most_entries`."""
    entries = size = 0
    pending = [folder]
    while pending and entries <= most_entries:
        try:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    entries += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # the guest has just removed it
        except OSError:
            return most_entries + 1, size  # nested too deeply to be measured
    return entries, size
