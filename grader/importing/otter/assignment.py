"""One master as an assignment of one notebook."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from grader.errors import UsageError
from grader.importing.code import Code, Import
from grader.importing.model import Assignment, Notebook, Remark, Test
from grader.importing.nbgrader.cells import language_of
from grader.importing.otter import output_checks
from grader.importing.otter.cases import Case, read_cases, stated_points, tests_of
from grader.importing.otter.cells import cells_of
from grader.importing.otter.display_options import DisplayOptions
from grader.importing.otter.files import add_files
from grader.importing.otter.master import Master, parse_master
from grader.text import some

_NOT_CARRIED = {
    ("plugins",): "Its plugins are not run.",
    ("generate", "plugins"): "Its plugins are not run.",
    ("generate", "score_threshold"): "`score_threshold` is not applied: scores stay points.",
    ("generate", "grade_from_log"): "`grade_from_log` is not applied: the notebook is run.",
}


def read_assignment(path: Path, content: dict[str, Any], remarks: list[Remark]) -> Assignment:
    def remark(text: str, question: str = "") -> None:
        remarks.append(Remark(path, question, text))

    if "python" not in (language := language_of(content)).lower():
        raise UsageError(f"It is written in {language}, and only Python can be graded.")
    master = parse_master(path, content)
    is_cleared = not any(cell.get("outputs") for cell in content["cells"])
    display = DisplayOptions(master)
    # As in Otter, questions of the same name are one, with the settings of the last.
    cases: dict[str, list[Case]] = {}
    for question in master.questions:
        cells = [cell for cell in question.block("tests") if cell.kind == "code" and cell.text]
        cases.setdefault(question.name, []).extend(read_cases(master, cells, display, is_cleared))
    tests: list[Test] = []
    manual_points = {}
    for name, question in {question.name: question for question in master.questions}.items():
        note = partial(remark, question=name)
        tests += (own := tests_of(question, cases[name], note) if cases[name] else [])
        points = stated_points(question, len(cases[name]) or 1)
        if question.is_manual or (points and not own):
            manual_points[name] = round(max(0, (points or 0) - sum(t.points for t in own)), 6)
        if points and not own and not question.is_manual:
            note("It has points but no tests, so it is graded by hand.")
    if unpriced := [name for name, points in manual_points.items() if not points]:
        remark(
            f"No points are left for grading {some(unpriced)} by hand. To give some, name them "
            f'in the assignment\'s `manual`, as in `manual = {{"{unpriced[0]}" = 2}}`.'
        )

    cells_out = cells_of(master, manual_points, {test.after for test in tests})
    metadata = {key: value for key, value in content.get("metadata", {}).items() if key != "otter"}
    notebook = Notebook(path, cells_out, tests, settings=_seeds(master), metadata=metadata)
    _accept_late_answers(notebook)
    add_files(master, notebook, remark)
    if any("from output_checks import" in test.code for test in tests):
        notebook.files["output_checks.py"] = Path(output_checks.__file__)
    _remark_on_losses(master, cases, remark)
    assignment = Assignment(str(master.setting("name") or path.stem), [notebook])
    if isinstance(total := master.setting("generate", "points_possible"), int | float):
        # Otter scales only what it grades itself.
        assignment.total = total + sum(manual_points.values())
    return assignment


def _accept_late_answers(notebook: Notebook) -> None:
    """Otter grades at each check cell, but at the end if the student renamed the notebook.

    So the end counts too, unless it would show what a later cell of the master put there.
    """
    bound_after: dict[str, set[str]] = {}
    bound: set[str] = set()
    for cell in reversed(notebook.cells):
        bound_after[cell.name] = bound
        uses = Code.or_empty(cell.text).uses if cell.kind == "code" else []
        bound = bound | {use.name for use in uses if use.binds and not isinstance(use.node, Import)}
    for test in notebook.tests:
        test.or_end = Code.or_empty(test.code).needs.isdisjoint(bound_after[test.after])


def _seeds(master: Master) -> dict[str, Any]:
    variable, value = master.setting("seed", "variable"), master.setting("seed", "autograder_value")
    if not variable:
        variable = master.setting("generate", "seed_variable")
        value = master.setting("generate", "seed")
    if value is None:
        value = master.setting("seed")  # where the oldest masters have it
    if not isinstance(value, int):
        return {}
    if variable:
        return {"seed_variable": {"name": str(variable), "value": value}}
    return {"random_seed": value}


def _remark_on_losses(
    master: Master, cases: dict[str, list[Case]], remark: Callable[[str], None]
) -> None:
    for keys, text in _NOT_CARRIED.items():
        if master.setting(*keys):
            remark(text)
    if cleared := [name for name, own in cases.items() if any(case.is_cleared for case in own)]:
        remark(
            f"Tests of {some(cleared)} have no saved output. "
            "A condition must be true, and any other value must be the reference's."
        )
    if any(case.success_message for own in cases.values() for case in own):
        remark("Success messages are not shown to students. They stand in the tests as comments.")
