"""Failures that may come from the grading machine's Python or libraries, not from the student."""

from grader.sandbox.protocol import Raised
from grader.submission.program import Program


def environment_causes(program: Program, raised: list[Raised]) -> list[str]:
    """For the instructor. `raised` is all that a program which lost points has raised."""
    messages = {it.message for it in raised if it.nearest_builtin == "ModuleNotFoundError"}
    return [f"{message}. Install it beside the grader." for message in sorted(messages)]
