"""Match a class to the gradebook that its LMS exports, and write the file that the LMS imports."""

from grader.classroom.gradebook.grades import Mark
from grader.classroom.gradebook.register import Register

__all__ = ["Mark", "Register"]
