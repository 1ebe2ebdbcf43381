"""One top-level statement: what it binds, what it uses, and its compiled code."""

import __future__

import ast
import marshal
import warnings
from collections.abc import Iterator
from functools import cached_property
from types import CodeType

from msgspec import Struct

from grader.results import Place
from grader.submission.cells import Cell

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


class Broken(Struct, frozen=True, eq=False):
    """A statement that does not parse, and the names that it seems meant to define."""

    cell: Cell
    line: int
    binds: frozenset[str]
    message: str

    is_stub = False

    @property
    def is_definition(self) -> bool:
        return bool(self.binds)

    @property
    def place(self) -> Place:
        return self.cell.place(self.line)


class Parsed(Struct, frozen=True, eq=False, dict=True):
    cell: Cell
    node: ast.stmt
    # It is a quick substitute for the magic after it, which the whole program runs instead.
    stands_in: bool = False
    # It is a function whose gaps are all as they were handed out.
    is_scaffold: bool = False

    @classmethod
    def each(cls, cell: Cell, node: ast.stmt) -> "list[Parsed]":
        """`import a, b` becomes two statements, so that one missing module spares the other."""
        parts: list[ast.stmt] = [node]
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                parts = []
            case ast.Import(names) if len(names) > 1:
                parts = [ast.Import([name]) for name in names]
            case ast.ImportFrom(module, names, level) if len(names) > 1:
                parts = [ast.ImportFrom(module, [name], level) for name in names]
        return [cls(cell, ast.copy_location(part, node)) for part in parts]

    @property
    def place(self) -> Place:
        return self.cell.place(self.node.lineno)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Definition)

    @property
    def first_line(self) -> str:
        return self.cell.lines[self.node.lineno - 1]

    @cached_property
    def is_stub(self) -> bool:
        return self.is_scaffold or is_stub(self.node)

    @cached_property
    def binds(self) -> frozenset[str]:
        """Names that it defines or assigns into. `*` stands for a star import."""
        return frozenset(_bound_names(self.node))

    @cached_property
    def compiled(self) -> CodeType | Broken:
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        # Annotations stay unevaluated where nothing reads them: `x: torch.Tensor` needs no torch.
        if not self.cell.reads_annotations:
            flags |= __future__.annotations.compiler_flag
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.Module([self.node], [])
                code: CodeType = compile(module, self.cell.label, "exec", flags, dont_inherit=True)
                return code
        except SyntaxError as error:
            return Broken(self.cell, error.lineno or self.node.lineno, self.binds, error.msg)
        except (RecursionError, MemoryError):
            return Broken(self.cell, self.node.lineno, self.binds, "this code nests too deeply")

    @cached_property
    def marshalled(self) -> bytes:
        assert isinstance(self.compiled, CodeType)
        return marshal.dumps(self.compiled)

    @cached_property
    def uses(self) -> frozenset[str]:
        """Every global name in it. Attribute names are among them, since this is quick."""
        return frozenset(name for code in self._codes for name in code.co_names) | self._annotated

    @property
    def uses_ipython(self) -> bool:
        """Whether `get_ipython` must exist. Scripts call it to tell that they are no notebook."""
        runs_magic = not self.uses.isdisjoint(("run_line_magic", "run_cell_magic"))
        return runs_magic or self.cell.number is not None

    def reads(self, name: str) -> bool:
        """Whether it uses the global of this name, as opposed to an attribute such as `x.shape`."""
        nodes = ast.walk(self.node) if name in self.uses else ()
        return any(isinstance(node, ast.Name) and node.id == name for node in nodes)

    @property
    def _annotated(self) -> set[str]:
        """The names in a class's annotations, which dataclasses do read."""
        body = self.node.body if isinstance(self.node, ast.ClassDef) else []
        nodes = (
            node for part in body if isinstance(part, ast.AnnAssign) for node in ast.walk(part)
        )
        return {node.id for node in nodes if isinstance(node, ast.Name)}

    @cached_property
    def imports(self) -> list[Import]:
        """All imports in it, also inside functions."""
        return [node for node in self._nodes_if("import") if isinstance(node, Import)]

    @cached_property
    def declared_global(self) -> frozenset[str]:
        nodes = self._nodes_if("global")
        return frozenset(
            name for node in nodes if isinstance(node, ast.Global) for name in node.names
        )

    def _nodes_if(self, word: str) -> Iterator[ast.AST]:
        """All its nodes if its text holds the word, else none. Walking a tree is slow."""
        lines = self.cell.lines[self.node.lineno - 1 : self.node.end_lineno]
        return ast.walk(self.node) if len(lines) == 1 or word in "".join(lines) else iter(())

    @property
    def _codes(self) -> list[CodeType]:
        codes = [self.compiled] if isinstance(self.compiled, CodeType) else []
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        return codes


Statement = Parsed | Broken


def is_import(statement: Statement) -> bool:
    return isinstance(statement, Parsed) and isinstance(statement.node, Import)


def is_stub(node: ast.stmt) -> bool:
    """Whether it is a placeholder, as `grader build` writes them or with `pass` for a body."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() if all(map(_does_nothing, node.body)):
            # An abstract method is finished as it is.
            return not any("abstractmethod" in ast.unparse(mark) for mark in node.decorator_list)
        case ast.ClassDef(body=body):
            methods = [part for part in body if isinstance(part, Function)]
            return bool(methods) and all(is_stub(part) or _does_nothing(part) for part in body)
        case ast.Assign(value=ast.Constant(value)) | ast.AnnAssign(value=ast.Constant(value)):
            return value is ...
        case ast.Assign(value=ast.Tuple([_, *_] as values)):
            return all(isinstance(part, ast.Constant) and part.value is ... for part in values)
    return False


def _does_nothing(node: ast.stmt) -> bool:
    match node:
        case ast.Raise(ast.Name(name) | ast.Call(ast.Name(name))):
            return name == "NotImplementedError"
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return False


def is_harmless(node: ast.stmt) -> bool:
    """Whether it takes no time, and cannot hang or crash."""
    match node:
        case ast.FunctionDef(decorator_list=[], args=ast.arguments(defaults=defaults)):
            return all(isinstance(default, ast.Constant) for default in defaults)
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module)):
            return module.partition(".")[0] in ("numpy", "math", "typing")
        case ast.Assign([ast.Name()], ast.Constant()):
            return True
    return isinstance(node, ast.Pass)


def root_name(node: ast.expr) -> str | None:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _bound_names(statement: ast.stmt) -> Iterator[str]:
    pending: list[ast.AST] = [statement]
    while pending:
        match node := pending.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                yield name
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case ast.Name(ctx=ast.Store()):
                yield node.id
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                yield from filter(None, [root_name(node)])
            case ast.Lambda() | ast.comprehension() | ast.Expr() | ast.Assert():
                pass
            case _:
                pending += ast.iter_child_nodes(node)
