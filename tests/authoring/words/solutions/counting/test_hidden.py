import pytest

from .test_public import WORDS, texts, word_lists


@pytest.mark.points(2)
def test_counts(student):
    """Counts the words of any text"""
    student.count_words.agrees(on=texts)


@pytest.mark.points(2)
def test_stop_words(student):
    """Leaves out exactly the listed words"""
    student.without_stop_words.agrees(on=word_lists)


@pytest.mark.hint("Try more words, in another order.")
def test_printing(student, rng):
    """Prints any counts in order"""
    counts = {str(word): int(rng.integers(1, 99)) for word in rng.permutation(WORDS)}
    lines = student.print_counts.call(counts).printed.splitlines()
    assert lines == sorted(f"{word}: {count}" for word, count in counts.items())
