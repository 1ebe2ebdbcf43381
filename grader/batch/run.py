"""Grades a class into an output folder.

This process does all the reading and writing. Workers, here or on a cluster, turn a submission
into pages. Only a few students are in memory at a time.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.batch.dependencies import CourseFiles
from grader.batch.history import History
from grader.batch.jobs import Pool, Setup
from grader.batch.last_batch import (
    LastBatch,
    Student,
    handouts_of,
    keep_gradebook,
    path_from,
    teams_of,
)
from grader.batch.output import OutputFolder
from grader.batch.pool import LocalPool, work_through
from grader.batch.refusals import check_upload, refuse_other_results
from grader.batch.regrade import Regrader, input_hashes
from grader.batch.saving import conclude, take_in
from grader.batch.summary import Summary
from grader.course.config import Assignment
from grader.course.course import Course
from grader.course.environment import departures, distributions, read_released
from grader.course.exercise import Exercise
from grader.course.rubrics import read_rubrics
from grader.errors import GraderError, UsageError
from grader.grades.final_grades import FinalGrades
from grader.grades.mark_store import load_marks
from grader.grades.marks import Marks
from grader.grades.overrides import read_overrides
from grader.grades.questions import questions_of
from grader.lms.canvas_pull import LISTING, decode_pull
from grader.lms.download import read_class
from grader.lms.entries import Download, Entry, StaffWarning
from grader.lms.nbgrader import Wanted
from grader.lms.uploads import combine_uploads
from grader.results import Result
from grader.text import some


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The options of one run."""

    course: Course
    exercises: Sequence[Exercise]
    out: Path
    # Its name in the course.
    assignment: str | None = None
    sandbox: bool = True
    # What guests must not be able to read, besides the course and the output.
    private: Sequence[Path] = ()
    jobs: int | None = None
    scheduler: str | None = None
    annotate: bool = False
    # Grade what changed, but write nothing.
    dry_run: bool = False
    gradebook: Path | None = None
    column: str | None = None
    overrides: Path | None = None
    # Of text that is not Unicode. Without it, the encoding is guessed.
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.column and not self.gradebook:
            raise UsageError("--column names a column of the gradebook. Give --gradebook too.")

    @property
    def ids(self) -> list[str]:
        return [exercise.id for exercise in self.exercises]


def open_class(batch: Batch, path: Path) -> AbstractContextManager[Download]:
    """The class at `path`, without the instructor's own files that may lie among it."""
    folder, students = OutputFolder(batch.out.resolve()), path.resolve()
    written = (folder.students, folder.staff)
    if students == folder.root or any(map(students.is_relative_to, written)):
        raise UsageError(
            f"The results would be written among the work in {path}. Choose another --out."
        )
    own = [batch.out, batch.gradebook, batch.overrides, batch.course.folder]
    config = batch.course.config
    name, assignment = _assignment(batch)
    # With -e, the work lies in the folder of the assignment that has those exercises.
    holders = [key for key, one in config.assignments.items() if {*batch.ids} <= {*one.exercises}]
    if not name and len(holders) == 1:
        name = holders[0]
    wanted = Wanted(name, assignment.zone(), list(config.assignments))
    return read_class(path, config.exercises, own, batch.encoding, wanted)


def grade_class(
    batch: Batch, download: Download, on_result: Callable[[Entry, Result], None] | None = None
) -> Summary:
    """`on_result` is called once for each entry, whether or not it had to be graded again."""
    folder = OutputFolder(batch.out)
    folder.refuse_foreign_folder()
    name, assignment = _assignment(batch)
    if not batch.dry_run:
        refuse_other_results(folder, batch.course.config, name, batch.ids)
    if batch.overrides is None:
        _refuse_other_overrides(batch, folder, name, assignment)
    overrides = folder.overrides_file(batch.overrides)
    overrides.check()
    download = combine_uploads(download, batch.course, batch.exercises)
    marks, rubric_remarks = _marks(batch, folder, name, assignment)
    final_grades = FinalGrades(
        download, assignment, name, overrides.path, batch.gradebook, batch.encoding, marks
    )
    unread = overrides.others_unread(assignment, final_grades.has_overrides)
    remarks = [*rubric_remarks, *departures(batch.course, batch.exercises)]
    if final_grades.book:
        remarks += check_upload(final_grades.book, batch.course.config, name, batch.ids)
    found = [*download.attention, *(StaffWarning("", text) for text in remarks)]
    title = " · ".join(filter(None, [batch.course.config.title, assignment.title or name]))
    summary = Summary(title, batch.ids, batch.dry_run)
    summary.attention += [*found, *(StaffWarning("", text) for text in unread)]
    try:
        with ExitStack() as stack:
            if not batch.dry_run:
                stack.enter_context(folder.locked())
                _note(batch, download, title, found).write(folder)
            results = stack.enter_context(
                closing(_grade(batch, download, final_grades, folder, summary))
            )
            for entry, result in results:
                if on_result:
                    on_result(entry, result)
            conclude(folder, summary, final_grades, overrides, name)
    except OSError as fault:
        place = f" ({fault.filename})" if fault.filename else ""
        raise GraderError(
            f"The batch stopped: {fault.strerror or fault}{place}. "
            f"What is finished in {batch.out} is kept, and the same command resumes from there."
        ) from None
    return summary


def _marks(
    batch: Batch, folder: OutputFolder, name: str, assignment: Assignment
) -> tuple[Marks, list[str]]:
    """The marks from `grader review`, and remarks on those that the course no longer fits."""
    if not assignment.manual and not folder.marks.exists():
        return Marks(), []
    last = folder.last_run()
    if last and set(last.exercises).isdisjoint(batch.ids) and folder.marks.exists():
        raise UsageError(
            f"{folder.marks} holds the marks for {last.assignment or some(last.exercises)}. "
            "Choose another --out for this assignment."
        )
    rubrics = read_rubrics(batch.course, name)
    marks = load_marks(folder.marks, rubrics, dry_run=batch.dry_run)
    remarks = [
        f"The marks for {part.name} do not count, since `manual` in course.toml has no such part."
        for part in marks.parts.values()
        if part.marks and part.name not in assignment.manual
    ]
    return marks, remarks + [
        f"rubrics.toml no longer has the item {key} of {part.name}. It stays, since marks use it. "
        "To remove it, use `grader review`."
        for part, key, _ in marks.dropped_items(rubrics)
        if part.name in assignment.manual
    ]


def _note(batch: Batch, download: Download, title: str, found: list[StaffWarning]) -> LastBatch:
    folder = OutputFolder(batch.out)
    name, assignment = _assignment(batch)
    return LastBatch(
        run=folder.finished_runs() + 1,
        title=title,
        name=name,
        assignment=assignment,
        exercises=batch.ids,
        questions=questions_of(batch.exercises, assignment.manual),
        handouts=handouts_of(batch.exercises),
        teams=teams_of(download),
        kind=download.kind,
        students=list(map(Student.of, download.entries)),
        attention=found,
        annotate=batch.annotate,
        encoding=batch.encoding,
        overrides=path_from(folder, batch.overrides),
        gradebook=keep_gradebook(folder, batch.gradebook if assignment.manual else None),
        canvas_pull=decode_pull(download.canvas_pull, LISTING) if download.canvas_pull else None,
    )


def _refuse_other_overrides(
    batch: Batch, folder: OutputFolder, name: str, assignment: Assignment
) -> None:
    """Scores that were set by hand for one assignment must not pass to the next."""
    last = folder.last_run()
    if not last or last.is_for(name, batch.ids):
        return
    if read_overrides(folder.overrides, assignment, batch.encoding)[0]:
        raise UsageError(
            f"{folder.overrides} holds your overrides for "
            f"{last.assignment or ', '.join(last.exercises)}. Choose another --out for this "
            f"assignment or, if they hold here too, pass --overrides {folder.overrides}."
        )


def _grade(
    batch: Batch,
    download: Download,
    final_grades: FinalGrades,
    folder: OutputFolder,
    summary: Summary,
) -> Generator[tuple[Entry, Result], None, None]:
    hashes = input_hashes(
        batch.course, batch.exercises, sandbox=batch.sandbox, outside=_outside(batch)
    )
    regrader = Regrader(folder, batch.course, hashes, annotate=batch.annotate)
    student_jobs = (
        regrader.student_job(entry, final_grades.policies[entry.student])
        for entry in download.entries
    )
    with _pool(batch, folder) as pool:
        present = {entry.student for entry in download.entries}
        summary.absent = folder.absent(present)
        history = None if batch.dry_run else History(folder)
        if history:
            history.add_departures(present)
        for student in summary.absent if not batch.dry_run else ():
            summary.attention += folder.set_aside_similar()
            folder.set_aside(student)
        for student_job, output in work_through(student_jobs, pool):
            # A student who returns to the class needs no grading, but has no report yet.
            is_new = student_job.reasons or not folder.report(student_job.entry.student).exists()
            if is_new and not batch.dry_run:
                summary.attention += folder.set_aside_similar()
            result = take_in(student_job, output, folder, history, summary, final_grades)
            yield student_job.entry, result
        if history:
            history.write_table()


def _pool(batch: Batch, folder: OutputFolder) -> AbstractContextManager[Pool]:
    private = [*batch.private, folder.students, folder.staff]
    setup = Setup(
        course=batch.course.folder,
        seed=batch.course.seed,
        exercises=batch.ids,
        sandbox=batch.sandbox,
        private=[path.resolve() for path in private if path.exists()],
        annotate=batch.annotate,
        pages=not batch.dry_run,
    )
    if batch.scheduler is None:
        return LocalPool(setup, batch.jobs)
    try:
        from grader.batch.dask_pool import connect
    except ModuleNotFoundError:
        raise UsageError("--scheduler needs Dask: pip install 'rectify-grader[cluster]'") from None
    files = CourseFiles(batch.course, _outside(batch)).to_ship(setup.exercises)
    return connect(batch.scheduler, replace(setup, course=files), _libraries(batch))


def _libraries(batch: Batch) -> list[str]:
    """The libraries that the course uses, by the names that pip knows."""
    released = read_released(batch.course.folder).values()
    names = {name for versions in released for name in versions.libraries}
    return sorted({*names, *distributions(batch.course.config.libraries)})


def _outside(batch: Batch) -> list[Path]:
    """The paths that are no part of the course, even if they lie in its folder."""
    return [*batch.private, *filter(None, [batch.out, batch.gradebook, batch.overrides])]


def _assignment(batch: Batch) -> tuple[str, Assignment]:
    """The assignment and its name.

    If none was named but one has exactly these exercises, take it, so that its deadline applies.
    """
    assignments = batch.course.config.assignments
    fitting = [
        name
        for name, assignment in assignments.items()
        if set(assignment.exercises) == set(batch.ids)
    ]
    name = batch.assignment or (fitting[0] if len(fitting) == 1 else "")
    assignment = assignments[name] if name else Assignment(exercises=batch.ids)
    return name, replace(assignment, column=batch.column) if batch.column else assignment
