"""What a student is told where grading's Python or libraries are not theirs."""

import json
import subprocess
import sys
import zipfile

import msgspec
import numpy as np
import pytest

from grader.authoring.versions import environment_of
from grader.course.course import load_course
from grader.course.environment import FILE_NAME
from grader.student.compatibility import compatibility_notes
from tests.student.handouts import DOUBLE, HALVE, set_up_of, write


@pytest.fixture(scope="module")
def here():
    return msgspec.json.encode(environment_of(["numpy"]))


def record(handout, here, *, python=None, numpy=None):
    """As if released on a machine without yaml."""
    environment = json.loads(here)
    del environment["modules"]["yaml"]
    environment["versions"]["python"] = python or environment["versions"]["python"]
    environment["modules"]["numpy"]["version"] = numpy or np.__version__
    write(handout / "exercises", {FILE_NAME: json.dumps(environment)})


def notes(handout, files):
    course = load_course(handout / "exercises")
    encoded = {name: text.encode() for name, text in files.items()}
    return [note.text for note in compatibility_notes(course, course.select(), encoded, handout)]


USES = "def double(x):\n    return yaml.load(x)\n"
IMPORTS = {
    "at the top": ("import yaml\n" + USES, True),
    "inside": ("def double(x):\n    from yaml import load\n    return load(x)\n", True),
    "star": ("from yaml import *\ndef double(x):\n    return load(x)\n", True),
    "through a value": (
        "import yaml as y\nN = y.load('2')\ndef double(x):\n    return N * x\n",
        True,
    ),
    "through a helper": ("import tools\ndef double(x):\n    return tools.read(x)\n", True),
    "helper, not that part": (
        "from tools import twice\ndef double(x):\n    return twice(x)\n",
        False,
    ),
    "not needed": ("import yaml\nyaml.dump(1)\ndef show():\n    yaml.dump(2)\n" + DOUBLE, False),
    "only an annotation": ("import yaml\ndef double(x: yaml.Node):\n    return 2 * x\n", False),
    "with a fallback": (
        "try:\n    import yaml\nexcept ImportError:\n    yaml = None\n" + USES,
        False,
    ),
    "grading has it": ("import rich, math\ndef double(x):\n    return rich, math\n", False),
}


@pytest.mark.parametrize(("code", "is_warned"), IMPORTS.values(), ids=IMPORTS)
def test_an_import_that_grading_lacks(handout, here, code, is_warned):
    record(handout, here)
    tools = "import yaml\ndef read(x):\n    return yaml.load(x)\ndef twice(x):\n    return 2 * x\n"
    found = notes(handout, {"scale.py": code, "tools.py": tools})
    assert [text.partition(",")[0] for text in found] == ["Grading has no `yaml`"] * is_warned


def test_without_a_record_only_the_courses_libraries_are_sure(handout):
    [text] = notes(
        handout, {"scale.py": "import numpy, yaml\ndef double(x):\n    return numpy, yaml\n"}
    )
    assert text.startswith("`yaml` is not among the course's libraries")


def test_a_difference_in_the_last_number_does_not_matter(handout, here):
    python = "{}.{}.99".format(*sys.version_info)
    record(handout, here, python=python, numpy=f"{np.__version__.rpartition('.')[0]}.99")
    assert notes(handout, {"scale.py": DOUBLE}) == []


@pytest.mark.parametrize("command", ["check", "submit"])
def test_the_commands_warn_and_still_succeed(handout, here, run, command):
    record(handout, here, python="3.99.0", numpy="1.2.3")
    code = "def double(x):\n    import yaml\n    return 2 * x\n" + HALVE
    write(handout / "exercises", {"scale/scale.py": code})
    ran = run(command, "-e", "scale")
    assert ran.status == 0
    for text in ("uses Python 3.99", "pip install numpy==1.2.3", "has no `yaml`", "line 2"):
        assert text in ran.text


def test_an_error_that_another_numpy_would_not_raise_is_explained(handout, run):
    gone = "concat" if np.__version__ < "2" else "product"
    code = f"import numpy as np\ndef double(x):\n    return np.{gone}(x)\n"
    write(handout / "exercises", {"scale/scale.py": code})
    assert "typical of code for another version of numpy" in run("check", "-e", "scale").text


def test_the_set_up_cell_tries_gradings_versions_and_then_any(tmp_path, here):
    pip = (
        "import sys\nprint(*sys.argv[3:], file=open('asked', 'a'))\nsys.exit('==' in str(sys.argv))"
    )
    write(tmp_path, {"pip.py": pip})
    zipfile.ZipFile(tmp_path / "rectify_grader-1-py3-none-any.whl", "w").close()
    cell = set_up_of("one", {FILE_NAME: here})
    subprocess.run([sys.executable, "-S", "-E", "-c", cell], cwd=tmp_path, check=True)
    first, second = (tmp_path / "asked").read_text().splitlines()
    assert first.startswith(f"numpy=={np.__version__}")
    assert second == "numpy"
