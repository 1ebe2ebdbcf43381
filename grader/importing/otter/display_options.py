"""Have a test show values in the judge as the master's notebook showed them."""

import ast
import re
from contextlib import suppress
from typing import Any

from grader.importing.code import Code
from grader.importing.model import FROM_REFERENCE
from grader.importing.otter.master import Master
from grader.submission.imports import modules_of

_MAKES_TEXT = re.compile(r"\b(str|repr)\(")
_CHECKS_TEXT = re.compile(r"\b(shown|Printed)\(")
# Whole numbers and short texts look the same under any options.
_DEPENDS_ON_OPTIONS = re.compile(rf"\d\.|array|\\n|{FROM_REFERENCE}")


class DisplayOptions:
    """The options of numpy and pandas that the master's cells set, by the cell's number."""

    def __init__(self, master: Master) -> None:
        self._changes: list[tuple[int, str, dict[str, Any]]] = []
        for cell in (cell for cell in master.cells if cell.kind == "code"):
            statements = Code.or_empty(cell.text).tree.body if cell.block != "tests" else []
            for statement in statements:
                with suppress(ValueError, TypeError):  # the value is not a literal
                    if change := _change_by(statement):
                        self._changes.append((cell.number, *change))

    def applied_to(self, code: str, cell_number: int) -> str:
        if not _MAKES_TEXT.search(code) and not (
            _CHECKS_TEXT.search(code) and _DEPENDS_ON_OPTIONS.search(code)
        ):
            return code
        options: dict[str, dict[str, Any]] = {"numpy": {}, "pandas": {}}
        for number, library, changed in self._changes:
            options[library] |= changed if number < cell_number else {}
        imports, managers = [], []
        if options["numpy"]:
            imports.append("from numpy import printoptions")
            arguments = (f"{name}={value!r}" for name, value in options["numpy"].items())
            managers.append(f"printoptions({', '.join(arguments)})")
        if options["pandas"]:
            imports.append("from pandas import option_context")
            arguments = (f"{name!r}, {value!r}" for name, value in options["pandas"].items())
            managers.append(f"option_context({', '.join(arguments)})")
        if not managers or not (block := Code.or_empty(code)).tree.body:
            return code
        return "\n".join([*imports, f"with {', '.join(managers)}:", block.indented()])


def _change_by(statement: ast.stmt) -> tuple[str, dict[str, Any]] | None:
    match statement:
        case ast.Import() | ast.ImportFrom():
            if any(module.partition(".")[0] == "datascience" for module in modules_of(statement)):
                return "numpy", {"legacy": "1.13"}  # it sets this as it is imported
        case ast.Expr(ast.Call(ast.Attribute(attr="set_printoptions", value=owner), [], keywords)):
            if ast.unparse(owner) in ("np", "numpy"):
                return "numpy", {
                    one.arg: ast.literal_eval(one.value) for one in keywords if one.arg
                }
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("pd" | "pandas"), "set_option"), arguments)):
            values = list(map(ast.literal_eval, arguments))
            return "pandas", dict(zip(values[::2], values[1::2], strict=True))
        case ast.Assign([target], value):
            if found := re.fullmatch(r"(?:pd|pandas)\.options\.(display\..+)", ast.unparse(target)):
                return "pandas", {found[1]: ast.literal_eval(value)}
    return None
