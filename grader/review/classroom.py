"""A batch's output folder as the app sees it: the students, the parts and how far each has come."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from grader.batch.last_batch import LastBatch
from grader.batch.output import OutputFolder
from grader.batch.pages import Work
from grader.batch.publish import read_work
from grader.errors import UsageError
from grader.grades.mark_store import MarkStore
from grader.grades.marks import Marks, PartMarks, answer_digest, answers_to
from grader.grades.policy import StudentPolicy
from grader.grades.questions import Question
from grader.results import Graded
from grader.review import passages
from grader.review.groups import Group, Membership, groups_of_answers, groups_of_code
from grader.review.passages import Passage
from grader.submission.cells import is_notebook
from grader.text import clip, count

State = Literal["ungraded", "graded", "changed", "request", "overridden"]
DONE: tuple[State, ...] = ("graded", "overridden")
_PREVIEW_CHARACTERS = 140
# A team may share a file that is named after its members.
_FEW_STUDENTS = 6
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import) (.*)")


class Summary(NamedTuple):
    """What is kept in memory of one answer. The rest is read when it is shown."""

    digest: str
    preview: str
    groups: list[Group]
    # A key for each thing that is wrong with its code, or missing from it.
    mistakes: set[str]


@dataclass
class Part:
    name: str
    most: float
    question: Question | None
    marks: PartMarks
    # By student, in the order of their numbers.
    answers: dict[str, Summary] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)
    # By student: what the overrides file does in place of a mark.
    overridden: dict[str, str] = field(default_factory=dict)

    @property
    def is_about_code(self) -> bool:
        return self.question is None or self.question.is_about_code

    def score(self, student: str) -> float | None:
        return self.marks.score(self.marks.mark(student), self.most)

    def state(self, student: str) -> State:
        if self.marks.mark(student).has_open_request:
            return "request"
        if student in self.overridden:
            return "overridden"
        if self.score(student) is None:
            return "ungraded"
        is_outdated = self.marks.is_outdated(student, self.answers[student].digest)
        return "changed" if is_outdated else "graded"

    def progress(self) -> Counter[State]:
        return Counter(map(self.state, self.answers))

    def mean(self) -> float | None:
        scores = [score for score in map(self.score, self.answers) if score is not None]
        return round(sum(scores) / len(scores), 2) if scores else None

    def uses(self) -> Counter[str]:
        """How many answers have each item."""
        return Counter(name for student in self.answers for name in self.marks.mark(student).items)

    def in_state(self, students: Iterable[str], *states: State) -> list[str]:
        return [student for student in students if self.state(student) in states]

    def like(self, student: str, group: Group) -> list[str]:
        """The other members whom the student's whole mark fits."""
        own, is_alike = self.answers[student].mistakes, group.kind != "mistake"
        others = (one for one in group.students if one != student)
        return [one for one in others if is_alike or self.answers[one].mistakes == own]

    def to_begin(self, student: str, group: Group) -> list[str]:
        """The ungraded members who have the student's mistakes and more, but not their items."""
        own, items = self.answers[student].mistakes, set(self.marks.mark(student).items)
        members = self.in_state(group.students, "ungraded") if group.kind == "mistake" else []
        worse = (one for one in members if self.answers[one].mistakes > own)
        return [one for one in worse if not items <= set(self.marks.mark(one).items)]

    def first_of(self, group: Group) -> str:
        """The member to grade next: an ungraded one, with as few other mistakes as may be."""
        members = self.in_state(group.students, "ungraded") or group.students
        return min(members, key=lambda student: len(self.answers[student].mistakes))

    def shared_groups(self) -> list[Group]:
        """Those with several students, or with a blank answer, the largest first."""
        return sorted(filter(_is_shared, self.groups.values()), key=_by_size)

    def groups_of(self, student: str) -> list[Group]:
        """The closest likeness first."""
        return list(filter(_is_shared, self.answers[student].groups))


class Shown(NamedTuple):
    """One student's answer to one part, as it is on the disk now."""

    graded: Graded
    digest: str
    passages: list[Passage]
    # Whether the passages are all that was handed in.
    is_whole: bool


class Classroom:
    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder
        self.last = LastBatch.read(folder)
        self.store = MarkStore(folder.marks)
        self.is_finished = False
        self.parts: dict[str, Part] = {}
        self.numbers: dict[str, int] = {}
        self.students: dict[int, str] = {}
        self.names: dict[str, str] = {}
        # By student: the names, addresses and ids that they may have written into their work.
        self.aliases: dict[str, list[str]] = {}
        # Why the overrides file cannot be read at present.
        self.overrides_problem = ""
        # It changes when a batch starts or ends.
        self.batch = ""
        self._file_names: Counter[str] = Counter()
        self._overrides_time: int | None = None
        self.refresh()

    def refresh(self) -> None:
        """Take in what a batch, a spreadsheet or another process has changed."""
        self.store.refresh()
        noted = _changed_at(self.folder.last_batch)
        if f"{noted} {self.last.is_finished(self.folder)}" != self.batch:
            self.last = LastBatch.read(self.folder)
            self.is_finished = self.last.is_finished(self.folder)
            self._read_answers()
            self.batch, self._overrides_time = f"{noted} {self.is_finished}", None
        changed = _changed_at(self.last.overrides_file(self.folder).path)
        if changed != self._overrides_time:
            self._overrides_time = changed
            self._read_overrides()

    @property
    def unpublished(self) -> int:
        """How many changes have not reached the reports."""
        finished = self.folder.last_run()
        # The store is behind the reports if it was restored from a backup.
        return abs(self.store.marks.latest - (finished.marks if finished else 0))

    def left_out(self) -> str:
        """A remark on the students whom the upload lacks for want of a mark, if there are any."""
        waiting = {
            student
            for part in self.parts.values()
            for student in part.answers
            if part.score(student) is None and student not in part.overridden
        }
        amount = count(len(waiting), "student")
        return f"Not in the upload until every part is graded: {amount}." if waiting else ""

    def show(self, part: Part, student: str, *, whole: bool = False) -> Shown:
        if not (stored := self.folder.load(student)):
            raise UsageError("This student's stored grade is damaged. Run `grader batch` again.")
        record, graded = stored
        digest, answers = (
            answer_digest(part.name, graded, record.files),
            answers_to(part.name, graded),
        )
        if not whole and any(answer.place for answer in answers):
            return Shown(graded, digest, list(map(passages.of_answer, answers)), False)
        # The work on a task, or an answer that left its cell, may be anywhere in the notebook.
        work = read_work(self.folder, student)
        if whole or answers or not part.is_about_code:
            everything = passages.of_work(work, self.last.exercises, whole=True)
            return Shown(graded, digest, list(everything), True)
        return Shown(graded, digest, _code_for(part, work, graded), False)

    def neutral_name(self, file: str) -> str:
        """A file's own name may hold its author's, unless the course or many others use it."""
        path = PurePosixPath(file)
        if path.stem in self.last.exercises or self._file_names[path.name] > _FEW_STUDENTS:
            return path.name
        return "notebook" if is_notebook(file) else "file"

    def _read_answers(self) -> None:
        self.numbers = self.store.numbers({student.student for student in self.last.students})
        self.students = {number: student for student, number in self.numbers.items()}
        self.names = {student.student: student.name for student in self.last.students}
        self.parts = {
            name: Part(name, most, self.last.questions.get(name), self.store.marks.part(name))
            for name, most in self.last.assignment.manual.items()
        }
        self._file_names.clear()
        for student in self.numbers:
            # While a batch runs, a student may have no grade yet, or one from before the parts.
            if stored := self.folder.load(student):
                record, graded = stored
                self._file_names.update({PurePosixPath(file).name for file in graded.staff.sources})
                for part in self.parts.values() if record.files else ():
                    self._add(part, student, graded, record.files)

    def _add(self, part: Part, student: str, graded: Graded, files_digest: str) -> None:
        answers, preview = answers_to(part.name, graded), ""
        groups: list[Membership] = []
        mistakes: set[str] = set()
        if answers:
            exercise = part.question.exercise if part.question else ""
            groups += groups_of_answers(answers, graded, exercise)
            preview = clip(" ".join(answers[0].text[:1000].split()), _PREVIEW_CHARACTERS)
        elif part.is_about_code:
            work = read_work(self.folder, student)
            code = _code_for(part, work, graded)
            exercises = [part.question.exercise] if part.question else self.last.exercises
            is_cut = any(file.is_cut for file in work.handed_in.files)
            groups += groups_of_code(code, graded, exercises, is_cut=is_cut)
            mistakes.update(_unattempted(graded, exercises))
            preview = " ".join(one.group.title for one in groups if one.group.kind == "mistake")
        joined = {}
        for group, place, further in groups:
            joined[group.key] = part.groups.setdefault(group.key, group)
            joined[group.key].students.setdefault(student, place)
            mistakes.update([group.key, *further] if group.kind == "mistake" else [])
        digest = answer_digest(part.name, graded, files_digest)
        part.answers[student] = Summary(digest, preview, list(joined.values()), mistakes)

    def _read_overrides(self) -> None:
        try:
            final_grades = self.last.final_grades(self.folder, self.last.download(), Marks())
        except (UsageError, OSError) as fault:
            self.overrides_problem = str(fault)
            return
        self.overrides_problem = ""
        for part in self.parts.values():
            part.overridden = {}
        for student, policy in final_grades.policies.items():
            details = final_grades.details(student)
            self.names[student], self.aliases[student] = details.name, details.aliases
            for name, effect in _overridden(policy):
                self.parts[name].overridden[student] = effect


def _code_for(part: Part, work: Work, graded: Graded) -> list[Passage]:
    """The file that was graded for the part's exercise, and then the modules that it imports.

    If the exercise was not attempted, it is all of the code but for the files of other exercises.
    """
    code = list(passages.of_work(work, (), whole=False))
    if part.question is None:
        return code
    exercise, results = part.question.exercise, graded.result.exercises
    own = {one.file for one in results if one.id == exercise and one.attempted}
    shown = [passage for passage in code if passage.place.file in own]
    rest = [passage for passage in code if passage.place.file not in own]
    if not shown:
        # A file with any other name may hold this exercise too, under a wrong function name.
        named = {one.file for one in results if one.file and one.id.lower() in one.file.lower()}
        others = {file for file in named if exercise.lower() not in file.lower()}
        return [passage for passage in rest if passage.place.file not in others]
    for passage in shown:  # it grows, so that the modules' own imports count
        imported = re.findall(r"\w+", " ".join(_IMPORT.findall(passage.text)))
        shown += [one for one in rest if PurePosixPath(one.place.file).stem in imported]
        rest = [one for one in rest if PurePosixPath(one.place.file).stem not in imported]
    return shown


def _unattempted(graded: Graded, exercises: list[str]) -> Iterator[str]:
    for exercise in (one for one in graded.result.exercises if one.id in exercises):
        tests = (test for test in exercise.tests if test.outcome == "not_attempted")
        yield from (f"{exercise.id}.{test.function}" for test in tests)


def _overridden(policy: StudentPolicy) -> Iterator[tuple[str, str]]:
    for part in policy.parts:
        if policy.excused:
            yield part.name, "excuses this student"
        elif policy.score is not None:
            yield part.name, f"sets the final score to {policy.score:g}"
        elif part.points is not None:
            yield part.name, f"gives {part.points:g} for this part"


def _is_shared(group: Group) -> bool:
    return len(group.students) > 1 or group.kind in ("blank", "missing")


def _by_size(group: Group) -> int:
    return -len(group.students)


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
