"""What is compared of a program: hashes of its parts, which no name and no order enters."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from grader.similar.handed_out import HandedOut
from grader.similar.helpers import without_helpers, without_wrappers
from grader.similar.idle import without_idle
from grader.similar.parsing import parse
from grader.similar.rewriting import standard_form
from grader.similar.tree import (
    DEFINITIONS,
    NONE,
    Block,
    Node,
    Statement,
    from_syntax,
    parameters,
    walk,
)

# What stands for a name or an attribute when it is hashed.
_Roles = dict[str, int]

_ANY_ORDER = {"Add", "Mult", "Eq", "Is", "And", "BitAnd", "BitOr"}
_UNCOUNTED = {"Import", "Global", *DEFINITIONS}
_VARIABLE, _DEFINED = hash("a variable"), hash("a definition")


@dataclass(frozen=True)
class Features:
    # Of the standard form, which is what a careful disguise keeps.
    structure: frozenset[int]
    # Of the statements as they were written, such as `i += 1` as opposed to `i = i + 1`.
    spelling: frozenset[int]
    # Like `spelling`, for the wanted definitions with their idle statements.
    written: frozenset[int]
    # Equal for programs with the same standard form.
    whole: int
    # The features of `structure` that stand for a statement or a definition, and its lines.
    parts: list[tuple[int, set[int]]]


def features_of(
    cells: list[str], wanted: Collection[str], handed_out: HandedOut, *, shows_results: bool
) -> Features:
    """The features of the code for the `wanted` names. Lines count from 1, through all cells."""
    program = _read(cells)
    handed_out.mark(program)
    program = _without_replaced(program)
    defined = {part.head[1] for part in program if part.kind in DEFINITIONS}
    assigned = {name for part in walk(program) for name in part.assigns()}
    shows_results = shows_results or not wanted or bool((assigned - defined) & {*wanted})
    if assigned.isdisjoint(wanted):
        wanted = defined  # the student chose other names
    written = _Collector(is_standard=False)
    asked_for = [part for part in program if part.kind in DEFINITIONS and part.head[1] in wanted]
    written.scope(asked_for, _own_attributes(program))
    program = without_wrappers(without_idle(program, wanted, shows_results=shows_results), wanted)
    roles = _own_attributes(program)
    spelling = _Collector(is_standard=False)
    spelling.scope(program, roles)
    structure = _Collector(is_standard=True)
    whole = structure.scope(standard_form(without_helpers(program, wanted), wanted), roles)
    found = frozenset(structure.found), frozenset(spelling.found), frozenset(written.found)
    return Features(*found, whole, structure.parts)


def _read(cells: list[str]) -> Block:
    program: Block = []
    offset = 0
    for text in cells:
        program += from_syntax(parse(text), offset)
        offset += text.count("\n") + 1
    return program


def _without_replaced(program: Block) -> Block:
    """Of several definitions of a name, only the last one that is no stub."""
    last: dict[str, Statement] = {}
    for part in program:
        if part.kind in DEFINITIONS:
            is_stub = all(
                inner.kind in ("Expr", "Raise") or inner.head == ("Return", NONE)
                for inner in part.body
            )
            if not is_stub or part.head[1] not in last:
                last[part.head[1]] = part
    return [part for part in program if part.kind not in DEFINITIONS or last[part.head[1]] is part]


def _own_attributes(program: Block) -> _Roles:
    """The attributes and methods of the program's classes, which can be renamed like variables."""
    roles = {}
    for owner in (part for part in program if part.kind == "Class"):
        for statement in walk(owner.body, into_definitions=True):
            match statement.head:
                case ("Def", name, _):
                    roles[f".{name}"] = _DEFINED
                case ("Assign", (label, _), _) if label.startswith("."):
                    roles[label] = _VARIABLE
    return roles


def _own_lines(block: Block) -> set[int]:
    statements = walk(block, into_definitions=True)
    own = (part for part in statements if not part.is_handed_out and part.kind not in _UNCOUNTED)
    return {line for statement in own for line in statement.lines}


class _Collector:
    def __init__(self, *, is_standard: bool) -> None:
        self.found: set[int] = set()
        self.parts: list[tuple[int, set[int]]] = []
        self._is_standard = is_standard

    def scope(self, block: Block, outer: _Roles, given: Iterable[str] = ()) -> int:
        """Collect from a program or a definition, with `given` parameters. Returns its hash."""
        roles = dict(outer)
        assignments = defaultdict(list)
        for statement in walk(block):
            for name in statement.assigns():
                if statement.kind == "Import":
                    roles[name] = hash(statement.head[2])
                elif statement.kind in DEFINITIONS:
                    roles[name] = _DEFINED
                else:
                    roles[name] = _VARIABLE
                    assignments[name].append(statement)
        positions = {name: hash(("parameter", n)) for n, name in enumerate(given)}
        roles |= positions
        # A variable is told from the others by what is assigned to it.
        exact = roles | {
            name: hash(frozenset(self._hash(part.head, roles, []) for part in parts))
            for name, parts in assignments.items()
            if self._is_standard and name not in positions
        }
        whole = self._block(block, roles, exact, 0)
        if lines := _own_lines(block):
            self.found.add(whole)
            if not any(statement.kind in DEFINITIONS for statement in block):
                self.parts.append((whole, lines))
        return whole

    def _block(self, block: Block, roles: _Roles, exact: _Roles, context: int) -> int:
        hashes = []
        for statement in block:
            if statement.kind in DEFINITIONS:
                hashes.append(self.scope(statement.body, roles, parameters(statement)))
            elif statement.kind not in _UNCOUNTED:
                hashes.append(self._statement(statement, roles, exact, context))
        return hash(tuple(sorted(hashes)))

    def _statement(self, statement: Statement, roles: _Roles, exact: _Roles, context: int) -> int:
        features: list[int] = []
        whole = head = self._hash(statement.head, roles, features)
        features.append(hash((context, head)))
        if self._is_standard:
            whole = hash((self._hash(statement.head, exact, []), "exactly"))
            features.append(whole)
        if statement.body or statement.orelse:
            body = self._block(statement.body, roles, exact, hash((head, True)))
            orelse = self._block(statement.orelse, roles, exact, hash((head, False)))
            whole = hash((whole, body, orelse))
            features.append(whole)
        if not statement.is_handed_out:
            self.found.update(features)
            if self._is_standard:
                self.parts += [(whole, _own_lines([statement])), (head, {*statement.lines})]
        return whole

    def _hash(self, node: Node, roles: _Roles, features: list[int]) -> int:
        """Also adds the hash of each operation in it to `features`."""
        operands = [
            roles.get(part) or hash(part)
            if isinstance(part, str)
            else self._hash(part, roles, features)
            if len(part) > 1
            else hash(part)
            for part in node[1:]
        ]
        label = node[0]
        if self._is_standard and label in _ANY_ORDER:
            operands.sort()
        features.append(hash((roles.get(label, label) if label[:1] == "." else label, *operands)))
        return features[-1]
