"""Keep the two copies of a list, or of any other mutable value, the same in judge and guest.

In plain pytest, a test and the code under test hold one list. Here each has a copy, and both
know it by one number. Each message carries the copies that have changed since the last.
"""

import marshal
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
from msgspec import Raw, Struct

from grader import limits
from grader.sandbox.protocol import Change, Link, Sharing
from grader.values import datascience_tables, standins

IMMUTABLE = {int, float, complex, bool, str, bytes, type(None)}
# Later versions write equal values differently, depending on their reference counts.
MARSHAL_VERSION = 2
# Every request looks at all linked values for changes. This much stays linked for good.
_LASTING_CONTAINERS, _LASTING_BYTES = 256, 256_000
# The rest stays linked until a test has looked at this many bytes of it, about a second's work.
_EXTRA_BYTES_PER_TEST = 300_000_000
# Each container counts as this many bytes more.
_BYTES_PER_CONTAINER = 3000
# Arrays and flat lists are copied as a block. Going item by item takes this many times as long.
_ITEM_BY_ITEM = 50

_SEQUENCES = (list, tuple, deque)
_MUTABLE = (list, deque, dict, set, bytearray, np.ndarray)
_MUTABLE_IN_LIBRARIES = {
    "pandas": ("DataFrame", "Series"),
    "torch": ("Tensor",),
    "datascience": ("Table",),
}


class _Copy(Struct):
    value: Any
    # The content that the other side has, or None until `settle` notes it.
    snapshot: bytes | Raw | None = None
    # Whether a change to it has crossed since the last `trim`.
    has_changed: bool = False


class SharedValues:
    """One side's linked values. `stays` tells which values cross as handles, not as copies.

    The judge gives odd numbers and the guest even ones, so that they never clash.
    """

    def __init__(
        self, encode: Callable[[Any], Raw], stays: Callable[[Any], bool], *, in_judge: bool
    ) -> None:
        self._encode = encode
        self._stays = stays
        self._new_numbers = count(1 if in_judge else 2, 2)
        # Those that crossed last come last, and a container comes after its parts.
        self._copies: dict[int, _Copy] = {}
        self._numbers: dict[int, int] = {}
        self._links_left = limits.LINKED_CONTAINERS
        self._recent: set[int] = set()
        self._extra_bytes = _EXTRA_BYTES_PER_TEST

    def __bool__(self) -> bool:
        return bool(self._copies)

    def link(self, value: Any) -> Link | None:
        """Number the mutable parts of a value that is about to be sent."""
        number = self._numbers.get(id(value), 0)
        if not number:
            if type(value) in IMMUTABLE or self._links_left <= 0 or self._stays(value):
                return None
            self._links_left -= 1
            number = next(self._new_numbers) if _is_mutable(value) else 0
        parts = parts_of(value)
        links = {}
        if not IMMUTABLE.issuperset(map(type, parts)):
            links = {index: link for index, part in enumerate(parts) if (link := self.link(part))}
        if number:
            self._remember(number, value)
        return Link(number, links) if number or links else None

    def adopt(self, value: Any, link: Link | None) -> Any:
        """A received value, with our own copy in place of each part that we already have."""
        if link is None:
            return value
        if link.number in self._copies:
            value = self._copies[link.number].value
        else:
            value = self._adopt_parts(value, link)
        if link.number and _is_mutable(value) and len(self._recent) < 2 * limits.LINKED_CONTAINERS:
            self._remember(link.number, value)
        return value

    def has_changes(self) -> bool:
        return any(
            copy.snapshot is not None and self._snapshot(copy.value) != copy.snapshot
            for copy in self._copies.values()
        )

    def changes(self) -> list[Change]:
        """The linked values that have changed here since the other side last had them."""
        found = []
        for number, copy in list(self._copies.items()):
            if copy.snapshot is None:
                continue
            if (snapshot := self._snapshot(copy.value)) != copy.snapshot:
                copy.snapshot, encoded = snapshot, self._encode(_state(copy.value))
                copy.has_changed = True
                found.append(Change(encoded, self.link(copy.value) or Link(number)))
        return found

    def apply(self, sharing: Sharing, decode: Callable[[Raw], Any]) -> None:
        """Make the other side's changes to our copies, in place."""
        for change in sharing.changes:
            if copy := self._copies.get(change.link.number):
                state = self._adopt_parts(decode(change.value), change.link)
                # It is read-only, or the other side has turned it into something else.
                with suppress(TypeError, ValueError, AttributeError, RuntimeError):
                    _overwrite(copy.value, state)
                copy.snapshot, copy.has_changed = None, True

    def forget(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if copy := self._copies.pop(number, None):
                self._numbers.pop(id(copy.value), None)

    def release(self) -> list[int]:
        """Forget the copies that nothing else here holds, and that so can no longer matter."""
        released = []
        for number in list(reversed(self._copies)):
            copy = self._copies[number]
            if datascience_tables.own_references(copy.value) + 2 >= sys.getrefcount(copy.value):
                released.append(number)
                self.forget([number])
        return released

    def trim(self) -> list[int]:
        """Forget the oldest copies, once the test has spent too long on keeping them the same.

        Those that crossed in the last exchange always stay."""
        size, excess = 0, []
        for rank, (number, copy) in enumerate(reversed(self._copies.items())):
            size += (length := len(copy.snapshot or b""))
            if (
                rank >= _LASTING_CONTAINERS or size > _LASTING_BYTES
            ) and number not in self._recent:
                excess.append(number)
                is_block = type(copy.snapshot) is bytes and not copy.has_changed
                factor = 1 if is_block or type(copy.value) is np.ndarray else _ITEM_BY_ITEM
                self._extra_bytes -= factor * length + _BYTES_PER_CONTAINER
            copy.has_changed = False
        if self._extra_bytes > 0:
            return []
        self.forget(excess)
        return excess

    def settle(self) -> None:
        """Take the missing snapshots, now that both sides have the same content."""
        self._links_left = limits.LINKED_CONTAINERS
        for copy in self._copies.values():
            if copy.snapshot is None:
                copy.snapshot = self._snapshot(copy.value)

    def start_test(self) -> None:
        self._extra_bytes = _EXTRA_BYTES_PER_TEST

    def start_exchange(self) -> None:
        self._recent.clear()

    def _snapshot(self, value: Any) -> bytes | Raw:
        if type(value) is list and IMMUTABLE.issuperset(map(type, value)):
            return marshal.dumps(value, MARSHAL_VERSION)  # many times as fast
        return self._encode(_state(value))

    def _remember(self, number: int, value: Any) -> None:
        known = self._copies.pop(number, None)
        self._copies[number] = known or _Copy(value)
        self._numbers[id(value)] = number
        self._recent.add(number)

    def _adopt_parts(self, value: Any, link: Link) -> Any:
        if not link.parts:
            return value
        old = parts_of(value)
        new = [self.adopt(part, link.parts.get(index)) for index, part in enumerate(old)]
        if all(ours is theirs for ours, theirs in zip(old, new, strict=True)):
            return value
        if isinstance(value, tuple):
            return _rebuilt(value, new)
        keys = _state(value)
        _overwrite(value, dict(zip(keys, new, strict=True)) if isinstance(keys, dict) else new)
        return value


def parts_of(value: Any) -> list[Any]:
    """The items of a sequence, or the values of a dict or of a record's fields."""
    state = _state(value)
    if isinstance(state, dict):
        return list(state.values())
    return list(state) if isinstance(state, _SEQUENCES) else []


def substituted(value: Any, substitute: Callable[[Any], Any], depth: int = 50) -> Any:
    """The value with `substitute(part)` for each part. It leaves the original as it is."""
    if type(value) in IMMUTABLE or not depth:
        return value
    if (other := substitute(value)) is not value or not isinstance(value, (*_SEQUENCES, dict)):
        return other
    if IMMUTABLE.issuperset(map(type, old := parts_of(value))):
        return value
    new = [substituted(part, substitute, depth - 1) for part in old]
    if all(ours is theirs for ours, theirs in zip(old, new, strict=True)):
        return value
    return _rebuilt(value, new)


def _rebuilt(value: Any, parts: list[Any]) -> Any:
    if isinstance(value, dict):
        return dict(zip(value, parts, strict=True))
    if isinstance(value, standins.NamedTuple):
        return value._replace(**dict(zip(value._fields, parts, strict=True)))
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(parts)
    return deque(parts, value.maxlen) if isinstance(value, deque) else parts


def _state(value: Any) -> Any:
    """A record's fields as a dict. Any other value is its own state."""
    if isinstance(value, _MUTABLE) or not standins.is_record(type(value)):
        return value
    _, compared, others = standins.record_parts(value)
    return dict(sorted((compared | others).items()))


def _is_mutable(value: Any) -> bool:
    if isinstance(value, _MUTABLE) or standins.is_record(type(value)):
        return True
    return any(
        isinstance(value, getattr(sys.modules.get(library), name, ()))
        for library, names in _MUTABLE_IN_LIBRARIES.items()
        for name in names
    )


def _overwrite(value: Any, state: Any) -> None:
    if isinstance(value, list | bytearray):
        value[:] = state
    elif isinstance(value, np.ndarray):
        if value.shape != np.shape(state):
            value.shape = np.shape(state)
        value[...] = state
    elif isinstance(value, deque):
        value.clear()
        value.extend(state)
    elif isinstance(value, dict | set):
        value.clear()
        value.update(state)
    elif standins.is_record(type(value)):
        for name in _state(value).keys() & dict(state).keys():
            object.__setattr__(value, name, state[name])
    elif type(value).__module__.startswith("torch"):
        value.data, value.grad = state.data, state.grad
    elif type(value).__module__.startswith("datascience"):
        vars(value).update(vars(state))
    else:
        type(value).__init__(value, state)  # pandas has no public way to replace a whole table
