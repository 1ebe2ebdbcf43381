"""One use of `agrees`, and the two streams of arguments that its generator feeds."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from msgspec import Raw

from grader.course.outline import Member
from grader.errors import GraderError
from grader.judge.handles import address_of
from grader.judge.lending import Loans
from grader.judge.trial import Standard
from grader.sandbox import wire
from grader.sandbox.protocol import BY_NAME, Call

Generator = Callable[[np.random.Generator, int], Mapping[str, Any]]
Inputs = Generator | Iterable[Mapping[str, Any]] | None

DEFAULT_CASES = 24
SHOWN_SIZES, _GRADED_SIZES = 4, 8


@lru_cache(maxsize=4096)
def seed_from(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest())


@dataclass(frozen=True)
class Draw:
    """Encoded cases, and the functions of the test that they refer to."""

    cases: list[Raw]
    lent: list[Any]


@dataclass(frozen=True, eq=False)
class Probe:
    test_id: str
    # Which of the test's uses of `agrees` this is. It seeds the graded stream.
    position: int
    # Then it has no shown stream.
    is_secret: bool
    member: Member
    inputs: Generator | list[Mapping[str, Any]]
    cases: int
    standard: Standard
    # What the test has set up around the code: methods of `Surroundings`, with their arguments.
    setup: tuple[tuple[Any, ...], ...] = ()

    @property
    def key(self) -> str:
        return f"{self.test_id}#{self.position}"

    def shown_arguments(self) -> Draw:
        """From tiny to small. Each case has its own seed, so tests that share a generator
        share their cases."""
        if self.is_secret:
            return Draw([], [])
        if not callable(generator := self.inputs):
            return self._listed
        count = min(self.cases, DEFAULT_CASES)
        places = sorted((n % SHOWN_SIZES, n // SHOWN_SIZES) for n in range(count))
        drawn = self._encode(
            generator(np.random.default_rng(seed_from(place)), place[0]) for place in places
        )
        return Draw(list(map(Raw, dict.fromkeys(map(bytes, drawn.cases)))), drawn.lent)

    def graded_arguments(self, seed: int) -> Draw:
        if not callable(generator := self.inputs):
            return self._listed
        rng = np.random.default_rng(seed)
        return self._encode(generator(rng, n % _GRADED_SIZES) for n in range(self.cases))

    def request(
        self, cases: list[Raw], lent_before: int, *, shown: bool, eager: bool = False
    ) -> Call:
        return Call(
            self.member.name,
            cases,
            track_arguments=shown or self.standard.keeps_arguments,
            eager=eager,
            by_content=self.standard.compares_results,
            awaits=self.member.is_async,
            lent_before=lent_before,
        )

    @cached_property
    def _listed(self) -> Draw:
        assert not callable(self.inputs)
        return self._encode(self.inputs)

    def _encode(self, cases: Iterable[Mapping[str, Any]]) -> Draw:
        loans = Loans()

        def refer(value: Any) -> wire.Remote:
            if (address := address_of(value)) is None:
                return loans.refer(value)
            if address.guest is not None and not isinstance(value, type):
                raise GraderError(
                    "A case holds one of the student's objects, which the reference cannot be "
                    "given. Call the function by hand."
                )
            return wire.Remote(BY_NAME, f":{address.member.name}")

        # A generator's `rng.integers(9)` is meant as an ordinary integer.
        encoded = [
            wire.encode(self._packed(case), refer, by_content=True, python_numbers=True)
            for case in cases
        ]
        return Draw(encoded, loans.objects)

    def _packed(self, arguments: Mapping[str, Any]) -> list[Any]:
        """By position as far as possible, so that a student may rename a parameter."""
        if not isinstance(arguments, Mapping):
            raise GraderError("Each case must be a dict of the function's arguments by name.")
        keywords, positional = dict(arguments), []
        for name in self.member.positional:
            if name not in keywords:
                break
            positional.append(keywords.pop(name))
        return [positional, [list(pair) for pair in keywords.items()]]
