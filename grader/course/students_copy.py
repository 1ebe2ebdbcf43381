"""A student's copy of a notebook exercise: which of its cells is which, and what they answered."""

import ast
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

from grader.course.notebook import (
    YOUR_ANSWER,
    AuthorsCell,
    AuthorsNotebook,
    as_one,
    marks_in,
    names_by_line,
)
from grader.course.outline import GIVEN_FILE
from grader.course.saved_answer import saved_answer
from grader.results import Answer
from grader.submission.cells import GENERATED_CELL, Cell, SavedCell
from grader.submission.source import Layout, Source
from grader.submission.statement import Function, Parsed, Statement, is_import

_CHECK = re.compile(
    r"""^[^#\n]*\b(?:grader|ok)(?:"\))?\.(?:check|grade)\((?:"\w+", *)?["']([^"'\n]+)["']\)""", re.M
)
# What other tools add to a cell when they hand it out.
_ADDED = re.compile(
    r"<!--(?:(?!<!--).)*?-->|_Points:_ *[\d.]+|^# (?:given|locked) cell$|\s", re.S | re.M
)
_PLACEHOLDER = re.compile(
    r"(# *)?your (answer|code) here\.?|raise NotImplementedError(\(\))?|\.\.\.|pass|<!--.*-->"
    rf"|[_*]*(type|write) your answer here[^\n]*|{re.escape(YOUR_ANSWER)}|",
    re.IGNORECASE,
)
_GAP = re.compile(r"\.\.\.|NotImplementedError|your code here", re.IGNORECASE)
_SETTINGS = ("%matplotlib", "%config", "%load_ext", "%reload_ext", "%autoreload")
_QUESTION_END = "<!-- END QUESTION -->"
_EXPORTED_CELL = re.compile(r"# (?:In\[|%%|cell: |answer: )")
_END_FIGURES = (
    "if 'matplotlib.pyplot' in __import__('sys').modules:\n"
    "    __import__('sys').modules['matplotlib.pyplot'].close('all')"
)


class StudentsCopy:
    """Cells are known by their index among all of the student's cells."""

    def __init__(self, original: AuthorsNotebook, file: str, cells: list[SavedCell]) -> None:
        self._original = original
        self._file = file
        self._cells = cells
        # The first check cell for each name.
        self._checks: dict[str, int] = {}
        for index, cell in enumerate(cells):
            tests = _setting(cell, "otter", "tests")
            for name in _CHECK.findall(cell.text) if cell.cell_type == "code" else ():
                self._checks.setdefault(name, index)
            for name in tests if isinstance(tests, list) else ():
                self._checks.setdefault(str(name), index)
        self._found = self._recognise()
        self._known = sorted({*self._found.values(), *self._checks.values()})

    @property
    def likeness(self) -> float:
        """The share of the handed-out cells that it still has."""
        return len(self._found) / max(len(self._original.handed_out), 1)

    def as_run(self, source: Source, seeding: Source) -> Source:
        """Its code with the locked cells as the author has them, and with `seeding` before each."""
        written: dict[Cell, list[Statement]] = {cell: [] for cell in source.cells}
        for statement in source.statements:
            written[statement.cell].append(self._marked_if_scaffold(statement))
        # By index, and then by the author's order, since a deleted cell has no index of its own.
        parts = {
            ((cell.number or 1) - 1, 0): statements
            for cell, statements in written.items()
            if not _is_ignored(self._cells[(cell.number or 1) - 1])
        }
        bound = [
            {name for part in parts.get((index, 0), []) if not part.is_stub for name in part.binds}
            for index in range(len(self._cells))
        ]
        ends: dict[str, tuple[int, int]] = {}
        for cell in self._original.handed_out:
            index, order = self._found.get(cell), cell.cell.number or 0
            if cell.is_locked:
                if index is not None:
                    parts.pop((index, 0), None)
                place, restored = self._restored(cell)
                parts[place, order] = restored
            elif index is not None and (index, 0) in parts and _has_gap(cell):
                above, is_untouched = (
                    self._added_above(cell, parts),
                    self._is_unanswered(cell, index),
                )
                parts[index, 0] = _without_answered(parts[index, 0], above, is_untouched)
            if cell.names:
                ends |= dict.fromkeys(cell.names, (self._end_by_names(cell, bound), order))
        statements: list[Statement] = []
        counts = {}
        merged: dict[str, int] = {}
        for key in sorted({*parts, *ends.values()}):
            for names, section in self._sections(parts[key]) if key in parts else ():
                statements += [Parsed(part.cell, part.node) for part in seeding.parsed]
                statements += section
                merged |= dict.fromkeys(names, len(statements))
            counts[key] = len(statements)
        may_fail = {cell.cell.number for cell in self._original.code if cell.may_fail}
        layout = Layout({name: counts[end] for name, end in ends.items()} | merged, may_fail)
        # A student needs no note on a magic that they were handed.
        given = {magic.place.code for magic in self._original.stub_source.magics if magic.place}
        magics = [
            magic
            for magic in source.magics
            if not (magic.text in _SETTINGS and magic.place and magic.place.code in given)
        ]
        return Source(source.file, source.cells, statements, magics, layout)

    def answers(self, files: Mapping[str, bytes] = {}) -> list[Answer]:
        """`files` are the others that the student handed in, among which may be pictures."""
        cells: dict[str, list[AuthorsCell]] = {}
        for cell in self._original.handed_out:
            if name := cell.marks.get("answer"):
                cells.setdefault(name, []).append(cell)
        return [self._answer(name, asked, files) for name, asked in cells.items()]

    def _marked_if_scaffold(self, part: Statement) -> Statement:
        scaffolds = self._original.scaffolds
        if isinstance(part, Parsed) and isinstance(node := part.node, Function):
            is_untouched = node.name in scaffolds.values() and ast.dump(node) in scaffolds
            return Parsed(part.cell, node, is_scaffold=True) if is_untouched else part
        return part

    def _sections(self, statements: list[Statement]) -> list[tuple[list[str], list[Statement]]]:
        """A cell's code, cut where named cells were merged. Each piece has the names it ends."""
        cell = statements[0].cell if statements else None
        if not cell or cell.file != self._file or cell.text.count("cell:") < 2:
            return [([], statements)]
        index, named = (cell.number or 1) - 1, self._original.named
        marks = [
            (number, name)
            for number, name in names_by_line(cell.lines).items()
            if name in named and self._found.get(named[name], index) == index
        ]
        sections = []
        for (_, name), (stop, _) in pairwise(marks):
            if section := [part for part in statements if part.place.line < stop]:
                sections.append(([name], section))
                statements = statements[len(section) :]
        return [*sections, ([], statements)]

    def _recognise(self) -> dict[AuthorsCell, int]:
        """Find the handed-out cells by name, then by id, then by a text that no other has."""
        handed_out = self._original.handed_out
        names = Counter(name for cell in handed_out for name in {*cell.names})
        keys: list[tuple[Callable[[AuthorsCell], list[str]], Callable[[SavedCell], list[str]]]] = [
            (lambda cell: [name for name in cell.names if names[name] == 1], _names_of),
            (lambda cell: _ids_of(cell.saved), _ids_of),
            (self._own_text, lambda cell: [_ADDED.sub("", _without_marks(cell.text))]),
        ]
        found: dict[AuthorsCell, int] = {}
        for ours, theirs in keys:
            taken = set(found.values())
            if not (wanted := [cell for cell in handed_out if cell not in found]):
                break
            holders: dict[str, list[int]] = {}
            for index, saved in enumerate(self._cells):
                for key in theirs(saved) if index not in taken else ():
                    holders.setdefault(key, []).append(index)
            for cell in wanted:
                indexes = [index for key in ours(cell) for index in holders.get(key, [])]
                if indexes := [index for index in indexes if index not in taken]:
                    # A copy of a cell has its marks too, but not its id.
                    same = (i for i in indexes if self._cells[i].id == cell.saved.id is not None)
                    taken.add(found.setdefault(cell, next(same, indexes[-1])))
        # A bare placeholder is like any other, but for the check cell below it.
        for cell in (cell for cell in handed_out if cell not in found):
            for index in (self._checks[name] - 1 for name in cell.names if self._checks.get(name)):
                is_untouched = _ADDED.sub("", self._cells[index].text) == self._texts[cell]
                if is_untouched and _has_gap(cell) and index not in found.values():
                    found[cell] = index
        return found

    def _own_text(self, cell: AuthorsCell) -> list[str]:
        text = self._texts[cell]
        is_asked = "answer" in cell.marks or _PLACEHOLDER.fullmatch(cell.handed_out)
        return [text] if text and not is_asked and self._text_counts[text] == 1 else []

    @cached_property
    def _texts(self) -> dict[AuthorsCell, str]:
        return {cell: _ADDED.sub("", cell.handed_out) for cell in self._original.handed_out}

    @cached_property
    def _text_counts(self) -> Counter[str]:
        return Counter(self._texts.values())

    @cached_property
    def _following(self) -> dict[AuthorsCell, AuthorsCell]:
        return dict(pairwise(self._original.handed_out))

    @cached_property
    def _preceding(self) -> dict[AuthorsCell, AuthorsCell]:
        return {below: above for above, below in self._following.items()}

    def _end_of(self, cell: AuthorsCell) -> int:
        """The last cell that runs before a test that looks at the program after this one."""
        if (index := self._found.get(cell)) is not None:
            following = self._following.get(cell)
            # The cells below may be the student's own, or else an edited one that was handed out.
            is_doubtful = following and following.is_code and following not in self._found
            if cell.is_locked or is_doubtful:
                return index
            if self._is_unanswered(cell, index) and (not following or following in self._found):
                # The answer may stand in the check cell, or below it.
                below = (other for other in self._found.values() if other > index)
                return min(below, default=len(self._cells)) - 1
            return self._next_known(index) - 1
        for name in cell.names:
            if name in self._checks:
                return self._checks[name]
        later = self._following.get(cell)
        while later and later not in self._found and (later.is_locked or not later.is_code):
            later = self._following.get(later)
        return self._found[later] - 1 if later in self._found else len(self._cells) - 1

    def _end_by_names(self, cell: AuthorsCell, bound: list[set[str]]) -> int:
        """`_end_of`, corrected by the names that each of the student's cells sets."""
        end, asked = self._end_of(cell), self._original.gaps.get(cell.cell.number)
        if not asked:
            return end
        if cell not in self._found and self._checks.keys().isdisjoint(cell.names):
            return end if end < len(bound) - 1 else self._before_next_answer(cell, bound)
        following = self._following.get(cell)
        if following and following not in self._found:
            return end
        # The rest of a half-filled scaffold may stand below its check cell.
        above = (at + 1 for at in self._known if at < end)
        start = self._found[cell] if cell in self._found else max(above, default=0)
        stop = min((at for at in self._found.values() if at > end), default=len(bound))
        left_open = asked.difference(*bound[start : end + 1])
        return max((at for at in range(end + 1, stop) if bound[at] & left_open), default=end)

    def _before_next_answer(self, cell: AuthorsCell, bound: list[set[str]]) -> int:
        """Where an answer without any mark ends, if a later cell would overwrite it."""
        earlier: set[str] = set()
        later: set[str] = set()
        for part in self._original.stub_source.parsed:
            is_later = (part.cell.number or 0) > (cell.cell.number or 0)
            (later if is_later else earlier).update(() if is_import(part) else part.binds)
        left_open = self._original.gaps[cell.cell.number] & set().union(*bound)
        for index, names in enumerate(bound if left_open & later else ()):
            if not left_open and names & (later - earlier):
                return index - 1
            left_open -= names
        return len(bound) - 1

    def _is_unanswered(self, cell: AuthorsCell, index: int) -> bool:
        """Whether its gap is as it was handed out, with no code added right below."""
        if not _has_gap(cell):
            return False
        own, *added = self._cells[index : self._next_known(index)]
        is_untouched = _ADDED.sub("", _without_marks(own.text)) == self._texts[cell]
        return is_untouched and not any(c.cell_type == "code" and c.text.strip() for c in added)

    def _added_above(
        self, cell: AuthorsCell, parts: Mapping[tuple[int, int], list[Statement]]
    ) -> list[Statement]:
        """The student's code right above this cell, unless it may answer the question before."""
        index, above = self._found[cell], self._preceding.get(cell)
        if above is None or above not in self._found or _has_gap(above):
            return []
        start = max((known for known in self._known if known < index), default=index)
        return [part for added in range(start + 1, index) for part in parts.get((added, 0), [])]

    def _restored(self, cell: AuthorsCell) -> tuple[int, list[Statement]]:
        """A locked cell's code, after the index of the cell that it follows.

        If nothing shows its place, it runs as early as it can: at the end, it would undo the work.
        """
        if cell in self._found or self._end_of(cell) < len(self._cells) - 1:
            return self._end_of(cell), cell.restored
        handed_out = self._original.handed_out
        above = reversed(handed_out[: handed_out.index(cell)])
        last = next((other for other in above if other in self._found or _has_gap(other)), None)
        if last and _has_gap(last):
            return self._end_of(cell), cell.restored
        # The student's own imports may come further down.
        used = {name for part in cell.restored if isinstance(part, Parsed) for name in part.uses}
        given = Source.of_text(GIVEN_FILE, self._original.outline.given).parsed
        imports = [part for part in given if is_import(part) and part.binds & used]
        return self._found[last] if last else -1, [*imports, *cell.restored]

    def _next_known(self, index: int) -> int:
        return next((known for known in self._known if known > index), len(self._cells))

    def _span(self, cell: AuthorsCell) -> range:
        """The cell, or what stands in its place, and the cells that the student has added below."""
        if (start := self._found.get(cell)) is not None:
            return range(start, self._next_known(start))
        handed_out = self._original.handed_out
        above = (self._found.get(other) for other in handed_out[: handed_out.index(cell)][::-1])
        if (last := next((index for index in above if index is not None), None)) is None:
            return range(0)
        while last + 1 in self._checks.values():
            last += 1
        return range(last + 1, self._next_known(last))

    def _answer(self, name: str, asked: list[AuthorsCell], files: Mapping[str, bytes]) -> Answer:
        indexes = []
        for index in sorted({index for cell in asked for index in self._span(cell)}):
            if self._cells[index].text.lstrip().startswith((_QUESTION_END, GENERATED_CELL)):
                break
            indexes.append(index)
        handed_out = {line.strip() for cell in asked for line in cell.handed_out.split("\n")}
        texts = (_without_marks(self._cells[index].text) for index in indexes)
        lines = {line.strip() for text in texts for line in text.split("\n")} - handed_out
        is_blank = all(map(_PLACEHOLDER.fullmatch, lines))
        if is_blank and indexes and self._has_answer_in_prompt(asked[0], indexes[0] - 1):
            indexes, is_blank = [indexes[0] - 1, *indexes], False
        cells = [self._cells[index] for index in indexes]
        text, is_code = as_one([(c.cell_type == "code", _without_marks(c.text)) for c in cells])
        answer = saved_answer(name, text, is_code and bool(cells), cells, files)
        answer.is_blank = is_blank
        answer.place = Cell(self._file, indexes[0] + 1, cells[0].text).place(1) if cells else None
        return answer

    def _has_answer_in_prompt(self, asked: AuthorsCell, index: int) -> bool:
        """Whether the student's cell at `index` is the prompt, with more written below it."""
        above = self._preceding.get(asked)
        if index < 0 or above is None or above.is_code or "answer" in above.marks:
            return False
        prompt, text = self._texts[above], _ADDED.sub("", _without_marks(self._cells[index].text))
        return text != prompt and text.startswith(prompt)


def script_as_run(original: AuthorsNotebook, source: Source, seeding: Source) -> Source:
    """The same for a notebook that was exported as a script. Only its comments tell of cells."""
    lines = source.cells[0].lines if source.cells else []
    ends: dict[str, int] = {}
    names: list[str] = []
    starts = []
    for number, line in enumerate(lines, 1):
        if _EXPORTED_CELL.match(line) or _CHECK.match(line):
            starts.append(number)
            ends = dict.fromkeys([*names, *_CHECK.findall(line)], number) | ends
            names = [name for _, name in marks_in([line]).values()]
    [closing] = Source.of_text(GIVEN_FILE, _END_FIGURES).parsed
    statements: list[Statement] = [*seeding.parsed]
    # How many statements stand above each line at which a cell starts.
    counts: dict[int, int] = {}
    for part in source.statements:
        begun = starts[len(counts) : bisect_right(starts, part.place.line)]
        counts |= dict.fromkeys(begun, len(statements))
        # A kernel starts each cell without an open figure.
        statements += [Parsed(closing.cell, closing.node), part] if begun else [part]
    above = {
        name: counts.get(end, len(statements))
        for name, end in ends.items()
        if name in original.named
    }
    return Source(source.file, source.cells, statements, source.magics, Layout(above))


def _has_gap(cell: AuthorsCell) -> bool:
    """Whether students are to write code in it. Their edition has no marks that would tell."""
    return cell.is_code and not cell.is_locked and bool(_GAP.search(cell.handed_out))


def _without_answered(
    statements: list[Statement], above: list[Statement], is_untouched: bool
) -> list[Statement]:
    """A cell without the stubs that would overwrite an answer in the code `above`."""
    answered = {name for part in above if not part.is_stub for name in part.binds}

    def is_placeholder(part: Statement) -> bool:
        if is_untouched and isinstance(part, Parsed) and part.is_definition:
            return part.is_stub or bool(_GAP.search(ast.unparse(part.node)))
        return part.is_stub

    return [part for part in statements if not (part.binds <= answered and is_placeholder(part))]


def _names_of(cell: SavedCell) -> list[str]:
    marked = (name for _, name in marks_in(cell.text.split("\n", 8)).values() if name)
    noted = _setting(cell, "rectify", "cell"), _setting(cell, "nbgrader", "grade_id")
    return list(dict.fromkeys([*marked, *(name for name in noted if isinstance(name, str))]))


def _ids_of(cell: SavedCell) -> list[str]:
    """Colab keeps the id in the metadata. Tools that strip outputs number the cells anew."""
    ids = cell.id, _setting(cell, "id")
    return [found for found in ids if isinstance(found, str) and not found.isdigit()]


def _is_ignored(cell: SavedCell) -> bool:
    tags = _setting(cell, "tags")
    is_tagged = isinstance(tags, list) and "otter_ignore" in tags
    return is_tagged or _setting(cell, "otter", "ignore") is True


def _without_marks(text: str) -> str:
    lines = text.split("\n")
    marks = marks_in(lines)
    return "\n".join(line for index, line in enumerate(lines) if index not in marks).strip("\n")


def _setting(cell: SavedCell, *keys: str) -> Any:
    """What its metadata holds under these keys. A notebook may hold anything there."""
    found = cell.metadata
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found
