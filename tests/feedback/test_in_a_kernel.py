"""The search and the hints in a running notebook."""

import shutil

import pytest

from tests.student.handouts import DOUBLE, HALVE, built_course
from tests.student.test_notebook import code_cells, kernel_in

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["forked", "in process"])
def kernel(request, tmp_path_factory):
    folder = shutil.copytree(
        built_course(tmp_path_factory) / "exercises", tmp_path_factory.mktemp("k") / "exercises"
    )
    with kernel_in(folder / "scale") as running:
        if request.param == "in process":
            running.run("import os, random, tempfile; del os.fork")
        running.run(code_cells(folder / "scale/scale.ipynb")[0])
        running.run(DOUBLE + HALVE)
        yield running


def test_the_line_is_proven_and_the_kernel_keeps_its_code_and_data(kernel):
    kernel.run("STEPS = [2, 2]")
    kernel.run("\ndef halve(x):\n    steps = list(STEPS)\n    return x // steps.pop()")
    cell, shown = kernel.count, kernel.check()
    assert "uses the wrong kind of division" in shown
    assert f"cell [{cell}], line 4" in shown
    assert kernel.run("print(STEPS, halve(5))") == "[2, 2] 2"


def test_a_hint_is_about_the_notebooks_exercise(kernel):
    kernel.run("def halve(x):\n    return x")
    assert "Divide." in kernel.run("import grader; grader.hint()")
    assert "has no `total`" in kernel.run("grader.hint('total')")
