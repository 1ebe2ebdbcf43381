"""nbconvert, set up to render cells with feedback under them."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from markupsafe import Markup
from nbconvert.exporters import TemplateExporter
from nbconvert.filters import Highlight2HTML
from nbformat import from_dict

from grader.report.jinja import TEMPLATES
from grader.report.notebook import sanitize
from grader.report.notebook.cells import Json


class Margin(NamedTuple):
    """What goes with one cell."""

    html: str = ""
    marked_lines: tuple[int, ...] = ()


def export(cells: list[Json], margins: Mapping[int, Margin]) -> Markup:
    """The cells as HTML. `margins` is by cell number, from 1."""
    numbered = [
        {**cell, "metadata": {"number": number, **margins.get(number, Margin())._asdict()}}
        for number, cell in enumerate(cells, 1)
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": numbered}
    html, _ = _exporter().from_notebook_node(from_dict(notebook))  # type: ignore[no-untyped-call]
    return Markup(html)


def _highlight(source: str, marked_lines: list[int]) -> str:
    options = {"linenos": "inline", "hl_lines": marked_lines}
    highlighter = Highlight2HTML("python", extra_formatter_options=options)  # type: ignore[no-untyped-call]
    # Pygments drops leading empty lines, which would shift the numbers.
    return str(highlighter(f" {source}" if source.startswith(("\n", "\r")) else source))


@cache
def _exporter() -> TemplateExporter:
    return TemplateExporter(  # type: ignore[no-untyped-call]
        template_name="base",
        template_file=str(TEMPLATES / "cells.j2"),
        # Both default to the working folder, where a submission could plant a template.
        extra_template_paths=[],
        extra_template_basedirs=[],
        default_preprocessors=[],
        filters={
            "highlight": _highlight,
            "clean_html": sanitize.clean_html,
            "clean_markdown": sanitize.clean_markdown,
            "picture_address": sanitize.picture_address,
            "last_redraw": sanitize.last_redraw,
        },
    )
