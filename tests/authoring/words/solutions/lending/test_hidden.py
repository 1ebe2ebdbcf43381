import pytest


def test_loan_days(student):
    """A loan lasts three weeks"""
    assert student.LOAN_DAYS == 21


@pytest.mark.points(2)
@pytest.mark.hint("Try a shelf with two copies of one book.")
def test_copies(student, rng):
    """Lends each copy once"""
    shelf = student.Shelf(["Ulysses", "Kim", "Ulysses"])
    for today in rng.integers(1, 300, 2).tolist():
        assert shelf.lend("Ulysses", today) == today + student.LOAN_DAYS
        assert len(shelf)
    with pytest.raises(KeyError):
        shelf.lend("Ulysses", 1)


@pytest.mark.hint("Make two shelves, and lend from one.")
def test_separate(student):
    """Shelves do not share their books"""
    first, second = student.Shelf(["Kim"]), student.Shelf(["Kim"])
    first.lend("Kim", 1)
    assert (len(first), len(second)) == (0, 1)
