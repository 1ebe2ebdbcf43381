"""A question's test cells, with the points that Otter gives each."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from grader.errors import UsageError
from grader.importing.code import Code
from grader.importing.model import Test
from grader.importing.otter.assertions import from_doctest, from_function, has_printed
from grader.importing.otter.display_options import DisplayOptions
from grader.importing.otter.master import TEST_CONFIG, Master, MasterCell, Question, read_yaml
from grader.importing.otter.solutions import without_ignored

_END_CONFIG = re.compile(r'^"{1,3};?\s*#\s*END\s*TEST\s*CONFIG.*\n?', re.IGNORECASE | re.MULTILINE)
_HELPERS = {"Printed": "Printed()", "is_true": "is_true(", "shown": "shown("}


@dataclass
class Case:
    code: str
    hidden: bool
    points: float | None
    hint: str
    success_message: str
    # Its expected output was not saved.
    is_cleared: bool


def read_cases(
    master: Master, cells: list[MasterCell], display: DisplayOptions, is_cleared: bool
) -> list[Case]:
    """`is_cleared` says that the notebook was saved without its outputs."""
    prints = any(has_printed(cell.original.get("outputs", [])) for cell in cells)
    return [_read_case(master, cell, display, is_cleared, prints) for cell in cells]


def _read_case(
    master: Master, cell: MasterCell, display: DisplayOptions, is_cleared: bool, prints: bool
) -> Case:
    code, settings = cell.text, {}
    header, _, rest = code.partition("\n")
    hidden = bool(re.match(r"\s*#.*\bhidden\b", header, re.IGNORECASE))
    if TEST_CONFIG.match(header):
        if not (end := _END_CONFIG.search(rest)):
            raise cell.fault("has no `# END TEST CONFIG`")
        settings, code = read_yaml(rest[: end.start()], cell), rest[end.end() :]
    elif hidden or master.is_v0:
        hidden, code = "hidden" in header.lower(), rest
    hidden = bool(settings.get("hidden", hidden))
    # Authors write advice above a public case, for students who fail it.
    comments = takewhile(lambda line: line.startswith("#"), [] if hidden else code.split("\n"))
    hint = settings.get("failure_message") or " ".join(" ".join(comments).replace("#", "").split())
    outputs = cell.original.get("outputs", [])
    lacks_output = False
    # Invalid code is kept, and reported like any other test that fails on the reference.
    with suppress(SyntaxError, ValueError):
        if master.setting("tests", "ok_format") is False:
            code = from_function(without_ignored(code))
        elif outputs or (cell.original.get("execution_count") and not is_cleared):
            code = from_doctest(code, outputs, is_about_printing=prints)
        else:
            written, code = code, from_doctest(code, None)
            lacks_output = code != written
    points = _number(settings.get("points"), f"Cell {cell.number}")
    praise = " ".join(str(settings.get("success_message") or "").split())
    code = display.applied_to(code, cell.number)
    return Case(code, hidden, points, str(hint), praise, lacks_output)


def tests_of(question: Question, cases: list[Case], remark: Callable[[str], None]) -> list[Test]:
    def test(part: object, code: str, points: float, *, hidden: bool, hint: str = "") -> Test:
        if helpers := [name for name, use in _HELPERS.items() if use in code]:
            code = f"from output_checks import {', '.join(helpers)}\n{code}"
        visible = "" if hidden else code
        name, title = f"{question.name}_case_{part}", f"{question.name}, case {part}"
        title = f"{question.name}, all cases" if part == "all" else title
        return Test(name, code, points, visible, question.name, title=title, hint=hint)

    points = _points(question, cases, remark)
    is_joint = bool(question.settings.get("all_or_nothing")) and len(cases) > 1
    tests = []
    for number, (case, worth) in enumerate(zip(cases, points, strict=True), 1):
        praise = case.success_message
        code = f"{case.code}\n# On success: {praise}" if praise else case.code
        if not (is_joint and case.hidden):
            tests.append(
                test(number, code, 0 if is_joint else worth, hidden=case.hidden, hint=case.hint)
            )
    if is_joint:
        tests.append(test("all", _joined([case.code for case in cases]), sum(points), hidden=True))
    return tests


def stated_points(question: Question, cases: int = 1) -> float | None:
    stated, place = question.settings.get("points"), f"The question {question.name}"
    if isinstance(stated, dict):
        return (_number(stated.get("each", 1), place) or 0) * cases
    if isinstance(stated, list):
        return sum(_number(one, place) or 0 for one in stated)
    return _number(stated, place)


def _points(question: Question, cases: list[Case], remark: Callable[[str], None]) -> list[float]:
    prices, total = [case.points for case in cases], stated_points(question, len(cases))
    if isinstance(listed := question.settings.get("points"), list):
        if len(listed) == len(cases):
            prices, total = listed, None
        else:
            remark(f"It lists {len(listed)} points for {len(cases)} cases, so they share the sum.")
    priced = sum(price or 0 for price in prices)
    if total is None:
        total = priced or 1
    elif priced > total and not math.isclose(priced, total):
        remark(f"Its cases are worth {priced:g} points, over its {total:g}. They keep theirs.")
    share = max(0, total - priced) / max(1, prices.count(None))
    return [share if price is None else price for price in prices]


def _number(value: Any, place: str) -> float | None:
    if value is None or (isinstance(value, int | float) and 0 <= value < math.inf):
        return value
    raise UsageError(f"{place} has `points: {value}`, which should be a number, 0 or more.")


def _joined(codes: list[str]) -> str:
    """The cases as one block. Otter does not let a case see the names that an earlier one bound."""
    parsed = [Code.or_empty(code) for code in codes]
    blocks = []
    for number, (text, code) in enumerate(zip(codes, parsed, strict=True), 1):
        hides = any(code.binds & later.needs for later in parsed[number:])
        blocks.append(
            f"def case_{number}():\n{code.indented()}\ncase_{number}()" if hides else text
        )
    return "\n\n".join(blocks)
