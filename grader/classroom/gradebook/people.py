"""Find whom the instructor means in the overrides file and in a list of extensions."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from grader.classroom.downloads import Attention, Entry
from grader.classroom.gradebook.directory import Directory
from grader.classroom.gradebook.roster import Row
from grader.classroom.policy.lateness import Extension
from grader.classroom.policy.overrides import Override
from grader.course.assignment import Assignment
from grader.errors import UsageError
from grader.text import some

# A submission's id, or the row of a student who has no submission.
Person = str | Row


class People:
    def __init__(
        self,
        entries: list[Entry],
        rows: Mapping[str, list[Row]] | None = None,
        absent: Iterable[Row] = (),
    ) -> None:
        self.attention: list[Attention] = []
        self._entries = {entry.student: entry for entry in entries}
        self._rows = rows or {}
        self._absent = absent

    def overrides(self, listed: list[Override]) -> dict[Person, Override]:
        found: dict[Person, Override] = {}
        for override in listed:
            person = self._find(override.student, override.place)
            if person in found:
                raise UsageError(
                    f"{override.place} and {found[person].place} are both for {person}. "
                    "Join them into one row."
                )
            if person is not None:
                found[person] = override
        return found

    def extensions(self, assignment: Assignment) -> dict[Person, Extension]:
        found: dict[Person, Extension] = {}
        for text, extension in assignment.extensions.items():
            person = self._find(text, "An extension in course.toml")
            if person is not None and found.setdefault(person, extension) != extension:
                raise UsageError(f"course.toml gives {person} two extensions. Keep one.")
        return found

    def _find(self, text: str, place: str) -> Person | None:
        if text in self._entries:
            return text
        found = self._directory.by_id([text]) or self._directory.by_name([text])
        if len(found) == 1:
            return found[0]
        reason = f"could be {some(list(map(str, found)))}" if found else "is no student here"
        self.attention.append(Attention("", f"{place} was not applied: {text} {reason}."))
        return None

    @cached_property
    def _directory(self) -> Directory[Person]:
        directory: Directory[Person] = Directory()
        for student, entry in self._entries.items():
            rows = self._rows.get(student, [])
            # A team's grade is shared, so what is set for one member must not fall on all.
            own = rows if len(rows) == 1 else []
            labels = [student, *_all_ids(entry), *(text for row in own for text in _all_ids(row))]
            directory.add(student, labels, own[0].name if own else entry.name)
        for row in self._absent:
            directory.add(row, _all_ids(row), row.name)
        return directory


def _all_ids(person: Entry | Row) -> list[str]:
    return [text for texts in person.ids.values() for text in texts]
