import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement

from tests.authoring.commands import contents, grader, substitute, write

pytestmark = pytest.mark.slow

STUB = "exercises/center/center.py"


@pytest.fixture(scope="module")
def released(started, tmp_path_factory):
    """A course of two exercises, and beside it a handout of the first."""
    top = tmp_path_factory.mktemp("released")
    course = shutil.copytree(started, top / "course")
    grader("new", "spread", "--course", course)
    write(course, {STUB: "# the author's own attempt"})
    grader("release", top / "handout", "-a", "first", "--course", course)
    return top


def test_a_handout_has_the_chosen_exercises_and_nothing_secret(released):
    files = contents(released / "handout")
    assert {"README.md", ".github/workflows/check.yml", STUB} <= set(files)
    [wheel] = released.glob("handout/vendor/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    assert not any("spread" in name for name in files)
    assert not any("hidden" in name for name in files | packed)
    seed = (released / "course/solutions/course.toml").read_text().split('"')[3]
    everything = b"".join((files | packed).values())
    for secret in (seed, "table.mean(axis=0)", "def any_tables", "own attempt"):
        assert secret.encode() not in everything


def test_the_handouts_own_grader_checks_work(released, tmp_path):
    handout = shutil.copytree(released / "handout", tmp_path / "handout")
    install = ["install", "-q", "--no-index", "--no-deps", "--no-compile", "-t", tmp_path / "lib"]
    wheel = (handout / "requirements.txt").read_text().splitlines()[0]
    subprocess.run([sys.executable, "-m", "pip", *install, wheel], cwd=handout, check=True)
    substitute(handout / STUB, "raise NotImplementedError", "return table - table.mean()")
    # With -S, the dependencies are found but an editable install of the checkout is not.
    path = os.pathsep.join([str(tmp_path / "lib"), sysconfig.get_path("purelib")])
    done = subprocess.run(
        [sys.executable, "-S", "-m", "grader", "check"],
        cwd=handout,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 1 and "the mean of the whole table" in done.stdout, done.stderr


def test_a_second_release_adds_and_keeps_edits(released, tmp_path):
    handout = shutil.copytree(released / "handout", tmp_path / "handout")
    shutil.copy(released / "course/solutions/center/center.py", handout / STUB)
    before = (handout / STUB).read_bytes()
    printed = grader("release", handout, "-e", "spread", "--course", released / "course", status=2)
    assert (handout / STUB).read_bytes() == before
    assert (handout / "exercises/center/test_public.py").exists()
    assert (handout / "exercises/spread/spread.ipynb").exists()
    assert "center.py: it was edited" in printed and "do not hand it out" in printed


def test_a_leak_stops_the_release(course, tmp_path):
    write(course, {"solutions/center/data/a.txt": (course / "solutions/course.toml").read_text()})
    printed = grader("release", tmp_path / "handout", "--course", course, status=2)
    assert "solutions/center/data/a.txt:3: Students would get the secret seed" in printed
    assert not (tmp_path / "handout").exists()


@pytest.mark.parametrize("folder", [".", "..", "solutions/out", "exercises"])
def test_a_handout_never_mixes_with_the_course(course, folder):
    before = contents(course.parent)
    grader("release", course / folder, "--course", course, status=2)
    assert contents(course.parent) == before


def pinned(requirements, python):
    """What the file installs under that Python, but for the grader."""
    lines = [line for line in requirements.read_text().splitlines() if line[0].isalpha()]
    parsed = map(Requirement, lines)
    chosen = (
        requirement
        for requirement in parsed
        if not requirement.marker or requirement.marker.evaluate({"python_version": python})
    )
    return [f"{requirement.name}{requirement.specifier}" for requirement in chosen]


def test_students_and_graders_install_the_versions_of_the_release(course, tmp_path):
    substitute(course / "solutions/course.toml", "libraries = []", 'libraries = ["yaml"]')
    substitute(
        course / "solutions/center/center.py", "    return", "    import dateutil.tz\n    return"
    )
    with (course / "requirements.txt").open("a") as requirements:
        requirements.write("tqdm\n")
    grader("release", tmp_path / "handout", "--course", course)
    python = "{}.{}".format(*sys.version_info)
    exact = [f"{name}=={version(name)}" for name in ("PyYAML", "numpy", "python-dateutil")]
    assert pinned(tmp_path / "handout/requirements.txt", python) == exact
    assert pinned(course / "requirements.txt", python) == ["tqdm", *exact]
    assert pinned(tmp_path / "handout/requirements.txt", "3.99") == ["PyYAML", "numpy", exact[2]]
    assert (
        f'python-version: "{python}"'
        in (tmp_path / "handout/.github/workflows/check.yml").read_text()
    )
    recorded = json.loads((tmp_path / "handout/exercises/grading-environment.json").read_bytes())
    assert recorded["modules"]["yaml"] == {"name": "PyYAML", "version": version("PyYAML")}
    assert version("numpy").encode() not in b"".join(contents(course / "exercises").values())

    write(tmp_path, {"class/ada.py": "def center(table): return table - table.mean(axis=0)"})
    batch = ("batch", tmp_path / "class", "--course", course, "--out", tmp_path / "out")
    assert "released with" not in grader(*batch)
    substitute(course / "solutions/released-versions.json", version("numpy"), "1.2.3")
    assert "pip install numpy==1.2.3" in " ".join(grader(*batch).split())
