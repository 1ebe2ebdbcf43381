"""The commands on a kernel without Landlock, and without the right to change users."""

import subprocess
import sys

import pytest

from tests.sandbox.machines import on
from tests.tables import RIGHT, write_course

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the filter needs Linux")


def test_only_the_users_own_code_runs_unconfined_unasked(tmp_path):
    def grader(*arguments):
        command = on("no-sandbox", sys.executable, "-P", "-m", "grader", *arguments)
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    write_course(tmp_path)
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "a.py").write_text(RIGHT)
    for refused in (grader("grade", "class/a.py"), grader("batch", "class")):
        assert refused.returncode == 2
        assert "no Landlock" in refused.stderr and "root" in refused.stderr
        assert "WSL 2" in refused.stderr and "--no-sandbox" in refused.stderr
    assert not [*tmp_path.rglob("result.json")]
    assert "a: 10 / 10" in grader("grade", "class/a.py", "--no-sandbox").stdout
    assert grader("check", "class/a.py").returncode == 0
