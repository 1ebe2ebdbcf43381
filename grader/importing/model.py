"""A course as a reader hands it over: no longer in the old tool's terms, and not yet in files."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

CellKind = Literal["code", "markdown", "raw"]
# In a test, `x == FROM_REFERENCE` gets the value that `x` has there on the reference, as a literal.
FROM_REFERENCE = "FROM_REFERENCE"
SOLUTION_REGION = re.compile(r"(?ms)^\s*# begin solution$.*?^\s*# end solution$")


@dataclass
class Cell:
    kind: CellKind
    # Without marks, which the writer adds. Solutions stand in regions: see `solution_region`.
    text: str
    # "given" also serves for a cell with solution regions.
    access: Literal["given", "locked", "private"] = "given"
    name: str = ""
    # A hand-graded part, which takes the cell's name. Its cells all have its points.
    manual: Literal["", "answer", "task"] = ""
    points: float = 0
    # The cell's JSON in the old notebook, whose id and attachments are kept.
    original: dict[str, Any] = field(default_factory=dict)


@dataclass
class Test:
    """A block of Python that passes unless it raises, written as if it ran in the notebook."""

    __test__ = False

    # The old tool's name for it. Several tests may share one.
    name: str
    code: str
    points: float
    # What students may see of `code`: all of it, a part, or nothing.
    visible: str
    # The name of the cell after which it runs. Without one, it runs at the end.
    after: str = ""
    # By default the code's docstring, or else the name.
    title: str = ""
    hint: str = ""
    # The test is itself a cell, so that later cells and tests see the names that it binds.
    # `after` then names an empty locked cell, which gets the set-up that later cells need.
    is_cell: bool = False
    # A number as the last expression is the score.
    gives_score: bool = False
    # If it fails after that cell, it is tried at the end too.
    or_end: bool = False
    # The author wrote no answer above it, so a failure there does not show that it is broken.
    follows_stub: bool = False


@dataclass
class Notebook:
    # The old notebook. It names the exercise, and remarks point to it.
    path: Path
    cells: list[Cell]
    tests: list[Test]
    # By the relative path that the notebook uses.
    files: dict[str, Path] = field(default_factory=dict)
    grading_files: dict[str, Path] = field(default_factory=dict)
    # The reference's versions of modules that students write.
    modules: dict[str, Path] = field(default_factory=dict)
    # Further lines of exercise.toml, such as `random_seed`.
    settings: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass
class Assignment:
    name: str
    notebooks: list[Notebook]
    deadline: datetime | None = None
    # The grade's maximum, if it is not the sum of the points.
    total: float | None = None


@dataclass(frozen=True)
class Remark:
    """Something that was not carried over as it stood."""

    file: Path
    # A cell's name, or "cell 7". Empty if the remark is on the whole file.
    cell: str
    text: str


@dataclass
class Course:
    title: str
    assignments: list[Assignment]
    remarks: list[Remark] = field(default_factory=list)
    # The time limit of a call and of a top-level statement.
    seconds: float = 30


def solution_region(kind: CellKind, solution: list[str], stub: list[str], indent: str = "") -> str:
    """The lines of a solution between their marks. In code, students get `stub` instead.

    An empty `stub` gives the usual one, and `[""]` gives nothing.
    """
    if kind != "code":
        return "\n".join(["<!-- begin solution -->", *solution, "<!-- end solution -->"])
    handed_out = [f"{indent}#> {line}".rstrip() for line in stub]
    return "\n".join(
        [f"{indent}# begin solution", *handed_out, *solution, f"{indent}# end solution"]
    )
