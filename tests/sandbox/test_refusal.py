"""The commands on a kernel without Landlock, played by a seccomp filter on our own child."""

import subprocess
import sys

import pytest

from tests.tables import RIGHT, write_course

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the filter needs Linux")

WITHOUT_LANDLOCK = """
import errno, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)  # landlock_create_ruleset
rules.load()
from grader.cli import main
main()
"""


def test_only_the_users_own_code_runs_unconfined_unasked(tmp_path):
    def grader(*arguments):
        command = [sys.executable, "-P", "-c", WITHOUT_LANDLOCK, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    write_course(tmp_path)
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "a.py").write_text(RIGHT)
    for refused in (grader("grade", "class/a.py"), grader("batch", "class")):
        assert refused.returncode == 2
        assert "WSL 2" in refused.stderr and "--no-sandbox" in refused.stderr
    assert not [*tmp_path.rglob("result.json")]
    assert "a: 10 / 10" in grader("grade", "class/a.py", "--no-sandbox").stdout
    assert grader("check", "class/a.py").returncode == 0
