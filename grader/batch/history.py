"""Every change of a score, across runs, for appeals.

The log is only appended to. An entry holds the student's scores, and the next is written only if
they differ, so a resumed run repeats nothing. The CSV file is made from the log, so a spreadsheet
that saves it can do no harm.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from grader.batch.changes import Scores, change_between, scores_of
from grader.batch.output import OutputFolder, unused_path
from grader.batch.regrade import StudentJob
from grader.files import write_atomically
from grader.grades.policy import StudentPolicy
from grader.lms.spreadsheets import write_csv
from grader.results import Graded, Result

_HEADER = ["time", "run", "student", "exercise", "test", "before", "after", "why"]
_LOG = "history.jsonl"
_EARLIER = "the score when the history began"


class _Line(Struct, array_like=True):
    exercise: str
    test: str
    before: float | None
    after: float | None
    why: str


class _State(Struct):
    # A `Scores`. It is decoded only for a student whose state has changed.
    scores: Raw
    # What the overrides and the policy do to the student's score, in words.
    rules: dict[str, str]
    has_left: bool = False


class _Entry(Struct):
    time: str
    run: int
    student: str
    state: _State
    lines: list[_Line]


class History:
    """Only for the run that holds the folder's lock."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self._log = folder.staff / _LOG
        self._run = folder.finished_runs() + 1
        self._log.touch()
        self._drop_unfinished_entry()
        self._states = {entry.student: entry.state for entry in _entries(self._log)}

    def add(self, student_job: StudentJob, result: Result, policy: StudentPolicy) -> None:
        """Call this before the grade is stored: after that, the reasons for grading are gone."""
        student, rules = student_job.entry.student, _rules(policy)
        if student not in self._states and student_job.old:
            earlier = msgspec.json.decode(student_job.old.graded, type=Graded).result
            final = policy.final(earlier.score, earlier.max_score)
            # The releases that kept no history did not list the hand-graded parts either.
            same_rules = earlier.final == (final and replace(final, hand_graded=[]))
            self._begin(student, earlier, rules if same_rules else {}, _EARLIER)
        if student not in self._states:
            self._begin(student, result, rules, "the first score")
            return
        old, new = self._states[student], _state(result, rules)
        if old != new:
            self._append(student, new, list(_changes(old, new, _reasons(student_job))))

    def add_departures(self, present: Collection[str]) -> None:
        """Call this before their folders are set aside."""
        for student in self._folder.absent(present):
            if student not in self._states and (stored := self._folder.load(student)):
                self._begin(student, stored[1].result, {}, _EARLIER)
        for student, state in sorted(self._states.items()):
            if student not in present and not state.has_left:
                line = _Line("", "Total", _scores(state).final, None, "the student left the input")
                self._append(student, _State(state.scores, state.rules, has_left=True), [line])

    def write_table(self) -> None:
        """Bring history.csv up to date. One that was edited is kept under another name."""
        with self._log.open("ab") as log:
            os.fsync(log.fileno())
        table = write_csv([_HEADER]) + write_csv(
            [entry.time, entry.run, entry.student, *msgspec.structs.astuple(line)]
            for entry in _entries(self._log)
            for line in entry.lines
        )
        path = self._folder.staff / "history.csv"
        if path.exists() and not table.startswith(path.read_bytes()):
            path.rename(unused_path(path.parent, "history (edited)", ".csv"))
        write_atomically(path, table)

    def _begin(self, student: str, result: Result, rules: dict[str, str], why: str) -> None:
        applied = [f"{source}: {rule}" for source, rule in rules.items() if rule]
        lines = [
            _Line("", "Total", None, (result.final or result).score, "; ".join([why, *applied]))
        ]
        lines += [_Line(part.id, "Total", None, part.score, why) for part in result.exercises]
        self._append(student, _state(result, rules), lines)

    def _append(self, student: str, state: _State, lines: list[_Line]) -> None:
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        with self._log.open("ab") as log:
            log.write(msgspec.json.encode(_Entry(now, self._run, student, state, lines)) + b"\n")
        self._states[student] = state

    def _drop_unfinished_entry(self) -> None:
        """A kill or a full disk may have cut it short. Its grade was not stored, so it recurs."""
        with self._log.open("r+b") as log:
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))


def final_scores(folder: OutputFolder) -> dict[str, set[float]]:
    """Every final score that each student has had. It needs no lock."""
    scores: dict[str, set[float]] = {}
    log = folder.staff / _LOG
    for entry in _entries(log) if log.exists() else ():
        if (final := _scores(entry.state).final) is not None:
            scores.setdefault(entry.student, set()).add(final)
    return scores


def _entries(path: Path) -> Iterator[_Entry]:
    with path.open("rb") as log:
        for line in log:
            # A damaged entry stays in the log, and costs none of the others.
            with suppress(ValueError, msgspec.DecodeError):
                yield msgspec.json.decode(line, type=_Entry)


def _state(result: Result, rules: dict[str, str]) -> _State:
    return _State(Raw(msgspec.json.encode(scores_of(result))), rules)


def _scores(state: _State) -> Scores:
    return msgspec.json.decode(state.scores, type=Scores)


def _rules(policy: StudentPolicy) -> dict[str, str]:
    entered = [part for part in policy.parts if part.points is not None]
    marks = ", ".join(f"{part.name} {part.points:g}" for part in entered if part.items)
    override = [
        *(f"{part.name} {part.points:g}" for part in entered if not part.items),
        f"adjustment {policy.adjustment:+g}" if policy.adjustment else "",
        "" if policy.score is None else f"score {policy.score:g}",
        "excused" if policy.excused else "",
    ]
    general = [
        f"out of {policy.total:g}" if policy.total else "",
        *(f"{part.name} is worth {part.max_points:g}" for part in policy.parts),
    ]
    return {
        "an override": ", ".join(filter(None, override)),
        "the policy": ", ".join(filter(None, general)),
        "the late penalty": policy.late_reason,
    } | ({"a mark": marks} if policy.parts else {})


def _reasons(student_job: StudentJob) -> list[str]:
    if student_job.old is None:
        return ["graded again, because the stored grade was missing"]
    if student_job.job is None:
        return ["the stored grade applies"]
    return student_job.reasons


def _changes(old: _State, new: _State, reasons: list[str]) -> Iterator[_Line]:
    before, after = _scores(old), _scores(new)
    change = change_between("", before, after)
    tests = change.tests if change else []
    causes = ["the student returned"] if old.has_left else []
    causes += reasons if tests else []
    causes += [
        f"{source} changed, now: {rule or 'none'}"
        for source, rule in new.rules.items()
        if rule != old.rules.get(source, "")
    ]
    if change or causes:
        # A score can also move with no test or rule, as when the tests' maximum changes.
        why = "; ".join(causes or reasons) or "the policy or an override changed"
        yield _Line("", "Total", None if old.has_left else before.final, after.final, why)
    for test in tests:
        yield _Line(test.exercise, test.test, test.before, test.after, "; ".join(reasons))
