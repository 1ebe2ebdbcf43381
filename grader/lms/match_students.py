"""Find each submission's row in the gradebook. Where two could be meant, neither is chosen."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from grader.lms.entries import Entry, StaffWarning
from grader.lms.roster import Roster, Row
from grader.lms.spreadsheets import squash
from grader.text import some

_FIX = "Set gradebook_id in the overrides file."
T = TypeVar("T")


class Matching:
    """Has each student's `rows`, the rows that are `absent` from the download, and warnings."""

    def __init__(self, entries: list[Entry], book: Roster, pinned: dict[str, str]) -> None:
        """`pinned` holds the gradebook ids that the instructor gave, by student."""
        self._book = book
        # By student. A team's submission has a row for each member.
        self.rows: dict[str, list[Row]] = {}
        self.attention: list[StaffWarning] = []
        self._by_name: list[str] = []
        self._index(book.rows)
        claims: dict[Row, list[str]] = defaultdict(list)
        in_doubt: set[Row] = set()
        for entry in entries:
            pin = pinned.get(entry.student)
            team = [] if pin else book.team_of(entry)
            found = team or (self._directory.by_id([pin]) if pin else self._candidates(entry))
            if team or len(found) == 1:
                self.rows[entry.student] = found
                for row in found:
                    claims[row].append(entry.student)
            else:
                in_doubt.update(found)
                self._leave_out(entry.student, _unmatched(found, pin))
        for row, students in claims.items():
            self._resolve_duplicates(row, students, pinned)
        self.absent = [row for row in book.rows if row not in claims and row not in in_doubt]
        if by_name := [student for student in self._by_name if student in self.rows]:
            text = f"Matched by name, for lack of an id that the gradebook has: {some(by_name)}."
            self.attention.append(StaffWarning("", text))

    def _index(self, rows: list[Row]) -> None:
        self._directory: Directory[Row] = Directory()
        self._lms_ids: dict[str, dict[str, list[Row]]] = {}
        for row in rows:
            self._directory.add(row, row.ids["label"], row.name)
            for kind, ids in row.ids.items():
                if kind != "label":
                    self._lms_ids.setdefault(kind, {}).setdefault(ids[0], []).append(row)

    def _candidates(self, entry: Entry) -> list[Row]:
        for kind, ids in entry.ids.items():
            if kind in self._lms_ids:
                found = self._lms_ids[kind].get(ids[0], [])
                return [row for row in found if self._book.could_be(entry, row)]
        labels = entry.ids.get("label", ())
        if found := self._directory.by_id(labels):
            return found
        if labels and entry.name:
            # The gradebook lacks this id, so a row with only the same name is someone else.
            found = self._directory.by_id(label.partition("@")[0] for label in labels)
            return [row for row in found if squash(entry.name) in _spellings(row.name)]
        self._by_name.append(entry.student)
        return self._directory.by_name([entry.name] if entry.name else labels)

    def _resolve_duplicates(self, row: Row, students: list[str], pinned: dict[str, str]) -> None:
        """Of several submissions for one row, keep the one with a gradebook_id, or else none."""
        chosen = [student for student in students if student in pinned] or students
        for student in students:
            if chosen != [student]:
                self.rows[student] = [other for other in self.rows[student] if other is not row]
                fix = f" To choose one, s{_FIX[1:]}" if len(chosen) > 1 else ""
                self._leave_out(student, f"{row} has several submissions: {some(students)}.{fix}")

    def _leave_out(self, student: str, reason: str) -> None:
        self.attention.append(StaffWarning(student, f"Not in the upload: {reason}"))


def _unmatched(found: list[Row], pin: str | None) -> str:
    if found:
        return f"it could be any of {some([str(row) for row in found[:6]])}. {_FIX}"
    return f"no row of the gradebook has the id {pin}." if pin else f"no row fits it. {_FIX}"


class Directory(Generic[T]):
    """Looks people up by id or by name, whatever the case, accents or order of words."""

    def __init__(self) -> None:
        self._people: dict[tuple[str, str], list[T]] = defaultdict(list)

    def add(self, person: T, labels: Iterable[str], name: str = "") -> None:
        labels = [_folded(label) for label in labels if label]
        keys = {("exact", label) for label in labels}
        keys |= {("loose", _unpadded(label.partition("@")[0])) for label in labels}
        for spelling in _spellings(name):
            # Brightspace may put an id before the name.
            keys |= {("name", squash(label) + spelling) for label in ("", *labels)}
        for key in keys:
            self._people[key].append(person)

    def by_id(self, labels: Iterable[str]) -> list[T]:
        """An exact id wins over one that lacks its leading zeros or its address's domain."""
        labels = [_folded(label) for label in labels]
        return self._find("exact", labels) or self._find("loose", map(_unpadded, labels))

    def by_name(self, names: Iterable[str]) -> list[T]:
        return self._find("name", map(squash, names))

    def _find(self, kind: str, texts: Iterable[str]) -> list[T]:
        """The people who match every text that matches anyone. Failing that, who match any."""
        hits = [found for text in texts if text and (found := self._people.get((kind, text)))]
        everyone = list(dict.fromkeys(person for found in hits for person in found))
        sets = [set(found) for found in hits]
        return [person for person in everyone if all(person in found for found in sets)] or everyone


def _spellings(name: str) -> set[str]:
    """The squashed name in each rotation of its words, since some LMSs put the surname first."""
    words = [squash(word) for word in name.replace(",", " ").split()][:12]
    return {"".join(words[start:] + words[:start]) for start in range(len(words))} - {""}


def _folded(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip().casefold()


def _unpadded(label: str) -> str:
    return label.lstrip("0") if label.isdigit() else label
