"""A notebook's tests as `test_public.py` and `test_hidden.py`."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from grader.importing.code import Code, Definition, Import
from grader.importing.libraries import Imported
from grader.importing.model import Notebook, Test
from grader.importing.origins import Side, Step, trace
from grader.importing.program import Program
from grader.importing.translate import AWARD, Body, NeedsProgram, translate
from grader.submission.magics import unwrap
from grader.text import clip

# A test's position in `notebook.tests`, and whether this is its hidden copy.
Key = tuple[int, bool]
_RANDOM_NAME = re.compile(r"cell-[0-9a-f]+")
_HEADING = re.compile(r"(?m)^#+ +[*_]*([^<\n]*?\w[^<\n]*?)[\s*_:.#]*$")
_FIND_SIBLINGS = "sys.path.append(str(Path(__file__).parent))  # for the modules that these import"


@dataclass
class Progress:
    """How far each copy of a test has been moved from the judge, and the last reason."""

    sides: dict[Key, Side] = field(default_factory=dict)
    faults: dict[Key, str] = field(default_factory=dict)
    # The error, if a cell of the solution raises one.
    reference_fault: str = ""
    # The tests that stay beside the student's code untried, for lack of a solution.
    unsolved: set[Key] = field(default_factory=set)
    # The positions of the tests that need what a hidden part leaves behind.
    made_hidden: set[int] = field(default_factory=set)

    def side(self, key: Key) -> Side:
        return self.sides.get(key, Side.JUDGE)

    def move_on(self, key: Key, fault: str, at_least: Side = Side.JUDGE) -> None:
        self.sides[key] = max(Side(self.side(key) + 1), at_least)
        self.faults[key] = fault


class PytestFiles:
    """A test with a hidden part is graded whole as a hidden test, and has a public copy."""

    def __init__(self, notebook: Notebook, progress: Progress) -> None:
        self.notebook = notebook
        self.progress = progress
        self.names = function_names(notebook.tests)
        self.hidden = _hidden_tests(notebook) | progress.made_hidden
        # By test: the copy that has the points.
        self.graded = [(position, position in self.hidden) for position in range(len(self.names))]
        self.texts: dict[Key, str] = {}
        for position, test in enumerate(notebook.tests):
            if position in self.hidden:
                self.texts[position, True] = test.code
            if position not in self.hidden or _checks_something(test.visible):
                self.texts[position, False] = test.visible
        for key, text in self.texts.items():
            if fault := _why_not_python(text):
                progress.sides[key], progress.faults[key] = Side.BROKEN, fault
        while not self._translate():
            pass

    def _translate(self) -> bool:
        """False if a test had to move to another side, which may change the others."""
        self.program = Program(
            self.notebook,
            broken={key[0] for key in self.graded if self.progress.side(key) is Side.BROKEN},
        )
        self.steps: dict[Key, Step] = {}
        public = [key for key in self.texts if not key[1]]
        for hidden, keys in ((False, public), (True, self.graded)):
            steps = trace(
                self.program, {key[0]: (self.texts[key], self.progress.side(key)) for key in keys}
            )
            self.steps |= {(at, hidden): step for at, step in steps.items() if (at, hidden) in keys}
        self.bodies: dict[Key, Body] = {}
        for key, step in self.steps.items():
            try:
                self.bodies[key] = translate(step, self.program)
            except (NeedsProgram, SyntaxError) as fault:
                self.progress.move_on(key, str(fault), at_least=Side.BESIDE)
        return len(self.bodies) == len(self.steps)

    def text(self, *, hidden: bool) -> str:
        written = (key for key in self.texts if key in self.bodies or key in self.graded)
        keys = [key for key in written if key[1] == hidden]
        bodies = [self.bodies[key] for key in keys if key in self.bodies]
        shared = {name for key in keys if key in self.steps for name in self.steps[key].shared}
        imports = {imported.name: imported for body in bodies[::-1] for imported in body.imports}
        # pytest would take an imported `test_something` for one of ours.
        on_top = {
            self._statement(imported)
            for name, imported in imports.items()
            if name not in shared and not name.lower().startswith("test")
        }
        functions = [self._function(key, on_top) for key in keys]
        everything = "\n".join(functions)
        lines = [*on_top, *["import pytest"] * bool(functions)]
        if "beside(import_module" in everything:
            lines.append("from importlib import import_module")
        if "award(credit" in everything:
            lines.append("from contextlib import suppress")
            functions.insert(0, AWARD)
        if any(map(self.program.libraries.imports_siblings, imports.values())):
            lines += ["import sys", "from pathlib import Path", _FIND_SIBLINGS]
        kind, file = "hidden" if hidden else "public", _in_docstring(self.notebook.path.name)
        title = f'"""The {kind} tests of {file}."""'
        return "\n\n\n".join([f"{title}\n\n{_import_block(lines)}".strip(), *functions]) + "\n"

    def _statement(self, imported: Imported) -> str:
        return imported.statement(relative=self.program.libraries.is_instructors(imported))

    def _function(self, key: Key, on_top: set[str]) -> str:
        test = self.notebook.tests[key[0]]
        points = test.points if key in self.graded else 0
        marks = [f"points({points:.12g})"]
        marks += (
            [f"after({_quoted(test.after)}{', or_end=True' * test.or_end})"] if test.after else []
        )
        marks += ["preview"] if key not in self.graded else []
        marks += ["unsolved"] if key in self.progress.unsolved else []
        marks += [f"hint({_quoted(test.hint)})"] if test.hint else []
        if body := self.bodies.get(key):
            own = [line for line in map(self._statement, body.imports) if line not in on_top]
            text, fixtures = Code("\n".join([*own, body.text])).indented(), body.fixtures
        else:
            marks.insert(0, 'skip(reason="It fails on the reference.")')
            text = "\n".join(f"    # {line}".rstrip() for line in self.texts[key].splitlines())
            fixtures = ["student"]
        start = "async def" if re.search(r"(?m)^    \S.*\bawait\b", text) and body else "def"
        lines = [
            *(f"@pytest.mark.{mark}" for mark in marks),
            f"{start} {self.names[key[0]]}({', '.join(fixtures)}):",
            f'    """{_in_docstring(_title(test, self.notebook))}"""',
            text,
        ]
        return "\n".join(lines).rstrip()


def function_names(tests: Sequence[Test]) -> list[str]:
    names: list[str] = []
    for test in tests:
        stem = "test_" + re.sub(r"\W", "_", test.name, flags=re.ASCII).removeprefix("test_")
        name, number = stem, 1
        # A function must not take the name of one of the tests' variables.
        while name in names or any(re.search(rf"\b{name}\b", other.code) for other in tests):
            number += 1
            name = f"{stem}_{number}"
        names.append(name)
    return names


def _hidden_tests(notebook: Notebook) -> set[int]:
    """The tests with hidden parts, and those that share names with them, and so a file."""
    tests = notebook.tests
    hidden = {position for position, test in enumerate(tests) if test.visible != test.code}
    if not hidden or not any(test.is_cell for test in tests):
        return hidden
    whole = {
        at: (test.code, Side.JUDGE)
        for at, test in enumerate(tests)
        if not _why_not_python(test.code)
    }
    steps = trace(Program(notebook, broken=set()), whole)
    positions = {step: position for position, step in steps.items()}
    links = [{at, positions[earlier]} for at, step in steps.items() for earlier in step.depends_on]
    secret: set[str] = set()
    for position, step in steps.items():
        if secret & step.code.binds:  # it needs a copy of a hidden helper
            hidden.add(position)
        code, visible = (Code.or_empty(text) for text in (step.test.code, step.test.visible))
        secret |= {
            part.name for part in code.tree.body if isinstance(part, Definition)
        } - visible.binds
    while more := {at for link in links if link & hidden for at in link - hidden}:
        hidden |= more
    return hidden


def _why_not_python(text: str) -> str:
    if magic := unwrap(text.split("\n")).magic:
        return f"It is a %%{magic} cell."
    try:
        Code(text)
    except SyntaxError as fault:
        return f"SyntaxError: {fault.msg}"
    return ""


def _checks_something(text: str) -> bool:
    for statement in Code.or_empty(text).tree.body:
        match statement:
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"), [ast.Constant()])):
                continue
        if not isinstance(statement, Import | ast.Pass):
            return True
    return False


def _title(test: Test, notebook: Notebook) -> str:
    # From the visible part, since students read a hidden test's title too.
    docstring = ast.get_docstring(Code.or_empty(test.visible).tree) or ""
    heading = _heading_above(test, notebook) if _RANDOM_NAME.fullmatch(test.name) else ""
    return clip(" ".join((test.title or docstring or heading).split()) or test.name, 120)


def _heading_above(test: Test, notebook: Notebook) -> str:
    """With the test's number, if that section has several."""
    heading, sections = "", {}
    for cell in notebook.cells:
        if cell.kind == "markdown" and "begin solution" not in cell.text:
            heading = [heading, *_HEADING.findall(cell.text)][-1]
        sections[cell.name] = heading
    heading = sections.get(test.after, "")
    section = [other for other in notebook.tests if sections.get(other.after) == heading]
    return f"{heading}, test {section.index(test) + 1}" if heading and section[1:] else heading


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _in_docstring(text: str) -> str:
    return _quoted(text)[1:-1]


def _import_block(lines: list[str]) -> str:
    """Sorted, with one line for each module, and the course's own modules last."""
    libraries: list[str] = []
    own: list[str] = []
    plain = sorted({line for line in lines if line.startswith("import ")})
    parts = sorted({line.partition(" import ")[::2] for line in lines if line.startswith("from ")})
    for start, group in groupby(parts, key=lambda part: part[0]):
        line = f"{start} import {', '.join(name for _, name in group)}"
        (own if start.startswith("from .") else libraries).append(line)
    groups = [[*plain, *libraries], [_FIND_SIBLINGS] * (_FIND_SIBLINGS in lines), own]
    return "\n\n".join("\n".join(group) for group in groups if group)
