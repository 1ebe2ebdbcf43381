"""What a batch notes of its inputs, so that the output folder alone is enough for reviewing."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.batch.output import OutputFolder
from grader.course.config import Assignment
from grader.course.exercise import Exercise
from grader.errors import GraderError, UsageError
from grader.files import write_atomically
from grader.grades.final_grades import FinalGrades
from grader.grades.marks import Marks
from grader.grades.overrides_file import OverridesFile
from grader.grades.questions import Question
from grader.lms.canvas_pull import Pull, gradebook_of
from grader.lms.entries import Download, Entry, Ids, StaffWarning, TooLarge
from grader.report.json import compact_json
from grader.text import decode_unicode

FORMAT = 1


class Handout(Struct, frozen=True):
    """What students got for an exercise: the names to define, and the code to start from."""

    names: list[str] = []
    code: list[str] = []


class Student(Struct, frozen=True, omit_defaults=True):
    """What final grades need of an `Entry`, under the same names."""

    student: str
    name: str = ""
    origin: str = ""
    ids: Ids = {}
    submitted: datetime | None = None
    has_late_flag: bool = False
    late: bool = False
    due: datetime | None = None
    days_late: float | None = None
    lms_takes_penalty: bool = False
    changed_since: tuple[datetime, ...] = ()
    note: str = ""
    has_files: bool = True

    @classmethod
    def of(cls, entry: Entry) -> "Student":
        fields = {name: getattr(entry, name) for name in cls.__struct_fields__[:-1]}
        return cls(**fields, has_files=bool(entry.files))

    def entry(self) -> Entry:
        fields = msgspec.structs.asdict(self)
        return Entry(files=(TooLarge(""),) if fields.pop("has_files") else (), **fields)


class _Version(Struct):
    format: int


class LastBatch(Struct, kw_only=True):
    format: int = FORMAT
    # It is written when its run starts, so the run may be unfinished.
    run: int
    title: str
    # The assignment's name, which may be empty.
    name: str
    assignment: Assignment
    exercises: list[str]
    # By hand-graded part, for those that are about one exercise.
    questions: dict[str, Question]
    # By exercise.
    handouts: dict[str, Handout] = {}
    # The students who handed in work together.
    teams: list[list[str]] = []
    kind: str
    students: list[Student]
    # What was found in the inputs, before any grading.
    attention: list[StaffWarning]
    annotate: bool
    encoding: str | None
    # Paths, from the output folder if they lie in it. The gradebook is a copy.
    overrides: str | None
    gradebook: str | None
    # If the class came from `grader canvas pull`.
    canvas_pull: Pull | None = None

    @classmethod
    def read(cls, folder: OutputFolder) -> "LastBatch":
        try:
            data = folder.last_batch.read_bytes()
            if msgspec.json.decode(data, type=_Version).format > FORMAT:
                raise UsageError(f"A newer release wrote {folder.root}. Upgrade the grader.")
            return msgspec.json.decode(data, type=cls)
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            if not folder.students.is_dir():
                raise UsageError(
                    f"{folder.root} holds no results of a batch. Give the folder that "
                    "`grader batch` had as --out."
                ) from None
            raise UsageError(
                f"{folder.last_batch} is damaged or, as in a folder from an earlier release, "
                "missing. Run `grader batch` again: it keeps your overrides, marks and history."
            ) from None

    def write(self, folder: OutputFolder) -> None:
        write_atomically(folder.last_batch, compact_json(self))

    def is_finished(self, folder: OutputFolder) -> bool:
        return self.run <= folder.finished_runs()

    def download(self) -> Download:
        """The class, without its files."""
        book = gradebook_of(self.canvas_pull) if self.canvas_pull else None
        return Download(self.kind, [student.entry() for student in self.students], gradebook=book)

    def overrides_file(self, folder: OutputFolder) -> OverridesFile:
        return folder.overrides_file(folder.root / self.overrides if self.overrides else None)

    def final_grades(self, folder: OutputFolder, download: Download, marks: Marks) -> FinalGrades:
        """With the overrides as they are now."""
        overrides = self.overrides_file(folder)
        overrides.check()
        gradebook = folder.root / self.gradebook if self.gradebook else None
        return FinalGrades(
            download, self.assignment, self.name, overrides.path, gradebook, self.encoding, marks
        )


def handouts_of(exercises: Sequence[Exercise]) -> dict[str, Handout]:
    handouts = {}
    for exercise in exercises:
        with suppress(GraderError, UsageError):  # reported when that exercise is graded
            modules = (path for path in exercise.handed_out_files.values() if path.suffix == ".py")
            code = [exercise.handed_out, *(decode_unicode(path.read_bytes()) for path in modules)]
            handouts[exercise.id] = Handout(list(exercise.outline.members), code)
    return handouts


def teams_of(download: Download) -> list[list[str]]:
    sharing: dict[str, set[str]] = {}
    for entry in download.entries:
        for upload in (entry, *entry.earlier):
            sharing.setdefault(upload.origin, set()).add(entry.student)
    return [sorted(team) for origin, team in sharing.items() if origin and len(team) > 1]


def keep_gradebook(folder: OutputFolder, gradebook: Path | None) -> str | None:
    """Copy it into the output folder, and give the copy's path."""
    if gradebook is None:
        return None
    copy = folder.staff / f"gradebook-copy{gradebook.suffix}"
    write_atomically(copy, gradebook.read_bytes())
    return path_from(folder, copy)


def path_from(folder: OutputFolder, path: Path | None) -> str | None:
    """A path that still holds after the output folder has moved."""
    if path is None:
        return None
    path, root = path.resolve(), folder.root.resolve()
    return str(path.relative_to(root) if path.is_relative_to(root) else path)
