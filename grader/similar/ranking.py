"""The pairs of a class that share rare code, likeliest first."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from grader.batch.output import OutputFolder
from grader.similar.evidence import Evidence, side_by_side
from grader.similar.scoring import Profile, Scorer
from grader.similar.work import MOST_CHARACTERS, ClassWork, Work, read_work

CAUTION = (
    "Shared code is evidence, not a verdict: students may have had the same idea, "
    "the same help or the same source."
)
LOWEST_SCORE = 10


@dataclass(frozen=True)
class Pair:
    student_a: str
    student_b: str
    exercise: str
    # From 0 to 100. It is no probability.
    score: float
    # The functions in which both are wrong in the same rare way.
    same_mistakes: tuple[str, ...] = ()
    # If their code is equal but for disguises, how many submissions have it. Otherwise 0.
    same_code: int = 0
    # The same for all pairs that have that code.
    code: int = 0


class Ranking:
    """Reads a batch's output folder, and writes nothing."""

    def __init__(self, folder: OutputFolder) -> None:
        self._exercises = {name: Comparison(name, work) for name, work in read_work(folder).items()}
        self.pairs = in_order([pair for each in self._exercises.values() for pair in each.pairs()])
        self.remarks = [remark for each in self._exercises.values() for remark in each.remarks]

    def evidence(self, pair: Pair) -> Evidence:
        return self._exercises[pair.exercise].evidence(pair)


def in_order(pairs: list[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda one: (-one.score, one.student_a, one.student_b, one.exercise))


class Row(NamedTuple):
    """A pair, or all who have the same code with the likeliest pair among them."""

    pair: Pair
    students: list[str]


def rows_of(pairs: list[Pair]) -> list[Row]:
    """In the pairs' order. Six equal programs make fifteen pairs, which would bury the rest."""
    rows: dict[object, tuple[Pair, dict[str, None]]] = {}
    for pair in pairs:
        key = (pair.exercise, pair.code) if pair.same_code > 2 else pair
        _, students = rows.setdefault(key, (pair, {}))
        students.update(dict.fromkeys([pair.student_a, pair.student_b]))
    return [Row(pair, list(students)) for pair, students in rows.values()]


class Comparison:
    """Of all the work on one exercise."""

    def __init__(self, exercise: str, class_work: ClassWork) -> None:
        self._exercise = exercise
        self._handed_out = class_work.handed_out
        # On the work that could not be compared.
        self.remarks: list[str] = []
        profiles = {work: found for work in class_work.works if (found := self._profile(work))}
        self._works = list(profiles)
        self._codes = [profile.whole for profile in profiles.values()]
        self._work_of = {student: work for work in profiles for student in work.students}
        self._scorer = Scorer(list(profiles.values()))

    def pairs(self) -> Iterator[Pair]:
        scorer = self._scorer
        for pair in scorer.candidates():
            if (score := round(scorer.score(*pair), 2)) >= LOWEST_SCORE:
                same = scorer.same_code(*pair)
                details = scorer.same_mistakes(*pair), same, same and self._codes[pair[0]]
                for students in product(*(self._works[index].students for index in pair)):
                    yield Pair(min(students), max(students), self._exercise, score, *details)

    def evidence(self, pair: Pair) -> Evidence:
        a, b = self._work_of[pair.student_a].code, self._work_of[pair.student_b].code
        features = a.features(self._handed_out), b.features(self._handed_out)
        return side_by_side((a.cells, b.cells), features, self._scorer.structure.weights)

    def _profile(self, work: Work) -> Profile | None:
        if sum(len(cell.text) for cell in work.code.cells) > MOST_CHARACTERS:
            self._leave_out(work, f"has over {MOST_CHARACTERS:,} characters")
            return None
        try:
            found = work.code.features(self._handed_out)
        except RecursionError:
            self._leave_out(work, "nests too deeply")
            return None
        views = found.structure, found.spelling, found.written
        return Profile(*views, found.whole, work.mistakes, work.teams)

    def _leave_out(self, work: Work, why: str) -> None:
        students = ", ".join(work.students)
        self.remarks.append(f"Not compared: the code of {students} for {self._exercise} {why}.")
