"""The cells of the notebook exercise that a master becomes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from grader.importing.model import Cell, solution_region
from grader.importing.otter.master import Master, MasterCell, Question
from grader.importing.otter.solutions import with_regions, without_ignored

_USES_OTTER = re.compile(
    r"^(# Initialize Otter|import otter|from otter import \w+|[%!]pip install (-\w+ )*otter\S*"
    r"|\w+ = otter\.Notebook\(.*\)|grader\.(check|check_all|export|to_pdf)\(.*\)"
    r"|otter\.\w*plugin\w*\(.*\))[ \t]*$\n?",
    re.MULTILINE,
)


def cells_of(master: Master, manual_points: dict[str, float], checks: set[str]) -> list[Cell]:
    """Each question in `checks` ends in a cell of its name, where Otter would check it."""
    last = {question.name: question for question in master.questions}
    cells: list[Cell] = []
    for part in master.parts:
        if isinstance(part, MasterCell):
            cells += _plain(master, part)
            continue
        if part.name in manual_points:
            # The check cell needs the question's own name.
            name = f"{part.name}_manual" if part.name in checks else part.name
            cells += _hand_graded(master, part, name, manual_points[part.name])
        else:
            cells += (new for cell in part.cells for new in _plain(master, cell))
        if part.name in checks and part is last[part.name]:
            cells.append(Cell("code", "", access="locked", name=part.name))
    return cells


def _plain(master: Master, cell: MasterCell) -> Iterator[Cell]:
    """The cell, unless nothing is left of it."""
    if cell.block == "tests":
        return
    if cell.kind == "code":
        variable, value = (
            master.setting("seed", "variable"),
            master.setting("seed", "student_value"),
        )
        own = replace(cell, text=_USES_OTTER.sub("", cell.text))
        text = with_regions(own, {variable: value} if variable else {})
    else:
        text = with_regions(cell, {}) if master.is_v0 else without_ignored(cell.text)
    if text.strip() or not cell.text.strip():
        is_private = _is_written_solution(cell)
        yield Cell(cell.kind, text, "private" if is_private else "given", original=cell.original)


def _is_written_solution(cell: MasterCell) -> bool:
    tags = cell.original.get("metadata", {}).get("tags", [])
    return cell.block == "solution" and cell.kind != "code" and "otter_include" not in tags


def _hand_graded(master: Master, question: Question, name: str, points: float) -> list[Cell]:
    """Students answer in the solution's code cells, in the prompt, or in a new Markdown cell."""
    cells: list[Cell] = []
    answers: list[Cell] = []
    written: list[str] = []
    for source in question.cells:
        for cell in _plain(master, source):
            if cell.access == "private":
                written.append(cell.text)
                if any(answer.kind == "markdown" for answer in answers):
                    continue
                answers.append(cell := Cell("markdown", ""))
            elif source.block == "prompt" or (source.block == "solution" and cell.kind == "code"):
                answers.append(cell)
            cells.append(cell)
    if not answers:
        cells.append(Cell("markdown", "", name=name, manual="task", points=points))
    for answer in answers:
        answer.name, answer.manual, answer.points = name, "answer", points
        if answer.kind == "markdown":
            region = solution_region("markdown", ["\n\n".join(written)], [])
            answer.text, written = f"{answer.text}\n\n{region}".lstrip(), []
    return cells
