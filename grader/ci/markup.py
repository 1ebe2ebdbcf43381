"""Any text as GitHub Markdown that shows it and does nothing else."""

import re

from grader.report.escapes import printable
from grader.report.wording import code_spans

# Inline syntax anywhere, and whatever could open a heading, list or rule at the start.
_SYNTAX = re.compile(r"[\\`*\[\]<>&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=:-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
# GitHub finds mentions, references, links and emoji after it has undone the escapes, so only a
# character in their midst stops them. This one is invisible.
_TRIGGER = re.compile(r"([@#:$]|www|GH-)(?=\S)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def plain(text: str) -> str:
    """On one line, and fit for a table's cell."""
    text = _TRIGGER.sub(rf"\1{_WORD_JOINER}", re.sub(r"\s+", " ", printable(text)))
    lead = " " * text.startswith(" ")
    escaped = _LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", text.lstrip()))
    return lead + escaped.replace("|", "&#124;")


def code(text: str) -> str:
    """On one line. Not for a table's cell, which a `|` would end."""
    text = " ".join(printable(text).split())
    ticks = _longer_than_any_backticks(text)
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else " "


def prose(text: str) -> str:
    """Text that has its code between backticks."""
    parts = code_spans(text.replace("``", ""))
    return "".join(code(it) if n % 2 else plain(it) for n, it in enumerate(parts)).strip()


def fenced(text: str) -> str:
    text = printable(text).rstrip()
    fence = _longer_than_any_backticks(text).ljust(3, "`")
    return f"{fence}text\n{text}\n{fence}"


def _longer_than_any_backticks(text: str) -> str:
    return "`" + max(re.findall(r"`+", text), key=len, default="")
