"""Match a function's behaviour on the shown cases with the declared mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from grader.course.mistakes import Mistake
from grader.course.recording import Behaviour
from grader.runner.comparison import CaseResult, FailureKind
from grader.runner.remote.channel import read_value
from grader.values.compare import difference
from grader.values.serialize import handles_in


@dataclass(frozen=True)
class Observation:
    """The student's result on a case, and where to look up each mistake's result on it."""

    case_result: CaseResult
    mistakes: dict[str, list[Behaviour]]
    index: int


class Matcher:
    def __init__(self, declared: list[Mistake], observations: list[Observation]) -> None:
        self._declared = [
            mistake
            for mistake in declared
            if all(seen.mistakes.get(mistake.implementation) for seen in observations)
        ]
        self._observations = observations

    def match(self, failure_kind: FailureKind) -> Mistake | None:
        """The one mistake that fails in this way just as the student's function does."""
        if failure_kind == "types" or not any(
            failure_kind in seen.case_result.failure_kinds for seen in self._observations
        ):
            return None
        if failure_kind == "values":
            fitting = self._same_values
        else:
            # Wrong values have their own finding, so what explains this one must get them right.
            fitting = [
                mistake
                for mistake in self._declared
                if self._fits(mistake, failure_kind) and self._is_right(mistake)
            ]
        if len({mistake.name for mistake in fitting}) > 1:
            fitting = [
                mistake
                for mistake in fitting
                if self._fits(mistake, "refusals") and self._fits(mistake, "arguments")
            ]
        return fitting[0] if len({mistake.name for mistake in fitting}) == 1 else None

    def follows_from_values(self, failure_kind: FailureKind) -> bool:
        """Whether a finding about wrong values also covers this kind of failure."""
        if failure_kind != "types" and (named := self.match("values")):
            return any(
                self._fits(mistake, failure_kind)
                for mistake in self._same_values
                if mistake.name == named.name
            )
        return failure_kind != "arguments"

    @cached_property
    def _same_values(self) -> list[Mistake]:
        return [mistake for mistake in self._declared if self._fits(mistake, "values")]

    def _pairs(self, mistake: Mistake, *, refusing: bool) -> Iterator[tuple[CaseResult, Behaviour]]:
        """The student's and the mistake's results, on refused cases or on the others."""
        for seen in self._observations:
            if bool(seen.case_result.case.expected.raised) == refusing:
                yield seen.case_result, seen.mistakes[mistake.implementation][seen.index]

    def _fits(self, mistake: Mistake, failure_kind: FailureKind) -> bool:
        pairs = self._pairs(mistake, refusing=failure_kind == "refusals")
        if failure_kind == "arguments":
            return all(
                actual.changed_arguments == mistaken.changed_arguments for actual, mistaken in pairs
            )
        if failure_kind == "refusals":
            return all(actual.behaviour.raised == mistaken.raised for actual, mistaken in pairs)
        return all(self._same_value(actual, mistaken) for actual, mistaken in pairs)

    def _same_value(self, case_result: CaseResult, mistaken: Behaviour) -> bool:
        actual = case_result.behaviour
        if actual.raised or mistaken.raised:
            same_words = actual.message.split()[:2] == mistaken.message.split()[:2]
            return actual.raised == mistaken.raised and (same_words or not self._mostly_raises)
        if actual.value == mistaken.value:
            return not handles_in(case_result.actual)
        return not difference(
            case_result.actual, read_value(mistaken.value), case_result.options.tolerance
        )

    @cached_property
    def _mostly_raises(self) -> bool:
        """Whether most calls raise. Then only the message tells a mistake from any other crash."""
        raising = [seen for seen in self._observations if seen.case_result.behaviour.raised]
        return 2 * len(raising) > len(self._observations)

    def _is_right(self, mistake: Mistake) -> bool:
        return all(
            case_result.options.accept
            or mistaken.value == case_result.case.expected.value
            or not difference(
                read_value(mistaken.value), case_result.expected, case_result.options.tolerance
            )
            for case_result, mistaken in self._pairs(mistake, refusing=False)
        )
