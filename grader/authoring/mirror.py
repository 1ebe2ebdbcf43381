"""A folder of generated files. Its manifest tells an outdated file from an edited one."""

from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path
from typing import Literal

from grader.authoring.generated import Files, Generated, digest, write_into
from grader.authoring.manifest import Manifest
from grader.report.files import write_atomically


@dataclass(frozen=True)
class Change:
    """A file that is not as it would be generated now."""

    name: str
    # What its source asks for. With "none", the only difference is someone's edit.
    needs: Literal["write", "remove", "none"]
    edited: bool


class Mirror:
    """`spared` names subfolders that this run knows nothing about, and leaves alone."""

    def __init__(self, folder: Path, wanted: Files, spared: frozenset[str] = frozenset()) -> None:
        self.folder = folder
        self.wanted = wanted
        self._manifest = Manifest.of(folder)
        self._names = sorted(
            {*wanted, *(it for it in self._manifest.files if it.partition("/")[0] not in spared)}
        )
        self.changes = [it for it in map(self._compare, self._names) if it]

    def update(self, *, overwrite: bool) -> Path | None:
        """Make the changes. Returns the folder that holds copies of the overwritten edits."""
        backup = self._back_up() if overwrite else None
        kept = {it.name for it in self.changes if it.edited and not overwrite}
        pending = {it.name for it in self.changes}
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            for name in (it for it in self._names if it not in kept):
                if name in pending:
                    self._replace(name)
                self._enter(name)
        finally:
            self._manifest.save(self.folder)
        return backup

    def first_difference(self, name: str) -> int:
        """The number of the first line that is not as it would be generated."""
        path, wanted = self.folder / name, self.wanted.get(name)
        if not (wanted and path.exists()):
            return 1
        pairs = zip_longest(path.read_bytes().splitlines(), wanted.content.splitlines())
        return next((n for n, (ours, theirs) in enumerate(pairs, 1) if ours != theirs), 1)

    def _compare(self, name: str) -> Change | None:
        path, wanted = self.folder / name, self.wanted.get(name)
        if not path.exists():
            return Change(name, "write", edited=False) if wanted else None
        present, written = path.read_bytes(), self._manifest.files.get(name)
        edited = digest(present) != written
        if wanted is None:
            return Change(name, "remove", edited)
        if digest(present) == digest(wanted.content):
            return None
        return Change(name, "none" if digest(wanted.content) == written else "write", edited)

    def _replace(self, name: str) -> None:
        path = self.folder / name
        if name in self.wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.wanted[name].content)
        else:
            path.unlink()
            _prune(path.parent, self.folder)

    def _enter(self, name: str) -> None:
        self._manifest.files.pop(name, None)
        self._manifest.bases.pop(name, None)
        if wanted := self.wanted.get(name):
            self._manifest.files[name] = digest(wanted.content)
            if wanted.basis:
                self._manifest.bases[name] = wanted.basis

    def _back_up(self) -> Path | None:
        """Beside the folder, since everything inside it may go to students."""
        edited = [it.name for it in self.changes if it.edited]
        if not edited:
            return None
        backups = self.folder.with_name(f"{self.folder.name}.backup")
        backup = next(it for n in count(1) if not (it := backups / str(n)).exists())
        write_into(backup, {it: Generated((self.folder / it).read_bytes()) for it in edited})
        return backup


def _prune(folder: Path, top: Path) -> None:
    """Remove the folders that a removal has left empty."""
    for cached in folder.glob("__pycache__/*.pyc"):
        cached.unlink()
    for empty in (folder / "__pycache__", folder, *folder.parents):
        if empty == top:
            return
        if empty.is_dir() and not any(empty.iterdir()):
            empty.rmdir()
