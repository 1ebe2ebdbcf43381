"""The CI files that go into a students' repository and into a course's own."""

from pathlib import Path

# Each job installs the one wheel in this folder, so it runs the grader that made the repository.
WHEEL_FOLDER = ".grader"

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
