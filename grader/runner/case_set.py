"""One set of cases with the reference's answers, against which students' answers are compared."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.course.recording import Stream
from grader.runner.comparison import CaseResult, Comparison
from grader.runner.remote.channel import Channel, read_value
from grader.sandbox.protocol import Answer
from grader.values.compare import Tolerance

REMEMBERED_ANSWERS = 16  # per case
_REMEMBERED_BYTES = 4096  # per answer
_HASHED_BYTES = 2_000_000  # of all answers together
_decode_answer = msgspec.json.Decoder(Answer).decode


class CaseSet:
    def __init__(self, comparison: Comparison, stream: Stream, *, has_callbacks: bool) -> None:
        # The use of `agrees` that it was made for.
        self.comparison = comparison
        self.stream = stream
        self.cases = stream.shown
        self.arguments = [case.arguments for case in self.cases]
        # Whether its cases hold functions of the test, which each run must draw afresh.
        self.has_callbacks = has_callbacks
        self.has_mistakes = False
        # For hidden cases: those of the same comparison that may be shown, once they are needed.
        self.shown: CaseSet | None = None
        self._passed: set[bytes] = set()
        self._case_results: list[dict[bytes, CaseResult]] = [{} for _ in self.cases]

    def first_failure(
        self,
        comparison: Comparison,
        answers: list[Answer],
        channel: Channel,
        test_objects: Sequence[Any],
    ) -> CaseResult | None:
        """The first wrong case. Most students answer alike, so passing answers are remembered."""
        # A large array is quicker to compare than to hash.
        is_small = sum(len(answer.value) for answer in answers) < _HASHED_BYTES
        digest = hashlib.sha256(msgspec.json.encode(answers)).digest() if is_small else None
        if digest in self._passed:
            return None
        results = self.case_results(comparison, answers, channel, test_objects)
        failure = next((result for result in results if result.failure_kinds), None)
        if (
            digest
            and not failure
            and comparison.options.compares_results
            and len(self._passed) < REMEMBERED_ANSWERS
        ):
            self._passed.add(digest)
        return failure

    def case_results(
        self,
        comparison: Comparison,
        answers: list[Answer],
        channel: Channel,
        test_objects: Sequence[Any],
    ) -> Iterator[CaseResult]:
        """One result per case. A repeated answer gets the earlier one, already compared."""
        member, options = comparison.member, replace(comparison.options, tolerance=self._tolerance)
        for case, answer, known in zip(self.cases, answers, self._case_results, strict=True):
            if not options.compares_results:
                result = CaseResult(
                    member, options, case, answer, channel=channel, test_objects=test_objects
                )
                _ = result.failure_kinds  # now, while the objects in its result still exist
                yield result
                continue
            is_large = len(answer.value) + len(answer.after) > _REMEMBERED_BYTES
            if is_large or len(encoded := msgspec.json.encode(answer)) > _REMEMBERED_BYTES:
                yield CaseResult(member, options, case, answer)
            elif encoded in known:
                yield known[encoded]
            else:
                # A copy, since the answer itself holds on to the whole reply.
                result = CaseResult(member, options, case, _decode_answer(encoded))
                if len(known) < REMEMBERED_ANSWERS:
                    known[encoded] = result
                yield result

    @cached_property
    def _tolerance(self) -> Tolerance:
        expected = [read_value(case.expected.value) for case in self.cases]
        return self.comparison.options.tolerance.scaled_to(
            expected, list(map(read_value, self.arguments))
        )
