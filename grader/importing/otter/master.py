"""Take an Otter master notebook apart into its settings, its questions and the cells between.

Format v1 marks blocks with raw cells. Format v0 has a fence in each question's Markdown cell, and
knows the solution and the tests by their order.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from grader.errors import UsageError
from grader.importing.model import CellKind
from grader.text import decode_unicode

_BOUNDARY = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_SETTINGS = re.compile(r"#\s+assignment\s+config", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_IGNORED = re.compile(r"#\s*ignore|##\s*ignore\s*##", re.IGNORECASE)
TEST_CONFIG = re.compile(r'(.\s*=\s*)?"{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG', re.IGNORECASE)

_V0_FENCE = re.compile(
    r"^```.*\n *BEGIN (QUESTION|ASSIGNMENT) *\n((?:.*\n)*?) *``` *$", re.MULTILINE
)
_V0_TEST = re.compile(r"#\s*(hidden\s*)?test|##\s*(hidden\s*)?test\s*##", re.IGNORECASE)
_V0_WRITTEN = re.compile(
    r"^(<strong>|\*\*)solution:?(</strong>|\*\*)", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class MasterCell:
    kind: CellKind
    text: str
    # Counted from 1.
    number: int
    original: dict[str, Any]
    # "prompt", "solution", "tests", or nothing for any other cell.
    block: str = ""

    def fault(self, text: str) -> UsageError:
        return UsageError(f"Cell {self.number} {text}.")


@dataclass
class Question:
    name: str
    settings: dict[str, Any]
    cells: list[MasterCell] = field(default_factory=list)

    @property
    def is_manual(self) -> bool:
        return bool(self.settings.get("manual"))

    def block(self, name: str) -> list[MasterCell]:
        return [cell for cell in self.cells if cell.block == name]


@dataclass
class Master:
    path: Path
    is_v0: bool
    settings: dict[str, Any] = field(default_factory=dict)
    parts: list[MasterCell | Question] = field(default_factory=list)

    @property
    def questions(self) -> list[Question]:
        return [part for part in self.parts if isinstance(part, Question)]

    @property
    def cells(self) -> list[MasterCell]:
        groups = (part.cells if isinstance(part, Question) else [part] for part in self.parts)
        return [cell for group in groups for cell in group]

    def setting(self, *keys: str) -> Any:
        """A nested setting. Otter also takes `true` in place of a group of settings."""
        found: Any = self.settings
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found


def has_marks(notebook: dict[str, Any]) -> bool:
    """Whether it is a master. What Otter makes of a master has none of these marks."""
    cells = list(_cells(notebook))
    return _is_v1(cells) or any(map(_v0_fence, cells))


def parse_master(path: Path, notebook: dict[str, Any]) -> Master:
    cells = list(_cells(notebook))
    master = Master(path, is_v0=not _is_v1(cells))
    (_parse_v0 if master.is_v0 else _parse_v1)(master, cells)
    return master


def read_yaml(text: str, cell: MasterCell) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError) as fault:
        raise cell.fault(f"has invalid YAML: {' '.join(str(fault).split())}") from None
    if not isinstance(settings, dict):
        raise cell.fault("should hold settings, such as `points: 2`")
    return settings


def _cells(notebook: dict[str, Any]) -> Iterator[MasterCell]:
    """Each fence of the language `otter` becomes the raw cell that it stands for."""
    for number, original in enumerate(notebook["cells"], 1):
        text = original["source"]
        cell = MasterCell(original["cell_type"], text, number, original)
        pieces = _FENCE.split(text) if cell.kind == "markdown" else [text]
        cells = [cell]
        if len(pieces) > 1:
            kept = {key: original[key] for key in ("attachments",) if key in original}
            cells = [
                MasterCell("raw" if at % 2 else "markdown", piece.strip("\n"), number, kept)
                for at, piece in enumerate(pieces)
                if piece.strip()
            ]
        yield from (cell for cell in cells if not _IGNORED.match(cell.text))


def _is_v1(cells: list[MasterCell]) -> bool:
    raw = [cell.text for cell in cells if cell.kind == "raw"]
    return any(_BOUNDARY.match(text) or _SETTINGS.match(text) for text in raw)


def _parse_v1(master: Master, cells: list[MasterCell]) -> None:
    question: Question | None = None
    block = ""
    for cell in cells:
        boundary = _BOUNDARY.match(cell.text) if cell.kind == "raw" else None
        if cell.kind == "raw" and _SETTINGS.match(cell.text):
            _add_settings(master, cell.text, cell)
        elif not boundary and question:
            question.cells.append(replace(cell, block=block))
        elif not boundary:
            master.parts.append(cell)
        else:
            match boundary[1].lower(), boundary[2].lower():
                case "begin", "question" if not question:
                    question = _add_question(master, cell.text, cell)
                case "end", "question" if question and not block:
                    question = None
                case "begin", name if question and not block and name != "question":
                    block = name
                case "end", name if name == block:
                    block = ""
                case _:
                    place = f"the {block} of " * bool(block) + question.name if question else ""
                    where = f"inside {place}" if place else "outside any question"
                    raise cell.fault(f"says `{boundary[0]}` {where}")
    if question:
        raise UsageError(f"The question {question.name} has no `# END QUESTION`.")


def _parse_v0(master: Master, cells: list[MasterCell]) -> None:
    question: Question | None = None
    for cell in cells:
        is_written = cell.kind == "markdown" and bool(_V0_WRITTEN.search(cell.text))
        is_test = cell.kind == "code" and (
            _V0_TEST.match(cell.text) or TEST_CONFIG.match(cell.text)
        )
        if fence := _v0_fence(cell):
            question = None
            if fence[1] == "ASSIGNMENT":
                _add_settings(master, fence[2], cell)
                continue
            question = _add_question(master, fence[2], cell)
            if text := cell.text.replace(fence[0], "").strip():
                question.cells.append(replace(cell, text=text))
        elif is_test and master.questions:
            # Otter refuses a test that stands apart from its question. It must not be handed out.
            master.questions[-1].cells.append(replace(cell, block="tests"))
        elif question and not question.block("solution") and not question.block("tests"):
            is_prose = cell.kind == "markdown" and not is_written
            block = ("prompt" if question.is_manual else "") if is_prose else "solution"
            question.cells.append(replace(cell, block=block))
        else:
            question = None
            master.parts.append(replace(cell, block="solution" if is_written else ""))


def _v0_fence(cell: MasterCell) -> re.Match[str] | None:
    return _V0_FENCE.search(cell.text) if cell.kind == "markdown" else None


def _add_question(master: Master, text: str, cell: MasterCell) -> Question:
    settings = read_yaml(text, cell)
    if settings.get("name") in (None, ""):
        raise cell.fault("begins a question that has no name")
    name = "_".join(str(settings["name"]).split())
    master.parts.append(question := Question(name, settings))
    return question


def _add_settings(master: Master, text: str, cell: MasterCell) -> None:
    settings = read_yaml(text, cell)
    if name := settings.get("config_file"):
        try:
            shared = decode_unicode((master.path.parent / str(name)).read_bytes())
        except OSError as fault:
            raise cell.fault(f"names the config_file {name}: {fault.strerror}") from None
        _update(master.settings, read_yaml(shared, cell))
    _update(master.settings, settings)


def _update(settings: dict[str, Any], newer: dict[str, Any]) -> None:
    for key, value in newer.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            value = settings[key] | value
        settings[key] = value
