"""One finding in a terminal."""

from rich.text import Text

from grader.report import wording
from grader.report.terminal.figures import draw, side_by_side
from grader.report.terminal.page import INDENT, MARKED, Page
from grader.results import Example, Finding, Shown


def print_finding(page: Page, finding: Finding) -> None:
    page.gap()
    subject = wording.subject(finding)
    function = page.text(f"{subject}: " if subject else "", MARKED)
    page.say(Text.assemble(function, page.prose(finding.headline, "bold")), INDENT)
    inner = 2 * INDENT
    if finding.detail:
        page.say(page.prose(finding.detail), inner)
    if finding.example:
        _example(page, finding.example, inner)
    if finding.figure:
        page.gap()
        lines, remarks = draw(finding.figure, page.width - inner, page.escape)
        page.verbatim(lines, inner)
        if caption := " ".join([finding.figure.caption, *remarks]).strip():
            page.say(page.prose(caption, "dim"), inner)
    page.gap()
    for place in finding.places:
        page.verbatim([page.text(str(place), "dim")], inner)
        if place.code:
            page.verbatim(page.text(place.code.strip()).split(), inner + INDENT)
    page.gap()
    if finding.also_breaks:
        page.say(page.prose(wording.also_breaks(finding)), inner)
    if finding.hint:
        page.labelled("Hint:", page.prose(finding.hint), inner)
    page.gap()


def _example(page: Page, example: Example, indent: int) -> None:
    page.gap()
    page.verbatim(page.text(example.call, "cyan").split(), indent)
    page.gap()
    blocks = [_value(page, "Yours", example.actual, page.width - indent)]
    if example.expected:
        blocks.append(_value(page, "Expected", example.expected, page.width - indent))
    page.verbatim(side_by_side(blocks, page.width - indent), indent)
    if example.difference:
        page.say(page.prose(example.difference), indent)
    if example.printed:
        page.gap()
        page.say(Text("It printed", "dim"), indent)
        page.say(page.text(example.printed.rstrip()), indent + INDENT)


def _value(page: Page, title: str, shown: Shown, width: int) -> list[Text]:
    """A titled value, with carets under its first difference."""
    before, difference, after = map(page.escape, wording.around_mark(shown))
    value = Text.assemble(before, (difference, MARKED), after)
    lines = [Text(title, "dim")]
    for line in value.wrap(page.console, max(width, 8), overflow="fold"):
        lines.append(line)
        for start, stop, _ in line.spans:
            offset, length = line[:start].cell_len, line[start:stop].cell_len
            lines.append(Text(" " * offset + "^" * length, MARKED))
    return lines
