"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

DEFAULT_OUT = Path("results")

CourseOption = Annotated[
    Path | None,
    Option("--course", metavar="DIR", help="The course. By default, the nearest one from here up."),
]
AssignmentOption = Annotated[
    str | None, Option("--assignment", "-a", metavar="NAME", help="Only this assignment.")
]
ExerciseOption = Annotated[
    list[str] | None,
    Option("--exercise", "-e", metavar="ID", help="Only this exercise. May be repeated."),
]
OutOption = Annotated[Path, Option("--out", metavar="DIR", help="Where to write the results.")]
NoSandboxOption = Annotated[
    bool, Option("--no-sandbox", help="Run the code unconfined, with all your own rights.")
]
AnnotateOption = Annotated[
    bool, Option("--annotate", help="Also render each notebook with the findings under its cells.")
]
