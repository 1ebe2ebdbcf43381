"""A result in a terminal. It reads the same without colour and in plain ASCII."""

from collections.abc import Iterable

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from grader.report import wording
from grader.report.escapes import printable
from grader.report.terminal_figures import MARKED, draw, side_by_side
from grader.results import Example, ExerciseResult, Finding, Note, Outcome, Result, Shown

WIDEST = 100
INDENT = 2
ASCII_SYMBOLS = str.maketrans("✓✗○", "+x-")
COLOURS = {"passed": "green", "not_attempted": "dim", "grader_error": "yellow"}


def print_result(result: Result, console: Console) -> None:
    """Print everything, and the score last, where the eye comes to rest."""
    page = _Page(console)
    for exercise in result.exercises:
        page.exercise(exercise)
    page.summary(result)


def print_progress(result: Result, console: Console) -> None:
    """Print a line per exercise, then the next thing to fix."""
    page = _Page(console)
    done = [exercise for exercise in result.exercises if wording.standing(exercise) == "passed"]
    page.say(page.text(result.course, "bold"))
    page.gap()
    page.overview(result.exercises)
    page.gap()
    # Work that is under way comes before work that has not begun.
    for stands in ("failed", "not_attempted"):
        if following := [e for e in result.exercises if wording.standing(e) == stands]:
            page.next_step(following[0])
            break
    page.gap()
    page.say(Text(f"{len(done)} of {wording.count(len(result.exercises), 'exercise')} passed."))
    if remaining := sum(exercise.hidden_remaining for exercise in result.exercises):
        page.say(Text(wording.hidden_remaining(remaining)))
    page.summary(result, set_apart=False)


class _Page:
    """Prints the parts of a result. All users' text goes through `escape`."""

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
        table = _columns("left", "left")
        table.add_row(Text(label, "bold blue"), text)
        self.say(table, indent)

    def summary(self, result: Result, set_apart: bool = True) -> None:
        if set_apart:
            self.gap()
        if result.problem:
            self.say(self.prose(f"{wording.UNREADABLE} {result.problem}", "yellow"))
        self.notes(result.notes)
        if result.score is None:
            self.say(Text(wording.GRADER_ERROR, "yellow"))
        if result.final is None:
            score = wording.score(result.score, result.max_score)
            self.say(Text(f"{wording.score_title(result)}: {score}", "bold"))
        else:
            table = _columns("left", "right")
            for label, amount in wording.final_steps(result):
                table.add_row(self.text(label), Text(amount))
            table.rows[-1].style = "bold"
            self.say(table)
            if result.final.comment:
                self.labelled("Comment:", self.text(result.final.comment))
        if result.public_only:
            self.say(Text(wording.PRACTICE, "dim"))

    def overview(self, exercises: list[ExerciseResult]) -> None:
        table = _columns("left", "left", "left", "left")
        for exercise in exercises:
            stands = wording.standing(exercise)
            title = exercise.title if self.width >= 80 else ""
            table.add_row(
                self.symbol(stands),
                self.text(exercise.id),
                Text(wording.progress(exercise), COLOURS.get(stands, "red")),
                self.text(title, "dim"),
            )
        self.say(table)

    def next_step(self, exercise: ExerciseResult) -> None:
        where = f" ({exercise.file})" if exercise.file else ""
        self.say(self.text(f"Next: {exercise.title}{where}", "bold"))
        unfinished = [test for test in exercise.tests if test.outcome != "passed"]
        if exercise.findings:
            self.finding(exercise.findings[0])
        elif any(test.outcome != "not_attempted" for test in unfinished):
            self.tests(exercise)
        else:
            function = unfinished[0].function
            self.say(self.prose(f"Write `{function}`." if function else "Begin here."), INDENT)
        self.gap()
        self.notes(exercise.notes, INDENT)
        if (more := len(exercise.findings) - 1) > 0:
            command = f"`grader check -e {exercise.id}`"
            self.say(self.prose(f"{command} shows {wording.count(more, 'more finding')}."), INDENT)

    def exercise(self, exercise: ExerciseResult) -> None:
        stands = wording.standing(exercise)
        untouched = stands == "not_attempted"
        aside = wording.progress(exercise) if untouched else exercise.file
        score = wording.score(exercise.score, exercise.max_score)
        if not untouched:
            self.gap()
        title = self.text(exercise.title, "" if untouched else "bold")
        aside_text = self.text(f"  ({aside})" if aside else "", "dim")
        self.say(Text.assemble(self.symbol(stands), " ", title, "  ", score, aside_text))
        for finding in exercise.findings:
            self.finding(finding)
        self.notes(exercise.notes, INDENT)
        if untouched:
            return
        self.tests(exercise)
        if exercise.hidden_remaining:
            self.say(Text(wording.hidden_remaining(exercise.hidden_remaining)), INDENT)
        self.gap()

    def notes(self, notes: list[Note], indent: int = 0) -> None:
        for note in notes:
            where = f" ({note.place})" if note.place else ""
            self.labelled("Note:", self.prose(note.text + where), indent)

    def tests(self, exercise: ExerciseResult) -> None:
        self.gap()
        groups = list(wording.test_rows(exercise))
        rows = [row for _, group in groups for row in group]
        for function, group in groups:
            if function:
                self.say(self.text(function, "cyan"), INDENT)
            table = _columns("left", "left", "left", "right")
            table.expand = True
            table.columns[1].width = max(len(row.outcome) for row in rows)
            table.columns[2].ratio = 1
            for test, _, outcome, points, hint in group:
                title = self.prose(test.title)
                if test.hidden:
                    title.append(" (hidden)", "dim")
                if hint:
                    title.append("\nHint: ", "bold blue").append(self.prose(hint))
                symbol = self.symbol(test.outcome)
                table.add_row(symbol, Text(outcome, symbol.style), title, Text(points, "dim"))
            self.say(table, INDENT)
        self.say(Text(wording.progress(exercise), "dim"), INDENT)

    def finding(self, finding: Finding) -> None:
        self.gap()
        function = self.text(f"{finding.function}: " if finding.function else "", MARKED)
        self.say(Text.assemble(function, self.prose(finding.headline, "bold")), INDENT)
        inner = 2 * INDENT
        if finding.detail:
            self.say(self.prose(finding.detail), inner)
        if finding.example:
            self.example(finding.example, inner)
        if finding.figure:
            self.gap()
            lines, remarks = draw(finding.figure, self.width - inner, self.escape)
            self.verbatim(lines, inner)
            if caption := " ".join([finding.figure.caption, *remarks]).strip():
                self.say(self.prose(caption, "dim"), inner)
        self.gap()
        for place in finding.places:
            self.verbatim([self.text(str(place), "dim")], inner)
            if place.code:
                self.verbatim(self.text(place.code.strip()).split(), inner + INDENT)
        self.gap()
        if finding.also_breaks:
            self.say(self.prose(wording.also_breaks(finding)), inner)
        if finding.hint:
            self.labelled("Hint:", self.prose(finding.hint), inner)
        self.gap()

    def example(self, example: Example, indent: int) -> None:
        self.gap()
        self.verbatim(self.text(example.call, "cyan").split(), indent)
        self.gap()
        blocks = [self.value("Yours", example.actual)]
        if example.expected:
            blocks.append(self.value("Expected", example.expected))
        self.verbatim(side_by_side(blocks, self.width - indent), indent)
        if example.difference:
            self.say(self.prose(example.difference), indent)
        if example.printed:
            self.gap()
            self.say(Text("It printed", "dim"), indent)
            self.say(self.text(example.printed.rstrip()), indent + INDENT)

    def value(self, title: str, shown: Shown) -> list[Text]:
        """A titled value, with carets under its first difference."""
        before, difference, after = map(self.escape, wording.around_mark(shown))
        lines = list(Text.assemble(before, (difference, MARKED), after).split())
        if difference:
            offset = Text(before.rpartition("\n")[2]).cell_len
            length = Text(difference.partition("\n")[0]).cell_len
            lines.insert(before.count("\n") + 1, Text(" " * offset + "^" * length, MARKED))
        return [Text(title, "dim"), *lines]


def _columns(*alignments: str) -> Table:
    table = Table.grid(padding=(0, 1))
    for alignment in alignments:
        # Rich's default would cut long words short, with a character that ASCII lacks.
        table.add_column(justify="right" if alignment == "right" else "left", overflow="fold")
    return table
