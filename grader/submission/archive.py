"""Open zip files that nobody has vouched for."""

import lzma
import stat
import zipfile
import zlib
from pathlib import PurePosixPath, PureWindowsPath

from grader import limits

# What zipfile raises for a damaged, encrypted or unsupported archive.
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


class Unreadable(Exception):
    """Work that cannot be read. The message tells its author why."""


def leads_out(name: str) -> Unreadable:
    return Unreadable(f"The archive holds a path that leads out of it: {name}")


def is_link(member: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(member.external_attr >> 16)


def member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    """Where the member would be unpacked. Refuses links and paths that leave the archive."""
    path = PureWindowsPath(member.filename)  # reads both kinds of slash
    if path.anchor or ".." in path.parts:
        raise leads_out(member.filename)
    if is_link(member):
        raise Unreadable(f"The archive holds a link, {member.filename}. Pack the file itself.")
    return PurePosixPath(*path.parts)


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, most: int) -> bytes:
    """At most `most` bytes, whatever the archive claims about its sizes."""
    if member.file_size > most:
        raise Unreadable(f"{member.filename} is larger than {most // limits.MB} MB.")
    if member.flag_bits & 1:
        raise Unreadable("The archive has a password. Pack it again without one.")
    # zipfile bounds only these two methods while it unpacks.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("The archive uses an unusual compression. Pack it as an ordinary zip.")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def check_expansion(members: list[zipfile.ZipInfo]) -> None:
    unpacked = sum(member.file_size for member in members)
    packed = sum(member.compress_size for member in members)
    if unpacked > max(limits.FILE_BYTES, packed * limits.ARCHIVE_EXPANSION):
        raise Unreadable(
            f"The archive would unpack to {unpacked // limits.MB:,} MB, "
            f"over {limits.ARCHIVE_EXPANSION} times its size."
        )
