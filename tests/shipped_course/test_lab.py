"""The notebook lab, as a student fills it in: in a real kernel, in `grader check` and in grading."""

import json

import nbformat
import pytest

from grader.course.rubrics import read_rubrics
from grader.submission.files import Submission
from tests.authoring.commands import contents
from tests.authoring.lab import saved
from tests.shipped_course.shipped import COURSE, ROOT, lost
from tests.student.test_notebook import kernel_in

HANDOUT = ROOT / "exercises/edge_lab/edge_lab.ipynb"
LINES = "fig, ax = plt.subplots()\nax.plot(range(12), with_relu[5, :])\nax.plot(without_relu[5])\n"
ANSWERS = {
    "sizes": "shape_after_filter = shape_after_relu = 28, 48\n"
    "shape_after_pooling = (7, 12)\nshape_of_larger = (7, 15)",
    "pooling": "def block_means(values, size):\n    h, w = (n // size * size for n in values.shape)\n"
    "    return sum(values[i:h:size, j:w:size] for i in range(size) for j in range(size)) / size**2",
    "layer": "def edge_strength(image, kernel, size):\n"
    "    return block_means(apply_filter(image, kernel).clip(0), size)",
    "maps": "with_relu = edge_strength(street, edge_kernel, 4)\n"
    "without_relu = block_means(apply_filter(street, edge_kernel), 4)",
    "plot": LINES + "ax.set(xlabel='column', ylabel='mean')\nax.legend(['ReLU', 'none']);",
}


def filled(**changes):
    cells = nbformat.read(HANDOUT, 4).cells
    for cell in cells:
        if text := (ANSWERS | changes).get(cell.id):
            cell.source = f"# cell: {cell.id}\n{text}"
    return cells


def grade(judge, cells):
    submission = Submission("ada", {HANDOUT.name: saved(cells)})
    return judge.grade(submission, only=["edge_lab"]).result.exercises[0]


def test_right_work_earns_all_and_the_handout_nothing(grading, checking):
    result = grade(grading, filled())
    assert (result.score, result.max_score, result.findings, result.notes) == (16, 16, [], [])
    assert grade(checking, filled()).passed
    assert not grade(grading, json.loads(HANDOUT.read_text())["cells"]).attempted


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"sizes": ANSWERS["sizes"].replace("15", "16")}, {"test_shapes": 1}),
        ({"plot": LINES}, {"test_plot": 1}),
        ({"plot": ANSWERS["plot"].replace("[5, :]", "[1]")}, {"test_plot": 2}),
        ({"maps": ANSWERS["maps"] + " * 2"}, {"test_without_relu": 1}),
    ],
    ids=["a size", "no labels", "another row", "a wrong map, plotted"],
)  # fmt: skip
def test_a_fault_costs_only_its_own_points(changes, expected, grading):
    assert lost(grade(grading, filled(**changes))) == expected


def test_the_fence_vanishes_as_the_model_answer_says():
    names = {}
    exec(COURSE.exercises["edge_lab"].notebook.as_module("with_relu without_relu"), names)
    assert not names["without_relu"][5, 6:].any()
    assert names["with_relu"][5, 6:].min() > 0.2
    assert names["with_relu"].shape == (7, 12)


def test_the_rubric_adds_up_and_stays_private_with_the_model_answer():
    items = read_rubrics(COURSE, "edges")["why_relu"].items.values()
    assert (
        sum(item.points for item in items) == COURSE.config.assignments["edges"].manual["why_relu"]
    )
    [question] = COURSE.exercises["edge_lab"].questions
    handed_out = b"".join(contents(ROOT / "exercises").values())
    for secret in (question.model_answer[:40], *(item.text for item in items)):
        assert secret.encode() not in handed_out


@pytest.mark.slow
def test_the_notebook_alone_checks_itself_in_a_kernel(tmp_path):
    with kernel_in(tmp_path) as kernel:
        cells = {cell.id: cell.source for cell in filled() if cell.cell_type == "code"}
        shown = {name: kernel.run(text) for name, text in cells.items()}
        checks = [name for name in cells if name.startswith("check")]
        assert len(checks) == 5
        for name in checks:
            count = 2 if '"maps"' in cells[name] else 1
            assert f"{count} of {count} test" in shown[name], shown[name]
        assert "The public tests pass" in kernel.run("__import__('grader').hint()")
        kernel.run("# cell: plot\n" + LINES)
        kernel.run(cells["maps"])
        assert "Label both axes" in kernel.run(cells[checks[-1]])
        kernel.run("def edge_strength(image, kernel, size):\n    return block_means(apply_filter(image, kernel), size)")  # fmt: skip
        assert "leave out the ReLU" in kernel.run(cells[checks[2]])
        assert "Hint 1 of 2" in kernel.run("__import__('grader').hint()")
        kernel.run("# cell: street\n# locked cell\n" + ANSWERS["layer"])
        assert "is in a locked cell" in kernel.run(cells[checks[2]])
