"""`train_relu_net` earns its marks by gradient descent, and in no other way."""

import pytest

from tests.shipped_course.shipped import grade, lost
from tests.shipped_course.trainers import DESCENTS, FORMULAS, trainer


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
