WORDS = ["cat", "the", "he", "dog", "of", "an", "owl"]


def texts(rng, size):
    first, *others = rng.choice(WORDS, size + 2)
    return {"text": rng.choice([" ", "\n", "  "]).join([first, *others, first.title()])}


def word_lists(rng, size):
    return {"words": rng.choice(WORDS, size + 2).tolist()}


def test_counts(student):
    """Counts each word"""
    student.count_words.agrees(on=texts)


def test_stop_words(student):
    """Leaves out the stop words"""
    student.without_stop_words.agrees(on=word_lists, keeps_arguments=True)


def test_printing(student):
    """Prints a line for each word"""
    printed = student.print_counts.call({"owl": 1, "cat": 2}).printed
    assert printed.splitlines() == ["cat: 2", "owl: 1"]
