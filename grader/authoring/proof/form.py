"""What is wrong with an exercise before any of it runs."""

import ast
from collections.abc import Iterator

from grader.authoring.notebook import lesson_markdown
from grader.authoring.problems import Place, Problem
from grader.authoring.stub import Piece, Stub
from grader.course.exercise import Exercise
from grader.course.outline import first_line
from grader.submission.source import Source


def form_problems(exercise: Exercise) -> Iterator[Problem]:
    """Faults in hints, mistakes and the lesson's links are raised, with place and fix."""
    if problem := _unreadable(exercise):
        yield problem
        return
    top = Place(exercise.module)
    if not exercise.outline.lesson:
        fix = "Begin the file with a docstring. Its first line is the title."
        yield Problem(top, "The exercise has no lesson.", fix)
    if not exercise.outline.members:
        fix = "Add a function, a class or a value whose name does not begin with `_`."
        yield Problem(top, "The exercise leaves nothing for students to write.", fix)
        return
    for path in (exercise.test_file(hidden=False), exercise.test_file(hidden=True)):
        if not path.is_file():
            yield Problem(Place(path), "The file is missing.", "Create it, with at least one test.")
    _ = exercise.hints, exercise.mistakes, lesson_markdown(exercise)  # reading them checks them
    stub = Stub(exercise.source)
    removed = _bound_in(exercise.source) - _bound_in(stub.text)
    for piece in stub.pieces:
        yield from _dangling(exercise, piece, removed)


def _unreadable(exercise: Exercise) -> Problem | None:
    before, undecodable, _ = exercise.source.partition("\N{REPLACEMENT CHARACTER}")
    if undecodable:
        place = Place(exercise.module, before.count("\n") + 1)
        return Problem(place, "The file is not UTF-8.", "Save it again, as UTF-8.")
    try:
        ast.parse(exercise.source)
    except (SyntaxError, ValueError) as fault:
        place = Place(exercise.module, getattr(fault, "lineno", None) or 1)
        return Problem(place, f"This is not valid Python: {fault.args[0]}.", "Correct the syntax.")
    return None


def _dangling(exercise: Exercise, piece: Piece, removed: set[str]) -> Iterator[Problem]:
    place = Place(exercise.module, first_line(piece.node))
    names = [it for it in ast.walk(ast.parse(piece.text)) if isinstance(it, ast.Name)]
    own = {it.id for it in names if isinstance(it.ctx, ast.Store)}
    for name in sorted({it.id for it in names} & removed - own):
        yield Problem(
            place,
            f"The stub uses `{name}`, which students do not get.",
            f"Write `# given` on the line above the definition of `{name}`, or do without it here.",
        )
    if _imports_private_file(exercise, piece.node):
        yield Problem(
            place,
            "The stub keeps this import, but students cannot load it.",
            "Move the import into the function that needs it, or its code into this file.",
        )


def _imports_private_file(exercise: Exercise, node: ast.stmt) -> bool:
    match node:
        case ast.ImportFrom(module=str(module), level=0):
            modules = [module]
        case ast.Import(aliases):
            modules = [it.name for it in aliases]
        case _:
            return isinstance(node, ast.ImportFrom)
    return any((exercise.folder / f"{it}.py").is_file() for it in modules)


def _bound_in(text: str) -> set[str]:
    return set(Source.of_text("", text).bindings)
