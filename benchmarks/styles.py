"""Ways to write an exercise's functions, taken from its reference, alternatives and mistakes."""

import ast
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from grader.course.mistakes import read_mistakes

# Ends the name of every local variable, for each student to replace.
OWN = "__own"


@dataclass(frozen=True)
class Styles:
    exercise: str
    lesson: str
    imports: str
    # The reference's top-level statements, each with the name that it defines, if any.
    statements: list[tuple[str, str]]
    # Source by function: the function, after the helpers that it needs.
    right: dict[str, list[str]]
    wrong: dict[str, list[str]]


class _Module:
    def __init__(self, path: Path) -> None:
        self.stem = path.stem
        self.tree = ast.parse(path.read_bytes())
        self.defined = {name: node for node in self.tree.body if (name := _name_of(node))}
        self.imports = [ast.unparse(node) for node in self.tree.body if _is_library_import(node)]


def read_styles(folder: Path) -> Styles:
    reference = _Module(folder / f"{folder.name}.py")
    alternatives = [_Module(path) for path in sorted(folder.glob("alternatives/*.py"))]
    mistakes = _Module(folder / "mistakes.py")
    declared = read_mistakes(folder / "mistakes.py", reference.defined)
    right: dict[str, list[str]] = {}
    wrong: dict[str, list[str]] = {}
    for mistake in declared:
        name = mistake.function
        model = reference.defined[name]
        source = _borrow(mistake.implementation, model, [mistakes, reference])
        wrong.setdefault(name, []).append(source)
        if name not in right:
            modules = [module for module in (reference, *alternatives) if name in module.defined]
            right[name] = [_borrow(name, model, [module]) for module in modules]
    imports = [line for module in (reference, mistakes, *alternatives) for line in module.imports]
    statements = [node for node in reference.tree.body[1:] if not _is_library_import(node)]
    return Styles(
        exercise=folder.name,
        lesson=ast.get_docstring(reference.tree) or "",
        imports="\n".join(dict.fromkeys(imports)),
        statements=[(_name_of(node), ast.unparse(node)) for node in statements],
        right=right,
        wrong=wrong,
    )


def _borrow(name: str, model: ast.stmt, modules: list[_Module]) -> str:
    """`name` with the name and docstring of `model`, and private copies of all that it uses."""
    defined = {key: node for module in reversed(modules) for key, node in module.defined.items()}
    helpers: dict[str, ast.stmt] = {}

    def renamed(statement: ast.stmt) -> ast.stmt:
        copy = deepcopy(statement)
        names = [node for node in ast.walk(copy) if isinstance(node, ast.Name)]
        parameters = {node.arg for node in ast.walk(copy) if isinstance(node, ast.arg)}
        assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        for node in (used for used in names if used.id not in parameters):
            if node.id in defined:
                node.id = helper(node.id)
            elif node.id in assigned:
                node.id += OWN
        if isinstance(copy, ast.FunctionDef):
            copy.decorator_list = [
                decorator for decorator in copy.decorator_list if not _is_mistake(decorator)
            ]
        return copy

    def helper(original: str) -> str:
        private = f"_{modules[0].stem}_{original}"
        if original not in started:
            started.add(original)
            helpers[private] = copy = renamed(defined[original])
            if isinstance(copy, ast.FunctionDef | ast.ClassDef):
                copy.name = private
        return private

    started: set[str] = set()
    function = renamed(defined[name])
    assert isinstance(function, ast.FunctionDef) and isinstance(model, ast.FunctionDef)
    function.name = model.name
    function.body[: bool(ast.get_docstring(function))] = model.body[:1]
    return "\n\n\n".join(map(ast.unparse, [*helpers.values(), function]))


def _name_of(statement: ast.stmt) -> str:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _is_library_import(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.level == 0 and statement.module != "grader"
    return isinstance(statement, ast.Import)


def _is_mistake(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).startswith("mistake(")
