"""Recognise the statements that students were given, also after their variables were renamed."""

import builtins
from collections import Counter
from collections.abc import Iterable, Iterator

from grader.similar.parsing import parse
from grader.similar.tree import (
    DEFINITIONS,
    Block,
    Node,
    Statement,
    from_syntax,
    names_in,
    replaced,
    walk,
)


class HandedOut:
    def __init__(self, texts: Iterable[str]) -> None:
        scopes = [scope for text in texts for scope in _scopes(from_syntax(parse(text), 0))]
        self._statements = {(name, part.head) for name, block in scopes for part in block}
        shapes = (Counter(map(_shape, filter(_is_work, block))) for _, block in scopes)
        self._shapes = list(filter(None, shapes))

    def mark(self, program: Block) -> None:
        for name, block in _scopes(program):
            for statement in block:
                head = statement.head
                statement.is_handed_out = (name, head) in self._statements or _is_placeholder(head)
            if self._shapes and not all(statement.is_handed_out for statement in block):
                self._mark_renamed({part: _shape(part) for part in block if _is_work(part)})

    def _mark_renamed(self, shapes: dict[Statement, Node]) -> None:
        present = Counter(shapes.values())
        for given in self._shapes:
            # One statement of the same shape means nothing. Nearly all of a function's do.
            if given == present or (given & present).total() >= max(0.8 * given.total(), 3):
                left = given - Counter(shapes[part] for part in shapes if part.is_handed_out)
                for statement, shape in shapes.items():
                    if left[shape] and not statement.is_handed_out:
                        statement.is_handed_out = True
                        left[shape] -= 1


def _scopes(block: Block, name: str = "") -> Iterator[tuple[str, Block]]:
    """The statements of the top level and of each definition, after its name."""
    yield name, (statements := walk(block))
    for statement in statements:
        if statement.kind in DEFINITIONS:
            yield from _scopes(statement.body, statement.head[1])


def _is_placeholder(head: Node) -> bool:
    """Ours, or one from the notebook that an imported course first handed out."""
    return head[-1] == ("Ellipsis",) or (
        head[0] == "Raise" and "NotImplementedError" in names_in(head)
    )


def _is_work(statement: Statement) -> bool:
    """Whether it is more than a heading, an import, a docstring or a placeholder."""
    match statement.head:
        case ("Def" | "Class" | "Import" | "Raise", *_) | ("Expr", (_,)) | (*_, ("Ellipsis",)):
            return False
    return True


def _shape(statement: Statement) -> Node:
    """Its head with numbers for names, but for Python's own."""
    names = dict.fromkeys(name for name in names_in(statement.head) if not hasattr(builtins, name))
    return replaced(statement.head, {name: (f"name {n}",) for n, name in enumerate(names)})
