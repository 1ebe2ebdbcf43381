"""`grader export gradescope`: write the zip that an instructor uploads."""

import tempfile
import tomllib
import zipfile
from pathlib import Path

import msgspec

from grader.authoring.generated_files import plain
from grader.authoring.wheel import wheel_file
from grader.batch.dependencies import CourseFiles
from grader.course.course import CONFIG_NAME, FULL_FOLDER, PUBLIC_FOLDER, Course
from grader.course.environment import RELEASED_NAME
from grader.errors import UsageError
from grader.files import replacing
from grader.gradescope.autograder import SETTINGS_NAME, Autograder, Settings
from grader.gradescope.libraries import library_files
from grader.judge.judge import require_secrets
from grader.report.wording import number
from grader.text import count, say, short_path

_SCRIPTS = ("setup.sh", "run_autograder")
# Gradescope's smallest container, and the part of it that the grader leaves to student code.
_CONTAINER_MB, _GUEST_MB = 768, 512


def export_autograder(course: Course, assignment: str | None, path: Path) -> None:
    require_secrets(course)
    if assignment is None and (names := course.config.assignments):
        raise UsageError(f"Name the assignment with -a. Choose from: {', '.join(names)}.")
    _check_path(course, path)
    settings = Settings(assignment, course.seed, _memory_mb(course))
    files = _files(course, settings, path)
    points = _try_out(files)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # without a date, so that equal courses give equal zips
            entry.create_system = 3
            entry.external_attr = (0o100755 if name in _SCRIPTS else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    exercises = count(len(course.select(assignment)), "exercise")
    say(f"Wrote {short_path(path)}, with {exercises}. It holds the solutions, so keep it private.")
    say(f"In Gradescope, set Autograder Points to {number(points)}, and upload it as it is.")
    if assignment and (manual := course.config.assignments[assignment].manual):
        parts = ", ".join(f"{name} ({most:g})" for name, most in manual.items())
        say(f"Enable Manual Grading there, with a question for each of: {parts}.")
    if (needed := settings.memory_mb + _CONTAINER_MB - _GUEST_MB) > _CONTAINER_MB:
        say(f"For the course's `memory_mb`, choose a container with at least {needed} MB.")


def _check_path(course: Course, path: Path) -> None:
    if path.suffix.lower() != ".zip" or path.is_dir():
        raise UsageError(f"{path} is no name for a zip. Use one like autograder.zip.")
    for part in (course.folder, course.folder.with_name(PUBLIC_FOLDER)):
        # In either, it could be handed out with an exercise.
        if path.resolve().is_relative_to(part) and path.resolve().parent != course.folder:
            raise UsageError(f"{part} is part of the course. Write the zip outside it.")
    if path.exists() and not _is_an_autograder(path):
        raise UsageError(f"{path} exists, and is no autograder. Remove it, or use another name.")


def _is_an_autograder(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return not path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return "run_autograder" in archive.namelist()


def _memory_mb(course: Course) -> int:
    """The usual limit does not fit the container, but one that the course sets is kept."""
    written = tomllib.loads((course.folder / CONFIG_NAME).read_text("utf-8-sig", "replace"))
    return course.config.limits.memory_mb if "memory_mb" in written.get("limits", {}) else _GUEST_MB


def _files(course: Course, settings: Settings, path: Path) -> dict[str, bytes]:
    exercises = course.select(settings.assignment)
    ids = [exercise.id for exercise in exercises]
    course_files = CourseFiles(course, [path])
    shipped = course_files.to_ship(ids)
    if (released := course.folder / RELEASED_NAME).exists():
        shipped[RELEASED_NAME] = released.read_bytes()
    code = [course.folder / name for name in course_files.needed_by(ids) if name.endswith(".py")]
    [(wheel, built)] = wheel_file(for_students=True).items()
    scripts = Path(__file__).with_name("scripts")
    return {
        **{name: plain((scripts / name).read_bytes()) for name in _SCRIPTS},
        SETTINGS_NAME: msgspec.json.encode(settings),
        wheel: built.content,
        **{
            name: text.encode()
            for name, text in library_files(course, exercises, code, wheel).items()
        },
        **{f"{FULL_FOLDER}/{name}": content for name, content in shipped.items()},
    }


def _try_out(files: dict[str, bytes]) -> float:
    """Run the tests from the zip's own files, so that one that is missing shows now."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        return Autograder(Path(folder)).try_out(sandbox=None)
