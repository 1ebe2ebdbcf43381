"""Tests and findings as plain text, laid out for a fixed-width font."""

from collections.abc import Iterator
from textwrap import fill

from grader.report import wording
from grader.report.terminal.figures import draw
from grader.results import Example, Finding, Place, TestResult, labelled
from grader.text import printable

_WIDTH = 80


def name_of(test: TestResult) -> str:
    return f"{test.function}: {test.title}" if test.function else test.title


def explain(finding: Finding, *, figure: bool = True) -> str:
    parts = [
        finding.headline,
        finding.detail,
        evidence_text(finding, figure=figure),
        wording.also_breaks(finding) if finding.also_breaks else "",
        f"Hint: {finding.hint}" if finding.hint else "",
    ]
    return "\n\n".join(filter(None, parts))


def evidence_text(finding: Finding, *, figure: bool = True) -> str:
    """The example, the figure and the student's lines."""
    parts = ["\n".join(_example(finding.example))] if finding.example else []
    if figure and finding.figure:
        lines, remarks = draw(finding.figure, _WIDTH, printable)
        parts.append("\n".join(line.plain.rstrip() for line in lines))
        parts.append(fill(" ".join([finding.figure.caption, *remarks]).strip(), _WIDTH))
    parts.append("\n".join(line for place in finding.places for line in _place(place)))
    trace = (f"{code}  {effect}".rstrip() for code, effect in wording.trace_rows(finding, _WIDTH))
    parts.append("\n".join([wording.definition(finding), *trace]))
    return "\n\n".join(filter(None, parts))


def _place(place: Place) -> Iterator[str]:
    yield str(place)
    before, part, after = wording.around_part(place)
    lines = [before + part + after, part and " " * len(before) + "^" * len(part), place.remark]
    yield from (f"    {line}" for line in lines if line)


def _example(example: Example) -> Iterator[str]:
    yield example.call
    yield labelled([(label, shown.text) for label, shown in example.boxes()])
    if example.difference:
        yield fill(example.difference, _WIDTH)
    if example.printed:
        yield labelled([("It printed", example.printed.rstrip())])
