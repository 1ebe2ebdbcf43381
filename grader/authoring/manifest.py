"""The record of what was generated in a folder, kept in that folder."""

from pathlib import Path, PureWindowsPath

import msgspec
from msgspec import Struct

from grader.judge.own_data import MANIFEST_NAME
from grader.report.files import write_atomically


class Manifest(Struct):
    format: int = 1
    # By path: the digest of each file as it was written, and of each recording's sources.
    files: dict[str, str] = {}
    bases: dict[str, str] = {}

    @classmethod
    def of(cls, folder: Path) -> "Manifest":
        """Without one, as after a merge conflict, every file that differs counts as edited."""
        try:
            text = (folder / MANIFEST_NAME).read_text(encoding="utf-8-sig", errors="replace")
            manifest = msgspec.json.decode(text, type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()
        manifest.files = {name: it for name, it in manifest.files.items() if _stays_inside(name)}
        return manifest

    def save(self, folder: Path) -> None:
        encoded = msgspec.json.encode(self, order="deterministic")
        write_atomically(folder / MANIFEST_NAME, msgspec.json.format(encoded) + b"\n")


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # it knows both kinds of slash
    return bool(path.parts) and not path.anchor and ".." not in path.parts
