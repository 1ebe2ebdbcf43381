"""A result as HTML that needs no script and no other file."""

from grader.report.environment import environment
from grader.results import Graded, Result


def render_report(result: Result) -> str:
    """The student's page."""
    return environment().get_template("report.html").render(result=result)


def render_fragment(result: Result) -> str:
    """The same for a notebook's output cell. Its styles reach nothing outside it."""
    return environment().get_template("fragment.html").render(result=result)


def render_staff(graded: Graded) -> str:
    """The student's page, and what they may not see: hidden inputs, output, the graded code."""
    return environment().get_template("staff.html").render(result=graded.result, staff=graded.staff)
