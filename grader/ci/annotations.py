"""Findings and notes as annotations on the student's own lines."""

import json
import re
from collections.abc import Iterator, Mapping

from grader.ci.actions import command
from grader.ci.text import explain, name_of
from grader.ci.verdict import failures, headline
from grader.report import wording
from grader.results import ExerciseResult, Place, Result

# Of each severity, in one step. GitHub drops the rest without a word.
_MOST = 10
_SOURCE_KEY = re.compile(rb'\s*"source"\s*:')

Files = Mapping[str, bytes]


def annotations(result: Result, files: Files, *, require_all: bool) -> list[str]:
    """`files` are the submission's, by their paths in the checkout."""
    errors = list(_errors(result, files, require_all))
    notes = [*result.notes, *(note for it in result.exercises for note in it.notes)]
    warnings = list(
        dict.fromkeys(command("warning", it.text, **_at(it.place, files)) for it in notes)
    )
    left_out = len(errors[_MOST:]) + len(warnings[_MOST:])
    more = f" The job summary has {left_out} more." if left_out else ""
    score = command("notice", f"{headline(result)}.{more}", title="Score")
    return [*errors[:_MOST], *warnings[:_MOST], score]


def _errors(result: Result, files: Files, require_all: bool) -> Iterator[str]:
    if result.score is None:
        yield command("error", wording.GRADER_ERROR, title="Grader error")
    if result.problem:
        yield command("error", result.problem, title=wording.UNREADABLE)
        return
    for exercise in result.exercises:
        yield from _exercise(exercise, files, require_all)


def _exercise(exercise: ExerciseResult, files: Files, require_all: bool) -> Iterator[str]:
    whole_file = {"file": exercise.file} if exercise.file and exercise.file in files else {}
    for finding in exercise.findings:
        where = _at(finding.places[-1], files) if finding.places else whole_file
        title = ": ".join(filter(None, [exercise.title, finding.function]))
        yield command("error", explain(finding, figure=False), **where, title=title)
    if not exercise.findings and (failing := failures(exercise, require_all=require_all)):
        lines = (f"{name_of(test)} ({wording.OUTCOMES[test.outcome]})" for test in failing)
        yield command("error", "\n".join(lines), **whole_file, title=exercise.title)


def _at(place: Place | None, files: Files) -> dict[str, str | int]:
    if place is None or place.file not in files:
        return {}
    line = place.line if place.cell is None else _line_in_notebook(files[place.file], place)
    return {"file": place.file, "line": line} if line else {"file": place.file}


def _line_in_notebook(notebook: bytes, place: Place) -> int | None:
    """Jupyter saves each line of a cell on a line of its own. Other layouts give None."""
    lines = notebook.splitlines()
    starts = [n for n, line in enumerate(lines) if _SOURCE_KEY.match(line)]
    try:
        index = starts[(place.cell or 1) - 1] + place.line
        saved = json.loads(lines[index].rstrip(b", "))
    except (IndexError, ValueError, RecursionError):
        return None
    return index + 1 if isinstance(saved, str) and place.code.strip()[:20] in saved else None
