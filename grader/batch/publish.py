"""Bring an output folder up to date with the marks and the overrides, from its stored grades.

This is a batch without the grading: it needs neither the course nor the class, and runs no
student code.
"""

from contextlib import closing

import msgspec
from msgspec.structs import replace

from grader.batch.history import History
from grader.batch.jobs import Job, Output
from grader.batch.last_batch import LastBatch
from grader.batch.output import OutputFolder
from grader.batch.pages import Work, render_pages
from grader.batch.regrade import StudentJob, rendering, scores_before, up_to_date
from grader.batch.saving import conclude, take_in
from grader.batch.summary import Summary
from grader.errors import UsageError
from grader.grades.mark_store import MarkStore
from grader.grades.policy import StudentPolicy
from grader.lms.entries import Entry, StaffWarning
from grader.submission.files import Submission

_RUN_AGAIN = "Run `grader batch` again, which also takes in the marks."


def publish(folder: OutputFolder) -> Summary:
    with folder.locked(), closing(MarkStore(folder.marks)) as store:
        last = LastBatch.read(folder)
        if not last.is_finished(folder):
            raise UsageError(f"The last batch in {folder.root} did not finish. {_RUN_AGAIN}")
        if not last.assignment.manual:
            raise UsageError("The assignment has no hand-graded parts, so there are no marks.")
        download, overrides = last.download(), last.overrides_file(folder)
        final_grades = last.final_grades(folder, download, store.marks)
        unread = overrides.others_unread(last.assignment, final_grades.has_overrides)
        summary = Summary(last.title, last.exercises, dry_run=False)
        summary.attention += [*last.attention, *(StaffWarning("", text) for text in unread)]
        history, run = History(folder), folder.finished_runs()
        for entry in download.entries:
            policy = final_grades.policies[entry.student]
            student_job, output = _render(folder, entry, policy, run, annotate=last.annotate)
            take_in(student_job, output, folder, history, summary, final_grades)
        history.write_table()
        conclude(folder, summary, final_grades, overrides, last.name)
    return summary


def read_work(folder: OutputFolder, student: str) -> Work:
    try:
        return msgspec.json.decode(folder.work(student).read_bytes(), type=Work)
    except (OSError, msgspec.DecodeError):
        raise UsageError(f"A file in {folder.staff / 'work'} is damaged. {_RUN_AGAIN}") from None


def _render(
    folder: OutputFolder, entry: Entry, policy: StudentPolicy, run: int, *, annotate: bool
) -> tuple[StudentJob, Output | None]:
    if not (stored := folder.load(entry.student)):
        raise UsageError(f"A stored grade in {folder.staff} is damaged. {_RUN_AGAIN}")
    old, graded = stored
    record = replace(old, rendering=rendering(policy, annotate=annotate), since=run)
    if unchanged := up_to_date(folder, entry, record, old, graded):
        return unchanged, None
    record.before = scores_before(record, old, graded)
    result = graded.result
    result.final = policy.final(result.score, result.max_score)
    output = render_pages(graded, read_work(folder, entry.student), annotate=annotate)
    job = Job(submission=Submission(entry.student), policy=policy, stale=[])
    return StudentJob(entry, job, [], record, old, graded), output
