"""Look people up by id or by name. Every answer is a list, so that no caller can guess."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from grader.classroom.tables import squash

T = TypeVar("T")


class Directory(Generic[T]):
    def __init__(self) -> None:
        self._people: dict[tuple[str, str], list[T]] = defaultdict(list)

    def add(self, person: T, labels: Iterable[str], name: str = "") -> None:
        labels = [_folded(label) for label in labels if label]
        keys = {("exact", label) for label in labels}
        keys |= {("loose", _unpadded(label.partition("@")[0])) for label in labels}
        for spelling in spellings(name):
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
        """Those whom all the known texts fit or, if the texts disagree, whom any fits."""
        hits = [found for text in texts if text and (found := self._people.get((kind, text)))]
        everyone = list(dict.fromkeys(person for found in hits for person in found))
        sets = [set(found) for found in hits]
        return [person for person in everyone if all(person in s for s in sets)] or everyone


def spellings(name: str) -> set[str]:
    """The name squashed, beginning at each of its words, since LMSs differ in which comes first."""
    words = [squash(word) for word in name.replace(",", " ").split()][:12]
    return {"".join(words[start:] + words[:start]) for start in range(len(words))} - {""}


def _folded(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip().casefold()


def _unpadded(label: str) -> str:
    return label.lstrip("0") if label.isdigit() else label
