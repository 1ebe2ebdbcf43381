"""One class in which each student passes one limit, graded under a cap on memory and time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from grader import limits
from tests.archives import zipped
from tests.tables import RIGHT, with_center, write_course

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox"),
]

CAP_KB = 2_000_000


def returning(body):
    return lambda: {"a.py": with_center(body)}


# What each hands in (a number is the size of an empty file), the score, and what the result says.
STUDENTS = {
    "file": (lambda: {"a.py": RIGHT, "b.ipynb": limits.FILE_BYTES + 1}, 10, "over 50 MB"),
    "submission": (lambda: {f"{n}.ipynb": 40 * limits.MB for n in range(3)}, 0, "over 100 MB"),
    "code": (lambda: {"a.py": RIGHT + "#" * limits.CODE_CHARACTERS}, 0, "over 1 MB"),
    "parsing": (lambda: {"a.py": "center = (\n" * 9000}, 0, "too many syntax errors"),
    "code_files": (lambda: {f"{n}.py": "" for n in range(limits.CODE_FILES + 1)}, 0, "500 code"),
    "entries": (lambda: {"a.zip": zipped({f"{n}.txt": "" for n in range(limits.ENTRIES + 1)})}, 0, "20,000"),
    "expansion": (lambda: {"a.zip": zipped({"a.py": bytes(60 * limits.MB)})}, 0, "would unpack"),
    "nesting": (lambda: {"a.zip": zipped({"a.zip": zipped({"a.zip": zipped({"a.zip": b""})})})}, 0, "nested"),
    "reply_bytes": (returning("return 'x' * 70_000_000"), 5, "far more data"),
    "reply_items": (returning("while True: os.write(3, b'[],' * 30000)"), 5, "far more data"),
    "depth": (returning("for _ in range(60): table = [table]\nreturn table"), 5, "where an array is expected"),
    "integer": (returning("return 1 << 300_000"), 5, "unreadable"),
    "memory": (returning("return bytes(2**31)"), 5, "out of memory"),
    "open_files": (returning("return [open(os.devnull) for _ in range(299)]"), 5, "Too many open files"),
    "output": (returning("print('x' * 10**7)\nreturn table - table.mean(0)"), 10, ""),
    "message": (returning("raise ValueError('x' * 10**7)"), 5, "ValueError"),
}  # fmt: skip


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("limits")
    write_course(root)
    for student, (make, _, _) in STUDENTS.items():
        folder = root / "class" / student
        folder.mkdir(parents=True)
        for name, content in make().items():
            with (folder / name).open("wb") as file:
                if isinstance(content, int):
                    file.truncate(content)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
    grader = Path(sys.executable).with_name("grader")
    capped = f'ulimit -v {CAP_KB} && exec "$0" batch class --jobs 1'
    subprocess.run(["sh", "-c", capped, grader], cwd=root, check=True, timeout=120)
    return root / "results" / "students"


def test_each_limit_is_refused_with_its_cause(results):
    for student, (_, score, cause) in STUDENTS.items():
        text = (results / student / "result.json").read_text()
        assert json.loads(text)["score"] == score, student
        assert cause in text, student
        assert len(text) < 20_000, student
