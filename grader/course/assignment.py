"""An assignment: a named group of exercises."""

from msgspec import Struct


class Assignment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    exercises: list[str]
    title: str = ""
