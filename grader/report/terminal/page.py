"""Printing to a terminal that may be narrow, lack colour or lack Unicode."""

from collections.abc import Iterable
from typing import Literal

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from grader.report import wording
from grader.results import Outcome
from grader.text import printable

WIDEST = 100
INDENT = 2
MARKED = "bold red"
ASCII_SYMBOLS = str.maketrans("✓✗○", "+x-")
COLOURS = {"passed": "green", "not_attempted": "dim", "grader_error": "yellow"}


def columns(*alignments: Literal["left", "right"]) -> Table:
    table = Table.grid(padding=(0, 1))
    for alignment in alignments:
        # Rich's default would cut long words short, with a character that ASCII lacks.
        table.add_column(justify=alignment, overflow="fold")
    return table


class Page:
    """Prints to a console. Any text from a student or an author must go through `escape`."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.width = min(console.width, WIDEST)
        self.after_gap = True

    def escape(self, text: str) -> str:
        return printable(text, self.console.encoding).expandtabs(4)

    def text(self, text: str, style: str = "") -> Text:
        return Text(self.escape(text), style)

    def prose(self, text: str, style: str = "") -> Text:
        prose = self.text(text, style)
        prose.highlight_regex(r"`[^`]*`", "cyan")
        return prose

    def symbol(self, outcome: Outcome) -> Text:
        symbol = wording.SYMBOLS[outcome]
        if self.console.options.ascii_only:
            symbol = symbol.translate(ASCII_SYMBOLS)
        return Text(symbol, COLOURS.get(outcome, "red"))

    def gap(self) -> None:
        if not self.after_gap:
            self.console.line()
        self.after_gap = True

    def verbatim(self, lines: Iterable[Text], indent: int = 0) -> None:
        """Lines that are never broken, so that code survives being copied."""
        for line in lines:
            line = Text(" " * indent) + line
            line.rstrip()
            self.console.print(line, soft_wrap=True)
        self.after_gap = False

    def say(self, content: RenderableType, indent: int = 0) -> None:
        """Wrapped to the page, without the trailing spaces that Rich would pad it with."""
        options = self.console.options.update(width=max(self.width - indent, 8), overflow="fold")
        lines = self.console.render_lines(content, options, pad=False)
        pieces = ([(part.text, part.style or "") for part in line] for line in lines)
        self.verbatim((Text.assemble(*line) for line in pieces), indent)

    def labelled(self, label: str, text: Text, indent: int = 0) -> None:
        table = columns("left", "left")
        table.add_row(Text(label, "bold blue"), text)
        self.say(table, indent)
