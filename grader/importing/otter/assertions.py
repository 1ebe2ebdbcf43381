"""The code of one Otter test cell, as plain Python that passes unless it raises."""

import ast
import re
from contextlib import suppress
from typing import Any

from grader.importing.model import FROM_REFERENCE
from grader.importing.otter.output_checks import plain

# These give a plain bool, whatever their arguments are.
_PREDICATES = {"isinstance", "issubclass", "hasattr", "callable", "bool", "all", "any"}
_PREDICATES |= {"np.allclose", "np.array_equal", "np.all", "np.any", "math.isclose"}
# What these give is never an array.
_NOT_ARRAYS = {"len", "type", "list", "tuple", "set", "sorted", "str", "int", "float", "dict"}
_SIZES = {"shape", "size", "ndim", "num_rows", "num_columns", "labels"}
_ONLY_ACTS = re.compile(r"print|display|.*\.(seed|show)|(.*\.)?assert_?\w+")


def from_doctest(
    code: str, outputs: list[dict[str, Any]] | None, *, is_about_printing: bool = False
) -> str:
    """The last statement must give the cell's saved `outputs`. None stands for a cleared cell.

    In a question about printing, a call that shows nothing must also print nothing.
    """
    body = ast.parse(code).body
    if not body:
        return code
    last = body[-1]
    before, written = _cut(code, last)
    printed, value = _saved(outputs or [])
    is_silent = written.rstrip().endswith(";")
    if (
        isinstance(last, ast.Expr)
        and not is_silent
        and not _ONLY_ACTS.fullmatch(_called(last.value))
    ):
        written = f"assert {_claim(last.value, value if outputs is not None else FROM_REFERENCE)}"
    prints = any(_called(node) == "print" for node in ast.walk(last))
    is_quiet = is_about_printing and outputs == [] and isinstance(last, ast.Expr)
    if printed or is_quiet or (outputs is None and prints):
        checked = ast.unparse(ast.parse(written)).replace("\n", "\n    ")
        expected = FROM_REFERENCE if outputs is None else repr(printed)
        written = f"with Printed() as printed:\n    {checked}\nassert printed.text == {expected}"
    return before + written


def from_function(code: str) -> str:
    """An exception test. Its parameters are the student's names, and `env` is all of them."""
    function = next(iter(ast.parse(code).body), None)
    if not isinstance(function, ast.FunctionDef):
        return code
    names = [argument.arg for argument in function.args.args]
    if any(isinstance(node, ast.Return | ast.Nonlocal) for node in ast.walk(function)):
        arguments = ", ".join("globals()" if name == "env" else name for name in names)
        return f"{ast.unparse(function)}\n{function.name}({arguments})"
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id == "env" and "env" in names:
            node.id = "globals()"
    return "\n".join(map(ast.unparse, function.body))


def has_printed(outputs: list[dict[str, Any]]) -> bool:
    return bool(_saved(outputs)[0])


def _cut(code: str, last: ast.stmt) -> tuple[str, str]:
    """The code before its last statement, with any comments, and the code from there on."""
    first = min(node.lineno for node in [last, *getattr(last, "decorator_list", [])])
    lines = code.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: first - 1])) + last.col_offset
    before, rest = code.encode()[:start].decode(), code.encode()[start:].decode()
    return re.sub(r";[ \t]*\Z", "\n", before), rest


def _saved(outputs: list[dict[str, Any]]) -> tuple[str, str]:
    """What the cell printed, and its value. Warnings and figures are no part of either."""
    printed, value = "", "None"
    for output in outputs:
        if output.get("output_type") == "stream" and output.get("name") == "stdout":
            printed += "".join(output.get("text", ""))
        elif output.get("output_type") == "execute_result":
            value = plain("".join(output.get("data", {}).get("text/plain", "")))
    # IPython breaks a long list into lines, where `repr` does not.
    if "\n" in value and value.startswith(("[", "(", "{")):
        with suppress(ValueError, SyntaxError, TypeError):
            value = repr(ast.literal_eval(value))
    return plain(printed), value


def _claim(expression: ast.expr, value: str) -> str:
    text = ast.unparse(expression)
    if value == "True" or (value == FROM_REFERENCE and _is_condition(expression)):
        return text if _is_bool(expression) else f"is_true({text})"
    if value == "None":
        return ast.unparse(ast.Compare(expression, [ast.Is()], [ast.Constant(None)]))
    argument = f"({text})" if isinstance(expression, ast.NamedExpr) else text
    # The order in which a set is shown differs from run to run.
    with suppress(ValueError, SyntaxError, TypeError):
        if isinstance(ast.literal_eval(value), set):
            return f"is_true(({text}) == {value})"
    return f"shown({argument}) == {value if value == FROM_REFERENCE else repr(value)}"


def _is_bool(node: ast.expr) -> bool:
    match node:
        case ast.BoolOp(values=values):
            return all(map(_is_bool, values))
        case ast.UnaryOp(op=ast.Not()) | ast.Compare(ops=[ast.In() | ast.NotIn() | ast.Is()]):
            return True
        case ast.Compare(ops=[ast.IsNot()]):
            return True
        case ast.Compare(left=left, comparators=others):
            return _called(left) == "type" or all(map(_is_no_array, [left, *others]))
    return _called(node) in _PREDICATES


def _is_no_array(node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in _SIZES
    literals = ast.Constant | ast.List | ast.Tuple | ast.Set | ast.Dict
    return isinstance(node, literals) or _called(node) in _NOT_ARRAYS


def _is_condition(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or _is_bool(node)


def _called(node: ast.AST) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""
