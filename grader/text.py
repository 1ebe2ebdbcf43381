"""Text from outside, made fit to store and send."""


def valid_text(text: str) -> str:
    """Without lone surrogates. File names and JSON may hold them, but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
