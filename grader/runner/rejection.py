"""A failed check that brings its own finding: of a variable, a plot, printed text or a rule."""

from dataclasses import dataclass

from grader.figures import Figure
from grader.results import Finding


@dataclass(eq=False)
class Rejection(AssertionError):
    # A fixed text for the test's row.
    reason: str
    # For staff alone, like `figure`: either may hold the answer.
    detail: str
    figure: Figure | None = None
    # None if the guest had seen hidden inputs, which the student's values could then reveal.
    finding: Finding | None = None

    def __str__(self) -> str:
        return self.detail
