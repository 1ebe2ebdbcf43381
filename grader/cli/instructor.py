"""The commands for instructors."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from grader.cli.options import (
    DEFAULT_OUT,
    AnnotateOption,
    AssignmentOption,
    CourseOption,
    ExerciseOption,
    NoSandboxOption,
    OutOption,
)
from grader.errors import GraderError, UsageError


def _known_encoding(name: str | None) -> str | None:
    try:
        if name is not None:
            b"text".decode(name, "replace")
    except (LookupError, ValueError):
        raise BadParameter(f"{name!r} is unknown. Use a name like cp1250 or shift_jis.") from None
    return name


EncodingOption = Annotated[
    str | None,
    Option(
        "--encoding",
        metavar="NAME",
        callback=_known_encoding,
        help="Of tables and names in zips that are not Unicode, such as cp1250.",
    ),
]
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
    from grader.batch.refusals import refuse_batch_folder
    from grader.batch.single import grade_one
    from grader.course.course import open_course

    opened = open_course(course, path)
    exercises = opened.select(assignment, exercise)
    refuse_batch_folder(out)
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
    encoding: EncodingOption = None,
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
    from grader.lms.canvas_pull import pulled_assignment

    opened = open_course(course, path)
    if not assignment and not exercise:
        assignment = pulled_assignment(path, opened.config)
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
        encoding=encoding,
    )
    with open_class(plan, path) as download, progress_bar(len(download.entries)) as advance:
        summary = grade_class(plan, download, advance)
    print_summary(summary, out)
    if summary.grader_errors:
        raise Exit(GraderError.exit_status)


def review(
    folder: Annotated[Path, Argument(metavar="DIR", help="The output folder of a batch.")],
    grader: Annotated[
        list[str] | None,
        Option("--grader", metavar="NAME", help="Give this grader a link. May be repeated."),
    ] = None,
    host: Annotated[
        str, Option("--host", metavar="ADDRESS", help="Where to listen. 0.0.0.0 is everywhere.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option("--port", min=0, max=65535, metavar="N", help="By default 8765, or any free one."),
    ] = None,
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="The address that graders use, such as a proxy's."),
    ] = None,
) -> None:
    """Grade written answers in the browser, with rubrics, and compare similar submissions."""
    try:
        from grader.review.server import serve
    except ModuleNotFoundError as fault:
        raise UsageError(
            f"Reviewing needs {fault.name}: pip install 'rectify-grader[instructor]'"
        ) from None

    serve(folder, grader or [], host, port, url)


COMMANDS = [grade, batch, review]
