"""`course.toml`: its settings and assignments, and messages that say where it is wrong."""

import re
import tomllib
from datetime import UTC, datetime, tzinfo
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta, Struct

from grader import limits
from grader.errors import UsageError
from grader.limits import Limits

Points = Annotated[float, Meta(gt=0, le=1e6)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Days = Annotated[float, Meta(ge=0, le=limits.DAYS)]
Visibility = Literal["visible", "after_due_date", "after_published", "hidden"]
T = TypeVar("T")
_TIME_ADVICE = " Write a time as 2026-03-03T23:59:00, and quote an id that holds a dot or an @."


class Assignment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    exercises: list[str]
    title: str = ""
    # The grade's maximum, hand-graded parts included. The tests are scaled to fill the rest.
    total: Points | None = None
    # The most points for each hand-graded part.
    manual: dict[str, Points] = {}
    column: str = ""
    deadline: datetime | None = None
    timezone: str = ""
    grace_minutes: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    # Percent of the total for each day begun, and the most that lateness can cost.
    late_penalty: Percent = 0
    late_penalty_limit: Percent = 100
    # What Canvas's LATE counts as, since it comes without a time.
    late_flag_days: Days = 1
    # By student: extra days, or a deadline of their own.
    extensions: dict[str, Days | datetime] = {}
    # When Gradescope shows students the hidden tests' results, in its own words.
    show_hidden_tests: Visibility = "after_published"

    def __post_init__(self) -> None:
        if self.deadline and not self.deadline.tzinfo and not self.timezone:
            raise ValueError('`deadline` needs a zone: add a line like `timezone = "Europe/Paris"`')
        if self.total is not None and self.total < round(sum(self.manual.values()), 4):
            raise ValueError("`total` includes the `manual` points, so it cannot be less")
        if 0 < self.late_penalty < 1 or 0 < self.late_penalty_limit < 1:
            raise ValueError("`late_penalty` and its limit are in percent: write 10 for a tenth")
        try:
            self.zone()
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(
                f'`timezone` "{self.timezone}" is unknown: use a name like "America/New_York"'
            ) from None

    def zone(self) -> tzinfo:
        """The zone of every time that comes without one."""
        if self.timezone:
            return ZoneInfo(self.timezone)
        return (self.deadline and self.deadline.tzinfo) or UTC


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: str
    exercises: list[str]
    # "public" marks the generated edition that students get, which has no seed.
    edition: Literal["full", "public"] = "full"
    seed: str | int | None = None
    # Imported once, ahead of all guests.
    libraries: list[str] = []
    # "outcomes" withholds examples, diagnoses and hints from graded reports, for exams.
    feedback: Literal["full", "outcomes"] = "full"
    # Whether to look for a small edit that makes a failing function pass, and mark its line.
    find_repairs: bool = True
    limits: Limits = Limits()
    assignments: dict[str, Assignment] = {}


def read_toml(path: Path, shape: type[T]) -> T:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        return msgspec.convert(tomllib.loads(text), shape)
    except tomllib.TOMLDecodeError as fault:
        raise UsageError(
            f"{path} is not valid TOML: {fault}. Save it as UTF-8, and put text in straight quotes."
        ) from None
    except msgspec.ValidationError as fault:
        raise UsageError(_explain(path, str(fault), shape)) from None


def place_of(path: Path, word: str) -> str:
    """`path:line` of the first line outside comments that holds the word."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    pattern = re.compile(rf"[^#]*(?<![\w-]){re.escape(word)}(?![\w-])")
    return next(
        (f"{path}:{n}" for n, line in enumerate(lines, 1) if pattern.match(line)), str(path)
    )


def did_you_mean(word: str, choices: list[str]) -> str:
    close = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(choices)}."


def _explain(path: Path, fault: str, shape: Any) -> str:
    problem, _, where = fault.partition(" - at `$")
    keys = re.findall(r"[A-Za-z_]\w*", where)
    if unknown := re.search(r"unknown field `(.*)`", problem):
        table = {"limits": Limits, "assignments": Assignment}.get(keys[0], shape) if keys else shape
        advice = did_you_mean(unknown[1], list(table.__struct_encode_fields__))
        return f"{place_of(path, unknown[1])}: unknown setting `{unknown[1]}`. {advice}"
    if missing := re.search(r"missing required field `(.*)`", problem):
        place = place_of(path, keys[-1]) if keys else path
        return f"{place}: `{missing[1]}` is missing. Add a line `{missing[1]} = ...`."
    key = keys[-1] if keys else "a value"
    # A table that checks itself is blamed as a whole, and its message names the setting.
    if (not keys or where.endswith("[...]`")) and (named := re.match(r"`(\w+)`", problem)):
        key = named[1]
    advice = _TIME_ADVICE if "datetime" in problem else ""
    return f"{place_of(path, key)}: correct `{key}`. {problem.rstrip('.')}.{advice}"
