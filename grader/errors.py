"""The two ways in which a command fails, each with its exit status."""


class UsageError(Exception):
    """Bad usage or unusable input. The message names the place and the fix."""

    exit_status = 2


class GraderError(Exception):
    """A fault of the grader, a test or a reference. It must never become a student's zero."""

    exit_status = 3
