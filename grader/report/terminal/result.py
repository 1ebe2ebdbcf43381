"""A result in a terminal. It reads the same without colour and in plain ASCII."""

from rich.console import Console
from rich.text import Text

from grader.report import wording
from grader.report.terminal.figures import draw, side_by_side
from grader.report.terminal.page import COLOURS, INDENT, MARKED, Page, columns
from grader.results import Example, ExerciseResult, Finding, Note, Place, Result, Shown
from grader.text import count


def print_result(result: Result, console: Console) -> None:
    """Print everything, and the score last, where it stays on the screen."""
    page = Page(console)
    for exercise, notes in wording.with_new_notes(result):
        _exercise(page, exercise, notes)
    _summary(page, result)


def print_progress(result: Result, console: Console) -> None:
    """Print a line per exercise, then the next thing to fix."""
    page = Page(console)
    if result.problem:
        _summary(page, result)
        return
    done = [
        exercise for exercise in result.exercises if wording.exercise_status(exercise) == "passed"
    ]
    page.say(page.text(result.course, "bold"))
    page.gap()
    _overview(page, result.exercises)
    page.gap()
    if following := wording.next_to_fix(result):
        _next_step(page, following)
    page.gap()
    page.say(Text(f"{len(done)} of {count(len(result.exercises), 'exercise')} passed."))
    if remaining := sum(exercise.hidden_remaining for exercise in result.exercises):
        page.say(Text(wording.hidden_remaining(remaining)))
    _summary(page, result, set_apart=False)


def _summary(page: Page, result: Result, set_apart: bool = True) -> None:
    if set_apart:
        page.gap()
    if result.problem:
        page.say(page.prose(f"{wording.UNREADABLE} {result.problem}", "yellow"))
    _notes(page, result.notes)
    if result.score is None:
        page.say(Text(wording.GRADER_ERROR, "yellow"))
    if result.final is None:
        score = wording.score(result.score, result.max_score)
        page.say(Text(f"{wording.score_title(result)}: {score}", "bold"))
    else:
        table = columns("left", "right")
        for label, amount in wording.final_steps(result):
            table.add_row(page.text(label), Text(amount))
        table.rows[-1].style = "bold"
        page.say(table)
        if result.final.comment:
            page.labelled("Comment:", page.text(result.final.comment))
    if result.public_only:
        page.say(Text(wording.PRACTICE, "dim"))


def _overview(page: Page, exercises: list[ExerciseResult]) -> None:
    table = columns("left", "left", "left", "left")
    for exercise in exercises:
        status = wording.exercise_status(exercise)
        title = exercise.title if page.width >= 80 else ""
        table.add_row(
            page.symbol(status),
            page.text(exercise.id),
            Text(wording.progress(exercise), COLOURS.get(status, "red")),
            page.text(title, "dim"),
        )
    page.say(table)


def _next_step(page: Page, exercise: ExerciseResult) -> None:
    where = f" ({exercise.file})" if exercise.file else ""
    page.say(page.text(f"Next: {exercise.title}{where}", "bold"))
    unfinished = [test for test in exercise.tests if test.outcome != "passed"]
    if exercise.findings:
        _finding(page, exercise.findings[0])
    elif any(test.outcome != "not_attempted" for test in unfinished):
        _tests(page, exercise)
    else:
        function = unfinished[0].function
        if function and not function.replace(".", "_").isidentifier():  # the program as a whole
            step = f"Write the code for the test “{unfinished[0].title}”."
        else:
            step = f"Write `{function}`." if function else "Begin here."
        page.say(page.prose(step), INDENT)
    page.gap()
    _notes(page, exercise.notes, INDENT)
    if (more := len(exercise.findings) - 1) > 0:
        command = f"`grader check -e {exercise.id}`"
        page.say(page.prose(f"{command} shows {count(more, 'more finding')}."), INDENT)


def _exercise(page: Page, exercise: ExerciseResult, notes: list[Note]) -> None:
    status = wording.exercise_status(exercise)
    untouched = status == "not_attempted"
    aside = wording.progress(exercise) if untouched else exercise.file
    score = wording.score(exercise.score, exercise.max_score)
    if not untouched:
        page.gap()
    title = page.text(exercise.title, "" if untouched else "bold")
    aside_text = page.text(f"  ({aside})" if aside else "", "dim")
    page.say(Text.assemble(page.symbol(status), " ", title, "  ", score, aside_text))
    for finding in exercise.findings:
        _finding(page, finding)
    _notes(page, notes, INDENT)
    if untouched:
        return
    _tests(page, exercise)
    if exercise.hidden_remaining:
        page.say(Text(wording.hidden_remaining(exercise.hidden_remaining)), INDENT)
    page.gap()


def _notes(page: Page, notes: list[Note], indent: int = 0) -> None:
    for note in notes:
        where = f" ({note.place})" if note.place else ""
        page.labelled("Note:", page.prose(note.text + where), indent)


def _tests(page: Page, exercise: ExerciseResult) -> None:
    page.gap()
    groups = list(wording.test_rows(exercise))
    rows = [row for _, group in groups for row in group]
    for function, group in groups:
        if function:
            page.say(page.text(function, "cyan"), INDENT)
        table = columns("left", "left", "left", "right")
        table.expand = True
        table.columns[1].width = max(len(row.outcome) for row in rows)
        table.columns[2].ratio = 1
        for test, _, outcome, points, hint in group:
            title = page.prose(test.title)
            if test.hidden:
                title.append(" (hidden)", "dim")
            if test.reason:
                title.append("\n").append(page.prose(test.reason, "dim"))
            if hint:
                title.append("\nHint: ", "bold blue").append(page.prose(hint))
            symbol = page.symbol(test.outcome)
            table.add_row(symbol, Text(outcome, symbol.style), title, Text(points, "dim"))
        page.say(table, INDENT)
    page.say(Text(wording.progress(exercise), "dim"), INDENT)


def _finding(page: Page, finding: Finding) -> None:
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
        _place(page, place, inner)
    if where := wording.definition(finding):
        page.verbatim([page.text(where, "dim")], inner)
    for code, effect in wording.trace_rows(finding, page.width):
        page.verbatim([Text.assemble(page.text(code), "  ", page.text(effect, "dim"))], inner)
    page.gap()
    if finding.also_breaks:
        page.say(page.prose(wording.also_breaks(finding)), inner)
    if finding.hint:
        page.labelled("Hint:", page.prose(finding.hint), inner)
    page.gap()


def _place(page: Page, place: Place, indent: int) -> None:
    page.verbatim([page.text(str(place), "dim")], indent)
    before, part, after = map(page.text, wording.around_part(place))
    part.stylize(MARKED)
    if place.code:
        page.verbatim(Text.assemble(before, part, after).split(), indent + INDENT)
    if part:
        page.verbatim([Text("^" * part.cell_len, MARKED)], indent + INDENT + before.cell_len)
    if place.remark:
        page.say(page.prose(place.remark), indent + INDENT)


def _example(page: Page, example: Example, indent: int) -> None:
    page.gap()
    page.verbatim(page.text(example.call, "cyan").split(), indent)
    page.gap()
    blocks = [_value(page, label, shown, page.width - indent) for label, shown in example.boxes()]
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
    lines = [page.text(title, "dim")]
    for line in value.wrap(page.console, max(width, 8), overflow="fold"):
        lines.append(line)
        for start, stop, _ in line.spans:
            offset, length = line[:start].cell_len, line[start:stop].cell_len
            lines.append(Text(" " * offset + "^" * length, MARKED))
    return lines
