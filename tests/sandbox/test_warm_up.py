"""Libraries that the fork server has loaded and used give what they give in a new interpreter."""

import ast
import os
import subprocess
import sys
from contextlib import closing

import pytest

from grader.course.course import load_course
from grader.course.libraries import libraries_of
from grader.sandbox.backends.choose import open_backend
from grader.sandbox.protocol import Settings
from grader.submission.finder import is_library
from tests.sandbox.guests import LIMITS, run
from tests.tables import write_course

PLOTS = """
import hashlib, io
import matplotlib.pyplot as plt, pandas as pd
before = plt.get_fignums(), repr(plt.rcParams), pd.get_option("display.max_rows")
frame = pd.read_csv(io.StringIO("day,rain\\n2026-01-01,1.5\\n2026-01-02,3"), parse_dates=["day"])
axes = frame.plot(x="day", y="rain", title="Rain")
plt.tight_layout()
plt.savefig(picture := io.BytesIO(), format="raw")
result = before, axes.figure.number, repr(frame), hashlib.sha256(picture.getvalue()).hexdigest()
"""
TRAINING = """
import torch
model = torch.nn.Linear(2, 1)
optimizer = torch.optim.Adam(model.parameters())
model(torch.ones(2)).sum().backward()
optimizer.step()
result = model.weight.tolist()
"""


def preloaded_for(folder, source):
    course = load_course(write_course(folder, tables=source))
    return libraries_of(course.select())


@pytest.mark.parametrize(
    ("source", "has_optimizer"),
    [
        ("import torch as t\nt.optim.SGD", True),
        ("from torch.optim import SGD", True),
        ("import torch\ntorch.ones(1).optim", False),
    ],
)
def test_what_an_optimizer_imports_is_loaded_only_for_its_users(tmp_path, source, has_optimizer):
    if not is_library("torch"):
        pytest.skip("torch is not installed")
    assert ("torch._dynamo" in preloaded_for(tmp_path, source)) == has_optimizer


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")
@pytest.mark.parametrize(
    ("library", "source", "loaded_late"),
    [("matplotlib", PLOTS, "pandas.plotting._matplotlib"), ("torch", TRAINING, "torch._dynamo")],
    ids=["plots", "training"],
)
def test_results_are_those_of_plain_python(tmp_path, library, source, loaded_late):
    if not is_library(library):
        pytest.skip(f"{library} is not installed")
    seeded = source.replace("import torch", "import torch; torch.manual_seed(0)")  # as a guest is
    command = [sys.executable, "-c", f"{seeded}\nprint(repr(result))"]
    variables = os.environ | {"MPLBACKEND": "Agg"}
    plain = subprocess.run(command, env=variables, capture_output=True, check=True, timeout=200)
    settings = Settings([], LIMITS, preloaded_for(tmp_path, source))
    with closing(open_backend(settings, confined=True)) as backend:
        assert run(backend, f"result = {loaded_late!r} in sys.modules")
        results = [run(backend, source) for _ in range(2)]
    assert results == [ast.literal_eval(plain.stdout.decode())] * 2
