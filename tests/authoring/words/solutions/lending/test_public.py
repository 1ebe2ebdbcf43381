import pytest


def test_loan_days(student):
    """Gives the length of a loan in days"""
    assert student.LOAN_DAYS in range(7, 100, 7), "Count whole weeks, in days."


def test_lending(student):
    """Takes a lent book off the shelf"""
    shelf = student.Shelf(["Emma", "Kim"])
    assert shelf.lend("Emma", 1) > 1
    assert len(shelf) == 1


def test_missing(student):
    """Refuses a book that is out"""
    shelf = student.Shelf(["Emma"])
    assert shelf.lend("Emma", 1)
    with pytest.raises(KeyError):
        shelf.lend("Emma", 2)
