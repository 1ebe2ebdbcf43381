"""In the guest: the objects that the judge knows by number, and what it is told of them."""

import collections.abc
import enum
import numbers
import sys
from typing import Any

from msgspec.structs import replace

from grader.sandbox import wire
from grader.sandbox.operations import SPECIAL
from grader.sandbox.protocol import Answer, ClassInfo
from grader.text import valid_text

# Those that a class cannot belong to just by having certain special methods.
ABSTRACT_CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        collections.abc.Sequence, collections.abc.MutableSequence, collections.abc.Mapping,
        collections.abc.MutableMapping, collections.abc.Set, collections.abc.MutableSet,
        collections.abc.Generator, collections.abc.AsyncGenerator, collections.abc.Coroutine,
        numbers.Number, numbers.Complex, numbers.Real, numbers.Rational, numbers.Integral,
    )
}  # fmt: skip
_DOC_CHARACTERS = 2000


class Objects:
    def __init__(self) -> None:
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._classes: dict[int, ClassInfo] = {}
        # The numbers that were sent since the last answer.
        self.sent: list[int] = []

    def __getitem__(self, number: int) -> Any:
        return self._objects[number]

    def __contains__(self, value: object) -> bool:
        return id(value) in self._numbers

    def keep(self, value: Any) -> wire.Remote:
        if isinstance(value, wire.Remote):
            return value
        self.sent.append(number := self._number(value))
        return wire.Remote(number, type(value).__name__)

    def describe_in(self, answer: Answer) -> None:
        """Add the class of each object that was sent."""
        found: dict[int, ClassInfo] = {}
        for number in dict.fromkeys(self.sent):
            if isinstance(value := self._objects[number], type):
                self._describe(value, found)
            self._describe(type(value), found).instances.append(number)
        answer.classes = list(found.values())

    def _number(self, value: Any) -> int:
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        return number

    def _describe(self, kind: type, found: dict[int, ClassInfo]) -> ClassInfo:
        if (number := self._number(kind)) not in found:
            bases = [
                self._describe(base, found).number for base in kind.__bases__ if base is not object
            ]
            if number not in self._classes:
                self._classes[number] = _class_info(kind, number, bases)
            found[number] = replace(self._classes[number], instances=[])
        return found[number]


def is_library(module: str) -> bool:
    """Whether a loaded module is part of Python or installed, so that both sides can have it."""
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top in sys.stdlib_module_names or (top != "grader" and "-packages" in file)


def _class_info(kind: type, number: int, bases: list[int]) -> ClassInfo:
    is_of_library = is_library(str(kind.__module__))
    defined = {name: method for base in kind.__mro__[-2::-1] for name, method in vars(base).items()}
    special = [name for name in SPECIAL if defined.get(name) is not None]
    # `dataclass` compiles its `__eq__` from a string.
    origin = getattr(getattr(defined.get("__eq__"), "__code__", None), "co_filename", "")
    is_record = "__dataclass_fields__" in defined and origin == "<string>"
    return ClassInfo(
        number,
        kind.__name__,
        kind.__module__ if is_of_library else "",
        bases,
        special,
        [name for name, abstract in ABSTRACT_CLASSES.items() if issubclass(kind, abstract)],
        None if is_of_library or not kind.__doc__ else valid_text(kind.__doc__[:_DOC_CHARACTERS]),
        is_hashable=kind.__hash__ is not None,
        equals_by_content=is_record or issubclass(kind, enum.Enum),
    )
