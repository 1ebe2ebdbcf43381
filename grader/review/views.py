"""The pages, as one grader sees them."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape
from msgspec.structs import replace

from grader.errors import UsageError
from grader.grades.marks import Change, Item, Mark, Start, answers_to
from grader.report import jinja
from grader.results import ExerciseResult, Finding, Graded, Note, Place
from grader.review import markup
from grader.review.access import Team
from grader.review.actions import TEXT_CHARACTERS, undoable
from grader.review.classroom import DONE, Classroom, Part, Shown
from grader.review.groups import Group, findings_of
from grader.review.names import without_names
from grader.review.passages import locate, of_answer

PAGE_ROWS = 200
_PAGE_ANSWERS = 20
_REUSABLE_COMMENTS = 200
# A page asks for news every two seconds, so after this long it is closed or hidden.
_PRESENT_SECONDS = 10


@dataclass
class Seat:
    """What the app remembers of a grader until it stops."""

    # The last change that they were told of.
    told: int
    shows_names: bool = False
    # The part and the student that they last had open, and when.
    answer: tuple[str, str] | None = None
    time: float = 0

    @property
    def is_present(self) -> bool:
        return time.monotonic() - self.time < _PRESENT_SECONDS


class Page(NamedTuple):
    """A slice of a long list."""

    rows: list[Any]
    start: int
    size: int
    total: int


class Offer(NamedTuple):
    """What giving an answer's mark to one of its groups would do."""

    group: Group
    # Of the members whom the whole mark fits: how many have none, and how many another.
    ungraded: int
    different: int
    # How many have further mistakes, and would get only its items and comments.
    begun: int


@dataclass
class View:
    classroom: Classroom
    team: Team
    seats: dict[str, Seat]
    grader: str
    query: Mapping[str, str] = field(default_factory=dict)

    @property
    def seat(self) -> Seat:
        if self.grader not in self.seats:
            own = undoable(self.classroom.store.marks, self.grader)
            told = own[0].number if own else self.classroom.store.marks.latest
            self.seats[self.grader] = Seat(told)
        return self.seats[self.grader]

    # What the address asks for

    @property
    def part(self) -> Part | None:
        return self.classroom.parts.get(self.query.get("part", ""))

    @property
    def student(self) -> str:
        student = self.classroom.students.get(self.number("student"), "")
        return student if self.part and student in self.part.answers else ""

    @property
    def group(self) -> Group | None:
        return self.part.groups.get(self.query.get("group", "")) if self.part else None

    def number(self, name: str) -> int:
        text = self.query.get(name, "")
        return int(text) if text.isdecimal() and len(text) < 10 else 0

    def paged(self, rows: list[Any], size: int = PAGE_ROWS) -> Page:
        start = self.number("start")
        return Page(rows[start : start + size], start, size, len(rows))

    # For the templates

    def name(self, student: str) -> str:
        if self.seat.shows_names:
            return self.classroom.names.get(student) or student
        number = self.classroom.numbers.get(student)
        return f"Student {number}" if number else "A former student"

    def file_name(self, file: str) -> str:
        return file if self.seat.shows_names else self.classroom.neutral_name(file)

    def link(self, page: str, part: Part | None = None, student: str = "", **more: object) -> str:
        query = {"part": part and part.name, "student": self.classroom.numbers.get(student), **more}
        return f"{page}?{urlencode({key: value for key, value in query.items() if value})}"

    def link_to(self, change: Change) -> str:
        """The answer that a change is about, or else its part."""
        edit = change.edits[0]
        part = self.classroom.parts.get(edit.part)
        if part and isinstance(edit.after, Mark) and edit.name in part.answers:
            return self.link("answer", part, edit.name)
        return self.link("answers", part) if part else "./"

    def students_of(self, change: Change) -> list[str]:
        return [edit.name for edit in change.edits if isinstance(edit.after, Mark)]

    def others_at(self, part: Part, student: str) -> list[str]:
        return [
            grader
            for grader, seat in self.seats.items()
            if grader != self.grader and seat.answer == (part.name, student) and seat.is_present
        ]

    def render(self, template: str, **values: Any) -> str:
        self.seat.time = time.monotonic()
        self.seat.answer = (self.part.name, self.student) if self.part and self.student else None
        return (
            _environment()
            .get_template(template)
            .render(
                view=self,
                classroom=self.classroom,
                part=self.part,
                markup=markup,
                passage_of=of_answer,
                most_characters=TEXT_CHARACTERS,
                Mark=Mark,
                **values,
            )
        )

    # Pages

    def next_answer(self) -> str:
        """The address of the next answer that needs a grader, and that no other one has open."""
        part = self._required_part()
        students = list(part.answers)
        after = students.index(self.student) + 1 if self.student else 0
        waiting = [
            one for one in students[after:] + students[:after] if part.state(one) not in DONE
        ]
        free = (one for one in waiting if not self.others_at(part, one))
        if not waiting:
            return self.link("answers", part)
        return self.link("answer", part, next(free, waiting[0]))

    def answer(self) -> str:
        part, student, group = self._required_part(), self.student, self.group
        if not student:
            raise UsageError("This student is not in the class.")
        shown = self.classroom.show(part, student, whole=bool(self.query.get("whole")))
        mark = part.marks.mark(student)
        group = group if group and student in group.students else None
        students = list(group.students if group else part.answers)
        on_lines: defaultdict[tuple[int, int] | None, list[Note]] = defaultdict(list)
        for comment in mark.comments:
            on_lines[locate(comment.place, shown.passages)].append(comment)
        groups = [group] if group else part.groups_of(student)
        return self.render(
            "answer.html",
            student=student,
            shown=shown,
            mark=mark,
            is_outdated=part.marks.is_outdated(student, shown.digest),
            on_lines=dict(on_lines),
            faulty=_faulty_lines(shown),
            start=_passage_to_start_at(part, shown),
            results=list(self._results(part, shown.graded)),
            students=students,
            position=students.index(student),
            group=group,
            offers=[_offer(part, student, one) for one in groups if len(one.students) > 1],
            answers=answers_to(part.name, shown.graded),
            reusable=_reusable_comments(part),
            changes=self.classroom.store.marks.changes_of(part.name, Mark, student),
        )

    def answers(self) -> str:
        part = self._required_part()
        state, item = self.query.get("state"), self.query.get("item")
        wanted = self.query.get("find", "").strip().casefold()

        def fits(student: str) -> bool:
            texts = [self.name(student), part.answers[student].preview]
            texts += [student] if self.seat.shows_names else []
            return (
                (not state or part.state(student) == state)
                and (not item or item in part.marks.mark(student).items)
                and any(wanted in text.casefold() for text in texts)
            )

        return self.render("answers.html", page=self.paged(list(filter(fits, part.answers))))

    def groups(self) -> str:
        part = self._required_part()
        if self.group is None:
            return self.render("groups.html", page=self.paged(part.shared_groups()))
        page = self.paged(list(self.group.students), _PAGE_ANSWERS)
        shown = {student: self.classroom.show(part, student) for student in page.rows}
        for student, one in shown.items():
            # Members are easier to compare without the code that is beside the point.
            if at := locate(self.group.students[student], one.passages):
                shown[student] = one._replace(passages=[one.passages[at[0]]])
        faulty = {student: _faulty_lines(one) for student, one in shown.items()}
        return self.render("group.html", page=page, shown=shown, faulty=faulty)

    def history(self) -> str:
        marks = self.classroom.store.marks
        own = {change.number for change in undoable(marks, self.grader)}
        return self.render("history.html", page=self.paged(marks.changes[::-1]), own=own)

    def news(self) -> dict[str, Any]:
        """The header as it is now, whether the page is out of date, and what others changed."""
        marks, seat = self.classroom.store.marks, self.seat
        unseen = marks.changes[self.number("seen") :]
        notices = [
            {"text": self._notice(change), "link": self.link_to(change)}
            for change in marks.changes[seat.told :]
            if change.grader != self.grader and self._concerns_me(change)
        ]
        seat.told = marks.latest
        return {
            "bar": self.render("bar.html"),
            "stale": self.query.get("batch") != self.classroom.batch
            or any(not self.student or self._is_on_page(change) for change in unseen),
            "notices": notices,
        }

    def _required_part(self) -> Part:
        if self.part is None:
            raise UsageError("The assignment has no such hand-graded part.")
        return self.part

    def _results(
        self, part: Part, graded: Graded
    ) -> Iterator[tuple[ExerciseResult, list[Finding]]]:
        """The exercises that bear on the part, with findings that give no name away."""

        def renamed(place: Place) -> Place:
            return replace(place, file=self.file_name(place.file))

        def masked(text: str) -> str:
            for file in {*graded.staff.sources, *(one.file for one in graded.result.exercises)}:
                text = text.replace(file, self.file_name(file)) if file else text
            return text

        for exercise in graded.result.exercises:
            if exercise.tests and (not part.question or part.question.exercise == exercise.id):
                yield (
                    exercise,
                    [
                        replace(
                            finding,
                            headline=masked(finding.headline),
                            detail=masked(finding.detail),
                            places=list(map(renamed, finding.places)),
                            definition=finding.definition and renamed(finding.definition),
                        )
                        for finding in findings_of(graded, exercise.id)
                    ],
                )

    def _is_on_page(self, change: Change) -> bool:
        part, student = self.query.get("part"), self.student
        return any(
            edit.part == part and (isinstance(edit.after, Item | Start) or edit.name == student)
            for edit in change.edits
        )

    def _concerns_me(self, change: Change) -> bool:
        """Whether it is new on this page, or replaced something of this grader's."""
        for edit in change.edits:
            changes = self.classroom.store.marks.changes_of(*edit.key)
            earlier = [other.grader for other in changes if other.number < change.number]
            if earlier[-1:] == [self.grader]:
                return True
        is_new = change.number > self.number("seen")
        return is_new and bool(self.student) and self._is_on_page(change)

    def _notice(self, change: Change) -> str:
        students = self.students_of(change)
        whose = f", {self.name(students[0])}" if len(students) == 1 else ""
        return f"{change.grader} ({change.edits[0].part}{whose}): {change.what}"


def _offer(part: Part, student: str, group: Group) -> Offer:
    def essence(student: str) -> object:
        mark = part.marks.mark(student).rescaled(part.most)
        return set(mark.items), mark.start, [note.text for note in mark.comments]

    own, others = essence(student), part.like(student, group)
    marked = part.in_state(others, "graded", "changed", "request")
    different = sum(essence(one) != own for one in marked)
    ungraded = len(part.in_state(others, "ungraded"))
    return Offer(group, ungraded, different, len(part.to_begin(student, group)))


def _passage_to_start_at(part: Part, shown: Shown) -> int | None:
    """Among all of a student's work: the answer's cell, or else the cell that asks for it."""
    if not shown.is_whole or not part.question:
        return None
    places = (answer.place for answer in answers_to(part.name, shown.graded))
    cells = {(place.file, place.cell) for place in places if place}
    asking = max(part.question.prompt.split("\n"), key=len).strip()
    for index, passage in enumerate(shown.passages):
        is_asking = not cells and asking and asking in passage.text
        if is_asking or (passage.place.file, passage.place.cell) in cells:
            return index
    return None


def _faulty_lines(shown: Shown) -> set[tuple[int, int] | None]:
    """The lines that the automatic findings point at."""
    cells = {(passage.place.file, passage.place.cell) for passage in shown.passages}
    return {
        locate(place, shown.passages)
        for exercise in shown.graded.result.exercises
        for finding in findings_of(shown.graded, exercise.id)
        for place in finding.places
        if (place.file, place.cell) in cells
    }


def _reusable_comments(part: Part) -> list[str]:
    """The team's comments on this part, the most used first."""
    used = Counter(note.text for mark in part.marks.marks.values() for note in mark.comments)
    return [text for text, _ in used.most_common(_REUSABLE_COMMENTS)]


@cache
def _environment() -> Environment:
    """The reports' templates are in reach, so that a finding looks here as it does there."""
    folders = [Path(__file__).with_name("templates"), jinja.TEMPLATES]
    environment = jinja.environment().overlay(loader=FileSystemLoader(folders))
    environment.filters = environment.filters | {"unnamed": _unnamed}
    return environment


def _unnamed(html: str, view: View, student: str) -> Markup:
    """A piece of the student's work, without the name that they wrote into it."""
    classroom, html = view.classroom, escape(html)
    known = [student, classroom.names.get(student, ""), *classroom.aliases.get(student, ())]
    return Markup(html if view.seat.shows_names else without_names(html, known))
