"""The Jinja environment behind every page."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from grader.report import hand_graded, wording
from grader.report.figures import charts, curves, grids, strip
from grader.text import count

TEMPLATES = Path(__file__).with_name("templates")


class _Cache(FileSystemBytecodeCache):
    """Compiling the templates takes longer than grading a submission, so it is done once.

    The bytecode is kept in the package's __pycache__, so it is as trustworthy as the package.
    """

    def __init__(self) -> None:
        super().__init__(str(TEMPLATES.parent / "__pycache__"))

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def styles(*names: str) -> Markup:
    """The named style sheets of the templates folder, minified: that saves a tenth of a page."""
    css = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    css = " ".join(re.sub(r"(?s)/\*.*?\*/", "", css).split())
    return Markup(re.sub(r" ?([{};,]) ?|(:) ", r"\1\2", css).replace(";}", "}"))


def prose(text: str) -> Markup:
    """Escape `text`, and set what it has between backticks as code."""
    parts = wording.code_spans(str(escape(text)))
    parts[1::2] = [f"<code>{code}</code>" for code in parts[1::2]]
    return Markup("".join(parts))


def lines(source: str) -> Markup:
    """Escape `source`, and start each line with an element that a style sheet can number."""
    return Markup("<i></i>" + str(escape(source.rstrip())).replace("\n", "\n<i></i>"))


def svg_path(runs: list[list[curves.Position]], width: int, height: int) -> str:
    # The closing "h0" makes a run of one point show as a dot.
    return "".join(
        "M" + " ".join([f"{width * x:.1f},{height - height * y:.1f}" for x, y in run]) + "h0"
        for run in runs
    )


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_Cache(),
    )
    jinja.filters.update(
        prose=prose,
        lines=lines,
        svg_path=svg_path,
        number=wording.number,
        grids_layout=grids.lay_out,
        curves_layout=curves.lay_out,
        chart_layout=charts.lay_out,
        strip_layout=strip.lay_out,
    )
    jinja.globals.update(wording=wording, hand_graded=hand_graded, count=count, styles=styles)
    return jinja
