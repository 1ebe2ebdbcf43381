"""Start the nursery with most of its memory in huge pages, which are quicker to fork and to free.

Python takes its memory a megabyte at a time, and would scatter that among the libraries it loads.
A huge page needs two megabytes in a row, so the memory is taken before anything else is imported.
For that, this file runs as a script: as a module, it would come after the package's own imports.
"""

_OBJECT_BYTES, _OBJECTS, _OBJECTS_PER_KEPT = 400, 21_000, 1500
_HUGE_PAGE = 2 << 20


def reserve() -> list[bytes]:
    """Python keeps each megabyte for as long as one object in it lives."""
    return [bytes(_OBJECT_BYTES) for _ in range(_OBJECTS)][::_OBJECTS_PER_KEPT]


def merge(reserved: list[bytes]) -> None:
    """The reserved memory and the heap. Where the kernel declines, nothing changes."""
    from pathlib import Path

    from grader.sandbox import kernel

    for line in Path("/proc/self/maps").read_bytes().splitlines():
        start, stop = (int(it, 16) for it in line.split()[0].split(b"-"))
        if line.endswith(b"[heap]") or any(start <= id(it) < stop for it in reserved):
            start += -start % _HUGE_PAGE
            kernel.collapse(start, max(stop - start, 0))()


if __name__ == "__main__":
    reserved = reserve()

    from grader.sandbox import nursery

    nursery.main(when_warm=lambda: merge(reserved))
