"""What the course says of each hand-graded part: the prompt and the model answer."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from grader import limits
from grader.course.exercise import Exercise
from grader.course.notebook import AuthorsNotebook
from grader.course.saved_answer import attached_pictures, picture_of, picture_paths, saved_answer
from grader.errors import GraderError, UsageError
from grader.results import Answer


class Question(Struct, frozen=True):
    exercise: str
    prompt: str
    # With the outputs that the author's notebook was saved with.
    model: Answer
    # The course's pictures that it shows: by name, then by media type, in base64.
    pictures: dict[str, dict[str, str]] = {}
    # Whether it is about the exercise's code as a whole.
    is_about_code: bool = False


def questions_of(exercises: Sequence[Exercise], parts: Collection[str]) -> dict[str, Question]:
    """By part, for those that a notebook asks or that are named after an exercise."""
    about_code: dict[str, Question] = {}
    asked: dict[str, Question] = {}
    # The longest id comes last, so that `relu_variants_style` is not about `relu`.
    for exercise in sorted(exercises, key=lambda exercise: len(exercise.id)) if parts else ():
        with suppress(GraderError, UsageError):  # reported when that exercise is graded
            if exercise.notebook:
                asked |= _asked_in(exercise, exercise.notebook)
            for part in parts:
                if re.match(rf"{re.escape(exercise.id)}($|[-_. ])", part, re.IGNORECASE):
                    about_code[part] = _about_code(part, exercise)
    return about_code | asked


def _asked_in(exercise: Exercise, notebook: AuthorsNotebook) -> Iterator[tuple[str, Question]]:
    for asked in notebook.questions:
        cells = [cell.saved for cell in notebook.code if cell.marks.get("answer") == asked.name]
        model = saved_answer(asked.name, asked.model_answer, asked.is_code, cells)
        text = f"{asked.prompt}\n{asked.model_answer}"
        pictures = dict(_files_in(text, exercise.folder))
        # Jupyter calls every pasted picture image.png, so only the question's own cells count.
        for cell in notebook.handed_out:
            if asked.name in cell.names or cell.handed_out == asked.prompt:
                pictures = dict(attached_pictures(cell.saved)) | pictures
        yield asked.name, Question(exercise.id, asked.prompt, model, pictures)


def _about_code(part: str, exercise: Exercise) -> Question:
    prompt = exercise.outline.lesson
    reference = "" if exercise.notebook else _without_docstring(exercise.source)
    model = saved_answer(part, reference, True, [])
    return Question(exercise.id, prompt, model, is_about_code=True)


def _without_docstring(source: str) -> str:
    module = ast.parse(source)
    end = module.body[0].end_lineno if ast.get_docstring(module) else 0
    return "\n".join(source.split("\n")[end:]).strip()


def _files_in(markdown: str, folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    for path in picture_paths(markdown):
        with suppress(OSError, ValueError):
            if (folder / path).stat().st_size <= limits.ANSWER_PICTURE_BYTES:
                yield path, picture_of(path, (folder / path).read_bytes())
