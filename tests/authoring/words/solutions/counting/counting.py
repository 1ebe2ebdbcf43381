"""Counting words

A dict maps each word to how often it occurs. The commonest words of any text say little about
it, so lists of such **stop words** are kept, one to a line, to leave them out.
"""

from collections import Counter
from pathlib import Path


def count_words(text: str) -> dict[str, int]:
    """Return how often each word occurs, in lower case. Any white space separates words."""
    return dict(Counter(text.lower().split()))


def without_stop_words(words: list[str]) -> list[str]:
    """Return the words, in order, less those listed in the file `data/stop_words.txt`."""
    listed = Path("data/stop_words.txt").read_text().split()
    return [word for word in words if word not in listed]


def print_counts(counts: dict[str, int]) -> None:
    """Print a line such as `cat: 2` for each word, in alphabetical order."""
    for word in sorted(counts):
        print(f"{word}: {counts[word]}")
