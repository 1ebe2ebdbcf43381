"""Short notes on the parts of a student's file that were not run."""

import ast

from grader.results import Note
from grader.runner.student_process import StudentProcess, fault_text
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
    ours = {cell.number for cell in source.cells if cell.text.startswith(GENERATED_CELL)}
    notes = []
    if magics := [it for it in source.magics if it.place and it.place.cell not in ours]:
        names = ", ".join(f"`{it}`" for it in list(dict.fromkeys(it.text for it in magics))[:5])
        has_shell = any(is_shell_command(magic.text) for magic in magics)
        reason = " Graded code cannot start other programs." if has_shell else ""
        notes.append(Note(f"Skipped notebook commands: {names}.{reason}", magics[0].place))
    if garbled := next((it for _, it in program.steps if _has_garbled_text(it)), None):
        text = "A string here has letters that could not be read. Save the file as UTF-8."
        notes.append(Note(text, garbled.place))
    broken = [
        Note(sentence(f"Skipped code with a syntax error: {it.message}"), it.place)
        for module in program.modules
        for it in module.source.statements
        if isinstance(it, Broken) and not _has_own_finding(it, source, asked)
    ]
    faults = [
        Note(f"Skipped a statement that {fault_text(fault)}.", statement.place)
        for statement, fault in process.load_faults.items()
        if statement.cell.file and statement.cell.file != given.file
    ]
    handed_out = {it.place.code for it in given.statements}
    ran = {statement for _, statement in program.steps}
    unneeded = [
        it
        for it in source.parsed
        if it not in ran and not it.is_definition and not it.is_stub and not it.stands_in
        if it.cell.number not in ours and it.place.code not in handed_out
        if not it.first_line.startswith("from __future__")
    ]
    if unneeded:
        amount = count(len(unneeded), "top-level statement")
        notes.append(Note(f"Skipped {amount}, at no cost in points.", unneeded[0].place))
    return [*faults[:_MOST_FAULTS], *broken[:_MOST_FAULTS], *notes]


def _has_garbled_text(statement: Parsed) -> bool:
    if _UNREADABLE not in statement.cell.text:
        return False
    nodes = [it for it in ast.walk(statement.node) if not isinstance(it, ast.Expr)]  # no docstrings
    parts = (it for node in nodes for it in ast.iter_child_nodes(node))
    texts = (it.value for it in parts if isinstance(it, ast.Constant))
    return any(isinstance(it, str) and _UNREADABLE in it for it in texts)


def _has_own_finding(statement: Broken, source: Source, asked: set[str]) -> bool:
    return any(source.definition(name) is statement for name in statement.binds & asked)
