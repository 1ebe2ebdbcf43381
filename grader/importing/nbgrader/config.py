"""The settings in `nbgrader_config.py`, read from its syntax tree. The file is never run."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from grader.importing.model import Remark

FILE_NAME = "nbgrader_config.py"
IGNORED = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]
T = TypeVar("T")

# Earlier releases had these settings in other classes.
_CLASSES = {
    **dict.fromkeys(["NbGrader", "NbGraderConfig", "BasicConfig", "Exchange"], "CourseDirectory"),
    "ExecutePreprocessor": "Execute",
}


class Config:
    def __init__(self, root: Path) -> None:
        self._file = file = root / FILE_NAME
        self.remarks: list[Remark] = []
        # By name, such as "Execute.timeout": the value, or else the statement that computes it.
        self._settings: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._is_unreadable = False
        try:
            self._read(ast.parse(file.read_bytes() if file.is_file() else "").body, is_certain=True)
        except (SyntaxError, ValueError) as fault:
            self._is_unreadable = True
            self.remarks.append(Remark(self._file, "", f"Used the default settings: {fault}."))

    def get(self, name: str, default: T, kinds: tuple[type, ...] = ()) -> T:
        """The setting, if it is written out, as a value of the default's type or of these."""
        value = self._settings.get(name, default)
        if isinstance(value, kinds or type(default)):
            return value  # type: ignore[return-value]
        line = f"line {value.lineno}" if isinstance(value, ast.stmt) else ""
        remark = Remark(self._file, line, f"`{name}` is no plain value, so {default!r} is used.")
        self.remarks += [remark] * (remark not in self.remarks)
        return default

    def is_unknown(self, name: str) -> bool:
        """Whether only running the file could tell the setting."""
        return self._is_unreadable or isinstance(self._settings.get(name), ast.stmt)

    def has(self, name: str) -> bool:
        return name in self._settings

    def _read(self, statements: list[ast.stmt], *, is_certain: bool) -> None:
        for statement in statements:
            for target, node in _assignments(statement):
                value: Any = statement
                with suppress(ValueError, TypeError, KeyError):
                    value = self._value(node) if is_certain else statement
                self._assign(target, value)
            inner = ast.iter_child_nodes(statement)
            self._read([node for node in inner if isinstance(node, ast.stmt)], is_certain=False)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._variables[name] = value
            case ast.Attribute(ast.Attribute(attr=section), name):
                self._settings[f"{_CLASSES.get(section, section)}.{name}"] = value
            case ast.Subscript(ast.Attribute() as setting, ast.Constant(key)):
                self._assign(setting, {key: value})

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._variables[name]
            case ast.Attribute(ast.Attribute(attr="CourseDirectory"), "ignore"):
                return self._settings.get("CourseDirectory.ignore", IGNORED)
            case ast.BinOp(left, ast.Add(), right):
                return self._value(left) + self._value(right)
            case ast.BinOp(ast.Constant(int(left)), ast.Mult(), ast.Constant(int(right))):
                return left * right
            case ast.List(items):
                return [self._value(item) for item in items]
            case ast.Call(ast.Name("dict"), [], keywords):
                return {keyword.arg: self._value(keyword.value) for keyword in keywords}
            case ast.Dict(keys, values):
                return {
                    key and self._value(key): self._value(value)
                    for key, value in zip(keys, values, strict=True)
                }
        return ast.literal_eval(node)


def _assignments(statement: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr]]:
    match statement:
        case ast.Assign(targets, value):
            yield from ((target, value) for target in targets)
        case ast.AnnAssign(target, value=ast.expr() as value):
            yield target, value
        case ast.AugAssign(target, ast.Add(), more):
            yield target, ast.BinOp(target, ast.Add(), more)
        case ast.Expr(ast.Call(ast.Attribute(target, "extend"), [more])):
            yield target, ast.BinOp(target, ast.Add(), more)
        case ast.Expr(ast.Call(ast.Attribute(target, "append"), [item])):
            yield target, ast.BinOp(target, ast.Add(), ast.List([item]))
