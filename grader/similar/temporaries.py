"""Replace each variable that only names a value by that value."""

from collections.abc import Collection

from grader.similar.tree import (
    DEFINITIONS,
    LOOPS,
    Block,
    Statement,
    is_small,
    names_in,
    replaced,
    walk,
)

# Of a long chain of temporaries, a statement takes over only the nearest lines.
_MOST_LINES = 60


def without_temporaries(block: Block, wanted: Collection[str]) -> Block:
    lasting = set(wanted)
    _find_lasting(block, set(), lasting)
    return _substituted(block, {}, lasting)


def _find_lasting(block: Block, known: set[str], lasting: set[str]) -> set[str]:
    """Add the variables that change, or are read where their last assignment is not `known`.

    Returns those that the block assigns.
    """
    assigned: set[str] = set()
    for statement in block:
        kind, names = statement.kind, statement.assigns()
        if kind in LOOPS:
            known.difference_update(*(part.assigns() for part in walk(statement.body)))
        reads = statement.reads()
        lasting.update(reads if kind in DEFINITIONS else set(reads) - known, statement.changes())
        assigned.update(names)
        if kind == "Assign" and not statement.is_handed_out:
            known.update(names)
        else:
            lasting.update(names)
        if kind not in DEFINITIONS and (statement.body or statement.orelse):
            inner = _find_lasting(statement.body, set(known), lasting)
            inner |= _find_lasting(statement.orelse, set(known), lasting)
            known -= inner
            assigned |= inner
    return assigned


def _substituted(block: Block, values: dict[str, Statement], lasting: set[str]) -> Block:
    """`values` has the assignment in force for each temporary."""
    kept = []
    for statement in block:
        head = statement.head
        is_temporary = head[0] == "Assign" and isinstance(head[1], str) and head[1] not in lasting
        start = 2 if is_temporary else 1
        operands = ("", *head[start:])
        if head[0] not in DEFINITIONS and values:
            used = {name: values[name] for name in names_in(operands) if name in values}
            if used:
                operands = replaced(operands, {name: part.head[2] for name, part in used.items()})
                statement.head = *head[:start], *operands[1:]
                lines = (line for part in (statement, *used.values()) for line in part.lines)
                statement.lines = tuple(dict.fromkeys(lines))[:_MOST_LINES]
        if is_temporary:
            if is_small(operands):
                values[head[1]] = statement
                continue
            values.pop(head[1], None)
        if head[0] not in DEFINITIONS and (statement.body or statement.orelse):
            statement.body = _substituted(statement.body, dict(values), lasting)
            statement.orelse = _substituted(statement.orelse, dict(values), lasting)
        kept.append(statement)
    return kept
