"""The student's own notebook, with findings under the cells they concern. Nothing is executed."""

from collections import defaultdict
from dataclasses import dataclass, field

from grader.errors import UsageError
from grader.report.jinja import environment
from grader.report.notebook.cells import read_cells
from grader.report.wording import exercise_status
from grader.results import ExerciseResult, Finding, Note, Place, Result
from grader.submission.finder import is_named_for

# Stands for a cell's number in feedback that concerns the notebook but no cell of it.
TOP = 0


@dataclass
class _Feedback:
    findings: list[Finding] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


def annotate(notebook_bytes: bytes, file_name: str, result: Result) -> str:
    """A self-contained page. `file_name` is the notebook's name in `result`."""
    try:
        from grader.report.notebook.export import Margin, export
    except ModuleNotFoundError as error:
        raise UsageError(
            f"Annotating needs {error.name}: pip install 'rectify-grader[instructor]'"
        ) from error

    cells = read_cells(notebook_bytes, file_name)
    feedback = _by_cell(result, file_name, len(cells))
    template = environment().get_template("margin.html")
    margins = {
        cell: Margin(template.render(feedback=of_cell), tuple(of_cell.lines))
        for cell, of_cell in feedback.items()
    }
    return (
        environment()
        .get_template("annotated.html")
        .render(
            result=result,
            file_name=file_name,
            exercises=exercises_in(file_name, result),
            links=[
                (cell, finding)
                for cell in sorted(feedback)
                if cell
                for finding in feedback[cell].findings
            ],
            top=margins.get(TOP, Margin()).html,
            cells=export(cells, margins),
        )
    )


def exercises_in(file_name: str, result: Result) -> list[ExerciseResult]:
    """The exercises that the notebook holds, in whole or in part."""

    def holds(exercise: ExerciseResult) -> bool:
        if exercise_status(exercise) == "not_attempted":
            # A lone notebook is searched for every exercise, so `file` alone says nothing.
            return exercise.file == file_name and is_named_for(file_name, exercise.id)
        places = [
            place
            for finding in exercise.findings
            for place in (*finding.places, finding.definition)
        ]
        files = [exercise.file, *(place.file for place in places if place)]
        # A module that a cell writes is named as if the notebook were its folder.
        return any(f"{file}/".startswith(f"{file_name}/") for file in files) or any(
            note.text.endswith(f"` from {file_name}.") for note in exercise.notes
        )

    return list(filter(holds, result.exercises))


def _by_cell(result: Result, file_name: str, cell_count: int) -> dict[int, _Feedback]:
    def cell_of(place: Place | None) -> int:
        if place and place.file == file_name and place.cell and 0 < place.cell <= cell_count:
            return place.cell
        return TOP

    feedback: dict[int, _Feedback] = defaultdict(_Feedback)
    for exercise in result.exercises:
        ours = exercise.file == file_name
        for finding in exercise.findings:
            # Of a traceback, the innermost frame is where the fault is.
            here = list(filter(cell_of, finding.places))
            marked = here if finding.evidence == "repair" else here[-1:]
            for line in marked:
                feedback[cell_of(line)].lines.append(line.line)
            place = next(filter(cell_of, [*marked, finding.definition]), None)
            if place or ours:
                feedback[cell_of(place)].findings.append(finding)
        for note in exercise.notes:
            # Exercises that share a notebook repeat its notes.
            if (ours or cell_of(note.place)) and note not in feedback[cell_of(note.place)].notes:
                feedback[cell_of(note.place)].notes.append(note)
    return feedback
