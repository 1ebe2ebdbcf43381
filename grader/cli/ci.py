"""The commands for continuous integration."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from grader.cli.instructor import (
    ColumnOption,
    EncodingOption,
    GradebookOption,
    JobsOption,
    OverridesOption,
)
from grader.cli.options import (
    DEFAULT_OUT,
    AssignmentOption,
    CourseOption,
    ExerciseOption,
    OutOption,
)
from grader.errors import UsageError

RequireAllOption = Annotated[
    bool, Option("--require-all", help="Count work that is not attempted as a failure.")
]


def ci(
    path: Annotated[Path, Argument(help="The checkout, which holds exercises/.")] = Path(),
    out: OutOption = DEFAULT_OUT,
    course: Annotated[
        Path | None,
        Option("--course", metavar="DIR", help="A full course, to run its hidden tests too."),
    ] = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    require_all: RequireAllOption = False,
) -> None:
    """Grade a checkout inside a CI job, with annotations, a summary and JUnit XML."""
    from grader.ci.job import grade_checkout

    status = grade_checkout(
        path, out, named_course=course, assignment=assignment, ids=exercise, require_all=require_all
    )
    raise Exit(status)


def pulls(
    repositories: Annotated[
        list[str] | None, Argument(metavar="[OWNER/NAME]...", help="The students' repositories.")
    ] = None,
    org: Annotated[
        str | None, Option("--org", metavar="NAME", help="Take this organisation's repositories.")
    ] = None,
    prefix: Annotated[
        str,
        Option(
            "--prefix", metavar="TEXT", help="What precedes the student in a repository's name."
        ),
    ] = "",
    out: OutOption = DEFAULT_OUT,
    course: CourseOption = None,
    assignment: AssignmentOption = None,
    exercise: ExerciseOption = None,
    gradebook: GradebookOption = None,
    column: ColumnOption = None,
    overrides: OverridesOption = None,
    encoding: EncodingOption = None,
    require_all: RequireAllOption = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Grade, but post and write nothing.")
    ] = False,
    jobs: JobsOption = None,
    api_url: Annotated[
        str, Option("--api-url", metavar="URL", envvar="GITHUB_API_URL", help="GitHub's API.")
    ] = "https://api.github.com",
) -> None:
    """Grade open pull requests with the hidden tests, and comment on them. Reads GH_TOKEN."""
    from grader.batch.run import Batch
    from grader.course.course import open_course

    try:
        from grader.ci.pulls.find import Scope
        from grader.ci.pulls.run import run_pulls
    except ImportError as fault:
        raise UsageError(
            f"`grader pulls` needs a GitHub client ({fault}): pip install 'rectify-grader[github]'"
        ) from None

    scope = Scope(repositories or [], org, prefix)
    opened = open_course(course)
    plan = Batch(
        course=opened,
        exercises=opened.select(assignment, exercise),
        out=out,
        assignment=assignment,
        jobs=jobs,
        dry_run=dry_run,
        gradebook=gradebook,
        column=column,
        overrides=overrides,
        encoding=encoding,
    )
    raise Exit(run_pulls(plan, scope, api_url, require_all=require_all))


COMMANDS = [ci, pulls]
