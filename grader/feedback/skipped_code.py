"""Short notes on the parts of a student's file that were not run."""

import ast

from grader.results import Note
from grader.runner.loader import Unreached, fault_text
from grader.runner.student_process import StudentProcess
from grader.submission.cells import GENERATED_CELL
from grader.submission.magics import is_shell_command
from grader.submission.source import Source
from grader.submission.statement import Broken, Parsed
from grader.text import count, sentence

_MOST_FAULTS = 5
_UNREADABLE = "\N{REPLACEMENT CHARACTER}"


def notes_on(process: StudentProcess, given: Source, asked: set[str]) -> list[Note]:
    program = process.program
    source = program.main.source
    generated = {cell.number for cell in source.cells if cell.text.startswith(GENERATED_CELL)}
    notes = []
    magics = [magic for magic in source.magics if magic.place and magic.place.cell not in generated]
    if magics:
        distinct = list(dict.fromkeys(f"`{magic.text}`" for magic in magics))
        names = ", ".join(distinct[:5])
        has_shell = any(is_shell_command(magic.text) for magic in magics)
        reason = " Graded code cannot start other programs." if has_shell else ""
        notes.append(Note(f"Skipped notebook commands: {names}.{reason}", magics[0].place))
    ran = [statement for _, statement in program.steps]
    if garbled := next(filter(_has_garbled_text, ran), None):
        text = "A string here has letters that could not be read. Save the file as UTF-8."
        notes.append(Note(text, garbled.place))
    broken = [
        Note(sentence(f"Skipped code with a syntax error: {statement.message}"), statement.place)
        for module in program.modules
        for statement in module.source.statements
        if isinstance(statement, Broken) and not _has_own_finding(statement, source, asked)
    ]
    faults = [
        Note(f"Skipped a statement that {fault_text(fault)}.", statement.place)
        for statement, fault in process.load_faults.items()
        if statement.cell.file and statement.cell.file != given.file
        # The error that ended a cell has its own note, and an unanswered cell needs none.
        if not isinstance(fault, Unreached) and getattr(fault, "name", "") != "NotImplementedError"
        if "'ellipsis'" not in getattr(fault, "message", "")
    ]
    handed_out = {statement.place.code for statement in given.statements}
    not_run = set(source.parsed).difference(ran)
    unneeded = [
        statement
        for statement in source.parsed
        if statement in not_run and not source.layout
        if not (statement.is_definition or statement.is_stub or statement.stands_in)
        if statement.cell.number not in generated and statement.place.code not in handed_out
        if not statement.first_line.startswith("from __future__")
    ]
    if unneeded:
        amount = count(len(unneeded), "top-level statement")
        notes.append(Note(f"Skipped {amount}, at no cost in points.", unneeded[0].place))
    return [*faults[:_MOST_FAULTS], *broken[:_MOST_FAULTS], *notes]


def _has_garbled_text(statement: Parsed) -> bool:
    if _UNREADABLE not in statement.cell.text:
        return False
    # Leaving out `Expr` leaves out docstrings.
    nodes = [node for node in ast.walk(statement.node) if not isinstance(node, ast.Expr)]
    parts = (part for node in nodes for part in ast.iter_child_nodes(node))
    texts = (part.value for part in parts if isinstance(part, ast.Constant))
    return any(isinstance(text, str) and _UNREADABLE in text for text in texts)


def _has_own_finding(statement: Broken, source: Source, asked: set[str]) -> bool:
    return any(source.definition(name) is statement for name in statement.binds & asked)
