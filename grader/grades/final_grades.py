"""Final grades: bring together the download, the gradebook, the policy and the overrides."""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course.config import Assignment
from grader.files import write_atomically
from grader.grades.marks import Marks
from grader.grades.overrides import (
    Override,
    People,
    all_ids,
    blank_overrides,
    read_overrides,
    without_effect,
)
from grader.grades.policy import (
    Extension,
    Part,
    StudentPolicy,
    days_late,
    is_before_deadline,
    late_penalty,
    longest,
    penalty,
    with_deadline,
)
from grader.lms.dates import parse_lms_time
from grader.lms.entries import Download, Entry, StaffWarning
from grader.lms.gradebook import read_gradebook, total_of, write_uploads
from grader.lms.match_students import Matching
from grader.lms.moodle import participants
from grader.lms.roster import Grade, Roster, Row
from grader.report.hand_graded import full_comment
from grader.text import some

_NO_OVERRIDE = Override(student="", place="")
_NO_GROUP_ID = (
    "Not in the feedback zip, for lack of a group id. Attach the report in Moodle by hand."
)
_EXCUSED = (
    "Excused in the gradebook, and left so. "
    "To give a grade, remove the excuse in the LMS, and export or pull again."
)
# It has no numbers, so that a whole regraded class makes one item.
_EARLIER_SCORE = (
    "The gradebook has the score of an earlier run, which the upload replaces. "
    "If you set it by hand, set it as score in the overrides file."
)
_NO_ROOM_FOR_TESTS = (
    "Not in the upload: the total leaves no points beside the `manual` ones, so the tests would "
    "count for nothing. Raise the total, or lower the `manual` points."
)
_LOCKED = (
    "The grade is locked in the gradebook, and left as it is. "
    "To change it, unlock it in the LMS and export again."
)
_LMS_DECIDES = (
    "The extension or days_late has no effect, because the LMS takes its own late penalty. "
    "Change the student's due date there."
)


class RawScore(Struct, frozen=True):
    """The tests' score, before any policy. It is None after a grader error."""

    score: float | None
    max_score: float
    unreadable: bool = False


class StudentDetails(Struct, frozen=True):
    """What staff know a student by. `aliases` are logins, addresses, ids and members' names."""

    name: str
    aliases: list[str]
    is_excused: bool


class FinalGrades:
    """Each student's policy and gradebook row. Only `export` writes anything."""

    def __init__(
        self,
        download: Download,
        assignment: Assignment,
        name: str,
        overrides: Path,
        gradebook: Path | None = None,
        encoding: str | None = None,
        marks: Marks | None = None,
    ) -> None:
        self.marks = marks or Marks()
        self._entries = download.entries
        self._by_student = {entry.student: entry for entry in download.entries}
        self._assignment = assignment
        self._overrides = overrides
        source = gradebook or download.gradebook
        self._is_pulled = download.gradebook is not None and not gradebook
        self.book = read_gradebook(source, assignment, name, encoding) if source else None
        self._rows: dict[str, list[Row]] = {}
        self._absent: list[Row] = []
        listed, self._attention = read_overrides(overrides, assignment, encoding)
        self.has_overrides = bool(listed)
        pinned = self._match(self.book, listed) if self.book else {}
        people = People(self._entries, self._rows, self._absent)
        given, extensions = people.overrides(listed), people.extensions(assignment)
        rules = _Rules(assignment, total_of(assignment, self.book), self.marks)
        self.policies = {
            entry.student: rules.policy_for(
                self._with_time(entry),
                given.get(entry.student),
                extensions.get(entry.student),
                self._rows.get(entry.student, []),
            )
            for entry in self._entries
        }
        self._absent_policies = {
            row: rules.policy_for(Entry(student=str(row)), given[row], None, [])
            for row in self._absent
            if row in given
        }
        self._attention += people.attention + rules.attention()
        self._attention += [
            StaffWarning("", text)
            for text in (*_set_aside(assignment, self._entries), *_rescaled(assignment, self.marks))
        ]
        self._attention += [
            StaffWarning(person, text)
            if isinstance(person, str)
            else StaffWarning("", f"{person}: {text}")
            for person, override in given.items()
            for text in self._unused(override, is_pinned=person in pinned)
        ]

    def details(self, student: str) -> StudentDetails:
        entry, rows = self._by_student[student], self._rows.get(student, [])
        name = (rows[0].name if len(rows) == 1 else "") or entry.name
        people: list[Entry | Row] = [entry, *rows]
        known = dict.fromkeys(text for person in people for text in (person.name, *all_ids(person)))
        aliases = [text for text in known if text not in ("", name, student)]
        return StudentDetails(name, aliases, self.policies[student].excused)

    def attention(
        self, scores: Mapping[str, RawScore], earlier: Mapping[str, Collection[float]] = {}
    ) -> list[StaffWarning]:
        """`earlier` has the final scores of past runs, which the gradebook may hold by now."""
        upload = self._upload(scores)
        owners = {row: student for student, rows in self._rows.items() for row in rows}
        marks = []
        for row in self.book.rows if self.book else ():
            student = owners.get(row, "")
            if text := upload.remark_on_mark(row, earlier.get(student, ())):
                is_alone = len(self._rows.get(student, [])) == 1
                marks.append(StaffWarning(student, text if is_alone else f"{row}: {text}"))
        return self._attention + upload.attention() + marks

    def export(
        self, scores: Mapping[str, RawScore], out: Path, report_of: Callable[[str], Path]
    ) -> list[Path]:
        """Write what the LMS imports, and start the overrides file if there is none."""
        upload = self._upload(scores)
        reports = [
            (name, participant, report_of(entry.student))
            for entry in self._entries
            if entry.student in scores and scores[entry.student].score is not None
            for name, participant in participants(
                entry, self._rows.get(entry.student, []), self.book
            )
        ]
        written = write_uploads(out / "upload", self.book, upload.ready(), upload.total, reports)
        if self._overrides.suffix.lower() != ".xlsx" and not self._overrides.exists():
            self._overrides.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._overrides, blank_overrides(self._entries, self._assignment))
        return written

    def _unused(self, override: Override, *, is_pinned: bool) -> Iterator[str]:
        yield from without_effect(override, self._assignment)
        if override.gradebook_id and not self.book:
            yield "The override's gradebook_id has no effect without --gradebook."
        elif override.gradebook_id and not is_pinned:
            yield "The override's gradebook_id has no effect. Put the submission's id in `student`."

    def _match(self, book: Roster, listed: list[Override]) -> dict[str, str]:
        """Find each submission's rows. Returns the gradebook ids that the overrides gave."""
        pins = People(self._entries).overrides(
            [override for override in listed if override.gradebook_id]
        )
        pinned = {
            student: override.gradebook_id
            for student, override in pins.items()
            if isinstance(student, str)
        }
        matching = Matching(self._entries, book, pinned)
        self._rows, self._absent = matching.rows, matching.absent
        self._attention += [StaffWarning("", text) for text in book.warnings]
        self._attention += matching.attention
        self._attention += [
            StaffWarning(student, remark)
            for student, rows in self._rows.items()
            for remark in dict.fromkeys(row.remark for row in rows if row.remark)
        ]
        if book.has_teams:
            self._attention += [
                StaffWarning(entry.student, _NO_GROUP_ID)
                for entry in self._entries
                if not any(entry.ids.get("participant", ()))
            ]
        return pinned

    def _with_time(self, entry: Entry) -> Entry:
        """Take the time of submission from the gradebook, if the download has none."""
        rows = self._rows.get(entry.student)
        needed = self._assignment.deadline and self._assignment.late_penalty
        if entry.submitted or not needed or not rows or not rows[0].submitted:
            return entry
        try:
            return replace(entry, submitted=parse_lms_time(rows[0].submitted))
        except ValueError as fault:
            text = f"The worksheet's time of submission, {rows[0].submitted}, {fault}."
            self._attention.append(StaffWarning(entry.student, text))
            return entry

    def _upload(self, scores: Mapping[str, RawScore]) -> "_Upload":
        upload = _Upload(self.book, is_pulled=self._is_pulled)
        # Only in a plain table. In an LMS a note would replace the instructor's feedback, and stay.
        notes = {entry.student: entry.note for entry in self._entries if type(self.book) is Roster}
        for student, raw in scores.items():
            policy = self.policies[student]
            if note := notes.get(student):
                policy = replace(policy, comment=f"{policy.comment} {note}")
            upload.add(student, raw, policy, self._rows.get(student, []))
        for row in self._absent:
            upload.add_absent(row, self._absent_policies.get(row))
        return upload


def _set_aside(assignment: Assignment, entries: list[Entry]) -> Iterator[str]:
    """A remark on each late setting of course.toml that gives way to the LMS's own."""
    if not assignment.late_penalty:
        return
    if any(entry.lms_takes_penalty for entry in entries):
        yield "The LMS takes its own late penalty, so `late_penalty` is not taken as well."
    elif assignment.deadline and (dues := {entry.due for entry in entries if entry.due}):
        deadline = assignment.deadline.replace(
            tzinfo=assignment.deadline.tzinfo or assignment.zone()
        )
        if all(abs((due - deadline).total_seconds()) >= 60 for due in dues):
            yield "The due dates in the LMS count. None of them is the `deadline` in course.toml."


def _rescaled(assignment: Assignment, marks: Marks) -> Iterator[str]:
    for name, most in assignment.manual.items():
        for earlier in marks.part(name).earlier_maxima(most):
            yield (
                f"{name} is now out of {most:g}, but has marks that were given out of {earlier:g}. "
                "Typed scores keep their share, and the rubric's items keep their points. "
                "Check the items in `grader review`."
            )


class _Upload:
    """Decides which grades are ready for the LMS, and says why the others are not."""

    def __init__(self, book: Roster | None, *, is_pulled: bool) -> None:
        self._is_pulled = is_pulled
        self.total = 0.0
        self._guessed_scale = False
        self._book = book
        self._grades: dict[Row, Grade] = {}
        self._attention: list[StaffWarning] = []
        self._waiting: dict[str, list[str]] = {}

    def add(self, student: str, raw: RawScore, policy: StudentPolicy, rows: list[Row]) -> None:
        final = policy.grade(raw.score, raw.max_score)
        self.total, self._guessed_scale = final.max_score, policy.total is None
        remark = ""
        if policy.excused:
            self._grades |= dict.fromkeys(rows, Grade(None, final.comment))
        elif final.score is None or (raw.unreadable and policy.score is None):
            cause = "the grader failed" if final.score is None else "the work cannot be read"
            remark = (
                f"Not in the upload: {cause}. To give a grade, set score in the overrides file."
            )
        elif final.scaled_max == 0 and raw.max_score and policy.score is None:
            remark = _NO_ROOM_FOR_TESTS
        elif policy.ungraded_parts:
            for part in policy.ungraded_parts:
                self._waiting.setdefault(part, []).append(student)
        else:
            self._grades |= dict.fromkeys(rows, Grade(final.score, full_comment(final)))
            if final.score > final.max_score:
                remark = f"{final.score:g} is over the maximum, and may be capped in the LMS."
        if remark and (rows or remark == _NO_ROOM_FOR_TESTS):
            self._attention.append(StaffWarning(student, remark))

    def add_absent(self, row: Row, policy: StudentPolicy | None) -> None:
        if policy and (policy.excused or policy.score is not None):
            self._grades[row] = Grade(policy.score, policy.comment)
            if policy.score and policy.total and policy.score > policy.total:
                text = f"{row}: {policy.score:g} is over the maximum, and may be capped in the LMS."
                self._attention.append(StaffWarning("", text))
        elif (row.expected and not row.is_excused) or policy:
            hint = "Only a score in the overrides file gives them a grade."
            self._attention.append(StaffWarning("", f"No submission from {row}. {hint}"))

    def ready(self) -> dict[Row, Grade]:
        """In the gradebook's order."""
        rows = self._book.rows if self._book else []
        return {row: self._grades[row] for row in rows if row in self._grades and self._fills(row)}

    def remark_on_mark(self, row: Row, earlier: Collection[float]) -> str:
        """What the instructor should know of what the gradebook holds for this student."""
        grade = self._grades.get(row)
        if row.is_excused and (grade is None or grade.score is not None):
            return _EXCUSED
        if grade is None or grade.score is None:
            return ""
        if row.is_locked:
            return _LOCKED
        # `grader canvas push` sees who set a mark, and lists those that it keeps.
        if self._is_pulled:
            return ""
        # The LMS may have capped a score.
        if not row.holds_other_than([grade.score, min(grade.score, self.total)]):
            return ""
        if not row.holds_other_than([*earlier, *(min(score, self.total) for score in earlier)]):
            return _EARLIER_SCORE
        return (
            f"The gradebook has {row.mark}, which the upload replaces with {grade.score:g}. "
            "To keep it, set it as score in the overrides file."
        )

    def _fills(self, row: Row) -> bool:
        return not row.is_locked and (not row.is_excused or self._grades[row].score is None)

    def attention(self) -> list[StaffWarning]:
        texts = [
            f"Not ready to upload until `grader review` or the overrides file has points for "
            f"{part}: {some(students)}."
            for part, students in self._waiting.items()
        ]
        if self._book and self._guessed_scale and self._book.heading in self._book.table.header:
            texts.append(
                f"The gradebook has no maximum for {self._book.heading}, so the upload is out of "
                f"{self.total:g}. If the LMS has another, set `total` in course.toml."
            )
        if self._book and not self._book.imports_excuses:
            excused = [row for row, grade in self._grades.items() if grade.score is None]
            texts += [
                f"Excuse {row} by hand in the LMS: the upload cannot."
                for row in excused
                if not row.is_excused
            ]
        return [StaffWarning("", text) for text in texts] + self._attention


class _Rules:
    """Works out each student's policy, and notes whose lateness it cannot determine."""

    def __init__(self, assignment: Assignment, total: float | None, marks: Marks) -> None:
        self._assignment = assignment
        self._marks = marks
        self._total = total
        self._attention: list[StaffWarning] = []
        self._untimed: list[str] = []

    def policy_for(
        self, entry: Entry, override: Override | None, extension: Extension | None, rows: list[Row]
    ) -> StudentPolicy:
        override = override or _NO_OVERRIDE
        if override.extension is not None:
            extension = override.extension
        if is_before_deadline(with_deadline(self._assignment, entry.due), extension):
            text = (
                "The extension ends before the deadline, so it was not applied. Correct its date."
            )
            self._attention.append(StaffWarning(entry.student, text))
            extension = None
        days = entry.days_late if override.days_late is None else override.days_late
        if entry.lms_takes_penalty:
            percent, reason = 0.0, ""
            if extension or override.days_late is not None:
                self._attention.append(StaffWarning(entry.student, _LMS_DECIDES))
        elif days is None:
            percent, reason = self._penalty(entry, extension, rows)
        else:
            percent, reason = penalty(self._assignment, days)
        return StudentPolicy(
            total=self._total,
            parts=tuple(
                self._part(entry.student, name, most, override.points.get(name))
                for name, most in self._assignment.manual.items()
            ),
            late_percent=percent,
            late_reason=reason,
            adjustment=override.adjustment,
            score=override.score,
            excused=override.excused,
            comment=override.comment,
        )

    def _part(self, student: str, name: str, most: float, overridden: float | None) -> Part:
        """Points in the overrides file win over a mark. Its comments stay."""
        part = self._marks.part(name).for_policy(student, most)
        if overridden is None or overridden == part.points:
            return part
        if part.points is not None:
            text = (
                f"The overrides file gives {overridden:g} for {name}, which wins over the mark of "
                f"{part.points:g} from `grader review`. To let the mark count, clear the cell."
            )
            self._attention.append(StaffWarning(student, text))
        return replace(part, points=overridden, items=())

    def attention(self) -> list[StaffWarning]:
        if not self._untimed:
            return self._attention
        lacking = "a time of submission" if self._assignment.deadline else "a `deadline`"
        text = (
            f"For lack of {lacking}, no late penalty was applied to {some(self._untimed)}. "
            "The overrides file takes days_late."
        )
        return [*self._attention, StaffWarning("", text)]

    def _penalty(
        self, entry: Entry, extension: Extension | None, rows: list[Row]
    ) -> tuple[float, str]:
        assignment = self._assignment
        if not assignment.late_penalty:
            if extension:
                text = "The extension has no effect. Set `late_penalty` in course.toml."
                self._attention.append(StaffWarning(entry.student, text))
            return 0, ""
        if entry.submitted and (assignment.deadline or entry.due):
            return self._timed_penalty(entry, entry.submitted, extension, rows)
        if entry.late and not extension:
            return penalty(assignment, assignment.late_flag_days, "Marked late")
        if entry.late:
            text = (
                "Marked late, with an extension and no time of submission, so there is no penalty. "
                "If the extension was missed, set days_late in the overrides file."
            )
            self._attention.append(StaffWarning(entry.student, text))
        elif not entry.has_late_flag and entry.files:
            self._untimed.append(entry.student)
        return 0, ""

    def _timed_penalty(
        self, entry: Entry, submitted: datetime, extension: Extension | None, rows: list[Row]
    ) -> tuple[float, str]:
        """Of the instructor's extension and those that the LMS granted, the longest counts."""
        assignment = with_deadline(self._assignment, entry.due)
        days = days_late(assignment, submitted, extension)
        try:
            granted = [parse_lms_time(row.extension) for row in rows if days and row.extension]
        except ValueError as fault:
            text = (
                f"The date of the extension in the worksheet {fault}, so there is no penalty. "
                "If the extension was missed, set days_late in the overrides file."
            )
            self._attention.append(StaffWarning(entry.student, text))
            return 0, ""
        counted = longest(assignment, [extension, *granted])
        if days_late(assignment, submitted, counted) < days and extension is not None:
            text = "The worksheet's extension is longer than yours, and counts. Or set days_late."
            self._attention.append(StaffWarning(entry.student, text))
        earlier = entry.changed_since
        on_time = [time for time in earlier if not days_late(assignment, time, counted)]
        if on_time and days_late(assignment, submitted, counted):
            text = (
                f"A late upload of {submitted:%Y-%m-%d %H:%M} changes work that was on time at "
                f"{on_time[-1]:%Y-%m-%d %H:%M}, which might earn more. "
                "To grade that instead, remove the late upload from the download."
            )
            self._attention.append(StaffWarning(entry.student, text))
        return late_penalty(assignment, submitted, counted)
