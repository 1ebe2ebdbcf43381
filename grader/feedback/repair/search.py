"""Look for the cheapest few edits after which a function passes all that a student may see."""

import ast
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import count, groupby, islice

from grader import limits
from grader.course.outline import RequiredName
from grader.feedback.repair.checks import Check, call_of
from grader.feedback.repair.edit import CERTAIN, LIKELY, Edit, Scope, applied
from grader.feedback.repair.functions import StudentFunction
from grader.feedback.repair.statement_edits import edits_of
from grader.feedback.repair.trials import Trials, Version
from grader.feedback.trace import merged
from grader.sandbox.protocol import Answer
from grader.sandbox.watchdog import GuestStopped

_MOST_EDITS_IN_ALL = 6
_MOST_STOPS = 2
_RANK_OF_OTHER_START = 3
# After this much work on further edits without a new best candidate, only single ones are tried.
_PATIENCE = 60_000
_BATCH = 40
_WORK_PER_EDIT = 15


@dataclass
class Candidate:
    """The student's code after some edits."""

    edits: list[tuple[StudentFunction, Edit]]
    version: Version
    # By check, as far as it has been tried.
    shortfalls: dict[Check, float] = field(default_factory=dict)
    answers: dict[Check, list[Answer]] = field(default_factory=dict)
    # The check that the next edit must help with, unless that is the first that fails.
    aim: Check | None = None

    @property
    def shortfall(self) -> float:
        return sum(self.shortfalls.values())

    @property
    def cost(self) -> int:
        return sum(edit.cost + 1 for _, edit in self.edits if edit.cost > CERTAIN)

    def applied(self) -> AbstractContextManager[None]:
        return applied([edit for _, edit in self.edits])


class Search:
    """Tries edits in the order of their cost, and builds on each that gets further.

    Only `editable` functions are changed. `base` holds the repairs of those that they call.
    """

    def __init__(
        self,
        trials: Trials,
        member: RequiredName,
        checks: list[Check],
        editable: list[StudentFunction],
        base: Version,
        most_work: int,
    ) -> None:
        self._trials = trials
        self._member = member
        self._checks = checks
        self._editable = editable
        self._own = Candidate([], base)
        self._stops = 0
        self._limit: float = trials.work + most_work

    def run(self) -> Candidate | None:
        self._measure([self._own], self._checks)
        if not self._own.shortfall:
            return None
        order = count(1)
        # A candidate waits with the edits of one cost, or with None until those are listed.
        waiting: list[tuple[float, int, Candidate, list[tuple[StudentFunction, Edit]] | None]]
        waiting = [(0, 0, self._own, None)]
        if other := self._other_start():
            waiting.append((_RANK_OF_OTHER_START, next(order), other, None))
        seen: Counter[tuple[float, ...]] = Counter()
        best, patience = self._own.shortfall, _PATIENCE
        while waiting and self._has_time():
            rank, _, parent, edits = heapq.heappop(waiting)
            if parent is not self._own and patience <= 0:
                continue
            work_before = self._trials.work
            if edits is None:
                for cost, group in groupby(self._edits_of(parent), lambda pair: pair[1].cost):
                    heapq.heappush(waiting, (rank + cost, next(order), parent, list(group)))
            for better in self._improvements(parent, edits or []):
                if not better.shortfall:
                    return self._without_needless_edits(better)
                if better.shortfall < best:
                    best, patience = better.shortfall, _PATIENCE
                # Many edits have one effect, and the cheapest of them gets its turn first.
                effect = tuple(map(better.shortfalls.__getitem__, self._checks))
                if self._can_grow(better):
                    rank = self._rank(better) + 2 * seen[effect]
                    heapq.heappush(waiting, (rank, next(order), better, None))
                    seen[effect] += 1
            if parent is not self._own:
                patience -= self._trials.work - work_before
        return None

    def _other_start(self) -> Candidate | None:
        """The student's code again, with a case that fails differently: it may need fewer edits."""
        own, first = self._own, self._first_failing(self._own)
        failing = [check for check in self._checks if own.shortfalls[check] and check is not first]
        unlike = [check for check in failing if own.shortfalls[check] != own.shortfalls[first]]
        return replace(own, aim=[*unlike, *failing[::-1]][0]) if failing else None

    def _has_time(self) -> bool:
        return self._trials.work < self._limit and self._stops < _MOST_STOPS

    def _can_grow(self, candidate: Candidate) -> bool:
        guesses = sum(edit.cost > CERTAIN for _, edit in candidate.edits)
        return guesses < limits.REPAIR_EDITS and len(candidate.edits) < _MOST_EDITS_IN_ALL

    def _rank(self, candidate: Candidate) -> float:
        """Lower comes first: cheap candidates, and those that leave little to do."""
        if not candidate.cost:
            return -len(candidate.edits)
        return candidate.cost / 2 + 2 * candidate.shortfall / self._own.shortfall

    def _first_failing(self, candidate: Candidate) -> Check:
        return candidate.aim or next(check for check in self._checks if candidate.shortfalls[check])

    def _edits_of(self, parent: Candidate) -> list[tuple[StudentFunction, Edit]]:
        """The cheapest first, and of equal ones those on a line that raised."""
        record = merged(self._first_failing(parent).trace(self._trials, parent.version))
        found = []
        with parent.applied():
            for function in self._editable:
                scope = Scope(function, record, self._trials.process.program)
                for edit in edits_of(scope) if scope.lines_run else ():
                    # Another number can switch a branch off, and so hide the real slip.
                    is_number = isinstance(edit.part, ast.Constant)
                    order = edit.cost, edit.part.lineno not in scope.errors, is_number
                    found.append((order, function, edit))
        self._trials.work += _WORK_PER_EDIT * len(found)
        return [(function, edit) for _, function, edit in sorted(found, key=lambda each: each[0])]

    def _improvements(
        self, parent: Candidate, edits: list[tuple[StudentFunction, Edit]]
    ) -> Iterator[Candidate]:
        remaining = iter(edits)
        while self._has_time() and (batch := list(islice(remaining, _BATCH))):
            try:
                yield from self._better(parent, list(self._edited(parent, batch)))
            except GuestStopped:
                self._stops += 1

    def _edited(
        self, parent: Candidate, edits: list[tuple[StudentFunction, Edit]]
    ) -> Iterator[Candidate]:
        with parent.applied():
            for function, edit in edits:
                with applied([edit]):
                    version = self._trials.version_with(function, parent.version)
                if version:
                    yield Candidate([*parent.edits, (function, edit)], version)

    def _better(self, parent: Candidate, candidates: list[Candidate]) -> list[Candidate]:
        """Those that get further than their parent. Most are dropped after one case."""
        failing = self._first_failing(parent)
        self._measure(candidates, [failing])
        changed = [each for each in candidates if _may_hide_progress(each, parent, failing)]
        candidates = [
            each for each in candidates if each.shortfalls[failing] < parent.shortfalls[failing]
        ]
        # What the parent passes comes first, since one new failure is often enough to drop it.
        others = [check for check in self._checks if check is not failing]
        others.sort(key=parent.shortfalls.__getitem__)
        size = 1
        while others and (candidates or changed):
            checks, others = others[:size], others[size:]
            going_on = [*candidates, *changed]
            self._measure([each for each in going_on if each.shortfall], checks)
            self._measure([each for each in going_on if checks[0] not in each.shortfalls], checks)
            candidates = [each for each in candidates if each.shortfall <= parent.shortfall]
            size *= 2
        return [*candidates, *changed]

    def _measure(self, candidates: Sequence[Candidate], checks: list[Check]) -> None:
        if not candidates:
            return
        # Right code may need far more steps than code that fails at once.
        is_promising = all(map(_is_promising, candidates))
        with self._trials.with_more_steps() if is_promising else nullcontext():
            self._compare(candidates, checks)

    def _compare(self, candidates: Sequence[Candidate], checks: list[Check]) -> None:
        lengths = [len(check.cases) for check in checks]
        versions = [candidate.version for candidate in candidates]
        batch = self._trials.answers(versions, call_of(self._member, checks))
        for candidate, answers in zip(candidates, map(iter, batch), strict=True):
            for check, length in zip(checks, lengths, strict=True):
                own = candidate.answers[check] = list(islice(answers, length))
                is_affordable = self._has_time() or candidate is self._own
                candidate.shortfalls[check] = (
                    check.shortfall(self._trials, candidate.version, own) if is_affordable else 1
                )

    def _without_needless_edits(self, repaired: Candidate) -> Candidate:
        """A later edit may do an earlier one's job too, whose line is then innocent."""
        self._limit = math.inf
        for dropped in repaired.edits[:-1]:
            rest = [pair for pair in repaired.edits if pair is not dropped]
            fields = {(change.node, change.field) for change in dropped[1].changes}
            if any((node, name) in fields for _, edit in rest for node, name, _ in edit.changes):
                continue
            smaller = self._own
            for pair in rest:
                smaller = next(iter(list(self._edited(smaller, [pair]))), smaller)
            self._measure([smaller], self._checks)
            if not smaller.shortfall:
                repaired = smaller
        return repaired


def _is_promising(candidate: Candidate) -> bool:
    """Whether it has passed all that it was tried on or, before that, has only certain edits."""
    if not candidate.edits:
        return False
    return not candidate.shortfall if candidate.shortfalls else not candidate.cost


def _may_hide_progress(candidate: Candidate, parent: Candidate, check: Check) -> bool:
    """Whether a likely edit has turned the failure into another, which a second slip may cause."""
    cost = candidate.edits[-1][1].cost
    change = candidate.shortfalls[check] - parent.shortfalls[check]
    if cost == CERTAIN:
        is_worth_following = change >= 0
    else:
        is_worth_following = cost == LIKELY and change == 0 and not parent.edits and not parent.aim
    return is_worth_following and _outcome(candidate, check) != _outcome(parent, check)


def _outcome(candidate: Candidate, check: Check) -> object:
    return [(answer.value, answer.raised) for answer in candidate.answers[check][-1:]]
