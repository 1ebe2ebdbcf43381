"""Text from outside made safe to store and print, and small helpers for our own."""

import json
import re
import sys
from pathlib import Path

# Control characters but for tab and newline, line separators, bidi controls, lone surrogates.
_STEERING = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
# A few accents fit many code pages about equally well, and the Western one is the commonest.
_WESTERN_BONUS = 1.1


def decode_unicode(data: bytes) -> str:
    """Decode UTF-8, -16 or -32. Other encodings keep only their ASCII: a guess could garble."""
    return data.decode(json.detect_encoding(data), "replace")


def guess_encoding(data: bytes) -> str:
    """For tables and names in zips. Whoever uses the guess must say so."""
    from chardet import detect_all

    guesses = detect_all(data, ignore_threshold=True, prefer_superset=True)
    scores = {guess["encoding"] or "UTF-8": guess["confidence"] for guess in reversed(guesses)}
    return max(scores, key=lambda name: scores[name] * (_WESTERN_BONUS if "1252" in name else 1))


def valid_text(text: str) -> str:
    """Replace lone surrogates. File names and JSON may hold them, but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}" if amount == 1 else f"{amount} {noun}s"


def some(names: list[str]) -> str:
    """List the first few names, and say how many others there are."""
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more


def printable(text: str, encoding: str = "utf-8") -> str:
    """`text` with a visible escape for all that could steer a terminal or that `encoding` lacks.

    Newlines and tabs stay. Rich markup does too, so print the result as a `Text`.
    """
    text = _STEERING.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    print(printable(text, sys.stdout.encoding or "utf-8"), flush=True)


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def short_path(path: Path) -> str:
    """The path relative to the working folder, if it lies below that."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
