"""What a guest may read: Python, the installed packages, and the system's libraries."""

import os
import re
import site
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

_SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /dev/urandom /etc/localtime
    /usr/share/zoneinfo /usr/share/fonts /usr/local/share/fonts /etc/os-release
"""
# `mimetypes` fails if one of these exists and cannot be read.
_MIME_TYPES = """
    /etc /etc/httpd /etc/httpd/conf /etc/apache /etc/apache2 /usr/local/etc
    /usr/local/etc/httpd/conf /usr/local/lib/netscape
"""
# The templates hold the worked exercise, which is part of every course that `init` has made.
_TEMPLATES = "grader/authoring/templates"
_ARCHIVES = (".whl", ".egg", ".zip", ".tar.gz")
# In a package's list of its files, what it has put directly into `share/`.
_IN_SHARE = re.compile(r"^(?:\.\./)+share/[^/,]+", re.MULTILINE)


def readable_paths(libraries: list[str]) -> list[str]:
    """Not all of `sys.path`: an editable install puts a course on it."""
    packages = site.getsitepackages()
    packages += [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    paths = [*_SYSTEM.split(), *(f"{folder}/mime.types" for folder in _MIME_TYPES.split())]
    paths += [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *packages]
    paths += _shared_data(packages)
    # Only the libraries that lie elsewhere, so that courses with different ones can share a view.
    installed = tuple(f"{os.path.realpath(folder)}/" for folder in packages)
    for library in ("numpy", *libraries):
        folders = getattr(sys.modules.get(library.partition(".")[0]), "__path__", [])
        paths += (path for path in folders if not os.path.realpath(path).startswith(installed))
    return [*filter(os.path.exists, paths)]


def outermost(paths: list[str]) -> list[Path]:
    """The real paths, without those that lie in another."""
    found = {Path(path).resolve() for path in paths}
    return sorted(path for path in found if found.isdisjoint(path.parents))


def _shared_data(packages: list[str]) -> list[str]:
    """The environment's `share/`. Where other programs use it too, only the packages' files."""
    home = os.path.expanduser("~")
    if os.path.normpath(sys.prefix) not in ("/", "/usr", "/usr/local", home, f"{home}/.local"):
        return [f"{sys.prefix}/share"]
    found = set()
    for folder in packages:
        for record in Path(folder).glob("*.dist-info/RECORD"):
            with suppress(OSError):
                names = _IN_SHARE.findall(record.read_text(errors="replace"))
                found |= {f"{folder}/{name}" for name in names}
    return [*found]


def hidden_paths(readable: list[Path]) -> list[Path]:
    """What a guest may not read although it lies among the readable paths.

    Another Python on the machine, such as the base of this one, may have the grader too.
    """
    found = [Path(__file__).parents[4] / _TEMPLATES]
    for path in filter(os.path.isdir, readable):
        for folder in (path, *path.glob("*-packages"), *path.glob("python*/*-packages")):
            found += filter(os.path.exists, [folder / _TEMPLATES])
            found += (
                file for file in folder.glob("rectify?grader*") if file.name.endswith(_ARCHIVES)
            )
    resolved = {path.resolve() for path in found}
    return sorted(path for path in resolved if any(map(path.is_relative_to, readable)))
