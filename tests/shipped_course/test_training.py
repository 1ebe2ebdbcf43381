"""`train_relu_net` earns its marks by gradient descent, and in no other way."""

import pytest

from tests.shipped_course.shipped import ROOT, grade, lost
from tests.shipped_course.trainers import DESCENTS, FORMULAS, trainer
from tests.student.test_notebook import code_cells, kernel_in


def mostly_slow(names, *quick):
    return [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("name", mostly_slow(DESCENTS, "momentum", "minibatches", "own start"))
def test_a_descent_keeps_its_marks(name, grading):
    result = grade(grading, "training", trainer(DESCENTS[name]))
    assert (result.score, result.findings) == (20, [])


@pytest.mark.parametrize(
    "name", mostly_slow(FORMULAS, "lstsq", "normal equations", "joined points")
)
def test_a_formula_loses_them_and_check_says_so(name, grading, checking):
    code = trainer(FORMULAS[name])
    result = grade(grading, "training", code)
    assert lost(result)["test_training"] == 9
    assert result.score >= 10
    [test] = [test for test in result.tests if test.id.endswith("hidden.py::test_training")]
    assert "flat line" not in test.reason  # the fit itself is close
    assert not grade(checking, "training", code).passed


@pytest.mark.slow
def test_the_check_cell_tells_them_apart_too(tmp_path):
    set_up, *_, check = code_cells(ROOT / "exercises/training/training.ipynb")
    with kernel_in(tmp_path) as kernel:
        kernel.run(set_up)
        kernel.run(trainer(FORMULAS["lstsq"]))
        assert "not allowed here" in kernel.run(check)
        kernel.run(trainer(DESCENTS["inline gradients"]))
        assert "4 of 4 tests passed" in kernel.run(check)
