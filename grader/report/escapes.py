"""Keeps users' text from steering whatever displays it."""

import re
import sys

# Control characters but for tab and newline, line separators, bidi controls, lone surrogates.
_STEERING = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str, encoding: str = "utf-8") -> str:
    """`text` with a visible escape for all that could steer a terminal or that `encoding` lacks.

    Newlines and tabs stay. Rich markup does too, so print the result as a `Text`.
    """
    text = _STEERING.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    print(printable(text, sys.stdout.encoding or "utf-8"), flush=True)
