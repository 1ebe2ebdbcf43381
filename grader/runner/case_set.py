"""One set of cases with the reference's answers, and the trials of other answers against them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from grader.course.recording import Stream
from grader.runner.comparison import CaseResult, CompareOptions, Comparison
from grader.runner.remote.channel import Channel, read_value
from grader.sandbox.protocol import Answer
from grader.values.compare import Tolerance

REMEMBERED_ANSWERS = 16  # per case
_REMEMBERED_BYTES = 4096  # per answer
_decode_answer = msgspec.json.Decoder(Answer).decode


class CaseSet:
    def __init__(self, comparison: Comparison, stream: Stream, *, lends: bool) -> None:
        # The one that it was made for.
        self.comparison = comparison
        self.stream = stream
        self.cases = stream.shown
        self.arguments = [case.arguments for case in self.cases]
        # Its cases hold functions of the test, which each run must draw afresh.
        self.lends = lends
        self.has_mistakes = False
        # For graded cases: the shown ones of the same probe, once they are needed.
        self.shown: CaseSet | None = None
        self._passed: set[bytes] = set()
        self._case_results: list[dict[bytes, CaseResult]] = [{} for _ in self.cases]

    def first_failure(
        self, comparison: Comparison, answers: list[Answer], channel: Channel, lent: Sequence[Any]
    ) -> CaseResult | None:
        """A class gives few different answers, so those that have passed are not judged again."""
        if (digest := hashlib.sha256(msgspec.json.encode(answers)).digest()) in self._passed:
            return None
        case_results = self.case_results(comparison, answers, channel, lent)
        failure = next(
            (case_result for case_result in case_results if case_result.failure_kinds), None
        )
        if (
            not failure
            and comparison.options.compares_results
            and len(self._passed) < REMEMBERED_ANSWERS
        ):
            self._passed.add(digest)
        return failure

    def case_results(
        self, comparison: Comparison, answers: list[Answer], channel: Channel, lent: Sequence[Any]
    ) -> Iterator[CaseResult]:
        """Likewise, a trial that has been made before comes with its comparison done."""
        options = self.options(comparison)
        for case, answer, known in zip(self.cases, answers, self._case_results, strict=True):
            if not options.compares_results:
                judged = CaseResult(
                    comparison.member, options, case, answer, channel=channel, lent=lent
                )
                _ = judged.failure_kinds  # now, while the objects in its result still exist
                yield judged
                continue
            encoded = msgspec.json.encode(answer)
            if len(encoded) > _REMEMBERED_BYTES:
                case_result: CaseResult | None = CaseResult(
                    comparison.member, options, case, answer
                )
            elif (case_result := known.get(encoded)) is None:
                # A copy, since the answer itself holds on to the whole reply.
                case_result = CaseResult(comparison.member, options, case, _decode_answer(encoded))
                if len(known) < REMEMBERED_ANSWERS:
                    known[encoded] = case_result
            assert case_result
            yield case_result

    def options(self, comparison: Comparison) -> CompareOptions:
        return replace(comparison.options, tolerance=self._tolerance)

    @cached_property
    def _tolerance(self) -> Tolerance:
        expected = [read_value(case.expected.value) for case in self.cases]
        return self.comparison.options.tolerance.scaled_to(
            expected, list(map(read_value, self.arguments))
        )
