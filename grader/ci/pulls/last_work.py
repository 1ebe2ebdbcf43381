"""Keeps each student's last fetched work in the output folder, for when GitHub fails.

The work is kept, not the score, so that new overrides and corrected tests still apply to it.
"""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from grader.batch.output import OutputFolder
from grader.batch.run import Batch
from grader.errors import GraderError
from grader.files import write_atomically
from grader.lms.entries import Entry, OnDisk, TooLarge


class _Kept(Struct):
    origin: str
    exercises: set[str]
    submitted: datetime | None
    problem: str | None
    # Each file's blob. That of a link is empty, and that of a file that was too large is None.
    files: dict[str, Annotated[str, Meta(pattern=r"\A[0-9a-f]*\Z")] | None]


class LastWork:
    def __init__(self, batch: Batch) -> None:
        self._exercises = set(batch.ids)
        self._folder = OutputFolder(batch.out).staff / "fetched"
        self._index = self._folder / "index.json"

    def load(self) -> list[Entry]:
        """Leaves out work that is damaged or was for other exercises, as it could get a zero."""
        try:
            index = msgspec.json.decode(self._index.read_bytes(), type=dict[str, _Kept])
        except (OSError, ValueError, msgspec.DecodeError):
            return []
        return [
            self._entry(student, kept)
            for student, kept in index.items()
            if self._exercises <= kept.exercises
            and all((self._folder / blob).is_file() for blob in kept.files.values() if blob)
        ]

    def save(self, entries: list[Entry], store: Path) -> None:
        """Keep these entries and no others. `store` holds the blobs of this run."""
        index = {entry.student: self._kept(entry) for entry in entries}
        blobs = {blob for kept in index.values() for blob in kept.files.values() if blob}
        try:
            self._folder.mkdir(exist_ok=True)
            present = {path.name for path in self._folder.iterdir() if path != self._index}
            for blob in blobs - present:
                write_atomically(self._folder / blob, (store / blob).read_bytes())
            write_atomically(self._index, msgspec.json.encode(index))
            for name in present - blobs:
                (self._folder / name).unlink(missing_ok=True)
        except OSError as fault:
            raise GraderError(f"Cannot write to {self._folder}: {fault.strerror}.") from None

    def _kept(self, entry: Entry) -> _Kept:
        files: dict[str, str | None] = {}
        for file in entry.files:
            if isinstance(file, OnDisk):
                files[file.name] = "" if file.path == os.devnull else Path(file.path).name
            elif isinstance(file, TooLarge):
                files[file.name] = None
        return _Kept(entry.origin, self._exercises, entry.submitted, entry.problem, files)

    def _entry(self, student: str, kept: _Kept) -> Entry:
        return Entry(
            student=student,
            origin=kept.origin,
            ids={"label": (student,)},
            submitted=kept.submitted,
            problem=kept.problem,
            files=tuple(self._file(name, blob) for name, blob in kept.files.items()),
        )

    def _file(self, name: str, blob: str | None) -> OnDisk | TooLarge:
        if blob is None:
            return TooLarge(name)
        return OnDisk(name, str(self._folder / blob) if blob else os.devnull)
