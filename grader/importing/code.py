"""A block of a notebook's Python: the global names that it uses, and edits that keep its layout."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from grader.submission import magics

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_CHANGING_METHODS = {"pop", "popleft", "popitem", "send", "read", "readline", "dequeue", "step"}
# A node, and the text that takes its place.
Edit = tuple[ast.stmt | ast.expr | ast.arg, str]


@dataclass(frozen=True)
class Use:
    name: str
    # A `Name`, or whatever else binds the name, such as a definition or an import.
    node: ast.AST
    binds: bool
    # In a function's body, which runs later.
    is_deferred: bool = False


class Code:
    """Raises `SyntaxError`. Magics give way to what they mean for the program's state."""

    def __init__(self, text: str) -> None:
        self.text, self.tree = _parsed(text)
        self._starts = [0, *accumulate(map(len, self.text.encode().splitlines(keepends=True)))]

    @classmethod
    def or_empty(cls, text: str) -> "Code":
        try:
            return cls(text)
        except SyntaxError:
            return cls("")

    @cached_property
    def uses(self) -> list[Use]:
        """Each use of a global name, in the order in which Python comes to them."""
        return list(global_uses(self.tree))

    @cached_property
    def binds(self) -> set[str]:
        return {use.name for use in self.uses if use.binds}

    @cached_property
    def needs(self) -> set[str]:
        """The names whose values it takes from earlier code."""
        bound: set[str] = set()
        needed = set()
        for use in self.uses:
            if use.binds:
                bound |= set() if use.is_deferred else {use.name}
            elif use.name not in (self.binds - self.declared_global if use.is_deferred else bound):
                needed.add(use.name)
        return needed

    @cached_property
    def changes(self) -> set[str]:
        """The names that it binds, or whose values it may change, as `rows.sort()` does."""
        parts = (part for node in ast.walk(self.tree) for part in _changed_by(node))
        return self.binds | {name for name in map(_root_name, parts) if name}

    @cached_property
    def read_by_functions(self) -> set[str]:
        return {use.name for use in self.uses if use.is_deferred}

    @cached_property
    def declared_global(self) -> set[str]:
        statements = (node for node in ast.walk(self.tree) if isinstance(node, ast.Global))
        return {name for statement in statements for name in statement.names}

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def with_attributes(self, node: ast.AST) -> tuple[ast.AST, list[str]]:
        """For the `np` of `np.random.seed`: that whole expression, and `["random", "seed"]`."""
        names = []
        while isinstance(parent := self.parents[node], ast.Attribute):
            node = parent
            names.append(parent.attr)
        return node, names

    def call_of(self, node: ast.AST) -> ast.Call | None:
        parent = self.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def source_of(self, node: ast.stmt | ast.expr) -> str:
        return self.text.encode()[slice(*self._span(node))].decode()

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text after these edits. One that lies within another is left out."""
        text, pieces, done = self.text.encode(), [], 0
        spans = [(*self._span(node), new) for node, new in edits]
        for start, end, new in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [text[done:start], new.encode()]
                done = end
        return b"".join([*pieces, text[done:]]).decode()

    def without(self, statements: Iterable[ast.stmt]) -> "Code":
        """Drop top-level statements, with their lines where they have them to themselves."""
        lines = self.edited((statement, "\0") for statement in statements).split("\n")
        kept = (line for line in lines if line.partition("#")[0].strip() != "\0")
        return Code("\n".join(kept).replace("\0", "pass").strip("\n"))

    def indented(self) -> str:
        """The text as the body of a block. Lines within a string stay as they are."""
        in_string = {
            line
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Constant | ast.JoinedStr)
            for line in range(node.lineno, node.end_lineno or 0)
        }
        return "\n".join(
            line if number in in_string or not line.strip() else f"    {line}"
            for number, line in enumerate(self.text.rstrip().split("\n"))
        )

    def _span(self, node: ast.stmt | ast.expr | ast.arg) -> tuple[int, int]:
        start = self._starts[node.lineno - 1] + node.col_offset
        if decorators := getattr(node, "decorator_list", None):
            start = self.text.encode().rindex(b"@", 0, self._span(decorators[0])[0])
        return start, self._starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)


def code_to_edit(text: str) -> Code:
    """Python 3.11 misplaces the names in an f-string of several lines, so write that on one."""
    code = Code(text)
    long = [
        node
        for node in ast.walk(code.tree)
        if isinstance(node, ast.JoinedStr)
        and node.end_lineno != node.lineno
        and not isinstance(code.parents[node], ast.FormattedValue)
    ]
    return Code(code.edited((node, ast.unparse(node)) for node in long)) if long else code


def _parsed(text: str) -> tuple[str, ast.Module]:
    unwrapped = magics.unwrap(text.split("\n"))
    lines = [] if unwrapped.magic else magics.as_typed(unwrapped.lines)
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                return "\n".join(lines), ast.parse("\n".join(lines))
        except SyntaxError as fault:
            index = min(fault.lineno or 1, len(lines)) - 1
            line = lines[index].strip()
            python = magics.python_for(line, is_whole_cell=len(lines) == 1)
            if python is None or python == line:
                raise
            lines[index] = lines[index].replace(line, python)
        except (ValueError, RecursionError) as fault:
            raise SyntaxError(str(fault)) from None


def _changed_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(ast.Attribute(owner, method)) if method in _CHANGING_METHODS:
            return [owner]
        case ast.Call(ast.Name("next"), arguments):
            return arguments
        # A call whose result is dropped is there for its effect.
        case ast.Expr(ast.Call(function, arguments)):
            if not re.search(
                r"assert|print|display|^(check|test)\w*$|^ok_|^eq_", ast.unparse(function)
            ):
                return [*arguments, function] if isinstance(function, ast.Attribute) else arguments
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store()):
            return [node]
    return []


def _root_name(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def bound_by(statement: Import, alias: ast.alias) -> str:
    is_dotted = isinstance(statement, ast.Import) and not alias.asname
    return alias.name.partition(".")[0] if is_dotted else alias.asname or alias.name


def global_uses(node: ast.AST) -> Iterator[Use]:
    match node:
        case ast.Name(name, context):
            if not isinstance(context, ast.Store):
                yield Use(name, node, binds=False)
            if not isinstance(context, ast.Load):
                yield Use(name, node, binds=True)
        case ast.Import() | ast.ImportFrom():
            yield from (Use(bound_by(node, alias), node, binds=True) for alias in node.names)
        case ast.AugAssign(ast.Name(name) as target):
            yield Use(name, target, binds=False)
            yield from _uses_in([node.value, target])
        case ast.Assign():
            yield from _uses_in([node.value, *node.targets])
        case ast.NamedExpr() | ast.AnnAssign():
            yield from _uses_in([node.value, node.target])
        case ast.For() | ast.AsyncFor():
            yield from _uses_in([node.iter, node.target, *node.body, *node.orelse])
        case ast.ExceptHandler(name=str(name)):
            yield from _uses_in([node.type])
            yield from (use for use in _uses_in(node.body) if use.name != name)
        case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            yield from _uses_in(ast.iter_child_nodes(node))
            yield Use(name, node, binds=True)
        case _ if isinstance(node, _Comprehension):
            yield from _comprehension_uses(node)
        case _ if isinstance(node, _Function | ast.ClassDef):
            yield from _definition_uses(node)
        case _:
            yield from _uses_in(ast.iter_child_nodes(node))


def _uses_in(nodes: Iterable[ast.AST | None]) -> list[Use]:
    return [use for node in nodes if node for use in global_uses(node)]


def _comprehension_uses(node: _Comprehension) -> Iterator[Use]:
    first = _uses_in([node.generators[0].iter])
    own = {use.name for use in _uses_in(part.target for part in node.generators) if use.binds}
    yield from first
    for use in _uses_in(ast.iter_child_nodes(node)):
        if use.name not in own and use not in first:
            yield use


def _definition_uses(node: _Function | ast.ClassDef) -> Iterator[Use]:
    body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
    yield from _uses_in(child for child in ast.iter_child_nodes(node) if child not in body)
    inner = _uses_in(body)
    own = {use.name for use in inner if use.binds and not use.is_deferred}
    if not isinstance(node, ast.ClassDef):
        own |= {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
    for part in ast.walk(node):
        own -= set(part.names) if isinstance(part, ast.Global) else set()
    is_class = isinstance(node, ast.ClassDef)
    for use in inner:
        # A method does not see the names of its class's body.
        if use.name not in own or (is_class and use.is_deferred):
            yield Use(use.name, use.node, use.binds, use.is_deferred or not is_class)
    if not isinstance(node, ast.Lambda):
        yield Use(node.name, node, binds=True)
