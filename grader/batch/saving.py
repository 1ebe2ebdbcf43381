"""Save each student's grade, then the class's files. A batch and `grader review` share this."""

from collections.abc import Iterator

from grader.batch.history import History, final_scores
from grader.batch.jobs import Output
from grader.batch.output import FinishedRun, OutputFolder
from grader.batch.regrade import StudentJob, complete
from grader.batch.summary import Summary
from grader.grades.final_grades import FinalGrades
from grader.grades.marks import answer_digest
from grader.grades.overrides_file import OverridesFile
from grader.lms.entries import StaffWarning
from grader.results import Graded, Result


def take_in(
    student_job: StudentJob,
    output: Output | None,
    folder: OutputFolder,
    history: History | None,
    summary: Summary,
    final_grades: FinalGrades,
) -> Result:
    """`output` is None if the student's pages are up to date, and `history` in a dry run."""
    student = student_job.entry.student
    if output:
        complete(student_job, output)
    graded = student_job.graded
    assert graded
    if history:
        history.add(student_job, graded.result, final_grades.policies[student])
        if output:
            folder.save(student, student_job.record, output, student_job.old)
    summary.add(student_job, graded, final_grades.details(student))
    summary.attention += _marks_to_look_at(student_job, graded, final_grades)
    return graded.result


def conclude(
    folder: OutputFolder,
    summary: Summary,
    final_grades: FinalGrades,
    overrides: OverridesFile,
    assignment: str,
) -> None:
    earlier = final_scores(folder) if final_grades.book else {}
    summary.attention += final_grades.attention(summary.raw_scores(), earlier)
    if summary.dry_run:
        return
    summary.write(folder)
    summary.uploads = final_grades.export(summary.raw_scores(), folder.root, folder.report)
    overrides.remember()
    number = folder.finished_runs() + 1
    folder.finish(FinishedRun(number, assignment, summary.exercises, final_grades.marks.latest))


def _marks_to_look_at(
    student_job: StudentJob, graded: Graded, final_grades: FinalGrades
) -> Iterator[StaffWarning]:
    student = student_job.entry.student
    for name in (part.name for part in final_grades.policies[student].parts):
        part = final_grades.marks.part(name)
        if student not in part.marks:
            continue
        if part.is_outdated(student, answer_digest(name, graded, student_job.record.files)):
            text = f"The answer to {name} changed after it was marked. The mark still counts."
            yield StaffWarning(student, f"{text} Look at it again in `grader review`.")
        if part.mark(student).has_open_request:
            yield StaffWarning(student, f"A regrade request for {name} waits in `grader review`.")
