"""The output folder: where each file goes, and the records that let a run resume.

Only the run that holds the lock writes here. Each file is replaced whole, and a student's record
is written last, with a checksum of each page. So whatever a kill, a full disk or a power cut
leaves behind, the next run can tell what is finished, and nothing has to wait for the disk.
"""

import os
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Raw, Struct

from grader.batch.changes import Scores
from grader.batch.jobs import Output
from grader.errors import UsageError
from grader.files import write_atomically
from grader.grades.overrides_file import OverridesFile
from grader.lms.entries import StaffWarning
from grader.results import Graded


class Record(Struct, kw_only=True):
    """A student's stored grade, with hashes of its inputs. A damaged one is made again."""

    submission: str
    shared: dict[str, str]
    # An exercise with a grader error is left out, so that it is graded again.
    exercises: dict[str, str]
    # A hash of the policy, the renderer and the options that the pages were made with.
    rendering: str
    # Of the pages, by path within the output folder.
    checksums: dict[str, int] = {}
    # The scores as of the last finished run, whose number is `since`. They let a resumed run
    # tell of the changes that the interrupted one found.
    before: Scores | None
    since: int
    # A `Graded`.
    graded: Raw
    # A hash of the code files alone, if the assignment has hand-graded parts.
    files: str = ""


class FinishedRun(Struct):
    """A run that finished. They are numbered from 1."""

    number: int
    # Its name, which may be empty.
    assignment: str
    exercises: list[str]
    # The number of the last change of a mark that it took in.
    marks: int = 0

    def is_for(self, assignment: str, exercises: list[str]) -> bool:
        """Whether it graded this assignment, allowing for a new name or other exercises since."""
        if assignment and self.assignment:
            return assignment == self.assignment
        if assignment or self.assignment:
            return set(exercises) == set(self.exercises)
        return not set(exercises).isdisjoint(self.exercises)


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.students = root / "students"
        self.staff = root / "staff"
        self.overrides = root / "overrides.csv"
        self.marks = self.staff / "review.sqlite"
        self.similar = self.staff / "similar.csv"
        self.last_batch = self.staff / "batch.json"
        self._records = self.staff / "records"
        self._last_run = self.staff / "last-run.json"

    def report(self, student: str) -> Path:
        return self.students / student / "report.html"

    def work(self, student: str) -> Path:
        return self.staff / "work" / f"{student}.json"

    def overrides_file(self, named: Path | None) -> OverridesFile:
        return OverridesFile(named, self.overrides, self.staff / "overrides-path")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder and lock it. The system releases the lock if this process dies."""
        try:
            for folder in (self._records, self.staff / "students", self.students):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as fault:
            raise UsageError(
                f"Cannot make {fault.filename}: {fault.strerror}. Choose another --out."
            ) from None
        lock = FileLock(self.staff / "lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise UsageError(
                f"Another run is writing to {self.root}. Wait for it, or choose another --out."
            ) from None
        except OSError as fault:
            raise UsageError(f"Cannot lock {lock.lock_file}: {fault.strerror}.") from None
        try:
            for name in (".", "upload", "staff", "staff/records", "staff/students", "staff/work"):
                _remove_drafts(self.root / name)
            yield
        finally:
            lock.release()

    def refuse_foreign_folder(self) -> None:
        """Refuse to overwrite files that no batch wrote, such as an LMS's own grades.csv."""
        for name in ("grades.csv", "index.html"):
            if (
                (self.root / name).exists()
                and not self.staff.is_dir()
                and not self.students.is_dir()
            ):
                raise UsageError(
                    f"{self.root / name} is not from an earlier batch, and would be overwritten. "
                    "Move it, or choose another --out."
                )

    def finished_runs(self) -> int:
        last = self.last_run()
        return last.number if last else 0

    def last_run(self) -> FinishedRun | None:
        try:
            return msgspec.json.decode(self._last_run.read_bytes(), type=FinishedRun)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def finish(self, run: FinishedRun) -> None:
        write_atomically(self._last_run, msgspec.json.encode(run))

    def load(self, student: str) -> tuple[Record, Graded] | None:
        try:
            with open(self._record(student), "rb") as file:
                record = msgspec.json.decode(file.read(), type=Record)
            return record, msgspec.json.decode(record.graded, type=Graded)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def is_intact(self, record: Record) -> bool:
        try:
            return all(
                zlib.crc32((self.root / path).read_bytes()) == checksum
                for path, checksum in record.checksums.items()
            )
        except OSError:
            return False

    def save(self, student: str, record: Record, output: Output, old: Record | None) -> None:
        pages = {f"staff/students/{student}.html": output.staff_page} | {
            f"students/{student}/{name}": data for name, data in output.student_files.items()
        }
        if output.work:
            self.work(student).parent.mkdir(exist_ok=True)
            pages[f"staff/work/{student}.json"] = output.work
        folder = self.students / student
        try:
            folder.mkdir()
        except FileExistsError:
            _remove_drafts(folder)
            for path in old.checksums.keys() - pages.keys() if old else ():
                (folder / Path(path).name).unlink(missing_ok=True)
        for path, data in pages.items():
            write_atomically(f"{self.root}/{path}", data)
        record.checksums = {path: zlib.crc32(data) for path, data in pages.items()}
        write_atomically(self._record(student), msgspec.json.encode(record))

    def absent(self, present: Collection[str]) -> list[str]:
        """Students who have results here but are not among `present`."""
        names = os.listdir(self.students) if self.students.is_dir() else []
        gone = set(names).difference(present)
        return sorted(name for name in gone if (self.students / name / "result.json").exists())

    def set_aside(self, student: str) -> None:
        """Move a student's folder to staff/former/. Their record stays, in case they return."""
        former = self.staff / "former"
        former.mkdir(exist_ok=True)
        staff_page = self.staff / "students" / f"{student}.html"
        staff_page.unlink(missing_ok=True)
        shutil.move(self.students / student, unused_path(former, student))

    def set_aside_similar(self) -> list[StaffWarning]:
        """Rename the table of similar pairs, if there is one. It may hold someone's notes."""
        if not self.similar.exists():
            return []
        renamed = self.similar.rename(unused_path(self.staff, "similar (out of date)", ".csv"))
        text = f"staff/similar.csv is now “{renamed.name}”. Run `grader similar` again."
        return [StaffWarning("", text)]

    def _record(self, student: str) -> str:
        return f"{self._records}/{student}.json"


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    stems = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    paths = (folder / f"{numbered}{suffix}" for numbered in stems)
    return next(path for path in paths if not path.exists())


def _remove_drafts(folder: Path) -> None:
    """Remove the temporary files that a killed run left."""
    for draft in folder.glob(f".{'[0-9a-f]' * 12}.tmp"):
        draft.unlink()
