"""Match a function's behaviour on the shown cases with the declared mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from grader.course.mistakes import Mistake
from grader.course.recording import Behaviour
from grader.runner.comparison import CaseResult, FailureKind, read_value
from grader.values.compare import difference
from grader.values.serialize import handles_in


@dataclass(frozen=True)
class Observation:
    """The student's trial, and where to look up what each mistake did on the same case."""

    case_result: CaseResult
    mistakes: dict[str, list[Behaviour]]
    index: int


class Matcher:
    def __init__(self, declared: list[Mistake], seen: list[Observation]) -> None:
        self._declared = [
            mistake
            for mistake in declared
            if all(it.mistakes.get(mistake.implementation) for it in seen)
        ]
        self._seen = seen

    def match(self, failure_kind: FailureKind) -> Mistake | None:
        """The one mistake that is wrong in this aspect in just the way that the student is."""
        if failure_kind == "types" or not any(
            failure_kind in it.case_result.failure_kinds for it in self._seen
        ):
            return None
        if failure_kind == "values":
            fitting = self._same_values
        else:
            # Wrong values have their own finding, so what explains this one must get them right.
            fitting = [
                it for it in self._declared if self._fits(it, failure_kind) and self._is_right(it)
            ]
        if len({it.name for it in fitting}) > 1:
            fitting = [
                it for it in fitting if self._fits(it, "refusals") and self._fits(it, "arguments")
            ]
        return fitting[0] if len({it.name for it in fitting}) == 1 else None

    def follows_from_values(self, failure_kind: FailureKind) -> bool:
        """Whether a finding about wrong values has said enough about this aspect too."""
        if failure_kind != "types" and (named := self.match("values")):
            return any(
                self._fits(it, failure_kind) for it in self._same_values if it.name == named.name
            )
        return failure_kind != "arguments"

    @cached_property
    def _same_values(self) -> list[Mistake]:
        return [it for it in self._declared if self._fits(it, "values")]

    def _pairs(self, mistake: Mistake, *, refusing: bool) -> Iterator[tuple[CaseResult, Behaviour]]:
        """On the cases that the reference refuses, or on those that it answers."""
        for it in self._seen:
            if bool(it.case_result.case.expected.raised) == refusing:
                yield it.case_result, it.mistakes[mistake.implementation][it.index]

    def _fits(self, mistake: Mistake, failure_kind: FailureKind) -> bool:
        pairs = self._pairs(mistake, refusing=failure_kind == "refusals")
        if failure_kind == "arguments":
            return all(ours.changed_arguments == theirs.changed_arguments for ours, theirs in pairs)
        if failure_kind == "refusals":
            return all(ours.behaviour.raised == theirs.raised for ours, theirs in pairs)
        return all(self._same_value(ours, theirs) for ours, theirs in pairs)

    def _same_value(self, case_result: CaseResult, theirs: Behaviour) -> bool:
        ours = case_result.behaviour
        if ours.raised or theirs.raised:
            same_words = ours.message.split()[:2] == theirs.message.split()[:2]
            return ours.raised == theirs.raised and (same_words or not self._mostly_raises)
        if ours.value == theirs.value:
            return not handles_in(case_result.actual)
        return not difference(
            case_result.actual, read_value(theirs.value), case_result.options.tolerance
        )

    @cached_property
    def _mostly_raises(self) -> bool:
        """Then only the message tells a declared mistake from any other crash."""
        return 2 * sum(bool(it.case_result.behaviour.raised) for it in self._seen) > len(self._seen)

    def _is_right(self, mistake: Mistake) -> bool:
        return all(
            case_result.options.accept
            or theirs.value == case_result.case.expected.value
            or not difference(
                read_value(theirs.value), case_result.expected, case_result.options.tolerance
            )
            for case_result, theirs in self._pairs(mistake, refusing=False)
        )
