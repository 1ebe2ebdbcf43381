"""The commands for students."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from grader.cli.options import AssignmentOption, CourseOption, ExerciseOption

WorkArgument = Annotated[
    Path | None, Argument(help="Your file, folder or zip. By default, the handout's exercises/.")
]


def check(
    path: WorkArgument = None,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    watch: Annotated[bool, Option("--watch", "-w", help="Check again after every save.")] = False,
    browser: Annotated[bool, Option("--open", help="Open a report in the browser.")] = False,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Write report.html and result.json here.")
    ] = None,
) -> None:
    """Run the public tests on your own work, and show the next thing to fix."""
    from rich.console import Console

    from grader.student.check import View, exit_status, open_checker
    from grader.student.work import find_work

    find = partial(find_work, path, course, assignment, exercise)
    view = View(Console(), as_progress=not (path or exercise), out=out, wants_browser=browser)
    if watch:
        from grader.student.watch import watch_work

        watch_work(find, view)
        return
    work = find()
    with open_checker(work) as checker:
        result = checker.check(work.read())
        view.show(result, work)
    raise Exit(exit_status(result))


def hint(
    function: Annotated[
        str | None, Argument(help="A function or an exercise. By default, the next thing to fix.")
    ] = None,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
) -> None:
    """Show a hint, and one more each time you ask."""
    from rich.console import Console

    from grader.student.hint import give_hint
    from grader.student.work import find_work

    give_hint(find_work(None, course, assignment, exercise), function, Console())


def submit(
    path: WorkArgument = None,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    out: Annotated[
        Path | None, Option("--out", metavar="PATH", help="The zip, or a folder to put it in.")
    ] = None,
) -> None:
    """Say what is missing or unsaved, and pack your work into a zip to hand in."""
    from rich.console import Console

    from grader.student.submit import pack_work
    from grader.student.work import find_work

    pack_work(find_work(path, course, assignment, exercise), out, Console())


COMMANDS = [check, hint, submit]
