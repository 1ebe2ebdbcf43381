"""`grader init` and `grader new`."""

import keyword
import re
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import tomlkit

from grader.authoring.build import build
from grader.authoring.edition import require_full
from grader.authoring.generated_files import below, of_texts, write_into
from grader.authoring.templates import rendered
from grader.authoring.versions import environment_of, pins
from grader.authoring.wheel import wheel_file
from grader.ci.workflows import course_files
from grader.course.config import Config, read_toml
from grader.course.course import CONFIG_NAME, FULL_FOLDER, PUBLIC_FOLDER, Course, load_course
from grader.errors import UsageError
from grader.files import write_atomically
from grader.text import say, short_path

_WORKED_EXERCISE = "center"
# A student's file of such a name would hide the module from their own code, and from Jupyter.
TAKEN_IDS = {
    *sys.stdlib_module_names,
    "alternatives",
    "conftest",
    "grader",
    "mistakes",
    "numpy",
    "pytest",
}


def start_course(folder: Path) -> None:
    for taken in (folder / FULL_FOLDER, folder / PUBLIC_FOLDER):
        if taken.exists() and any(taken.iterdir()):
            raise UsageError(f"{taken} already exists. Choose another folder, or use `grader new`.")
    files = wheel_file(for_students=False)
    [wheel], name = files, _WORKED_EXERCISE
    files |= below(f"{FULL_FOLDER}/{name}", rendered("worked", id=name))
    title, seed = title_of(folder.name), secrets.token_hex(16)
    environment = environment_of(["numpy"])
    files |= rendered(
        "course", id=name, title=title, seed=seed, wheel=wheel, pins=pins(environment)
    )
    files |= of_texts(course_files())
    for present in [path for path in files if (folder / path).exists()]:
        del files[present]
        say(f"Kept {short_path(folder / present)}, which was there already.")
    write_into(folder, files)
    course = load_course(folder / FULL_FOLDER)
    build(course, course.select(), overwrite=False)
    say(
        f"Started a course in {short_path(folder)}. "
        "Keep it private: it holds solutions and the seed."
    )
    say(f"Read {short_path(course.folder / name)}, then add an exercise with `grader new ID`.")


def start_exercise(folder: Path, name: str, assignment: str | None, *, notebook: bool) -> None:
    config = read_toml(folder / CONFIG_NAME, Config)
    require_full(Course(folder, config))
    _check_id(name, config)
    if any(
        other.name.lower() == name.lower() and any(other.iterdir()) for other in folder.glob("*/")
    ):
        raise UsageError(f"{folder / name} already exists. Choose another id.")
    template = "notebook" if notebook else "exercise"
    write_into(folder / name, rendered(template, id=name, title=title_of(name)))
    # A written answer has its points in an assignment.
    manual = {f"{name}_why": 1} if notebook else {}
    _add_to_config(folder / CONFIG_NAME, name, assignment or (name if manual else None), manual)
    # Faults elsewhere in the course can wait for the author's own build.
    with suppress(UsageError):
        course = load_course(folder)
        build(course, course.select(ids=[name]), overwrite=False)
    say(
        f"Started {short_path(folder / name)}. "
        "Edit it, then run `grader build` and `grader verify`."
    )


def _check_id(name: str, config: Config) -> None:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise UsageError(
            f"`{name}` is no valid id. Use a Python name of letters, digits and underscores that "
            "begins with a letter, such as `word_count`."
        )
    libraries = (library.partition(".")[0] for library in config.libraries)
    if name.lower() in {*TAKEN_IDS, *libraries} or name.startswith(("test_", "public_")):
        raise UsageError(f"`{name}.py` would clash with another module. Try `my_{name}`.")


def _add_to_config(path: Path, name: str, assignment: str | None, manual: dict[str, int]) -> None:
    """List the exercise in course.toml, keeping the author's comments and layout."""
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
    lists = [document.setdefault("exercises", [])]
    if assignment:
        assignments = document.setdefault("assignments", tomlkit.table(is_super_table=True))
        lists.append(assignments.setdefault(assignment, {}).setdefault("exercises", []))
        if manual:
            assignments[assignment].setdefault("manual", tomlkit.inline_table()).update(manual)
    for listed in (ids for ids in lists if name not in ids):
        listed.append(name)
    write_atomically(path, tomlkit.dumps(document).encode(errors="surrogateescape"))


def title_of(name: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", name)) or "course"
    return words[0].upper() + words[1:]
