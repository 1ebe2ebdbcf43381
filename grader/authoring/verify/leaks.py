"""Look for secrets in what is bound for students.

Code is compared word by word, so a copy is found in a lesson, a comment or a notebook too,
however it is laid out, and even with its variables renamed.
"""

import ast
import keyword
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from grader.authoring.generated_files import Files
from grader.authoring.verify.problems import Place, Problem
from grader.course.course import Course
from grader.course.exercise import Exercise
from grader.course.outline import Function, is_given
from grader.errors import GraderError

# Quotes, commas, comment signs, doctest prompts and JSON's escapes are layout.
_WORD = re.compile(r"\\[nrt]|>>>|\.\.\.|(\w+|[^\w\s\\'\",#])")
_STATEMENT_END = re.compile(r"[ \t,'\"]*(?:$|[\r\n#`;|]|\\[nr'\"]|\.\s)")
_MAY_HOLD_CODE = re.compile(r"=|\b(?:def|return|assert)\b")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{500,}")
_COMMENT = re.compile(r"(?:^|\s)# .*")

# The fewest words that count as a copy of: a whole solution, code with renamed variables, a
# hidden test or a mistake, and one statement of a solution.
_SOLUTION, _RENAMED, _DEFINITION, _EXCERPT = 4, 8, 12, 24
# Secrets are looked up by their first words. The more of those, the fewer secrets share them.
_OPENINGS = (_DEFINITION, _SOLUTION)
_SEED_CHARACTERS = 8


@dataclass(frozen=True)
class _Secret:
    what: str
    place: Place
    words: tuple[str, ...]
    variables: frozenset[str]

    def matches(self, words: list[str]) -> bool:
        if len(words) != len(self.words):
            return False
        renaming: dict[str, str] = {}
        for ours, theirs in zip(self.words, words, strict=True):
            may_differ = ours in self.variables and _is_name(theirs)
            if theirs != (renaming.setdefault(ours, theirs) if may_differ else ours):
                return False
        return len(set(renaming.values())) == len(renaming)


class LeakSearch:
    def __init__(self, course: Course) -> None:
        handed_out = _handed_out_words(course)
        secrets: dict[object, _Secret] = {}
        for exercise in course.exercises.values():
            for secret in _secrets_of(exercise):
                # Of equal secrets, only the first is kept.
                if not (secret.place.cell and _is_handed_out(secret, handed_out)):
                    secrets.setdefault((secret.words, secret.variables), secret)
        self._by_opening: dict[tuple[str, ...], list[_Secret]] = {}
        for secret in secrets.values():
            length = max(opening for opening in _OPENINGS if opening <= len(secret.words))
            self._by_opening.setdefault(_shape(secret.words[:length]), []).append(secret)
        self._seeds = {course.seed, str(course.config.seed or "")}

    def in_files(self, files: Iterable[tuple[Path, bytes]]) -> list[Problem]:
        problems: list[Problem] = []
        for path, content in files:
            text = content.decode(errors="replace")
            problems += _seeds_in(path, text, self._seeds)
            if "\0" not in text and _MAY_HOLD_CODE.search(text):
                problems += _code_in(path, _BASE64.sub('""', text), self._by_opening)
        return list(dict.fromkeys(problems))

    def in_generated(self, files: Files, folder: Path) -> list[Problem]:
        """Report each leak once, in the file's source if it has one: that is where to remove it."""
        copies = [(file.source, file.content) for file in files.values() if file.source]
        others = [(folder / name, file.content) for name, file in files.items() if not file.source]
        firsts = {problem.text: problem for problem in reversed(self.in_files(copies + others))}
        return list(reversed(firsts.values()))


def _seeds_in(path: Path, text: str, seeds: set[str]) -> Iterator[Problem]:
    for seed in (seed for seed in seeds if len(seed) >= _SEED_CHARACTERS and seed in text):
        yield Problem(
            _place(path, text, text.index(seed)),
            "Students would get the secret seed.",
            "Remove it. If this file was ever handed out, choose a new seed.",
        )


def _code_in(
    path: Path, text: str, by_opening: dict[tuple[str, ...], list[_Secret]]
) -> Iterator[Problem]:
    found = [match for match in _WORD.finditer(text) if match[1]]
    words = [match[1] for match in found]
    shape, reported = _shape(words), set()
    starts = {
        start
        for length in _OPENINGS
        for start, opening in enumerate(zip(*(shape[n:] for n in range(length)), strict=False))
        if opening in by_opening
    }
    for start in sorted(starts):
        for secret in (
            secret
            for length in _OPENINGS
            for secret in by_opening.get(shape[start : start + length], ())
        ):
            stop = start + len(secret.words)
            is_copy = secret.place.file not in reported and secret.matches(words[start:stop])
            if is_copy and _STATEMENT_END.match(text, found[stop - 1].end()):
                reported.add(secret.place.file)
                yield Problem(
                    _place(path, text, found[start].start()),
                    f"Students would get {secret.what}, from {secret.place}.",
                    "Remove this copy, or rewrite it so that it gives nothing away.",
                )
                break


def _secrets_of(exercise: Exercise) -> Iterator[_Secret]:
    scripts = [] if exercise.is_notebook else [exercise.module]
    scripts += [exercise.folder / module for module in exercise.config.modules]
    with suppress(GraderError):  # reported by the other checks
        yield from _in_notebook(exercise)
    for path in (*scripts, *sorted(exercise.folder.glob("alternatives/*.py"))):
        yield from _read(path, "a solution's code", is_solution=True)
    yield from _read(exercise.test_file(hidden=True), "a hidden test", is_solution=False)
    yield from _read(exercise.folder / "mistakes.py", "a mistake's source", is_solution=False)


def _in_notebook(exercise: Exercise) -> Iterator[_Secret]:
    """Its solutions and model answers, without the short statements that any lab is full of."""
    for cell in exercise.notebook.code if exercise.notebook else ():
        lines = cell.python.split("\n")
        for top in (node for node in ast.parse(cell.python).body if not is_given(node, lines)):
            for run, least, variables in _passages(top, is_solution=True):
                words = _words(_COMMENT.sub("", _text(run, lines)))
                numbers = range(run[0].lineno, (run[-1].end_lineno or 0) + 1)
                if len(words) >= max(least, _RENAMED) and any(map(cell.is_solution, numbers)):
                    place = Place(exercise.module, run[0].lineno, cell.cell.number)
                    yield _Secret("a solution's code", place, words, variables)
    for question in (question for question in exercise.questions if not question.is_code):
        assert exercise.notebook
        place = Place(exercise.module, 1, exercise.notebook.named[question.name].cell.number)
        if len(words := _words(question.model_answer)) >= _DEFINITION:
            yield _Secret("a model answer", place, words, frozenset())


def _is_handed_out(secret: _Secret, handed_out: str) -> bool:
    """Whether the author gives the same code elsewhere on purpose, as an example or a start."""
    return f" {' '.join(secret.words)} " in handed_out


def _handed_out_words(course: Course) -> str:
    words: list[str] = []
    for exercise in course.exercises.values():
        with suppress(GraderError):
            words += _words(_COMMENT.sub("", exercise.handed_out)) if exercise.is_notebook else ()
    return f" {' '.join(words)} "


def _read(path: Path, what: str, *, is_solution: bool) -> Iterator[_Secret]:
    # A file that is missing or broken is reported by the other checks.
    with suppress(FileNotFoundError, SyntaxError):
        source = path.read_text(encoding="utf-8-sig", errors="replace")
        lines = source.split("\n")
        for top in (node for node in ast.parse(source).body if not is_given(node, lines)):
            for run, least, variables in _passages(top, is_solution):
                text = _text(run, lines)
                for words in {_words(text), _words(_COMMENT.sub("", text))}:
                    if len(words) >= least:
                        renamable = variables if len(words) >= _RENAMED else frozenset()
                        yield _Secret(what, Place(path, run[0].lineno), words, renamable)


def _passages(
    node: ast.stmt, is_solution: bool
) -> Iterator[tuple[list[ast.stmt], int, frozenset[str]]]:
    """Runs of statements, each with the fewest words that make it a secret, and its variables."""
    if isinstance(node, ast.ClassDef) and is_solution:
        for inner in node.body:
            yield from _passages(inner, is_solution)
    elif isinstance(node, Function) and is_solution:
        body, variables = node.body[ast.get_docstring(node) is not None :], _variables(node)
        if body:
            yield body, _SOLUTION, variables
        yield from (([statement], _EXCERPT, variables) for statement in body)
    elif is_solution and isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        yield [node], _SOLUTION, frozenset()
    elif not isinstance(node, ast.Expr | ast.AnnAssign):
        yield [node], _DEFINITION, frozenset()


def _variables(function: Function) -> frozenset[str]:
    nodes = list(ast.walk(function))
    stored = (
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    return frozenset([*stored, *(node.arg for node in nodes if isinstance(node, ast.arg))])


def _text(run: list[ast.stmt], lines: list[str]) -> str:
    first, last = run[0], run[-1]
    # Columns count bytes.
    rows = [line.encode() for line in lines[first.lineno - 1 : last.end_lineno]]
    rows[-1] = rows[-1][: last.end_col_offset]
    return b"\n".join(rows)[first.col_offset :].decode()


def _words(text: str) -> tuple[str, ...]:
    return tuple(filter(None, _WORD.findall(text)))


def _shape(words: Iterable[str]) -> tuple[str, ...]:
    """The words with every name blanked, so that renaming changes nothing."""
    return tuple(map(_blanked, words))


@lru_cache(maxsize=10_000)
def _blanked(word: str) -> str:
    return "_" if _is_name(word) else word


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def _place(path: Path, text: str, offset: int) -> Place:
    """Find the offset's line in the file at `path`. If `text` is its stub, that is further down."""
    number = text.count("\n", 0, offset)
    line = text.split("\n")[number].strip()
    lines = path.read_text("utf-8", "replace").split("\n") if path.is_file() else []
    later = (
        index
        for index, candidate in enumerate(lines)
        if index >= number and candidate.strip() == line
    )
    return Place(path, next(later, number) + 1)
