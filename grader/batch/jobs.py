"""What a batch asks of a worker, and what it gets back. Workers touch no file of the class."""

from pathlib import Path
from typing import Protocol

from msgspec import Struct

from grader.grades.policy import StudentPolicy
from grader.submission.files import Submission


class Setup(Struct, frozen=True, kw_only=True):
    """What is the same for every job of a batch."""

    # The course's folder or, for another machine, its files.
    course: Path | dict[str, bytes]
    seed: str
    exercises: list[str]
    sandbox: bool
    private: list[Path]
    annotate: bool
    # False in a dry run, which needs only the scores.
    pages: bool


class Job(Struct, frozen=True, kw_only=True):
    """Grade the `stale` exercises, take the others from `stored`, and render the pages."""

    submission: Submission
    policy: StudentPolicy
    stale: list[str]
    # A `Graded` as JSON. It is empty if every exercise is stale.
    stored: bytes = b""
    # Why grading this job has failed. With one, the stale exercises become grader errors.
    fault: str = ""


class Output(Struct, frozen=True):
    """A finished job: the grade and the rendered pages."""

    student: str
    # A `Graded` as JSON.
    graded: bytes
    # By name, in the order to write them.
    student_files: dict[str, bytes] = {}
    staff_page: bytes = b""
    # A `Work` as JSON, if the assignment has hand-graded parts.
    work: bytes = b""


class Pool(Protocol):
    """Workers on this machine or on a cluster."""

    @property
    def workers(self) -> int: ...

    def submit(self, jobs: list[Job]) -> None:
        """Start a bundle of jobs, which one worker does in one go."""

    def next_finished(self) -> list[Output]:
        """Wait for any one bundle. Raises if no job can succeed."""
