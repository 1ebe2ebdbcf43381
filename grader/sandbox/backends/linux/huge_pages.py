"""Start the fork server with most of its memory in huge pages, which halves the time of a fork.

A huge page needs two megabytes in a row. Python asks for one at a time, and would scatter them
among the libraries that it loads. So this file runs as a script, and takes the memory before
anything else is imported.
"""

_OBJECT_BYTES, _OBJECTS, _OBJECTS_PER_KEPT = 400, 21_000, 1500
_HUGE_PAGE = 2 << 20
_MADV_COLLAPSE = 25  # since Linux 6.1


def reserve() -> list[bytes]:
    """Make Python take the memory. It keeps each megabyte as long as one object in it lives."""
    return [bytes(_OBJECT_BYTES) for _ in range(_OBJECTS)][::_OBJECTS_PER_KEPT]


def merge(reserved: list[bytes]) -> None:
    """Put that memory and the heap into huge pages. If the kernel declines, nothing changes."""
    from pathlib import Path

    from grader.sandbox.backends.linux import libc

    for line in Path("/proc/self/maps").read_bytes().splitlines():
        start, stop = (int(address, 16) for address in line.split()[0].split(b"-"))
        if line.endswith(b"[heap]") or any(start <= id(kept) < stop for kept in reserved):
            start += -start % _HUGE_PAGE
            libc.prepare("madvise", start, max(stop - start, 0), _MADV_COLLAPSE)()


if __name__ == "__main__":
    reserved = reserve()

    from grader.sandbox.backends.linux import forkserver

    forkserver.main(when_warm=lambda: merge(reserved))
