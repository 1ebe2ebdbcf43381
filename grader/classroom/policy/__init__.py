"""From a raw score to a grade: the scale, hand-graded parts, lateness and overrides."""

from grader.classroom.policy.terms import Terms

__all__ = ["Terms"]
