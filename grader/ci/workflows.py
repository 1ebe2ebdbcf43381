"""The CI files that go into a students' repository and into a course's own.

Each job installs the repository's requirements.txt, which names its own copy of the grader,
under the version of Python that wrote the job.
"""

from pathlib import Path

from grader.course.environment import python_version, series

_TEMPLATES = Path(__file__).with_name("templates")


def student_files() -> dict[str, str]:
    return {
        ".github/workflows/check.yml": _read("check.yml"),
        ".gitlab-ci.yml": _read("gitlab.yml"),
    }


def course_files() -> dict[str, str]:
    return {".github/workflows/pulls.yml": _read("pulls.yml")}


def _read(name: str) -> str:
    text = (_TEMPLATES / name).read_text(encoding="utf-8")
    return text.replace("PYTHON_VERSION", series(python_version()))
