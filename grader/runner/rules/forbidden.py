"""Recognise a function, module or method that a rule forbids, under whatever name it goes."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from msgspec import Struct

from grader.errors import GraderError
from grader.runner.rules.names import Code, Meaning, Names, constant_text
from grader.submission.source import Source

_UNKNOWN = object()
_INNER = re.compile(r"\.(?:core\.|_)")


class Forbidden(Struct, frozen=True):
    # As the test writes it.
    written: str
    # Its dotted name and the object itself. A method has neither.
    path: str = ""
    value: Any = _UNKNOWN

    @classmethod
    def named(cls, written: str, given: Source, *, must_exist: bool) -> "Forbidden":
        """A student who checks their work need not have installed the library."""
        if written.startswith(".") and written[1:].isidentifier():
            return cls(written)
        first, dot, rest = written.partition(".")
        path = _imports_of(given).get(first, first) + dot + rest
        path = f"builtins.{path}" if hasattr(builtins, first) and path == written else path
        try:
            if path.isidentifier() and find_spec(path):  # a package's name says all
                return cls(written, path)
            value = resolve_name(path)
        except (ImportError, AttributeError, ValueError):
            if not must_exist:
                return cls(written, path)
            raise GraderError(
                f"`avoids` cannot find `{written}`. It takes a library's function or module, such "
                'as "numpy.convolve", a built-in function, or a method, such as ".sort".'
            ) from None
        owner, _, name = path.rpartition(".")
        if owner and isinstance(resolve_name(owner), type):
            raise GraderError(
                f"The source does not tell whose `{name}` a line calls. "
                f'Write ".{name}", which forbids it on every object.'
            )
        return cls(written, path, value)

    @property
    def last_name(self) -> str:
        return (self.path or self.written).rpartition(".")[2]

    def is_used_by(self, node: ast.AST, code: Code, names: Names, meanings: list[Meaning]) -> bool:
        if not self.path:
            return self._is_method(node, code, names)
        # After `from numpy import *`, `sum` is no longer the built-in one.
        if len(meanings) > 1 and any(_found(one) is not _UNKNOWN for one in meanings[:-1]):
            meanings = [one for one in meanings if not _is_built_in(one)]
        # Any unknown name may come from `import *`, so that is only a guess.
        is_guess = any(map(_is_built_in, meanings))
        return any(self._is(one, is_guess=is_guess) for one in meanings)

    def _is(self, meaning: Meaning, *, is_guess: bool) -> bool:
        if not isinstance(meaning, str):
            return False
        found = _found(meaning)
        is_inside = meaning.startswith(f"{self.path}.") and not (is_guess and found is _UNKNOWN)
        # A library defines its functions in inner modules, which the judge may not have loaded.
        public = ".".join(_INNER.split(meaning, maxsplit=1)[:1] + meaning.split(".")[-1:])
        return self.path in (meaning, public) or (found is self.value is not _UNKNOWN) or is_inside

    def _is_method(self, node: ast.AST, code: Code, names: Names) -> bool:
        match node:
            case ast.Attribute(base, name, ast.Load()):
                pass
            case ast.Call(ast.Name("getattr"), [base, text, *_]):
                name = constant_text(text)
            case _:
                return False
        if name != self.last_name or name in names.methods:
            return False
        owners = [one for one in names.meanings(base, code) if isinstance(one, str)]
        return all(isinstance(_found(owner), type) for owner in owners)  # not a module's function


def evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a constant text that is given to `eval` or `exec`."""
    match node:
        case ast.Call(ast.Name("eval" | "exec"), [text, *_]):
            with suppress(SyntaxError, ValueError, MemoryError):
                parts = ast.walk(ast.parse(constant_text(text).strip()))
                yield from (ast.copy_location(part, node) for part in parts)


def _is_built_in(meaning: Meaning) -> bool:
    return isinstance(meaning, str) and meaning.startswith("builtins.")


def _found(meaning: Meaning) -> Any:
    """The object of that dotted name. A student chose it, so nothing is imported or run for it."""
    if not isinstance(meaning, str):
        return _UNKNOWN
    if meaning in sys.modules:
        return sys.modules[meaning]
    owner, _, name = meaning.rpartition(".")
    module = _found(owner) if owner else None
    return vars(module).get(name, _UNKNOWN) if isinstance(module, ModuleType) else _UNKNOWN


def _imports_of(given: Source) -> dict[str, str]:
    """The dotted name behind each alias that the exercise imports, such as `np`."""
    found: dict[str, str] = {}
    for statement in given.parsed:
        match statement.node:
            case ast.Import(aliases):
                found |= {one.asname: one.name for one in aliases if one.asname}
            case ast.ImportFrom(str(module), aliases):
                found |= {one.asname or one.name: f"{module}.{one.name}" for one in aliases}
    return found
