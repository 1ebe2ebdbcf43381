"""The part of a notebook that a test with `after` is about."""

from itertools import groupby

from grader.runner.context import TestContext
from grader.runner.whole_program import is_given
from grader.submission.statement import Statement


def question_above(context: TestContext) -> str:
    """The name of the nearest named code cell above the test's own, if the file shows its place."""
    notebook, layout = context.exercise.notebook, context.process.program.main.source.layout
    if not (notebook and layout and context.after) or context.checker.cells_of_questions:
        return ""
    above = notebook.handed_out[: notebook.handed_out.index(notebook.named[context.after])]
    names = [name for cell in above if cell.is_code for name in cell.names][-1:]
    return next((name for name in names if name in layout.ends), "")


def statements_of_question(context: TestContext, after: str = "") -> list[Statement]:
    """Those from the named cell above to `after` or the test's own, or else all of the main file's.

    Cells that the student has left as they were handed out do not count, but for the last.
    """
    source, notebook = context.process.program.main.source, context.exercise.notebook
    after = after or context.after
    if (live := context.checker.cells_of_questions.get(after)) is not None:
        return [part for part in source.statements if part.cell.number in live]
    if not (notebook and source.layout) or after not in source.layout.ends:
        return source.statements
    ends, stop = source.layout.ends, source.layout.ends[after]
    numbers = {name: notebook.named[name].cell.number or 0 for name in ends}
    above = [end for name, end in ends.items() if numbers[name] < numbers[after]]
    # A cell that cannot be found ends at the end, which says nothing of where the next begins.
    start = max((end for end in above if end <= stop and end < len(source.statements)), default=0)
    cells = [[*parts] for _, parts in groupby(source.statements[start:stop], lambda it: it.cell)]
    return [
        statement
        for cell in cells
        if cell is cells[-1]
        or not all(is_given(part, context.exercise.handed_out) for part in cell)
        for statement in cell
    ]
