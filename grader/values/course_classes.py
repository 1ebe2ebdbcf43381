"""Recognise the classes that a course's tests define, whose methods exist only in the judge."""

from typing import Any


def is_of_course(module: str) -> bool:
    """Whether the module is a test file, or one that the tests import from the course."""
    return module.startswith("_course_") or module.rpartition(".")[2] == "conftest"


def methods_from_course(kind: type) -> set[str]:
    """The names of the methods that the course's code gives a class, constructors aside."""
    if not is_of_course(str(kind.__module__)):
        return set()
    attributes: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if is_of_course(str(base.__module__)):
            attributes |= vars(base)
    methods = {name for name, value in attributes.items() if callable(value)}
    return methods - {"__init__", "__new__"}
