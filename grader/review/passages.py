"""The pieces of a student's work that the app shows, and the comments on their lines."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote

from markupsafe import Markup

from grader.batch.pages import Work
from grader.errors import UsageError
from grader.report.notebook.cells import CUT, PICTURES, read_cells
from grader.report.notebook.sanitize import Picture, clean_html, last_redraw, picture_address
from grader.results import Answer, Place
from grader.review.markup import Block, code_lines, markdown, markdown_blocks
from grader.submission.cells import GENERATED_CELL, is_notebook
from grader.text import clip

_QUOTED_CHARACTERS = 200
_ATTACHMENT = re.compile(r"(?m)^!\[[^\[\]]*\]\(attachment:([^()\s]+)\)")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


@dataclass
class Passage:
    """An answer, a notebook's cell or a script."""

    # Of its first line.
    place: Place
    text: str
    is_code: bool
    outputs: list[Markup] = field(default_factory=list)
    attachments: Mapping[str, Picture] = field(default_factory=dict)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def coloured(self) -> list[Markup]:
        return code_lines(self.text)

    def blocks(self) -> Iterator[Block]:
        return markdown_blocks(self.text, self.attachments)

    def place_of(self, index: int) -> Place:
        first = self.place
        return Place(first.file, first.line + index, first.cell, _quoted(self.lines[index]))


def of_answer(answer: Answer) -> Passage:
    outputs = [_text(answer.output)] if answer.output else []
    outputs += map(_output, answer.formatted)
    passage = Passage(answer.place or Place("", 1), answer.text.rstrip(), answer.is_code, outputs)
    # Pictures come without their names, so only a lone one can stand in its place in the text.
    names = _ATTACHMENT.findall(answer.text)
    if len(names) == len(answer.pictures) == 1 and not answer.is_code:
        kind, _, content = answer.pictures[0].removeprefix("data:").partition(";base64,")
        passage.attachments = {unquote(names[0]): {kind: content}}
    else:
        outputs += map(_picture, answer.pictures)
    return passage


def of_work(work: Work, exercises: Collection[str], *, whole: bool) -> Iterator[Passage]:
    """The student's code. With `whole`, notebooks also give their text and outputs."""
    for file in work.handed_in.files:
        is_wanted = not file.is_untouched or PurePosixPath(file.name).stem in exercises
        if whole and is_wanted and is_notebook(file.name) and file.name in work.files:
            with suppress(UsageError):  # the start of a damaged notebook is shown below
                yield from list(_of_notebook(file.name, work.files[file.name]))
                continue
        for cell in file.code:
            cut = CUT if file.is_cut and cell is file.code[-1] else ""
            yield Passage(Place(file.name, 1, cell.number), cell.text.rstrip() + cut, True)


def locate(place: Place | None, passages: Sequence[Passage]) -> tuple[int, int] | None:
    """The passage and the line that have this place's text: its own, or else the first."""
    if place is None:
        return None
    found = [
        (number, index)
        for number, passage in enumerate(passages)
        for index, line in enumerate(passage.lines)
        if _quoted(line).split() == _quoted(place.code).split()
    ]
    exact = (at for at in found if str(passages[at[0]].place_of(at[1])) == str(place))
    return next(exact, found[0] if found else None)


def _quoted(line: str) -> str:
    return clip(line.strip(), _QUOTED_CHARACTERS)


def _of_notebook(file: str, data: bytes) -> Iterator[Passage]:
    for number, cell in enumerate(read_cells(data, file), 1):
        text, is_code = cell["source"].rstrip(), cell["cell_type"] != "markdown"
        if text and not text.startswith(GENERATED_CELL):
            outputs = [_output(output["data"]) for output in cell.get("outputs", ())]
            yield Passage(
                Place(file, 1, number), text, is_code, outputs, cell.get("attachments", {})
            )


def _output(data: dict[str, str]) -> Markup:
    [(kind, content)] = data.items()
    if kind in PICTURES:
        return _picture(picture_address(data))
    if kind == "text/plain":
        return _text(content)
    if kind == "text/latex":  # SymPy and IPython set a formula between single dollars
        content = re.sub(r"(?s)^\$(?!\$)(.*)\$$", r"$$\1$$", content.strip())
    return Markup(clean_html(content)) if kind == "text/html" else markdown(content)


def _text(output: str) -> Markup:
    return Markup("<pre>{}</pre>").format(last_redraw(_COLOUR_CODE.sub("", output)))


def _picture(address: str) -> Markup:
    """In an <img>, even an SVG can neither run script nor load anything."""
    safe = address if address.startswith("data:image/") else ""
    return Markup('<img src="{}" alt="A picture that the student saved">').format(safe)
