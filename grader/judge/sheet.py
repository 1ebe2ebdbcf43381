"""One set of cases with the reference's answers, and the trials of other answers against them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from grader.course.recording import Stream
from grader.judge.channel import Channel, read_value
from grader.judge.compare import Tolerance
from grader.judge.probe import Probe
from grader.judge.trial import Standard, Trial
from grader.sandbox.protocol import Answer

REMEMBERED_ANSWERS = 16  # per case
_REMEMBERED_BYTES = 4096  # per answer
_decode_answer = msgspec.json.Decoder(Answer).decode


class Sheet:
    def __init__(self, probe: Probe, stream: Stream, *, lends: bool) -> None:
        # The one that it was made for.
        self.probe = probe
        self.stream = stream
        self.cases = stream.shown
        self.arguments = [case.arguments for case in self.cases]
        # Its cases hold functions of the test, which each run must draw afresh.
        self.lends = lends
        self.has_mistakes = False
        # For graded cases: the shown ones of the same probe, once they are needed.
        self.shown: Sheet | None = None
        self._passed: set[bytes] = set()
        self._trials: list[dict[bytes, Trial]] = [{} for _ in self.cases]

    def first_failure(
        self, probe: Probe, answers: list[Answer], channel: Channel, lent: Sequence[Any]
    ) -> Trial | None:
        """A class gives few different answers, so those that have passed are not judged again."""
        if (digest := hashlib.sha256(msgspec.json.encode(answers)).digest()) in self._passed:
            return None
        trials = self.trials(probe, answers, channel, lent)
        failure = next((trial for trial in trials if trial.flaws), None)
        if (
            not failure
            and probe.standard.compares_results
            and len(self._passed) < REMEMBERED_ANSWERS
        ):
            self._passed.add(digest)
        return failure

    def trials(
        self, probe: Probe, answers: list[Answer], channel: Channel, lent: Sequence[Any]
    ) -> Iterator[Trial]:
        """Likewise, a trial that has been made before comes with its comparison done."""
        standard = self.standard(probe)
        for case, answer, known in zip(self.cases, answers, self._trials, strict=True):
            if not standard.compares_results:
                judged = Trial(probe.member, standard, case, answer, channel=channel, lent=lent)
                _ = judged.flaws  # now, while the objects in its result still exist
                yield judged
                continue
            encoded = msgspec.json.encode(answer)
            if len(encoded) > _REMEMBERED_BYTES:
                trial: Trial | None = Trial(probe.member, standard, case, answer)
            elif (trial := known.get(encoded)) is None:
                # A copy, since the answer itself holds on to the whole reply.
                trial = Trial(probe.member, standard, case, _decode_answer(encoded))
                if len(known) < REMEMBERED_ANSWERS:
                    known[encoded] = trial
            assert trial
            yield trial

    def standard(self, probe: Probe) -> Standard:
        return replace(probe.standard, tolerance=self._tolerance)

    @cached_property
    def _tolerance(self) -> Tolerance:
        expected = [read_value(case.expected.value) for case in self.cases]
        return self.probe.standard.tolerance.scaled_to(
            expected, list(map(read_value, self.arguments))
        )
