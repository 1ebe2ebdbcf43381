import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def test_the_guides_commands_work(tmp_path):
    guide = (ROOT / "docs/authoring.md").read_text(encoding="utf-8")
    script = ["set -e"]
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", guide, re.S | re.M):
        if language == "python":
            comment, _, code = block.partition("\n")
            block = f"cat > {comment.removeprefix('# ')} <<'END'\n{code}END"
        script.append(block)
    (tmp_path / "rectify").symlink_to(ROOT)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Verified 2 exercises." in done.stdout and "Practice score: 0 / 2" in done.stdout
    assert "def median" in (tmp_path / "handout/exercises/midpoint/midpoint.py").read_text()
    private = tmp_path / "private/exercises"
    assert (private / "relu/relu.ipynb").exists() and not (private / "center").exists()
