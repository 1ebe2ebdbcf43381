"""What a statement may do, apart from setting a variable."""

import builtins

from grader.similar.tree import Block, Node, Statement, names_in, parameters, walk

PRINTING = {"print", "pprint", "display", "logging", "logger", "warnings", "sys"}
_BUILT_IN = set(dir(builtins)) - {"delattr", "eval", "exec", "exit", "next", "setattr", "super"}
_HARMLESS = {*PRINTING, *_BUILT_IN, "gc", "math", "time"}
_ONLY_READING = {".copy", ".count", ".index", ".lower", ".split", ".strip", ".upper"}
_NEW_OBJECTS = {"List", "Dict", "Set", "ListComp", "DictComp", "SetComp", "Add", "Mult"}


def prints(statement: Statement) -> bool:
    match statement.head:
        case ("Expr", ("Call", function, *_)):
            return not PRINTING.isdisjoint(names_in(("", function))[:1])
    return False


def is_assertion(statement: Statement) -> bool:
    match statement.head:
        case ("Expr", ("Call", str(name) | (name, _), *_)):
            return bool(name.lstrip(".").startswith("assert"))
    return False


def mentions_values(statement: Statement) -> bool:
    return not PRINTING.issuperset(names_in(statement.head))


def only_reads(head: Node) -> bool:
    """Whether it calls a method that does no more than give a value, and drops that."""
    match head:
        case ("Expr", ("Call", (method, _), *_)):
            return method in _ONLY_READING
    return False


def may_change(statement: Statement, variables: set[str]) -> list[str]:
    """The names whose values it may change. `variables` hide Python's own names."""
    match statement.head:
        case ("Expr", ("Call", function, *arguments)):
            if is_assertion(statement):
                return []
            called = names_in(("", function))[:1]
            passed = [part for part in arguments if isinstance(part, str)]
            if called and called[0] not in variables:
                if called[0] in _HARMLESS:
                    return []
                if called == ["random"]:
                    return passed
            if isinstance(function, str):
                return passed
    return statement.changes()


class Locals:
    """The variables of a function."""

    def __init__(self, function: Statement) -> None:
        self.statements = statements = walk(function.body)
        self.shared = {
            name for part in statements if part.kind == "Global" for name in part.head[1:]
        }
        assigned = {name for part in statements if part.kind != "Import" for name in part.assigns()}
        self.names = assigned.union(parameters(function))
        # Nothing outside can see a change to an object that the function made itself.
        self._made_here = assigned.difference(
            parameters(function),
            self.shared,
            *(part.assigns() for part in statements if not _makes_object(part)),
        )

    def reaches_outside(self, statement: Statement) -> bool:
        match statement.head:
            case ("Raise", *_) | ("Expr", ("Yield" | "YieldFrom" | "Await", *_)):
                return True
            case ("Expr", ("Call", str(function), *_)) if function not in _HARMLESS:
                return True
        return not self._made_here.issuperset(may_change(statement, self.names))


def _makes_object(statement: Statement) -> bool:
    match statement.head:
        case ("AugAssign", *_) | ("Assign", _, ("Subscript", _, ("Slice", *_))):
            return True
        case ("Assign", _, ("Call", "list" | "dict" | "set" | "sorted", *_)):
            return True
        case ("Assign", _, ("Call", (method, _), *_)) if method in _ONLY_READING:
            return True
        case ("Assign", _, tuple(value)):
            return value[0] in _NEW_OBJECTS or _BUILT_IN.issuperset(names_in(value))
    return False


def has_no_effect(function: Statement) -> bool:
    """Whether a call does no more than print and return something."""
    own = Locals(function)
    return not own.shared and not any(map(own.reaches_outside, own.statements))


def only_prints(function: Statement) -> bool:
    return all(
        prints(part) or (not names_in(part.head) and part.kind in ("Expr", "Return"))
        for part in function.body
    )


def functions_in(program: Block) -> Block:
    return [part for part in walk(program, into_definitions=True) if part.kind == "Def"]
