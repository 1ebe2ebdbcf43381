"""Find and score the likeliest pairs among the programs for one exercise."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Generic, TypeVar

Feature = TypeVar("Feature", bound=Hashable)

# The weight from which a feature counts as rare: 10 programs of 100 have it, or 28 of 1,000.
_RARE = 0.33
# Each program is scored against this many others, so that time grows linearly with the class.
_CANDIDATES = 10
# They are chosen from this many entries of the index, rarest features first.
_INDEX_ENTRIES = 600
_ENTRIES_PER_GROUP = 30
# What a program shares with nobody may have been added to hide a copy, so it counts less.
_UNSHARED_WEIGHT = 0.3
# Below this many features, which is about four short lines, programs are often equal by chance.
_FEW_FEATURES = 14
# How much of the way to a full score the same wrong answers go, if nobody else gives them.
_MISTAKE_SHARE = 0.3
# What is left of the score of two programs that are wrong in different ways, or only one of them.
_OTHER_BEHAVIOUR = 0.82


@dataclass(frozen=True)
class Profile:
    """What scoring needs of a submission. See `Features` for the first four."""

    structure: frozenset[int]
    spelling: frozenset[int]
    written: frozenset[int]
    whole: int
    mistakes: frozenset[tuple[str, str]]
    teams: frozenset[int]


class Rarity(Generic[Feature]):
    """A weight for each feature: 1 if only two programs have it, and near 0 if all do."""

    def __init__(self, programs: Sequence[Collection[Feature]]) -> None:
        self.programs = programs
        self._counts = Counter(feature for program in programs for feature in program)
        # The 1 keeps something that both students of a class of two have from weighing nothing.
        size = max(len(programs), 2) + 1
        by_count = {
            count: (math.log(size / count) / math.log(size / 2)) ** 2
            for count in set(self._counts.values())
        } | {1: _UNSHARED_WEIGHT}
        self.weights = {feature: by_count[count] for feature, count in self._counts.items()}
        self._totals = [self.weight(program) for program in programs]

    def weight(self, features: Iterable[Feature]) -> float:
        # An exact sum does not depend on the order of a set, which differs from run to run.
        return math.fsum(map(self.weights.__getitem__, features))

    def fewest_holders(self, features: Iterable[Feature]) -> int:
        return min(map(self._counts.__getitem__, features), default=len(self._totals))

    def share(self, weight: float, first: int, second: int) -> float:
        """The part of these two programs that the weight amounts to."""
        smaller, larger = sorted((self._totals[first], self._totals[second]))
        # The smaller program counts for more, since a copy is often padded.
        return smaller and weight / (smaller**0.7 * larger**0.3)


class Scorer:
    """Programs are known by their index in `profiles`."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        self.structure = Rarity([profile.structure for profile in profiles])
        self.spelling = Rarity([profile.spelling for profile in profiles])
        self._mistakes = Rarity([profile.mistakes for profile in profiles])
        self._wholes = Counter(profile.whole for profile in profiles)

    def candidates(self) -> set[tuple[int, int]]:
        return {
            (min(first, second), max(first, second))
            for first, others in enumerate(self._most_alike())
            for second in others
        }

    def _most_alike(self) -> Iterator[list[int]]:
        index = _Index([self.structure, self.spelling])
        for first, profile in enumerate(self._profiles):
            shares = {
                second: self.structure.share(weight, first, second)
                for second, weight in index.sharing_with(first).items()
                if second != first and profile.teams.isdisjoint(self._profiles[second].teams)
            }
            yield nlargest(_CANDIDATES, shares, key=shares.__getitem__)

    def score(self, first: int, second: int) -> float:
        """From 0 to 100: how much of the two is shared, times how unlikely that is by chance."""
        a, b = self._profiles[first], self._profiles[second]
        structure, spelling = a.structure & b.structure, a.spelling & b.spelling
        in_structure, in_spelling = self.structure.weight(structure), self.spelling.weight(spelling)
        as_spelled = self.spelling.share(in_spelling, first, second)
        # One added step can spread through the standard form, and leave the spelling nearly alone.
        at_best = max(self.structure.share(in_structure, first, second), as_spelled)
        likeness = 0.7 * at_best + 0.2 * as_spelled + 0.1 * (a.whole == b.whole)
        # The more programs have even the rarest shared part, the more it takes to stand out.
        holders = min(
            self.structure.fewest_holders(structure), self.spelling.fewest_holders(spelling)
        )
        weight = in_structure + in_spelling
        size = min(len(structure), len(a.spelling), len(b.spelling))
        # A bug can make most of a program idle.
        size = min(max(size, len(a.written & b.written)), _FEW_FEATURES)
        score: float = (
            likeness * weight / (weight + max(holders - 1, 1) ** 0.8) * (size / _FEW_FEATURES) ** 3
        )
        if a.mistakes != b.mistakes:
            score *= _OTHER_BEHAVIOUR
        mistakes = map(self._mistakes.weights.__getitem__, a.mistakes & b.mistakes)
        return 100 * (score + (1 - score) * _MISTAKE_SHARE * max(mistakes, default=0))

    def same_mistakes(self, first: int, second: int) -> tuple[str, ...]:
        """The functions that are wrong in the same rare way."""
        both = self._profiles[first].mistakes & self._profiles[second].mistakes
        return tuple(sorted({found[0] for found in both if self._mistakes.weights[found] >= _RARE}))

    def same_code(self, first: int, second: int) -> int:
        """If their standard forms are equal, how many programs have that form. Otherwise 0."""
        whole = self._profiles[first].whole
        return self._wholes[whole] if whole == self._profiles[second].whole else 0


class _Index:
    """Which programs share a feature. Features that the same programs have form one group."""

    def __init__(self, views: Sequence[Rarity[int]]) -> None:
        groups = defaultdict(list)
        for view in views:
            holders = defaultdict(list)
            for number, program in enumerate(view.programs):
                for feature in program:
                    holders[feature].append(number)
            for feature, group in holders.items():
                if len(group) > 1:
                    groups[tuple(group)].append(view.weights[feature])
        # For each program, its groups with their weights, the smallest group first.
        self._groups: list[list[tuple[tuple[int, ...], float]]] = [[] for _ in views[0].programs]
        for members in sorted(groups, key=lambda members: (len(members), members)):
            entry = members, math.fsum(groups[members])
            for member in members:
                self._groups[member].append(entry)

    def sharing_with(self, program: int) -> dict[int, float]:
        """Roughly the weight that others share with it, from a bounded part of the index."""
        shared: defaultdict[int, float] = defaultdict(float)
        entries = 0
        for members, weight in self._groups[program]:
            # In a large group each member looks at its own neighbours, so that none is left out.
            start = max(bisect_left(members, program) - _ENTRIES_PER_GROUP // 2, 0)
            nearby = members[start : start + _ENTRIES_PER_GROUP]
            for other in nearby:
                shared[other] += weight
            if (entries := entries + len(nearby)) > _INDEX_ENTRIES:
                break
        return shared
