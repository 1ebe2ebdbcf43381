"""Remove the assignments whose value is replaced before anything reads it."""

from grader.similar.tree import DEFINITIONS, LOOPS, Block, walk


def without_overwritten(body: Block, lasting: set[str]) -> Block:
    """Of a function. The `lasting` variables can be read from outside it."""
    statements = walk(body)
    lasting = lasting.union(*(part.reads() for part in statements if part.kind in DEFINITIONS))
    # A handler may read what any line before it has set.
    if any(part.kind == "Try" for part in statements):
        return body
    return _pruned(body, set(), lasting)


def _pruned(block: Block, awaited: set[str], lasting: set[str]) -> Block:
    """Goes backwards, and keeps in `awaited` the variables that are read before they are set."""
    kept = []
    for statement in reversed(block):
        match statement.head:
            case ("Assign", str(name), (_,)) if name not in awaited and name not in lasting:
                continue
            case ("Assign", str(name), _):
                awaited.discard(name)
            case ("If" | "With" | "Match", *_):
                otherwise = set(awaited)
                statement.body = _pruned(statement.body, awaited, lasting)
                statement.orelse = _pruned(statement.orelse, otherwise, lasting)
                awaited |= otherwise
            case (kind, *_) if kind in LOOPS:
                # Loops are left as they are, since a line in one may feed any other.
                awaited |= _read_first(statement.body + statement.orelse, {*statement.assigns()})
        awaited.update(statement.reads())
        kept.append(statement)
    return kept[::-1]


def _read_first(block: Block, known: set[str]) -> set[str]:
    """The variables that it may read before it sets them, apart from those already `known`."""
    found: set[str] = set()
    for statement in block:
        found.update(set(statement.reads()) - known)
        assigned = known.union(statement.assigns())
        for inner in (statement.body, statement.orelse):
            if inner and statement.kind not in DEFINITIONS:
                found |= _read_first(inner, assigned)
        if statement.kind == "Assign":
            known = assigned
    return found
