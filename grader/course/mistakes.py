"""The mistakes that an exercise declares in `mistakes.py`, read without running it."""

import ast
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from grader.course.config import did_you_mean
from grader.course.outline import Function
from grader.errors import UsageError


class Mistake(Struct, frozen=True):
    name: str
    function: str
    headline: str
    hint: str
    # The function in mistakes.py. Several may share one `name`.
    implementation: str
    line: int


def read_mistakes(path: Path, functions: Collection[str]) -> list[Mistake]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as fault:
        raise UsageError(f"{path}:{fault.lineno}: {fault.msg}. Correct the syntax.") from None
    found: dict[str, Mistake] = {}
    firsts: dict[tuple[str, str], Mistake] = {}
    for node in tree.body:
        if not isinstance(node, Function | ast.ClassDef):
            continue
        for decorator in node.decorator_list:
            if ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2] != "mistake":
                continue
            place = f"{path}:{node.lineno}"
            function, hint, name = _read_decorator(decorator, place)
            if function not in functions:
                advice = did_you_mean(function, list(functions))
                raise UsageError(f"{place}: the exercise has no function `{function}`. {advice}")
            if node.name in found:
                raise UsageError(f"{place}: `{node.name}` is declared twice. Rename one of them.")
            name = name or node.name
            headline = " ".join((ast.get_docstring(node) or "").split())
            if first := firsts.get((function, name)):
                headline, hint = first.headline, first.hint
            if not headline:
                raise UsageError(f"{place}: add a docstring that tells the student what they did.")
            found[node.name] = Mistake(name, function, headline, hint, node.name, node.lineno)
            firsts.setdefault((function, name), found[node.name])
    return list(found.values())


def _read_decorator(decorator: ast.expr, place: str) -> tuple[str, str, str]:
    match decorator:
        case ast.Call(args=[ast.Constant(str(function))], keywords=keywords):
            options = {keyword.arg: getattr(keyword.value, "value", None) for keyword in keywords}
            hint, name = options.pop("hint", ""), options.pop("name", "")
            if not options and isinstance(hint, str) and isinstance(name, str):
                return function, hint, name
    raise UsageError(f'{place}: write `@mistake("function", hint="...")`, with plain text in both.')
