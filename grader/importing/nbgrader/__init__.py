"""Read an nbgrader course."""

from grader.importing.nbgrader.course import read

__all__ = ["read"]
