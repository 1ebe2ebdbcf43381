"""What the checks of one test share: the reference's answers, and what a student may be shown."""

import hashlib
from collections import Counter
from typing import Any

from msgspec import Raw

from grader.errors import GraderError
from grader.runner.context import TestContext
from grader.runner.remote.channel import read_value
from grader.sandbox.protocol import FIXTURES, Answer, Call
from grader.values import serialize


class Checking:
    def __init__(self, context: TestContext) -> None:
        self.context = context
        self._uses: Counter[str] = Counter()

    @property
    def may_show(self) -> bool:
        """Whether the student may see what the guest has just sent."""
        return not self.context.process.has_seen_secrets

    def expected(self, what: str, own: Raw, *, reveal: bool, instead: str) -> Raw:
        """What the reference had when it came to this check. `instead` is advice for authors."""
        context = self.context
        if not (context.hidden or reveal):
            raise GraderError(
                "This check needs the answer, and a public test would hand that out. "
                f"Move it to the hidden tests, {instead}, or give it `reveal=True`."
            )
        self._uses[what] += 1
        key = f"{context.test_id} {what} {self._uses[what]}"
        return context.key.answer(key, own, context.process, is_public=not context.hidden)


def fixture_call(method: str, *arguments: Any) -> Call:
    """A request to `GuestFixtures` whose result is only data, of which the guest keeps no copy."""
    return Call(FIXTURES, [serialize.encode([list(arguments), []])], method, by_content=True)


def data_of(answer: Answer, what: str) -> Any:
    if answer.raised:
        raise AssertionError(f"{what} cannot be read: {answer.raised.message}")
    return read_value(answer.value)


def digest(data: Raw | bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
