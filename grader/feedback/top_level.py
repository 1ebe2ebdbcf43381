"""Findings whose cause is top-level code, not the function that fails.

`sum = 0` in a notebook's last cell breaks every function above it that calls `sum`, and
`DEBUG = input()` fails in grading and leaves every function that reads `DEBUG` without it.
"""

import builtins
import re
from collections.abc import Iterator
from itertools import islice

from grader import limits
from grader.feedback.diagnose import Diagnosis
from grader.feedback.error_patterns import advice_on
from grader.feedback.value_patterns import Pattern
from grader.results import Finding
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.loader import Unreached, fault_text
from grader.runner.outcomes import TestRun
from grader.runner.tries import Try, program_of, start_program
from grader.sandbox.protocol import Raised
from grader.sandbox.watchdog import GuestStopped
from grader.submission.finder import SubmissionFiles
from grader.submission.statement import Parsed


def blame_top_level(
    runner: ExerciseRunner, submitted: SubmissionFiles, tried: Try, diagnosis: Diagnosis
) -> None:
    for function, findings in diagnosis.by_function.items():
        finding = findings.get("values")
        if not finding or finding.function != function:
            continue
        cause = _failed_statement(tried, finding) or _later_line(
            runner, submitted, tried, function, diagnosis
        )
        if cause and finding.mistake:
            # Both are true, and the declared mistake teaches more.
            finding.detail = f"`{function}` {cause.headline} See {cause.places[0]}."
        elif cause:
            if cause.name == "rebound":
                finding.detail = finding.detail or f"As the file stands: {finding.headline}"
            finding.headline = f"`{function}` {cause.headline}"
            finding.pattern, finding.evidence = cause.name, cause.evidence
            finding.hint, finding.places = cause.hint, list(cause.places)


def _failed_statement(tried: Try, finding: Finding) -> Pattern | None:
    """The top-level statement whose failure left the function, or a name in it, undefined."""
    said = finding.example.actual.text if finding.example else ""
    missed = re.match(r"raised NameError: name '(\w+)' is not defined", said)
    name = finding.function if finding.pattern == "not_defined" else missed and missed[1]
    for statement, fault in tried.process.load_faults.items():
        if name in statement.binds and statement.cell.label in tried.process.program.cells:
            lack = "is not defined:" if name == finding.function else f"needs `{name}`, but"
            headline = f"{lack} this line {fault_text(fault)}."
            place = statement.place
            if isinstance(fault, Unreached):
                place = statement.cell.place(fault.line)
                headline = f"{lack} this line raised {fault.name}, which ended its cell."
            return Pattern("failed_statement", headline, _advice(fault), [place])
    return None


def _advice(fault: Raised | GuestStopped) -> str:
    if isinstance(fault, GuestStopped):
        return "Top-level code has limits of its own. Does this line need to do so much?"
    if fault.nearest_builtin == "NameError":
        return "The file runs from top to bottom. Is that name defined above this line?"
    return advice_on(fault)


def _later_line(
    runner: ExerciseRunner,
    submitted: SubmissionFiles,
    tried: Try,
    function: str,
    diagnosis: Diagnosis,
) -> Pattern | None:
    """A later line that breaks the function, which passes its public tests without that line.

    Its callers that pass then too are blamed on it.
    """

    def runs_of(name: str) -> list[TestRun]:
        return [run for run in tried.runs if runner.functions.get(run.test.id) == name]

    public = [run for run in runs_of(function) if not run.test.hidden]
    if not any(run.outcome in ("failed", "error") for run in public):
        return None
    for name, statements in islice(_rebindings(tried, function), limits.REBINDINGS_TRIED):
        program = program_of(runner, submitted, tried.sources, tried.extent, statements)
        with runner.fresh_state(start_program(runner, submitted, program, tried.extent)) as process:
            if any(runner.run(run.test, process).outcome != "passed" for run in public):
                continue
            for caller in filter(diagnosis.is_at_fault, diagnosis.by_function):
                is_caller = caller != function and function in program.reached_from(caller)
                outcomes = (runner.run(run.test, process).outcome for run in runs_of(caller))
                if is_caller and all(outcome == "passed" for outcome in outcomes):
                    diagnosis.blame_on(caller, function)
        change = "replaces it" if name == function else f"gives `{name}` another value"
        headline = f"passes its public tests until a later line {change}."
        hint = (
            "The whole file runs from top to bottom before anything is tested. "
            "Remove that line, or use another name in it."
        )
        return Pattern("rebound", headline, hint, [statements[0].place])
    return None


def _rebindings(tried: Try, function: str) -> Iterator[tuple[str, list[Parsed]]]:
    """Each name that the function depends on, with the statements that bind it again later."""
    program = tried.process.program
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
    # `reached_from` is slow, and most programs bind no name twice.
    if rebound := bound & {name for statement in later for name in statement.binds}:
        for name in sorted(rebound & {function, *program.reached_from(function)}):
            yield name, [statement for statement in later if name in statement.binds]
    if len(definitions) > 1:
        yield function, [statements[definitions[-1]]]
