"""One use of `agrees`, and the two streams of arguments that its generator feeds."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import Raw

from grader.course.outline import Member
from grader.errors import GraderError
from grader.judge.trial import Standard
from grader.sandbox import wire

Generator = Callable[[np.random.Generator, int], Mapping[str, Any]]
Inputs = Generator | Iterable[Mapping[str, Any]] | None

DEFAULT_CASES = 24
SHOWN_SIZES, _GRADED_SIZES = 4, 8


@lru_cache(maxsize=4096)
def seed_from(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest())


@dataclass(frozen=True, eq=False)
class Probe:
    # The same in every run: the test, and which of its uses of `agrees` this is.
    key: str
    # Then it has no shown stream.
    is_secret: bool
    member: Member
    inputs: Inputs
    cases: int
    standard: Standard

    def shown_arguments(self) -> list[Raw]:
        """From tiny to small. Each case has its own seed, so tests that share a generator
        share their cases, and the student's answers to them."""
        if self.is_secret:
            return []
        if not callable(self.inputs):
            return self._listed()
        count = min(self.cases, DEFAULT_CASES)
        places = sorted((n % SHOWN_SIZES, n // SHOWN_SIZES) for n in range(count))
        drawn = (
            bytes(self._encode(self.inputs(np.random.default_rng(seed_from(place)), place[0])))
            for place in places
        )
        return list(map(Raw, dict.fromkeys(drawn)))

    def graded_arguments(self, seed: int) -> list[Raw]:
        if not callable(self.inputs):
            return self._listed()
        rng = np.random.default_rng(seed)
        return [self._encode(self.inputs(rng, n % _GRADED_SIZES)) for n in range(self.cases)]

    def _listed(self) -> list[Raw]:
        assert not callable(self.inputs)
        return [self._encode(it) for it in ([{}] if self.inputs is None else self.inputs)]

    def _encode(self, arguments: Mapping[str, Any]) -> Raw:
        """By position as far as possible, so that a student may rename a parameter."""
        if not isinstance(arguments, Mapping):
            raise GraderError("Each case must be a dict of the function's arguments by name.")
        keywords, positional = dict(arguments), []
        for name in self.member.positional:
            if name not in keywords:
                break
            positional.append(keywords.pop(name))
        return wire.encode([positional, [list(pair) for pair in keywords.items()]])
