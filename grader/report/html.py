"""A result as HTML that needs no script and no other file."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import msgspec
from markupsafe import Markup

from grader.report.handed_in import HandedIn
from grader.report.jinja import environment
from grader.report.json import compact_json
from grader.results import ExerciseResult, Graded, Note, Result

_CACHED_SECTIONS = 128
_decode_section = msgspec.json.Decoder(tuple[ExerciseResult, list[Note]]).decode


def render_report(result: Result) -> str:
    """The student's page."""
    return environment().get_template("report.html").render(result=result, section=_section)


def render_fragment(result: Result) -> str:
    """The result for a notebook's output cell. Its styles reach nothing outside it."""
    return environment().get_template("fragment.html").render(result=result)


def render_staff(
    graded: Graded,
    handed_in: HandedIn | None = None,
    *,
    student_files: Collection[str] = (),
    in_batch: bool = False,
) -> str:
    """The student's page, and what they may not see: hidden inputs, output, the files' code.

    It links to those `student_files` that are pages, and `in_batch` to the overview.
    """
    return (
        environment()
        .get_template("staff.html")
        .render(
            result=graded.result,
            staff=graded.staff,
            section=_section,
            handed_in=handed_in or HandedIn([], {}),
            pages=[name for name in student_files if name.endswith(".html")],
            in_batch=in_batch,
        )
    )


def _section(exercise: ExerciseResult, notes: list[Note]) -> Markup:
    return _render_section(compact_json((exercise, notes)))


@lru_cache(_CACHED_SECTIONS)
def _render_section(encoded: bytes) -> Markup:
    """Cached: an exercise's section is on both of a student's pages, and many students share it."""
    macros: Any = environment().get_template("result.html").module
    return Markup(macros.exercise(*_decode_section(encoded), anchored=True))
