"""Which of a student's objects may answer a test's operators.

An object that equals everything would pass `assert student.f() == 5`. So operators reach an
object only where the reference, in the same test, gave an object too.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from grader.course.recording import ObjectSources
from grader.sandbox.shared_values import parts_of
from grader.values import serialize

_HANDLE = re.compile(rb'\{"remote":\[\d+,"[^"]*"\]\}')


class Trust:
    """Decides for one test. With `learns`, it notes in `origins` what the reference gives.

    Without `origins`, as for the author's own code, every object is trusted. A step is what gave
    a value, such as `Account()` or `.owner`.
    """

    def __init__(
        self, origins: ObjectSources | None = None, test_id: str = "", *, learns: bool = False
    ) -> None:
        self._origins = origins
        self._test_id = test_id
        self._learns = learns
        self._uses: Counter[bytes] = Counter()

    def use_of(self, step: str, source: str, case: Raw) -> str:
        """A key for this use of the step, which is the same for the reference and any student."""
        if self._origins is None or not (self._learns or step in self._origins.steps):
            return ""
        use = f"{self._test_id} {source} ".encode() + step.encode() + _HANDLE.sub(b"", bytes(case))
        use = hashlib.blake2b(use, digest_size=6).digest()
        self._uses[use] += 1
        return f"{use.hex()}.{self._uses[use]}"

    def distrusted(self, step: str, use: str, value: Any, by_content: set[int]) -> set[int]:
        """The numbers of those handles in a value that stand where the reference has data.

        `by_content` has the numbers of those objects that are equal when their contents are.
        """
        if (origins := self._origins) is None:
            return set()
        remotes = serialize.handles_in(value)
        if self._learns:
            if remotes:
                is_by_content = all(remote.number in by_content for remote in remotes)
                origins.steps[step] = origins.steps.get(step, True) and is_by_content
            if use:
                origins.data.setdefault(step, {})[use] = list(_places_of_data(value, ""))
            return set()
        if step not in origins.steps:
            return {remote.number for remote in remotes}
        places = set(origins.data.get(step, {}).get(use, ()))
        return {remote.number for remote in _handles_at(places, value, "")}

    def equals_by_content(self, step: str) -> bool:
        return bool(self._origins and not self._learns and self._origins.steps.get(step))


def needed(origins: ObjectSources) -> ObjectSources:
    """What a recording must keep: only the steps that gave an object."""
    return ObjectSources(
        origins.steps, {step: origins.data.get(step, {}) for step in origins.steps}
    )


def _places_of_data(value: Any, place: str) -> Iterator[str]:
    """The paths in a value that hold plain data. A star covers everything below a path.

    None does not count as data, since another right tree may have a node there.
    """
    if value is None or isinstance(value, serialize.Remote):
        return
    if not serialize.handles_in(value):
        yield f"{place}*"
        return
    yield place
    for key, part in _keyed(value):
        yield from _places_of_data(part, f"{place}/{key}")


def _handles_at(places: set[str], value: Any, place: str) -> Iterator[serialize.Remote]:
    if f"{place}*" in places or (place in places and isinstance(value, serialize.Remote)):
        yield from serialize.handles_in(value)
    elif place in places:
        for key, part in _keyed(value):
            yield from _handles_at(places, part, f"{place}/{key}")


def _keyed(value: Any) -> Iterator[tuple[Any, Any]]:
    return iter(value.items()) if isinstance(value, dict) else enumerate(parts_of(value))
