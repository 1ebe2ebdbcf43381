"""What each name in a student's source refers to: a library's object, or code of their own."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, field

from grader.submission.program import Program
from grader.submission.source import Source
from grader.submission.statement import Definition, Function, Import, Parsed, root_name

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_AT_THE_END = 1 << 60
_MOST_ALIASES = 20
_ADDING = {"append", "extend", "insert", "add", "update", "setdefault"}


class Scope(Struct, eq=False):
    """A module, or else a function, class or comprehension within `parent`."""

    parent: "Scope | None" = None
    owner: ast.AST | None = None
    bindings: dict[str, list["Code"]] = field(default_factory=lambda: defaultdict(list))


class Code(Struct, eq=False):
    """A definition or statement, with what it takes to look up the names in it."""

    node: ast.AST
    scope: Scope
    # The top-level statement that holds it, and the number of that in its module.
    statement: Parsed
    position: int
    # For a name that an import binds: its dotted name.
    imported: str = ""

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, Function)


# A dotted name, such as "numpy.convolve" or that of a student's module, or the code behind a name.
Meaning = str | Code


class Names:
    """Of a notebook, only the statements up to the cell `after` count."""

    def __init__(self, program: Program, given: Source, after: str) -> None:
        self.modules: dict[Source, Scope] = {}
        self.statements: list[Code] = []
        self.methods: dict[str, list[Code]] = defaultdict(list)
        self._by_name: dict[str, Scope] = {}
        self._scopes: dict[ast.AST, Scope] = {}
        for module in program.modules:
            scope = self.modules[module.source] = Scope()
            self._by_name[module.name.rpartition(".")[2]] = scope
            # The grader supplies a given import that the student has deleted.
            imports = [part for part in given.parsed if isinstance(part.node, Import)]
            supplied = imports if module is program.main else []
            layout = module.source.layout
            own = module.source.statements[: layout.ends.get(after) if layout else None]
            parsed = [part for part in own if isinstance(part, Parsed)]
            for position, statement in enumerate([*supplied, *parsed]):
                self.statements.append(code := Code(statement.node, scope, statement, position))
                self._bind(code.node, scope, code)

    def nodes(self, code: Code) -> Iterator[tuple[ast.AST, ast.AST | None, Code]]:
        """Each node with its parent, and the code as it is seen from there."""
        pending: list[tuple[ast.AST, ast.AST | None, Code]] = [(code.node, None, code)]
        while pending:
            yield (found := pending.pop())
            node, _, outer = found
            inner = outer
            if node in self._scopes:
                inner = Code(node, self._scopes[node], code.statement, code.position)
            children = [
                (child, node, _seen_from(child, node, outer, inner)) for child in _children(node)
            ]
            pending += reversed(children)

    def meanings(self, node: ast.AST, code: Code, depth: int = 0) -> list[Meaning]:
        """All that the expression may refer to, through imports, assignments and `getattr`."""
        match node:
            case _ if depth > _MOST_ALIASES:
                return []
            case ast.Name(name, ast.Load()):
                return self._of_name(name, code.scope, _position(code), depth)
            case ast.Attribute(base, name):
                return self._of_attribute(base, name, code, depth)
            case ast.Call(ast.Name("getattr"), [base, text, *_]) if name := constant_text(text):
                return self._of_attribute(base, name, code, depth)
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called), [text]) if called in (
                "__import__",
                "import_module",
            ) and (name := constant_text(text)):
                return [name.partition(".")[0] if called == "__import__" else name]
        return []

    def top_level(self, source: Source, name: str) -> list[Meaning]:
        return self._of_name(name, self.modules[source], _AT_THE_END, 0)

    def methods_of(self, code: Code) -> dict[str, list[Code]]:
        return self._scopes[code.node].bindings if isinstance(code.node, ast.ClassDef) else {}

    def _of_attribute(self, base: ast.expr, name: str, code: Code, depth: int) -> list[Meaning]:
        owners = self.meanings(base, code, depth + 1)
        dotted = dict.fromkeys(f"{owner}.{name}" for owner in owners if isinstance(owner, str))
        return [meaning for path in dotted for meaning in self._of_dotted(path, depth)]

    def _of_dotted(self, path: str, depth: int) -> list[Meaning]:
        module, _, name = path.rpartition(".")
        scope = self._by_name.get(module.rpartition(".")[2])
        if scope and name in scope.bindings and depth < _MOST_ALIASES:
            return self._of_name(name, scope, _AT_THE_END, depth + 1)
        return [path]

    def _of_name(self, name: str, start: Scope, position: int, depth: int) -> list[Meaning]:
        scope = start
        # A class's names are not visible from inside its methods.
        while scope.parent and (
            name not in scope.bindings
            or (scope is not start and isinstance(scope.owner, ast.ClassDef))
        ):
            scope = scope.parent
        bindings = scope.bindings.get(name, [])
        if not scope.parent:
            bindings = _in_force(bindings, name, position)
        if not bindings:
            stars = [f"{star.imported}.{name}" for star in scope.bindings.get("*", [])]
            found = [meaning for path in stars for meaning in self._of_dotted(path, depth)]
            own: list[Meaning] = [meaning for meaning in found if isinstance(meaning, Code)]
            return own or [*found, f"builtins.{name}"]
        found = []
        for binding in bindings:
            found += self._of_dotted(binding.imported, depth) if binding.imported else [binding]
            # Only one of several is followed, or a name that is often assigned would take long.
            if binding is bindings[-1] and (value := _assigned(binding.node, name)):
                aliased = self.meanings(value, binding, depth + 1)
                found += [meaning for meaning in aliased if isinstance(meaning, str)]
        return found

    def _bind(self, node: ast.AST, scope: Scope, statement: Code) -> None:
        """Note what the node binds, and make the scopes within it."""
        pending = [(node, scope, statement)]
        while pending:
            node, scope, around = pending.pop()
            if (isinstance(node, ast.stmt) and scope.parent) or isinstance(node, Definition):
                around = Code(node, scope, around.statement, around.position)
            for name, imported in _bound_by(node):
                code = Code(node, scope, around.statement, around.position, imported)
                is_own = imported or isinstance(node, ast.arg)
                if around not in (known := scope.bindings[name])[-1:]:
                    known.append(code if is_own else around)
            if isinstance(node, Function) and isinstance(scope.owner, ast.ClassDef):
                self.methods[node.name].append(around)
            inner = scope
            if isinstance(node, Definition | ast.Lambda | Comprehension):
                inner = self._scopes[node] = Scope(scope, node)
            pending += [(child, inner, around) for child in reversed(_children(node))]
            if not scope.parent and (name := _changed_by(node)) in scope.bindings:
                scope.bindings[name].append(around)


def _children(node: ast.AST) -> list[ast.AST]:
    """Without annotations, which call nothing."""
    annotations = [getattr(node, name, None) for name in ("annotation", "returns")]
    return [child for child in ast.iter_child_nodes(node) if child not in annotations]


def _seen_from(child: ast.AST, node: ast.AST, outer: Code, inner: Code) -> Code:
    """Decorators and default values are evaluated outside the function."""
    is_outside = isinstance(child, ast.arguments) or child in getattr(node, "decorator_list", ())
    return outer if is_outside else inner


def _bound_by(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name, with its dotted name if it is imported."""
    match node:
        case ast.Import(aliases):
            for alias in aliases:
                top = alias.name.partition(".")[0]
                yield (alias.asname, alias.name) if alias.asname else (top, top)
        case ast.ImportFrom(module, aliases):
            for alias in aliases:
                path = ".".join(filter(None, [module, alias.name]))
                yield (alias.asname or alias.name), path.removesuffix(".*")
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, ""
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.MatchAs(name=str(name)):
            yield name, ""


def _changed_by(node: ast.AST) -> str:
    """The `table` of `table["a"] = 1` or of the statement `table.append(1)`."""
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return root_name(node) or ""
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in _ADDING:
            return name
    return ""


def _position(code: Code) -> int:
    """When it runs: a function's body, once the whole module has."""
    scope = code.scope
    while scope.parent and not isinstance(scope.owner, Function | ast.Lambda):
        scope = scope.parent
    return _AT_THE_END if scope.parent else code.position


def _in_force(bindings: list[Code], name: str, position: int) -> list[Code]:
    """The top-level bindings above that position, back to the last one that surely replaces."""
    earlier = [
        binding
        for binding in bindings
        if binding.position < position
        or (binding.position == position and binding.statement.node is not binding.node)
    ]
    written = [binding for binding in earlier if not binding.statement.is_stub] or earlier
    replacing = [
        at
        for at, binding in enumerate(written)
        if binding.statement.node is binding.node
        and (isinstance(binding.node, Definition | Import) or _assigned(binding.node, name))
    ]
    return written[replacing[-1] :] if replacing else written


def _assigned(node: ast.AST, name: str) -> ast.expr | None:
    match node:
        case ast.Assign(targets, value) if any(getattr(one, "id", "") == name for one in targets):
            return value
        case ast.AnnAssign(ast.Name(target), value=value) if target == name:
            return value
    return None


def constant_text(node: ast.expr) -> str:
    """The text that the expression always gives, with `_` for each field of an f-string."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.BinOp(left, ast.Add(), right):
            return (constant_text(left) or "_") + (constant_text(right) or "_")
        case ast.JoinedStr(parts):
            return "".join(constant_text(part) or "_" for part in parts)
    return ""
