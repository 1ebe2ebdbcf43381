import ast
import subprocess
import sys
from pathlib import Path

import pytest

from grader.authoring.verify.mutants import mutants_of
from grader.course.outline import Outline
from grader.course.stub import Stub

ROOT = Path(__file__).parents[2]
REFERENCES = [
    folder / f"{folder.name}.py"
    for course in (ROOT, Path(__file__).with_name("words"))
    for folder in sorted(course.glob("solutions/[a-z]*/"))
    if not (folder / f"{folder.name}.ipynb").exists()
]

EVERYTHING = '''\
"""Lesson"""

import functools  # SECRET
from dataclasses import dataclass

# SECRET
RATE: float = len("SECRET")
_TABLE = "SECRET"
first, second = "SECRET", 2
print("SECRET")

# given
UNIT = "m"


@_checked
@functools.cache
def area(
    width: int,  # SECRET
    # SECRET
    options={"a": 1},
) -> "é:": # SECRET
    """Doc.

    More.
    """
    # SECRET
    return "SECRET"


def bare(x): return "SECRET"


def _helper():
    return "SECRET"


@dataclass
class Box:
  """Indented by two."""
  size: int
  LIMIT = "SECRET"
  _cache = "SECRET"

  def __len__(self):
    return "SECRET"

  @property
  def volume(self):
    """Doc."""
    return "SECRET"

  def _inner(self):
    return "SECRET"


class Empty(Exception): _code = "SECRET"
'''


def test_a_stub_holds_only_what_is_allowed():
    stub = Stub(EVERYTHING).text
    assert "SECRET" not in stub and "_checked" not in stub
    expected = '''
"""Lesson"""
import functools
from dataclasses import dataclass
RATE: float = ...
first, second = ..., ...
UNIT = "m"
@functools.cache
def area(width: int, options={"a": 1}) -> "é:":
    """Doc.

    More.
    """
    raise NotImplementedError
def bare(x):
    raise NotImplementedError
@dataclass
class Box:
    """Indented by two."""
    size: int
    LIMIT = ...
    def __len__(self):
        raise NotImplementedError
    @property
    def volume(self):
        """Doc."""
        raise NotImplementedError
class Empty(Exception):
    pass
'''
    assert ast.dump(ast.parse(stub)) == ast.dump(ast.parse(expected))


@pytest.mark.parametrize("path", REFERENCES, ids=lambda path: path.stem)
def test_a_stub_asks_for_the_same_as_its_reference(path):
    source = path.read_text(encoding="utf-8")
    stub = Stub(source).text
    ours, theirs = Outline.of(stub), Outline.of(source)
    assert (ours.lesson, ours.given) == (theirs.lesson, theirs.given)
    assert [(member.name, member.signature) for member in ours.members.values()] == [
        (member.name, member.signature) for member in theirs.members.values()
    ]
    assert Stub(stub).text == stub


def test_stubs_are_formatted(tmp_path):
    for path in REFERENCES:
        (tmp_path / path.name).write_text(Stub(path.read_text("utf-8")).text, "utf-8")
    command = [sys.executable, "-m", "ruff", "format", "--diff", "--config", "line-length = 100"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_each_mutant_changes_one_thing_that_students_write():
    source = '''
# given
def given(x):
    return x + 1

def f(x: Literal[3], scale=2):
    """Doc."""
    if x.ndim < 1:
        raise ValueError("flat")
    return -x.T.max(axis=0) + scale
'''
    mutants = list(mutants_of(source))
    assert {mutant.after for mutant in mutants} == {
        "if x.ndim <= 1:",
        "if x.ndim > 1:",
        "if x.ndim < 2:",
        "if x.ndim < 0:",
        "return x.T.max(axis=0) + scale",
        "return -x.max(axis=0) + scale",
        "return -x.T.min(axis=0) + scale",
        "return -x.T.max() + scale",
        "return -x.T.max(axis=1) + scale",
        "return -x.T.max(axis=-1) + scale",
        "return -x.T.max(axis=0) - scale",
    }
    for mutant in mutants:
        restored = mutant.source.replace(mutant.after, mutant.before)
        assert restored == ast.unparse(ast.parse(source))


def test_async_definitions_are_stubs_like_any_other():
    source = (
        "async def ticks(n):\n    yield n + 1\n\n"
        "class Door:\n    async def __aenter__(self):\n        return 7\n"
    )
    stub = Stub(source).text
    assert "async def ticks(n):\n    raise NotImplementedError" in stub
    assert "async def __aenter__(self):\n        raise NotImplementedError" in stub
    assert Outline.of(stub).members["ticks"].is_async
    assert {mutant.owner for mutant in mutants_of(source)} == {"ticks", "Door"}
