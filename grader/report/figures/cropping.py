"""Choosing the part of a figure that fits."""


def window(whole: range, focus: int, most: int) -> range:
    """At most `most` places of `whole` that include `focus`, from the start if that does."""
    start = whole.start
    if focus >= start + most:
        start = max(start, min(focus - most // 2, whole.stop - most))
    return range(start, min(start + most, whole.stop))


def shorten(label: str, most: int) -> str:
    label = " ".join(label.split())
    return label if len(label) <= most else label[: most - 2] + ".."
