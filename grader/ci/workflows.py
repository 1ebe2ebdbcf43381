"""The CI files that go into a students' repository and into a course's own.

Each job installs the repository's requirements.txt, which names its own copy of the grader.
"""

from pathlib import Path

_TEMPLATES = Path(__file__).with_name("templates")


def student_files() -> dict[str, str]:
    return {
        ".github/workflows/check.yml": _read("check.yml"),
        ".gitlab-ci.yml": _read("gitlab.yml"),
    }


def course_files() -> dict[str, str]:
    return {".github/workflows/pulls.yml": _read("pulls.yml")}


def _read(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")
