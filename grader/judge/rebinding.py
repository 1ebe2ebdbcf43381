"""Find the later line that breaks a right function by giving a name another value.

`sum = 0` in a notebook's last cell breaks every function above it that calls `sum`.
"""

import builtins
from collections.abc import Iterator

from grader import limits
from grader.judge.diagnosis.findings import Diagnosis
from grader.judge.examiner import Examiner
from grader.judge.tries import Try, program_of, seat
from grader.submission.statement import Parsed
from grader.submission.workspace import Workspace


def blame_later_lines(
    examiner: Examiner, workspace: Workspace, tried: Try, diagnosis: Diagnosis
) -> None:
    """The proof is that the function passes its public tests once those lines are left out."""
    for function, findings in diagnosis.by_function.items():
        public = [
            run
            for run in tried.runs
            if not run.test.hidden and examiner.functions.get(run.test.id) == function
        ]
        finding = findings.get("values")
        is_wrong = any(run.outcome in ("failed", "error") for run in public)
        if not finding or finding.function != function or not is_wrong:
            continue
        for name, statements in list(_rebindings(tried, function))[: limits.REBINDINGS_TRIED]:
            program = program_of(examiner, workspace, tried.sources, tried.extent, statements)
            with examiner.seated(seat(examiner, workspace, program, tried.extent)) as sitting:
                is_right = all(
                    examiner.run(run.test, sitting).outcome == "passed" for run in public
                )
            if is_right:
                change = "replaces it" if name == function else f"gives `{name}` another value"
                finding.headline = (
                    f"`{function}` passes its public tests until a later line {change}."
                )
                finding.hint = (
                    "The whole file runs from top to bottom before anything is tested. "
                    "Remove that line, or use another name in it."
                )
                finding.mistake, finding.pattern = None, "rebound"
                finding.places = [statements[0].place]
                break


def _rebindings(tried: Try, function: str) -> Iterator[tuple[str, list[Parsed]]]:
    """Each name that the function depends on, with the statements that bind it again later."""
    program = tried.sitting.program
    source = program.source_of(function)
    statements = [statement for module, statement in program.steps if module.source is source]
    definitions = [
        index
        for index, statement in enumerate(statements)
        if function in statement.binds and statement.is_definition
    ]
    if not definitions:
        return
    earlier, later = statements[: definitions[-1] + 1], statements[definitions[-1] + 1 :]
    bound = {name for statement in earlier for name in statement.binds} | vars(builtins).keys()
    for name in sorted({function, *program.reached_from(function)} & bound):
        if rebinding := [statement for statement in later if name in statement.binds]:
            yield name, rebinding
    if len(definitions) > 1:
        yield function, [statements[definitions[-1]]]
