"""The commands for instructors."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from grader.cli.options import (
    DEFAULT_OUT,
    AnnotateOption,
    AssignmentOption,
    CourseOption,
    ExerciseOption,
    NoSandboxOption,
    OutOption,
)
from grader.errors import GraderError

GradebookOption = Annotated[
    Path | None,
    Option(
        "--gradebook",
        "--roster",
        metavar="FILE",
        help="The gradebook or roster exported from the LMS, as CSV or xlsx.",
    ),
]
ColumnOption = Annotated[
    str | None,
    Option(
        "--column", metavar="TEXT", help="The gradebook column to fill, if the course names none."
    ),
]
OverridesOption = Annotated[
    Path | None,
    Option("--overrides", metavar="FILE", help="Your adjustments. By default, DIR/overrides.csv."),
]
DryRunOption = Annotated[
    bool, Option("--dry-run", help="Show who would gain or lose points, and write nothing.")
]
JobsOption = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, metavar="N", help="Worker processes. By default, one per core."),
]
SchedulerOption = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
]


def grade(
    path: Annotated[Path, Argument(help="A .py file, a notebook, a folder or a zip.")],
    out: OutOption = DEFAULT_OUT,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    annotate: AnnotateOption = False,
    no_sandbox: NoSandboxOption = False,
) -> None:
    """Run all tests on one submission, and write its result and report."""
    from grader.batch.single import grade_one
    from grader.course.course import open_course

    opened = open_course(course, path)
    exercises = opened.select(assignment, exercise)
    grade_one(opened, exercises, path, out, sandbox=not no_sandbox, annotate=annotate)


def batch(
    path: Annotated[
        Path,
        Argument(help="A download from the LMS, or a folder or zip with an entry per student."),
    ],
    out: OutOption = DEFAULT_OUT,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    gradebook: GradebookOption = None,
    column: ColumnOption = None,
    overrides: OverridesOption = None,
    dry_run: DryRunOption = False,
    annotate: AnnotateOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    no_sandbox: NoSandboxOption = False,
) -> None:
    """Grade a class. Run it again to grade only what changed."""
    from grader.batch.console import print_summary, progress_bar
    from grader.batch.run import Batch, grade_class, open_class
    from grader.course.course import open_course

    opened = open_course(course, path)
    plan = Batch(
        course=opened,
        exercises=opened.select(assignment, exercise),
        out=out,
        assignment=assignment,
        sandbox=not no_sandbox,
        private=[path],
        jobs=jobs,
        scheduler=scheduler,
        annotate=annotate,
        dry_run=dry_run,
        gradebook=gradebook,
        column=column,
        overrides=overrides,
    )
    with open_class(plan, path) as download, progress_bar(len(download.entries)) as advance:
        summary = grade_class(plan, download, advance)
    print_summary(summary, out)
    if summary.grader_errors:
        raise Exit(GraderError.exit_status)


COMMANDS = [grade, batch]
