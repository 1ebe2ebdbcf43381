from collections import Counter
from pathlib import Path

from grader import mistake


@mistake("count_words", hint="What does `str.lower` do?")
def keeps_case(text):
    """You count `Cat` and `cat` as two words."""
    return Counter(text.split())


@mistake("count_words", hint="Without an argument, `split` takes any white space.")
def splits_on_spaces(text):
    """You split at single spaces only."""
    return Counter(text.lower().split(" "))


@mistake("without_stop_words", hint="Split the file's text into words first.")
def searches_the_text(words):
    """You also drop words that are only part of a stop word."""
    return [word for word in words if word not in Path("data/stop_words.txt").read_text()]
