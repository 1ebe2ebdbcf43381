"""The view: a folder that holds only what guests may read, and that becomes their root.

A container's root cannot mount, so the view is made of hard links and copies. It stays in a cache,
and is brought up to date when a folder or a copied file has changed.
"""

import fcntl
import glob
import hashlib
import marshal
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CACHE_VARIABLE = "GRADER_CACHE"
_CACHE = "/var/cache/rectify-grader"
_DEVICES = ("/dev/null", "/dev/urandom")
# These also hold firmware and whole applications, so only their shared libraries are taken.
_SYSTEM_LIBRARIES = ("/lib", "/usr/lib")
_LIBRARY_PARTS = ("*.so*", "*-linux-*", "locale")
_UNLISTED = 0o711
_SECOND, _YEAR = 10**9, 365 * 24 * 3600 * 10**9

# Each path's time of modification, in nanoseconds.
Stamps = dict[str, int]


def cache_folder() -> str:
    folder = os.path.realpath(f"{os.environ.get(CACHE_VARIABLE, _CACHE)}/views")
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
    except OSError as fault:
        advice = f"set {CACHE_VARIABLE} to another folder"
        raise OSError(f"{folder} cannot be made ({fault.strerror}; {advice})") from None
    if (status := os.stat(folder)).st_uid or status.st_mode & 0o077:
        raise OSError(f"{folder} is open to other users than root")
    return folder


class View:
    """`named` may be read, but for `hidden`. If `copied`, the view shares no file."""

    def __init__(self, named: list[str], hidden: list[Path], *, copied: bool) -> None:
        named = sorted({part for path in named for part in _parts(path)})
        self._tops = sorted({os.path.realpath(path) for path in named})
        self._links = dict(link for path in named for link in _links_on_the_way(path))
        self._hidden = set(map(str, hidden))
        self._copied = copied
        self._stamps: Stamps = {}
        plan = repr((self._tops, self._links, hidden, copied)).encode()
        self._home = f"{cache_folder()}/{hashlib.sha256(plan).hexdigest()[:16]}"
        self.root = f"{self._home}/root"

    def open(self) -> None:
        """Bring the view up to date, and keep it from being removed while this process lives."""
        cache = os.path.dirname(self._home)
        turn = _lock(cache, fcntl.LOCK_EX)
        try:
            os.makedirs(self._home, exist_ok=True)
            _lock(self._home, fcntl.LOCK_SH)
            if not _is_current(self._home):
                _remove_outdated(cache)
                self._update()
            self._make_devices()
        finally:
            os.close(turn)

    def freeze(self) -> bool:
        """Keep the copies' access times from changing. False if the file system does not allow it.

        Under `relatime`, which is usual, Linux leaves an access time in the future alone.
        """
        soon = time.time_ns() + _YEAR
        samples = {}
        for top in (*self._tops, *self._links):
            for path in _all_below(self.root + top):
                status = os.lstat(path)
                if status.st_atime_ns < (future := max(soon, status.st_mtime_ns + _YEAR)):
                    os.utime(path, ns=(future + _YEAR, status.st_mtime_ns), follow_symlinks=False)
                if status.st_size:
                    samples[stat.S_IFMT(status.st_mode)] = path
        for path in samples.values():
            _read(path)
        return all(os.lstat(path).st_atime_ns >= soon for path in samples.values())

    def make_folder(self, path: str) -> None:
        """Make a folder, and those above it, that a guest can pass through but not list."""
        if not os.path.isdir(self.root + path):
            if path:
                self.make_folder(path.rpartition("/")[0])
            with suppress(FileExistsError):  # another fork server was first
                os.mkdir(self.root + path)
        if not any(f"{path}/".startswith(f"{top}/") for top in self._tops):
            os.chmod(self.root + path, _UNLISTED)

    def _update(self) -> None:
        for top in self._tops:
            if top not in self._stamps:  # or it lies in an earlier one
                self.make_folder(top.rpartition("/")[0])
                self._mirror(top)
                self._stamps.setdefault(top, os.lstat(top).st_mtime_ns)
        for path in self._links:
            self.make_folder(path.rpartition("/")[0])
            self._mirror_link(path)
        Path(self._home, "draft").write_bytes(marshal.dumps(self._stamps))
        os.replace(f"{self._home}/draft", f"{self._home}/stamps")

    def _mirror(self, path: str) -> None:
        try:
            status = os.lstat(path)
        except FileNotFoundError:  # it has just been removed
            return
        if stat.S_ISDIR(status.st_mode):
            self._mirror_folder(path, status)
        elif stat.S_ISREG(status.st_mode):
            self._mirror_file(path, status)
        elif stat.S_ISLNK(status.st_mode):
            self._mirror_link(path)

    def _mirror_link(self, path: str) -> None:
        """It leads straight to its end, since the links in between may lie outside the view."""
        mirror, target = self.root + path, os.path.realpath(path)
        if not os.path.islink(mirror) or os.readlink(mirror) != target:
            _delete(mirror)
            os.symlink(target, mirror)
            _copy_times(os.lstat(path), mirror)

    def _mirror_folder(self, path: str, status: os.stat_result) -> None:
        self._stamps[path] = status.st_mtime_ns
        mirror = self.root + path
        if os.path.islink(mirror) or not os.path.isdir(mirror):
            _delete(mirror)
            os.mkdir(mirror)
        if os.lstat(mirror).st_mode & 0o777 != 0o755:
            os.chmod(mirror, 0o755)
        names = {name for name in os.listdir(path) if self._belongs(f"{path}/{name}")}
        for name in set(os.listdir(mirror)) - names:
            if not any(top.startswith(f"{path}/{name}/") for top in self._tops):
                _delete(f"{mirror}/{name}")
        for name in names:
            self._mirror(f"{path}/{name}")
        _copy_times(status, mirror)  # or each guest's imports would list the folder again

    def _belongs(self, path: str) -> bool:
        """The packages of another Python, such as the base of this one, are of no use."""
        is_foreign = path.endswith(("/site-packages", "/dist-packages")) and path not in self._tops
        return not is_foreign and path not in self._hidden

    def _mirror_file(self, path: str, status: os.stat_result) -> None:
        mirror = self.root + path
        # A link shares the file's rights and times. No guest may own it or be able to write it.
        can_link = not self._copied and status.st_uid == 0 and status.st_mode & 0o026 == 0o004
        with suppress(FileNotFoundError):
            old = os.lstat(mirror)
            if os.path.samestat(old, status):
                if can_link:
                    return
            elif (old.st_size, old.st_mtime_ns) == (status.st_size, status.st_mtime_ns):
                self._stamps[path] = status.st_mtime_ns
                return
            _delete(mirror)
        if can_link:
            with suppress(OSError):  # it lies on another file system
                os.link(path, mirror)
                return
        with suppress(FileNotFoundError):
            shutil.copyfile(path, mirror)
            os.chmod(mirror, 0o555 if status.st_mode & 0o100 else 0o444)
            _copy_times(status, mirror)
            self._stamps[path] = status.st_mtime_ns

    def _make_devices(self) -> None:
        """Those that came with an image may not work, so each is tried."""
        self.make_folder("/dev")
        for device in _DEVICES:
            mirror = self.root + device
            if not _works(mirror):
                _delete(mirror)
                os.mknod(mirror, stat.S_IFCHR, os.stat(device).st_rdev)
                os.chmod(mirror, 0o666 if device == os.devnull else 0o444)
            if not _works(mirror):
                raise OSError(f"the file system of {self._home} allows no devices")


def _parts(path: str) -> list[str]:
    if path not in _SYSTEM_LIBRARIES:
        return [path]
    return [found for part in _LIBRARY_PARTS for found in glob.glob(f"{path}/{part}")]


def _links_on_the_way(path: str) -> Iterator[tuple[str, str]]:
    """Each symbolic link that the path passes, and where it ends."""
    for part in (Path(path), *Path(path).parents):
        if part.is_symlink():
            yield str(part.parent.resolve() / part.name), str(part.resolve())


def _copy_times(status: os.stat_result, mirror: str) -> None:
    """Only the time of modification: the access time may be frozen."""
    old = os.lstat(mirror)
    # In a container, even a change that changes nothing copies the path out of the image.
    if old.st_mtime_ns != status.st_mtime_ns:
        os.utime(mirror, ns=(old.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


def _all_below(path: str) -> Iterator[str]:
    yield path
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            yield from _all_below(f"{path}/{name}")


def _read(path: str) -> None:
    if os.path.islink(path):
        os.readlink(path)
    elif os.path.isdir(path):
        os.listdir(path)
    else:
        with open(path, "rb") as file:
            file.read(1)


def _works(device: str) -> bool:
    with suppress(OSError):
        _read(device)
        return stat.S_ISCHR(os.lstat(device).st_mode)
    return False


def _delete(path: str) -> None:
    try:
        Path(path).unlink(missing_ok=True)
    except IsADirectoryError:
        shutil.rmtree(path)


def _lock(folder: str, kind: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _is_current(home: str) -> bool:
    try:
        stamps: Stamps = marshal.loads(Path(home, "stamps").read_bytes())
        # An image keeps only whole seconds.
        return all(
            os.lstat(path).st_mtime_ns in (stamp, stamp - stamp % _SECOND)
            for path, stamp in stamps.items()
        )
    except (OSError, EOFError, ValueError):
        return False


def _remove_outdated(cache: str) -> None:
    """Remove the views that nobody uses, unless they are current."""
    for home in glob.glob(f"{glob.escape(cache)}/*/"):
        with suppress(BlockingIOError):
            unused = _lock(home, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not _is_current(home):
                shutil.rmtree(home, ignore_errors=True)
            os.close(unused)
