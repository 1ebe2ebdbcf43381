"""Which files of one upload hold work on an exercise, so that they replace an earlier upload's."""

from collections.abc import Collection
from pathlib import PurePosixPath

from grader.course.exercise import Exercise
from grader.course.find_work import answers_in, candidates_for
from grader.runner.whole_program import has_own_code
from grader.submission.finder import SubmissionFiles
from grader.submission.source import Source


def sources_with_work(
    exercise: Exercise, files: SubmissionFiles, others: Collection[Exercise]
) -> list[Source]:
    if exercise.is_notebook:
        # A handout has code of its own, and an answer need not be code.
        return [
            source
            for source in candidates_for(exercise, files, others)
            if has_own_code(source.statements, exercise.handed_out)
            or not all(answer.is_blank for answer in answers_in(exercise, files, source.file))
        ]
    found = files.with_work(exercise.id, exercise.outline.members)
    if found and exercise.config.modules:
        # A project's module that comes without the main file only corrects an earlier upload.
        modules = {PurePosixPath(module).name for module in exercise.config.modules}
        mains = candidates_for(exercise, files, others)
        return [main for main in mains if main.cells and main.path.name not in modules]
    return found
