"""A lending library

An object keeps its own state between calls. Write a class for a library's shelf, and set
`LOAN_DAYS` to the length of a loan, which is three weeks.
"""

LOAN_DAYS: int = 21


class Shelf:
    """The books that are in the library now."""

    def __init__(self, titles: list[str]) -> None:
        """Start with these books. A title may occur more than once."""
        self._titles = list(titles)

    def __len__(self) -> int:
        """Return the number of books on the shelf."""
        return len(self._titles)

    def lend(self, title: str, today: int) -> int:
        """Take one copy off the shelf, and return the day on which it is due.

        Raise KeyError if there is no copy left.
        """
        self._require(title)
        self._titles.remove(title)
        return today + LOAN_DAYS

    def _require(self, title):
        if title not in self._titles:
            raise KeyError(title)
