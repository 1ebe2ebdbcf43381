"""Findings whose cause is top-level code, not the function that fails.

`sum = 0` in a notebook's last cell breaks every function above it that calls `sum`, and
`DEBUG = input()` fails in grading and leaves every function that reads `DEBUG` without it.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import islice, takewhile

from grader import limits
from grader.feedback.diagnose import Diagnosis, fingerprint
from grader.feedback.error_patterns import advice_on
from grader.feedback.importable import needs_import
from grader.feedback.slips import Slip
from grader.feedback.value_patterns import Pattern
from grader.results import Finding
from grader.runner.exercise_runner import ExerciseRunner
from grader.runner.loader import Unreached, fault_text
from grader.runner.outcomes import TestRun
from grader.runner.tries import Try, program_of, start_program
from grader.sandbox.protocol import Raised
from grader.sandbox.watchdog import GuestStopped
from grader.submission.finder import SubmissionFiles
from grader.submission.program import Program
from grader.submission.statement import Parsed
from grader.text import sentence


def blame_top_level(
    runner: ExerciseRunner, submitted: SubmissionFiles, tried: Try, diagnosis: Diagnosis
) -> None:
    for finding in _own_findings(diagnosis):
        function = finding.function
        cause = _failed_statement(tried, finding) or _later_line(
            runner, submitted, tried, finding, diagnosis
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
            finding.slip = cause.slip and cause.slip.name.lower()
            finding.fingerprint = fingerprint([finding.headline])
        elif finding.pattern == "wrong_variable" or _is_plain_variable(finding, runner):
            _name_wrong_inputs(finding, tried.process.program, diagnosis)


def _is_plain_variable(finding: Finding, runner: ExerciseRunner) -> bool:
    """Whether it is about a variable that has failed an `assert`."""
    member = runner.exercise.outline.members.get(finding.function)
    return bool(member and member.kind == "value" and not finding.pattern)


def _name_wrong_inputs(finding: Finding, program: Program, diagnosis: Diagnosis) -> None:
    """A right line gives a wrong value if it uses a wrong one."""
    wrong = {other.function for other in diagnosis.findings} - {finding.function}
    for part in program.source_of(finding.function).bindings.get(finding.function, []):
        if not isinstance(part, Parsed) or part.place != finding.definition:
            continue
        if used := sorted(filter(part.reads, wrong)):
            remark = f"It uses `{used[0]}`, which fails too, and may be right once that is."
            finding.detail = f"{sentence(finding.detail)} {remark}" if finding.detail else remark


def _own_findings(diagnosis: Diagnosis) -> Iterator[Finding]:
    """Lazily, since a caller may be blamed on its callee meanwhile."""
    for function, findings in diagnosis.by_function.items():
        if (finding := findings.get("values")) and finding.function == function:
            yield finding
    yield from (finding for finding in diagnosis.of_answers if finding.pattern == "wrong_variable")


def _failed_statement(tried: Try, finding: Finding) -> Pattern | None:
    """The top-level statement whose failure left the name, or one that it needs, unset."""
    faults = {
        statement: fault
        for statement, fault in tried.process.load_faults.items()
        if statement.cell.label in tried.process.program.cells
    }
    said = finding.example.actual.text if finding.example else ""
    name = finding.function
    setters = [part for part in faults if name in part.binds and part.place == finding.definition]
    if finding.pattern == "not_defined":
        lack = "is not defined:"
        setters += (statement for statement in faults if name in statement.binds)
    elif setters:
        binders = tried.process.program.source_of(name).bindings.get(name, [])
        above = takewhile(lambda part: part is not setters[0], binders)
        was_set = any(not part.is_stub and part not in faults for part in above)
        lack = "still has an earlier value:" if was_set else "is not defined:"
    elif missed := _undefined_name(said.removeprefix("raised NameError: ")):
        lack = f"needs `{missed}`, but"
        setters += (statement for statement in faults if missed in statement.binds)
    if not setters:
        return None
    statement = _first_to_fail(setters[0], faults)
    fault, place = faults[statement], statement.place
    headline = f"{lack} this line {fault_text(fault)}."
    if isinstance(fault, Unreached):
        place = statement.cell.place(fault.line)
        headline = f"{lack} this line raised {fault.name}, which ended its cell."
    if isinstance(fault, Raised) and needs_import(_undefined_name(fault.message)):
        slip = Slip.MISSING_IMPORT
        return Pattern("failed_statement", headline, slip.hint, [place], slip)
    return Pattern("failed_statement", headline, _advice(fault), [place])


def _first_to_fail(statement: Parsed, faults: dict[Parsed, Raised | GuestStopped]) -> Parsed:
    """Follow each name that was missing back to the failed statement that should have set it."""
    failed = list(faults)
    for earlier in reversed(failed[: failed.index(statement)]):
        fault = faults[statement]
        if isinstance(fault, Raised) and _undefined_name(fault.message) in earlier.binds:
            statement = earlier
    return statement


def _undefined_name(message: str) -> str:
    found = re.match(r"name '(\w+)' is not defined", message)
    return found[1] if found else ""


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
    finding: Finding,
    diagnosis: Diagnosis,
) -> Pattern | None:
    """A later line that breaks the function, which passes its public tests without that line.

    Its callers that pass then too are blamed on it.
    """

    def runs_of(name: str) -> list[TestRun]:
        return [run for run in tried.runs if runner.functions.get(run.test.id) == name]

    function = finding.function
    public = [run for run in runs_of(function) if not run.test.hidden]
    failed = [run.test for run in public if run.outcome in ("failed", "error")]
    if not failed or not (member := runner.exercise.outline.members.get(function)):
        return None
    after, is_variable = failed[0].after, member.kind == "value"
    public = [run for run in public if run.test.after == after]
    found = (_reassignment if is_variable else _rebindings)(tried.process.program, function, after)
    for name, statements in islice(found, limits.REBINDINGS_TRIED):
        if is_variable and statements[0].place != finding.definition:
            continue  # the finding is about the variable as it is after another cell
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
        return Pattern("rebound", headline, Slip.REBOUND.hint, [statements[0].place], Slip.REBOUND)
    return None


def _reassignment(
    program: Program, variable: str, after: str
) -> Iterator[tuple[str, list[Parsed]]]:
    """The last statement that sets the variable, if it throws away an earlier answer."""
    source = program.source_of(variable)
    binders = program.binders_until(after, variable)
    if source.layout and after in source.layout.ends:
        # What an earlier question has left in the variable is no answer to this one.
        ends = source.layout.ends
        start = max((end for end in ends.values() if end < ends[after]), default=0)
        binders = [part for part in source.statements[start:] if part in binders]
    match [part for part in binders if not part.is_stub]:
        case [*_, Parsed(), Parsed() as last] if not _builds_on(last, variable):
            yield variable, [last]


def _builds_on(statement: Parsed, variable: str) -> bool:
    names = [node for node in ast.walk(statement.node) if isinstance(node, ast.Name)]
    is_read = any(name.id == variable and isinstance(name.ctx, ast.Load) for name in names)
    return is_read or not isinstance(statement.node, ast.Assign | ast.For)


def _rebindings(program: Program, function: str, after: str) -> Iterator[tuple[str, list[Parsed]]]:
    """Each name that the function depends on, with the statements that bind it again later."""
    source, steps = program.source_of(function), program.steps[: program.steps_until(after)]
    statements = [statement for module, statement in steps if module.source is source]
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
