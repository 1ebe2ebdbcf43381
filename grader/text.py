"""Text from outside, made fit to store and send, and the plurals and lists in our own."""

import json


def decode_unicode(data: bytes) -> str:
    """Any form of Unicode. Of another encoding only ASCII survives, which a guess could garble."""
    return data.decode(json.detect_encoding(data), "replace")


def valid_text(text: str) -> str:
    """Without lone surrogates. File names and JSON may hold them, but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}" if amount == 1 else f"{amount} {noun}s"


def some(names: list[str]) -> str:
    """The first few, and how many others there are."""
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(names[:5]) + more
