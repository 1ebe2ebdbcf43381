"""Cut a method with a syntax error out of its class, so that the other methods still count."""

import re

_HEADING = re.compile(r"([ \t]+)(?:async\s+)?def\s+(\w+)")
# Neither blank, nor a comment, nor the end of a bracket.
_CODE = re.compile(r"([ \t]*+)[^\s#)\]}]")


def without_method(lines: list[str], culprit: int, message: str) -> list[str] | None:
    """The class's lines, where the method around `culprit` only raises the error, on that line."""
    margins = {n: len(code[1]) for n, line in enumerate(lines) if n and (code := _CODE.match(line))}
    level = next(iter(margins.values()), 0)
    parts = [n for n, margin in margins.items() if margin <= level]
    start = max((n for n in parts if n <= culprit), default=0)
    stop = min((n for n in parts if n > culprit), default=len(lines))
    if not lines[0].startswith("class") or not (heading := _HEADING.match(lines[start])):
        return None
    mended = [*lines[:start], *[""] * (stop - start), *lines[stop:]]
    mended[start] = f"{heading[1]}def {heading[2]}(*_, **__):"
    mended[culprit] += f"{heading[1]} raise SyntaxError({message!r})"
    return None if mended == lines else mended
