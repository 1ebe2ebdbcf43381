"""The SQLite file that keeps every change of a mark or a rubric.

Changes are only appended, and the marks are what they add up to, so the history cannot disagree
with the grades. A change is on the disk when `save` returns.
"""

import random
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import msgspec

from grader.course.rubrics import Rubric
from grader.errors import UsageError
from grader.grades.marks import COURSE, Change, Edit, Item, Marks, Start

FORMAT = 1
_TABLES = (
    """changes (
        number INTEGER PRIMARY KEY, time TEXT, grader TEXT, what TEXT, undoes INTEGER, edits TEXT
    )""",
    "students (number INTEGER PRIMARY KEY, student TEXT UNIQUE)",
)
_WAIT_SECONDS = 20
_decode_edits = msgspec.json.Decoder(list[Edit]).decode


class Conflict(Exception):
    """An edit would overwrite a change that its grader has not seen."""

    def __init__(self, change: Change) -> None:
        self.change = change


class MarkStore:
    """Several processes may have it open. With `in_memory`, changes go to a copy."""

    def __init__(self, path: Path, *, in_memory: bool = False) -> None:
        self.marks = Marks()
        self._path = path
        with self._explaining():
            self._database = _connect(":memory:" if in_memory else path)
            if in_memory and path.exists():
                with closing(_connect(path)) as original:
                    original.backup(self._database)
            # EXTRA also waits for the journal's removal, without which a power cut undoes a commit.
            self._database.execute("PRAGMA synchronous = EXTRA")
            if self._format() == 0:
                self._create()
            if self._format() != FORMAT:
                raise UsageError(f"A newer release wrote {path}. Upgrade the grader.")
        self.refresh()

    def close(self) -> None:
        self._database.close()

    def refresh(self) -> None:
        """Take in what other processes have saved."""
        with self._explaining():
            query = "SELECT * FROM changes WHERE number > ? ORDER BY number"
            for row in self._database.execute(query, [self.marks.latest]).fetchall():
                number, time, grader, what, undoes, edits = row
                self.marks.apply(Change(number, time, grader, what, undoes, _decode_edits(edits)))

    def save(
        self, grader: str, what: str, edits: list[Edit], seen: int, undoes: int | None = None
    ) -> None:
        """Save all of the edits or none. `seen` is the last change that the grader was shown."""
        with self._transaction():
            self.refresh()
            for edit in edits:
                earlier = self.marks.changes_of(*edit.key)
                if earlier and earlier[-1].number > seen:
                    raise Conflict(earlier[-1])
            self._append(grader, what, edits, undoes)
        self.refresh()

    def follow(self, rubrics: Mapping[str, Rubric]) -> None:
        """Bring in what changed in the course's rubrics."""
        with self._transaction():
            self.refresh()
            if edits := list(self.marks.edits_from(rubrics)):
                what = f"Took from the course: {'; '.join(map(_described, edits))}"
                self._append(COURSE, what, edits, None)
        self.refresh()

    def numbers(self, students: Collection[str]) -> dict[str, int]:
        """A lasting number for each, to stand for their name. Their order tells nothing."""
        with self._transaction():
            shuffled = [(student,) for student in random.sample(sorted(students), len(students))]
            self._database.executemany(
                "INSERT OR IGNORE INTO students (student) VALUES (?)", shuffled
            )
            rows = self._database.execute("SELECT student, number FROM students ORDER BY number")
            return {student: number for student, number in rows if student in students}

    def _append(self, grader: str, what: str, edits: list[Edit], undoes: int | None) -> None:
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        row = now, grader, what, undoes, msgspec.json.encode(edits).decode()
        self._database.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def _format(self) -> int:
        return int(self._database.execute("PRAGMA user_version").fetchone()[0])

    def _create(self) -> None:
        with self._transaction():
            for table in _TABLES:
                self._database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            self._database.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explaining(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as fault:
            raise UsageError(f"Cannot use {self._path}: {fault}.") from None
        except (sqlite3.DatabaseError, msgspec.DecodeError) as fault:
            raise UsageError(
                f"{self._path}, which holds the marks given by hand, is damaged: {fault}. "
                "Restore it from a backup or, to start without them, move it away."
            ) from None


def load_marks(path: Path, rubrics: Mapping[str, Rubric], *, dry_run: bool = False) -> Marks:
    """The marks under the course's present rubrics. Without either, no file is made."""
    if not rubrics and not path.exists():
        return Marks()
    if not dry_run:
        path.parent.mkdir(parents=True, exist_ok=True)
    with closing(MarkStore(path, in_memory=dry_run)) as store:
        store.follow(rubrics)
        return store.marks


def _described(edit: Edit) -> str:
    match edit.after:
        case Start(from_zero):
            return f"{edit.part} starts from {'zero' if from_zero else 'full marks'}"
        case Item(text, points) if text:
            return f"“{text}” ({points:+g})"
    return f"the item {edit.name} is gone"


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
