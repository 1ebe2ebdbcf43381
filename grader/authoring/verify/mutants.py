"""Change one small thing in a reference at a time, and list what the hidden tests let through."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import tomlkit

from grader.authoring.verify.candidates import Candidates
from grader.authoring.verify.problems import Place, Problem
from grader.course.config import read_toml
from grader.course.exercise import Exercise
from grader.course.outline import Function, is_given
from grader.feedback.repair import counterparts
from grader.runner.exercise_runner import ExerciseRunner

# Students get these with the stub, or they have no bearing on a result.
_SKIPPED_FIELDS = ("annotation", "returns", "decorator_list", "exc")
_EQUIVALENTS = "equivalent.toml"


@dataclass(frozen=True)
class Mutant:
    # The top-level function, class or value that holds the change.
    owner: str
    line: int
    before: str
    after: str
    source: str
    # The file that `source` replaces, or the number of the cell.
    part: str | int | None = None


def exercise_mutants(exercise: Exercise) -> Iterator[Mutant]:
    """The changes to all that students write."""
    main = {} if exercise.notebook else {exercise.module.name: exercise.source}
    for file, source in (main | exercise.modules).items():
        yield from (replace(mutant, part=file) for mutant in mutants_of(source))
    for cell in exercise.notebook.code if exercise.notebook else ():
        for mutant in mutants_of("" if cell.is_private else cell.python):
            if cell.is_solution(mutant.line):
                yield replace(mutant, part=cell.cell.number)


def mutants_of(source: str) -> Iterator[Mutant]:
    tree, lines = ast.parse(source), source.split("\n")
    for top in (node for node in tree.body if not is_given(node, lines)):
        for statement in (node for node in ast.walk(top) if isinstance(node, ast.stmt)):
            before = _heading(statement)
            for _ in _mutate_in_place(statement):
                after = _heading(statement)
                yield Mutant(_name(top), statement.lineno, before, after, ast.unparse(tree))


def _mutate_in_place(node: ast.AST) -> Iterator[None]:
    """Apply each change in turn, yield, and undo it. Nested statements are left alone."""
    if isinstance(node, Function | ast.ClassDef) or _is_inert(node):
        return
    for field, value in ast.iter_fields(node):
        if field in _SKIPPED_FIELDS:
            continue
        slots: Any = value if isinstance(value, list) else vars(node)
        for key in range(len(value)) if isinstance(value, list) else [field]:
            child = slots[key]
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt):
                for variant in _variants(child):
                    slots[key] = variant
                    yield
                slots[key] = child
                yield from _mutate_in_place(child)


def _variants(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.Constant(bool(truth)):
            return [ast.Constant(not truth)]
        case ast.Constant(int(number) | float(number)):
            return [_number(number + 1), _number(number - 1)]
        case ast.Constant(str(text)):
            return [ast.Constant(f"{text}?")]
        case ast.UnaryOp(ast.USub() | ast.Not() | ast.Invert(), operand):
            return [operand]
        case ast.Attribute(value, "T", ast.Load()):
            return [value]
        case ast.Call():
            return list(_calls_like(node))
    return [operator() for operator in counterparts.OPERATORS.get(type(node), [])]


def _calls_like(call: ast.Call) -> Iterator[ast.Call]:
    for axis in (keyword for keyword in call.keywords if keyword.arg == "axis"):
        yield ast.Call(
            call.func, call.args, [keyword for keyword in call.keywords if keyword is not axis]
        )
    field = "attr" if isinstance(call.func, ast.Attribute) else "id"
    if counterpart := counterparts.FUNCTIONS.get(getattr(call.func, field, "")):
        function = copy.copy(call.func)
        setattr(function, field, counterpart)
        yield ast.Call(function, call.args, call.keywords)


def _number(value: float) -> ast.expr:
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value)


def _is_inert(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.keyword("strict") | ast.Assert():
            return True
        case ast.FormattedValue(format_spec=ast.JoinedStr()):
            return True
    return False


def _heading(statement: ast.stmt) -> str:
    """A simple statement whole, or the first line of a compound one."""
    return ast.unparse(statement).partition("\n")[0]


def _name(top: ast.stmt) -> str:
    targets = (node.id for node in ast.walk(top) if isinstance(node, ast.Name))
    return getattr(top, "name", None) or next(targets, "module")


def survivor_problems(
    mutants: Sequence[Mutant], candidates: Candidates, runner: ExerciseRunner
) -> Iterator[Problem]:
    """The mutants that pass the hidden tests, and entries of equivalent.toml that match none."""
    exercise = runner.exercise
    path = exercise.folder / _EQUIVALENTS
    reasons = read_toml(path, dict[str, dict[str, str]]) if path.exists() else {}
    unused = {(owner, after) for owner, entries in reasons.items() for after in entries}
    for mutant in mutants:
        if isinstance(mutant.part, str):
            place = Place(exercise.folder / mutant.part, mutant.line)
        else:
            place = Place(exercise.module, mutant.line, mutant.part)
        change = f"- {mutant.before}\n+ {mutant.after}"
        candidate = candidates.changed("", place, {mutant.part: mutant.source})
        if failure := candidate.first_failure(runner, mutant.owner):
            if failure.outcome == "grader_error":
                text = f"“{failure.test.title}” breaks down on this change."
                yield Problem(
                    place, text, "Make it fail instead.", f"{change}\n{failure.worst.detail}"
                )
            continue
        unused.discard((mutant.owner, mutant.after))
        if not reasons.get(mutant.owner, {}).get(mutant.after, "").strip():
            entry = tomlkit.dumps({mutant.owner: {mutant.after: ""}})
            yield Problem(
                place,
                "The hidden tests let this change through.",
                f"Add a hidden case that it fails. If it is right too, say why in {_EQUIVALENTS}:"
                f"\n{entry.strip()}",
                evidence=change,
            )
    for owner, after in sorted(unused):
        lines = path.read_text("utf-8", "replace").splitlines()
        line = next((number for number, text in enumerate(lines, 1) if after in text), 1)
        text = f"No surviving change of `{owner}` reads `{after}`."
        yield Problem(Place(path, line), text, "Remove the entry.")
