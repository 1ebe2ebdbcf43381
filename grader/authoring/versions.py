"""Find this machine's Python and libraries, so that students and graders install the same."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import msgspec

from grader.authoring.generated_files import Files, Generated
from grader.course.course import Course
from grader.course.environment import (
    FILE_NAME,
    RELEASED_NAME,
    Environment,
    Library,
    Versions,
    distributions,
    installed_version,
    providers,
    python_version,
    read_released,
    series,
)
from grader.course.exercise import PUBLIC_TESTS, Exercise
from grader.course.libraries import imports_of
from grader.files import write_atomically
from grader.submission.imports import modules_of
from grader.submission.source import Source
from grader.text import say, short_path

_PINS_HEADING = "# The versions that students have. `grader release` rewrites what follows.\n"
_PUBLISHED_VERSION = re.compile(r"[\d.]+(\.post\d+)?")


def environment_of(used: Sequence[str]) -> Environment:
    """Describe this machine. `used` are the modules whose libraries students install."""
    modules = {
        module: Library(name, version)
        for module in sorted(filter(str.isidentifier, providers()))
        for name in distributions([module])[:1]
        if (version := installed_version(name))
    }
    libraries = {name: installed_version(name) or "" for name in distributions(used)}
    return Environment(
        versions=Versions(python_version(), libraries),
        requirements=[line for pair in libraries.items() for line in _requirements(*pair)],
        standard_modules=sorted(sys.stdlib_module_names),
        modules=modules,
    )


def environment_file(environment: Environment) -> Files:
    return {FILE_NAME: Generated(msgspec.json.encode(environment) + b"\n")}


def used_modules(
    course: Course, exercises: Sequence[Exercise], also: Sequence[Path] = ()
) -> list[str]:
    """The modules whose libraries students must install, and those that `also` import."""
    imported = {name.partition(".")[0] for name in _imported(course, exercises, also)}
    # The grader comes with the handout, and says which pytest it works with.
    imported -= {"grader", "pytest"}
    public = (name for name in imported if not any(map(_is_private, distributions([name]))))
    return ["numpy", *course.config.libraries, *public]


def _imported(course: Course, exercises: Sequence[Exercise], also: Sequence[Path]) -> Iterator[str]:
    """The modules that the references and the public tests import."""
    paths = [*also, *course.folder.glob("public_*.py")]
    for exercise in exercises:
        folder = exercise.folder
        yield from (
            name
            for node in imports_of(exercise)
            for name in modules_of(node)
            if not exercise.supplies(name.partition(".")[0])
        )
        paths += [*folder.glob(PUBLIC_TESTS), *folder.glob("public_*.py")]
    for path in paths:
        source = Source.of_text(path.name, path.read_text(encoding="utf-8-sig", errors="replace"))
        for statement in source.parsed:
            yield from (name for node in statement.imports for name in modules_of(node))


def _is_private(name: str) -> bool:
    """Whether it came from a folder or a repository, so that pip could not fetch it by name."""
    distribution = metadata.distribution(name)
    # conda's packages name the folder in which they were built.
    is_from_conda = "conda" in (distribution.read_text("INSTALLER") or "")
    return distribution.read_text("direct_url.json") is not None and not is_from_conda


def _requirements(name: str, version: str) -> list[str]:
    """Requirement lines that pin the version on the Pythons that it supports, and on no others."""
    if not _PUBLISHED_VERSION.fullmatch(version):
        return [name]
    distribution = metadata.distribution(name)
    inside, outside = [], []
    oldest = re.search(r">=\s*3\.(\d+)", distribution.metadata.get_all("Requires-Python", [""])[0])
    if oldest and int(oldest[1]) > 11:
        inside.append(f'python_version >= "3.{oldest[1]}"')
        outside.append(f'python_version < "3.{oldest[1]}"')
    if "-none-any" not in (distribution.read_text("WHEEL") or ""):
        classifiers = " ".join(distribution.metadata.get_all("Classifier", []))
        minors = map(int, re.findall(r"Python :: 3\.(\d+)", classifiers))
        newest = max([sys.version_info.minor, *minors])
        inside.append(f'python_version <= "3.{newest}"')
        outside.append(f'python_version > "3.{newest}"')
    if not inside:
        return [f"{name}=={version}"]
    return [f"{name}=={version} ; {' and '.join(inside)}", f"{name} ; {' or '.join(outside)}"]


def pins(environment: Environment) -> str:
    """The end of the instructor's own requirements.txt."""
    return _PINS_HEADING + "".join(f"{line}\n" for line in environment.requirements)


def remember_release(course: Course, exercises: Sequence[Exercise], versions: Versions) -> None:
    """Record the students' versions in the course, for later batches and grading machines."""
    listed = ", ".join(f"{name} {version}" for name, version in versions.libraries.items())
    say(f"Students are told that grading uses Python {series(versions.python)}, {listed}.")
    released = read_released(course.folder) | {exercise.id: versions for exercise in exercises}
    encoded = msgspec.json.format(msgspec.json.encode(released, order="sorted")) + b"\n"
    path = course.folder / RELEASED_NAME
    try:
        if not path.exists() or path.read_bytes() != encoded:
            write_atomically(path, encoded)
            say(f"Noted that in {short_path(path)}. Commit it with the course.")
        _update_pins(course)
    except OSError as fault:
        say(f"That could not be noted in the course ({fault.strerror}), so no batch can check it.")


def _update_pins(course: Course) -> None:
    """Update the requirements.txt that `grader init` wrote, keeping the instructor's own lines."""
    path = course.folder.with_name("requirements.txt")
    with suppress(FileNotFoundError, UnicodeError):
        text = path.read_text(encoding="utf-8")
        if "vendor/rectify_grader-" not in text:
            return
        own, _, old = text.partition(_PINS_HEADING)
        environment = environment_of(used_modules(course, course.select()))
        pinned = {name.lower() for name in environment.versions.libraries}
        added = [line for line in old.splitlines() if _name_in(line) not in pinned]
        updated = "\n".join([own.rstrip("\n"), *filter(None, added), pins(environment)])
        if updated != text:
            write_atomically(path, updated)
            say(f"Updated the versions in {short_path(path)}.")


def _name_in(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower()
