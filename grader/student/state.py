"""The little that the student's commands remember. All of it may be deleted at any time."""

import os
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from grader.course.course import Course
from grader.files import write_atomically

T = TypeVar("T")

STATE_FOLDER = ".grader"


def _state_folder(course: Course) -> Path:
    """A folder in the handout, or in the home folder if the handout is read-only."""
    if os.access(course.folder, os.W_OK):
        return course.folder / STATE_FOLDER
    return Path.home() / STATE_FOLDER / f"{zlib.crc32(bytes(course.folder)):x}"


def make_state_folder(course: Course) -> Path:
    folder = _state_folder(course)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder


def recall(course: Course, name: str, shape: type[T]) -> T | None:
    try:
        saved = (_state_folder(course) / f"{name}.json").read_bytes()
        return msgspec.json.decode(saved, type=shape)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def remember(course: Course, name: str, value: object) -> None:
    write_atomically(make_state_folder(course) / f"{name}.json", msgspec.json.encode(value))
