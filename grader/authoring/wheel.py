"""A wheel of the running grader, made from its installed files: no source tree, no network."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import grader
from grader.authoring.generated_files import Files, Generated, plain
from grader.authoring.templates import SOLUTIONS

_DISTRIBUTION = "rectify-grader"

_TAG = "py3-none-any"
_WHEEL = f"Wheel-Version: 1.0\nGenerator: {_DISTRIBUTION}\nRoot-Is-Purelib: true\nTag: {_TAG}\n"


def wheel_file(*, for_students: bool) -> Files:
    """The wheel, in vendor/. The students' lacks the templates of exercises, which hold answers."""
    installed = metadata.distribution(_DISTRIBUTION)
    stem = f"{_DISTRIBUTION.replace('-', '_')}-{installed.version}"
    members = dict(_package(for_students))
    # Without the README, which may quote an exercise.
    headers = (installed.read_text("METADATA") or "").partition("\n\n")[0]
    entry_points = installed.read_text("entry_points.txt") or ""
    members[f"{stem}.dist-info/METADATA"] = f"{headers}\n".encode()
    members[f"{stem}.dist-info/entry_points.txt"] = entry_points.encode()
    members[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    members[record] = "".join([*map(_record_line, members.items()), f"{record},,\n"]).encode()
    return {f"vendor/{stem}-{_TAG}.whl": Generated(_zip(members))}


def _package(for_students: bool) -> Iterator[tuple[str, bytes]]:
    package = Path(grader.__file__).parent
    for path in sorted(package.rglob("*")):
        name = path.relative_to(package.parent)
        is_clutter = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
        is_secret = for_students and any(map(path.is_relative_to, SOLUTIONS))
        if path.is_file() and not (is_clutter or is_secret):
            yield name.as_posix(), plain(path.read_bytes())


def _record_line(member: tuple[str, bytes]) -> str:
    name, content = member
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def _zip(members: dict[str, bytes]) -> bytes:
    """A zip without dates, so that the same grader gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
