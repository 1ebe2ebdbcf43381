"""Code as a small tree that is quick to rewrite and to hash.

An expression is a variable's name, or a tuple of a label and its operands: `a[0] + 1` is
`("Add", ("Subscript", "a", ("0",)), ("1",))`. Labels are the names of Python's syntax nodes, a
constant's `repr`, or a dot and an attribute's name.
"""

import ast
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

# A recursive alias would need a cast at every use.
Node = tuple[Any, ...]
Expression = str | Node

NONE, TRUE, FALSE, ZERO, ONE = ("None",), ("True",), ("False",), ("0",), ("1",)
LOOPS = ("For", "While")
DEFINITIONS = ("Def", "Class")
EXITS = ("Return", "Raise", "Break", "Continue")
_SMALL = 60


@dataclass(slots=True, eq=False)
class Statement:
    """`head` is the statement without its blocks, such as `("For", target, items)`."""

    head: Node
    lines: tuple[int, ...]
    body: "list[Statement]" = field(default_factory=list)
    orelse: "list[Statement]" = field(default_factory=list)
    is_handed_out: bool = False

    @property
    def kind(self) -> str:
        kind: str = self.head[0]
        return kind

    def but(self, head: Node) -> "Statement":
        """A simple statement that stands for a part of this one."""
        return Statement(head, self.lines, is_handed_out=self.is_handed_out)

    def assigns(self) -> list[str]:
        """The variables that it binds."""
        if self.head[0] in ("Assign", "AugAssign", "For", "With", "Def", "Class", "Import"):
            return [target for target in _targets(self.head[1]) if isinstance(target, str)]
        return []

    def changes(self) -> list[str]:
        """The variables whose value it may change in place, as `a[0] = 1` and `a.sort()` do."""
        match self.head:
            case ("Assign" | "AugAssign" | "Delete", tuple(target), *_):
                parts = [part for part in _targets(target) if not isinstance(part, str)]
            case ("Expr", ("Call", tuple(method), *_)):
                parts = [method]
            case _:
                return []
        return [name for part in parts for name in names_in(part)[:1]]

    def reads(self) -> list[str]:
        head = self.head
        if head[0] in DEFINITIONS:
            inner = list(walk(self.body, into_definitions=False))
            own = {name for part in inner for name in part.assigns()}.union(parameters(self))
            used = (name for part in inner for name in part.reads())
            return [name for name in (*names_in(head[1:]), *used) if name not in own]
        if head[0] in ("Assign", "For", "With", "Import") and not self.changes():
            return names_in(head[1:])
        return names_in(head)


Block = list[Statement]


def walk(block: Block, *, into_definitions: bool = False) -> Block:
    """Its statements at every depth, in order."""
    found = []
    for statement in block:
        found.append(statement)
        if statement.body and (into_definitions or statement.head[0] not in DEFINITIONS):
            found += walk(statement.body, into_definitions=into_definitions)
        if statement.orelse:
            found += walk(statement.orelse, into_definitions=into_definitions)
    return found


def parameters(definition: Statement) -> list[str]:
    return list(definition.head[2][1:]) if definition.kind == "Def" else []


def names_in(node: Node) -> list[str]:
    found = []
    for part in node[1:]:
        if isinstance(part, str):
            found.append(part)
        elif len(part) > 1:
            found += names_in(part)
    return found


def is_small(expression: Expression) -> bool:
    """Whether it may be repeated. Repeats within repeats would otherwise grow without end."""
    parts = [expression]
    for part in parts:
        if not isinstance(part, str):
            parts += part[1:]
        if len(parts) > _SMALL:
            return False
    return True


def replaced(node: Node, replacements: Mapping[Expression, Expression]) -> Node:
    """The node, with the replacements made among its operands at every depth."""
    return node[0], *[
        replacements.get(part) or (part if isinstance(part, str) else replaced(part, replacements))
        for part in node[1:]
    ]


def _targets(target: Expression) -> list[Expression]:
    if isinstance(target, tuple) and target[0] in ("Tuple", "List", "Starred"):
        return [found for part in target[1:] for found in _targets(part)]
    return [target]


def from_syntax(nodes: Iterable[ast.stmt], offset: int) -> Block:
    """`offset` is added to each line's number."""
    return [statement for node in nodes for statement in _statements(node, offset)]


def _statements(node: ast.stmt | ast.ExceptHandler, offset: int) -> Block:
    inner = getattr(node, "body", None)
    last = max(node.lineno, _end_of_heading(node)) if inner is not None else node.end_lineno
    lines = tuple(range(node.lineno + offset, (last or node.lineno) + offset + 1))
    if inner is None and not isinstance(node, ast.Match):
        return [Statement(head, lines) for head in _simple_heads(node)]
    body, orelse = (
        from_syntax(inner or [], offset),
        from_syntax(getattr(node, "orelse", []), offset),
    )
    head: Node
    match node:
        case ast.If(test) | ast.While(test):
            head = type(node).__name__, _expression(test)
        case ast.For(target, items) | ast.AsyncFor(target, items):
            head = "For", _expression(target), _expression(items)
        case ast.FunctionDef(name, arguments) | ast.AsyncFunctionDef(name, arguments):
            head = "Def", name, ("Tuple", *_parameter_names(arguments))
        case ast.ClassDef(name, bases):
            head = "Class", name, *map(_expression, bases)
        case ast.With(items) | ast.AsyncWith(items):
            targets = (_expression(item.optional_vars) for item in items)
            head = "With", ("Tuple", *targets), *(_expression(item.context_expr) for item in items)
        case ast.Try() | ast.TryStar():
            handlers = [part for each in node.handlers for part in _statements(each, offset)]
            block = Statement(("Try",), lines, body + orelse, handlers)
            return [block, *from_syntax(node.finalbody, offset)]
        case ast.ExceptHandler(caught, alias):
            head = "With", alias or NONE, ("Except", _expression(caught))
        case ast.Match(subject, cases):
            head, lines = ("Match", _expression(subject)), lines[:1]
            for case in cases:
                pattern = "If", _expression(case.pattern)
                line = case.pattern.lineno + offset
                body.append(Statement(pattern, (line,), from_syntax(case.body, offset)))
    return [Statement(head, lines, body, orelse)]


def _end_of_heading(node: ast.AST) -> int:
    last = getattr(node, "test", None) or getattr(node, "iter", None)
    return getattr(last, "end_lineno", 0)


def _simple_heads(node: ast.AST) -> list[Node]:
    match node:
        case ast.Assign(targets, value):
            return [("Assign", _expression(target), _expression(value)) for target in targets]
        case ast.AnnAssign(target, _, value):
            return [("Assign", _expression(target), _expression(value))] if value else []
        case ast.AugAssign(target, operator, value):
            changed = _expression(target)
            return [("AugAssign", changed, (type(operator).__name__, changed, _expression(value)))]
        case ast.Return(value):
            return [("Return", _expression(value))]
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return [("Import", alias.asname or alias.name, (alias.name,)) for alias in aliases]
        case ast.Global(names) | ast.Nonlocal(names):
            return [("Global", *names)]
        case ast.Delete(targets):
            return [("Delete", _expression(target)) for target in targets]
        case ast.Pass():
            return []
    return [_any_node(node)]


def _parameter_names(arguments: ast.arguments) -> list[str]:
    named = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)
    return [one.arg for one in (*named, arguments.vararg, arguments.kwarg) if one]


def _expression(node: ast.AST | None) -> Expression:
    return _CONVERTERS.get(type(node), _any_node)(node)


def _any_node(node: ast.AST) -> Node:
    parts = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr_context))
    return type(node).__name__, *map(_expression, parts)


def _constant(node: ast.Constant) -> Node:
    if isinstance(node.value, int) and node.value.bit_length() > 1000:
        return (hex(node.value),)  # Python refuses to write a huge number in decimal
    return (repr(node.value),)


def _comparison(node: ast.Compare) -> Node:
    operands = [_expression(part) for part in (node.left, *node.comparators)]
    if not all(map(is_small, operands[1:-1])):
        return "Compare", *operands
    links = [(type(op).__name__, *operands[n : n + 2]) for n, op in enumerate(node.ops)]
    return links[0] if len(links) == 1 else ("And", *links)


def _comprehension(node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Node:
    targets = ("Tuple", *(_expression(loop.target) for loop in node.generators))
    return _without_names(_any_node(node), names_in(targets))


def _without_names(node: Node, names: list[str]) -> Node:
    """Number the variables that exist only within this expression."""
    return replaced(node, {name: (f"variable {n}",) for n, name in enumerate(names)})


_CONVERTERS: dict[type, Callable[[Any], Expression]] = {
    type(None): lambda _: NONE,
    ast.Name: lambda node: node.id,
    ast.Constant: _constant,
    ast.Attribute: lambda node: (f".{node.attr}", _expression(node.value)),
    ast.Subscript: lambda node: ("Subscript", _expression(node.value), _expression(node.slice)),
    ast.Slice: lambda node: ("Slice", *map(_expression, (node.lower, node.upper, node.step))),
    ast.Call: lambda node: ("Call", *map(_expression, (node.func, *node.args, *node.keywords))),
    ast.BinOp: lambda node: (type(node.op).__name__, *map(_expression, (node.left, node.right))),
    ast.BoolOp: lambda node: (type(node.op).__name__, *map(_expression, node.values)),
    ast.UnaryOp: lambda node: (type(node.op).__name__, _expression(node.operand)),
    ast.Compare: _comparison,
    ast.Lambda: lambda node: _without_names(
        ("Lambda", _expression(node.body)), _parameter_names(node.args)
    ),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _comprehension),
}
