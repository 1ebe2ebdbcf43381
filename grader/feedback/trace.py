"""Read the record of a failing call: what each line did, and which loop would not end."""

import ast
from collections.abc import Iterator

from grader.feedback.repair.functions import StudentFunction, statements_in
from grader.results import Place, TracedLine
from grader.sandbox.trial import LineRecord, TrialRecord
from grader.text import clip

_MOST_LINES = 40
_MOST_VALUES = 4
_MOST_VARIABLES = 4
_CHARACTERS = 120


def merged(records: list[TrialRecord]) -> TrialRecord:
    """Several calls as if they were one."""
    whole = TrialRecord(sum(record.steps for record in records))
    lines: dict[tuple[str, int], LineRecord] = {}
    for record in records:
        whole.types |= record.types
        whole.library_calls += record.library_calls
        if record.is_out_of_steps and record.stack:
            return record
        for line in record.lines:
            known = lines.setdefault((line.file, line.number), LineRecord(line.file, line.number))
            known.runs, known.raised = known.runs + line.runs, line.raised or known.raised
            for name, values in line.values.items():
                known.values.setdefault(name, []).extend(values)
    whole.lines = list(lines.values())
    return whole


def endless_loop(functions: list[StudentFunction], record: TrialRecord) -> Place | None:
    """The outermost loop that still went round at the end. Those around it were only waiting."""
    end = max((line.last_run for line in record.lines), default=0)
    lately = {(line.file, line.number) for line in record.lines if line.last_run > end / 2}
    for file, number in record.stack:
        for function in (function for function in functions if function.holds(file, number)):
            for node in statements_in(function.node):
                if (
                    isinstance(node, ast.For | ast.While)
                    and node.lineno <= number <= (node.end_lineno or 0)
                    and (file, node.lineno) in lately
                ):
                    return function.cell.place(node.lineno)
    return None


def trace_of(functions: list[StudentFunction], record: TrialRecord) -> list[TracedLine]:
    """The lines of those functions that ran, each with what it did. All are in one cell."""
    lines = [line for function in functions for line in _traced_lines(function, record)]
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], TracedLine(0, "…")]


def _traced_lines(function: StudentFunction, record: TrialRecord) -> Iterator[TracedLine]:
    node = function.node
    ran = {line.number: line for line in record.lines if function.holds(line.file, line.number)}
    statements = [part for part in statements_in(node) if isinstance(part, ast.stmt)]
    starts = {part.lineno: part for part in reversed(statements)}
    # A docstring lies between the heading and the first statement that the copy has kept.
    numbers = [
        node.lineno,
        *range(max(node.body[0].lineno, node.lineno + 1), (node.end_lineno or 0) + 1),
    ]
    for number in numbers if ran else ():
        if text := function.cell.lines[number - 1].rstrip():
            effect = ""
            if number in ran:
                effect = _effect(ran[number], is_heading=starts.get(number) is node)
            elif number in starts and ran.keys().isdisjoint(
                range(number, (starts[number].end_lineno or 0) + 1)
            ):
                effect = "did not run"
            yield TracedLine(number, clip(text.expandtabs(4), _CHARACTERS), effect)


def _effect(line: LineRecord, *, is_heading: bool) -> str:
    parts = []
    for name, values in list(line.values.items())[:_MOST_VARIABLES]:
        shown = values[: 1 if is_heading else _MOST_VALUES]
        text = " → ".join(shown) + " …" * (len(values) > len(shown) and not is_heading)
        parts.append(f"returned {text}" if name == "return" else f"{name} = {text}")
    if line.raised:
        parts.append(f"raised {line.raised.partition(':')[0]}")
    return clip("; ".join(parts), _CHARACTERS)
