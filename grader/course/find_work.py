"""Which of a student's files answer an exercise, and in what form their code runs."""

import ast
from collections.abc import Collection
from functools import lru_cache
from pathlib import PurePosixPath

from grader import limits
from grader.course.exercise import Exercise
from grader.course.foreign_paths import with_supplied_paths
from grader.course.students_copy import StudentsCopy, script_as_run
from grader.errors import GraderError, UsageError
from grader.results import Answer
from grader.submission.cells import holds_notebook, is_notebook, saved_cells
from grader.submission.finder import SubmissionFiles
from grader.submission.source import Source

# A notebook with this share of the handed-out cells is a copy of the exercise, whatever its name.
_ALIKE = 0.5
# What a script has at top level, and a module of helpers has not.
_ACTS = ast.Expr | ast.If | ast.For | ast.While | ast.With | ast.Try


def candidates_for(
    exercise: Exercise, submitted: SubmissionFiles, others: Collection[Exercise] = ()
) -> list[Source]:
    """The files that may hold it, likeliest first. `others` are the course's exercises."""
    if exercise.is_notebook:
        files = _notebooks_for(exercise, submitted, others)[: limits.COMPETING_FILES]
        return [as_run(exercise, submitted, submitted.source(file)) for file in files]
    names = [name for name, member in exercise.outline.members.items() if not member.module]
    sources = submitted.candidates(exercise.id, names)
    if exercise.is_script and not exercise.config.modules:
        sources = _scripts_for(exercise, submitted, others) or sources
    if exercise.config.modules:
        modules = tuple(f"/{module}" for module in exercise.config.modules)
        sources = [source for source in sources if not f"/{source.file}".endswith(modules)]
        has_modules = any(f"/{file}".endswith(modules) for file in submitted.readable)
        return sources or [Source(exercise.module.name)] * has_modules
    if sources and exercise.is_named_by(sources[0].file):
        sources[1:] = [
            source for source in sources[1:] if not is_for_another(source.file, exercise, others)
        ]
    return sources


def is_for_another(file: str, exercise: Exercise, others: Collection[Exercise]) -> bool:
    """Whether the file's name says that it holds another exercise."""
    return not exercise.is_named_by(file) and any(other.is_named_by(file) for other in others)


def as_run(exercise: Exercise, submitted: SubmissionFiles, source: Source) -> Source:
    """The file with a notebook exercise's named cells, locked cells and seeds."""
    if not exercise.notebook or source.layout:
        return source
    seeding = _parsed(exercise.config.seeding)
    source = with_supplied_paths(source, exercise)
    if copy := _copy_in(exercise, submitted, source.file):
        return copy.as_run(source, seeding)
    return script_as_run(exercise.notebook, source, seeding)


def answers_in(exercise: Exercise, submitted: SubmissionFiles, file: str) -> list[Answer]:
    if not exercise.notebook or not exercise.questions:
        return []
    copy = _copy_in(exercise, submitted, file) or StudentsCopy(exercise.notebook, "", [])
    return copy.answers(submitted.data)


def _scripts_for(
    exercise: Exercise, submitted: SubmissionFiles, others: Collection[Exercise]
) -> list[Source]:
    """A script's names are the student's own choice, so any code that was not handed out counts."""
    handed_out = _parsed(exercise.handed_out)
    files = sorted(submitted.readable_for(exercise.id), key=is_notebook)
    named = map(submitted.source, filter(exercise.is_named_by, files))
    found = [source for source in named if not all(map(handed_out.holds, source.statements))]
    found += submitted.with_work(exercise.id, exercise.outline.members)
    if not found:
        unclaimed = (file for file in files if not _is_claimed(file, exercise, others))
        found = [
            source
            for source in map(submitted.source, unclaimed)
            if any(
                isinstance(part.node, _ACTS) and not handed_out.holds(part)
                for part in source.parsed
            )
        ]
    return [*dict.fromkeys(found)][: limits.COMPETING_FILES]


def _is_claimed(file: str, exercise: Exercise, others: Collection[Exercise]) -> bool:
    """Whether the file is likelier to be something else than this exercise's script."""
    path = PurePosixPath(file)
    if is_notebook(file) or path.name.startswith(("test_", "public_")):
        return True
    if any(other.id in path.parts[:-1] for other in others if other != exercise):
        return True
    is_supplied = any(other.supplies(path.stem) for other in (exercise, *others))
    return is_supplied or is_for_another(file, exercise, others)


def _notebooks_for(
    exercise: Exercise, submitted: SubmissionFiles, others: Collection[Exercise]
) -> list[str]:
    """Names such as `x` and `data` occur in any notebook, so they decide only as a last resort."""
    supplied = tuple(f"/{name}" for name in exercise.supplied)
    files = [f for f in submitted.readable_for(exercise.id) if not f"/{f}".endswith(supplied)]
    if len(files) == 1 and exercise.is_named_by(files[0]):
        return files
    likeness = {file: _likeness(exercise, submitted, file) for file in files}
    found = [
        file
        for file in files
        if exercise.is_named_by(file) or likeness[file] >= _ALIKE
        if not _is_more_like_another(file, likeness[file], exercise, submitted, others)
    ]
    if not found:
        found = [
            source.file
            for source in submitted.with_work(exercise.id, exercise.outline.members)
            if source.file in files and not is_for_another(source.file, exercise, others)
            if not _is_more_like_another(source.file, 0, exercise, submitted, others)
        ]
    return sorted(found, key=lambda file: (not exercise.is_named_by(file), -likeness[file], file))


def _is_more_like_another(
    file: str,
    likeness: float,
    exercise: Exercise,
    submitted: SubmissionFiles,
    others: Collection[Exercise],
) -> bool:
    rivals = (other for other in others if other != exercise and other.is_notebook)
    return not (exercise.is_named_by(file) and likeness >= _ALIKE) and any(
        _likeness(other, submitted, file) > max(likeness, _ALIKE) for other in rivals
    )


def _likeness(exercise: Exercise, submitted: SubmissionFiles, file: str) -> float:
    try:
        copy = _copy_in(exercise, submitted, file)
    except (GraderError, UsageError):  # reported when that exercise is graded
        return 0.0
    return copy.likeness if copy else 0.0


def _copy_in(exercise: Exercise, submitted: SubmissionFiles, file: str) -> StudentsCopy | None:
    content = submitted.files.get(file, b"")
    if not exercise.notebook or file in submitted.problems:
        return None
    if not content or not holds_notebook(file, content):
        return None
    return StudentsCopy(exercise.notebook, file, saved_cells(file, content))


@lru_cache(maxsize=8)
def _parsed(code: str) -> Source:
    return Source.of_text("", code)
