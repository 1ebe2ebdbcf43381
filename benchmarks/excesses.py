"""Inputs that each pass one limit, at its real value. tests/ has those that are quick to make."""

import io
import os
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from benchmarks.students import code_cell, notebook, write_files
from benchmarks.tools.tool import EXERCISE
from grader import limits
from grader.limits import MB

RIGHT = (EXERCISE / "tables.py").read_text()


@dataclass(frozen=True)
class Excess:
    title: str
    # Fills a course's repository. The class is `class`, unless the options start with another.
    make: Callable[[Path], object]
    # What the command's output or the files that it writes must say.
    said: str
    # Of the student `s`, out of 3. None if the command must refuse the class.
    score: int | None = None
    options: tuple[str, ...] = ("class",)


def _center(body: str, top: str = "", test: str = "") -> Callable[[Path], object]:
    """A right submission but for `center`, and a further test, without points, that calls it."""

    def make(root: Path) -> None:
        work = f"{RIGHT}\nright = center\n{top}\ndef center(table):\n{indent(body, '    ')}\n"
        write_files({"class/s/tables.py": work}, root)
        if test:
            with (root / "solutions/tables/test_hidden.py").open("a") as tests:
                tests.write("\nimport numpy as np\n@pytest.mark.points(0)\n")
                tests.write(f"def test_more(student):\n{indent(test, '    ')}\n")

    return make


def _on_one_cell(action: str) -> str:
    """Only the further test passes such a table."""
    return f"if table.size == 1:\n{indent(action, '    ')}\nreturn right(table)"


def _files(files: Callable[[], dict[str, str]]) -> Callable[[Path], object]:
    return lambda root: write_files({"class/s/tables.py": RIGHT} | files(), root)


def _zip_bomb(root: Path) -> None:
    with zipfile.ZipFile(root / "class.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(25):
            archive.writestr(f"s{number}/tables.py", bytes(45 * MB))


def _metadata(root: Path) -> None:
    write_files({"class/submission_1/tables.py": RIGHT, "class/submission_metadata.yml": ""}, root)
    os.truncate(root / "class/submission_metadata.yml", limits.METADATA_BYTES + 1)


def _workbook(root: Path) -> None:
    """One cell in the last column of each row, which a reader fills up to."""
    import openpyxl

    book = openpyxl.Workbook()
    for row in range(1, 2000):
        book.active.cell(row, 16_000, "Username")
    book.save(buffer := io.BytesIO())
    write_files({"class/s/tables.py": RIGHT}, root).joinpath("t").write_bytes(buffer.getvalue())


def _heavy_class(root: Path) -> None:
    image = {"output_type": "display_data", "data": {"image/png": "A" * 45 * MB}}
    write_files({"class/s/tables.ipynb": notebook([code_cell(RIGHT, outputs=[image])])}, root)
    for number in range(59):
        os.link(root / "class/s/tables.ipynb", root / f"class/{number}.ipynb")


def _notebook(cells: int, outputs: int, characters: int) -> Callable[[Path], object]:
    def make(root: Path) -> None:
        output = {"output_type": "stream", "text": "x" * characters}
        further = [code_cell("pass", outputs=[output] * outputs)] * cells
        write_files({"class/s/tables.ipynb": notebook([code_cell(RIGHT), *further])}, root)

    return make


_CALL = "student.center(np.ones((1, 1)))"
_LOOP = "while True: pass"
_HANGING_IMPORTS = (
    "import sys\nclass Hang:\n    def find_spec(*_):\n        while True: pass\n"
    "HOOK = sys.meta_path.insert(0, Hang())\nimport colorsys"
)
_HANGING_STATEMENTS = "".join(f"A{n} = max(iter(int, 1))\n" for n in range(30))
_GRADEBOOK = ("class", "--gradebook", "t")

EXCESSES = {
    "call": Excess("an endless call", _center(_LOOP), "does not finish in time", 2),
    "import": Excess(
        "an endless import",
        _center("return right(table) if table.size else (HOOK, colorsys)", _HANGING_IMPORTS),
        f"within {max(limits.IMPORT_SECONDS, limits.Limits().setup_seconds):g} s",
        3,
    ),
    "statements": Excess(
        "30 endless top-level statements",
        _center(
            f"return right(table) if table.size else [{', '.join(f'A{n}' for n in range(30))}]",
            _HANGING_STATEMENTS,
        ),
        f"within {limits.Limits().setup_seconds:g} s",
        3,
    ),
    "calls": Excess(
        "100 calls of 0.5 s in one test",
        _center(
            _on_one_cell("__import__('time').sleep(0.5)"), test=f"for _ in range(100): {_CALL}"
        ),
        "14 s in all",
        3,
    ),
    "requests": Excess(
        "a test that is kept asking",
        _center(_on_one_cell("return table"), test=f"while {_CALL}.any(): pass"),
        "without end",
        3,
    ),
    "computing": Excess(
        "a test that is kept computing",
        _center(_on_one_cell("return table * 1e15"), test=f"for _ in range(int({_CALL}.sum())): 0"),
        f"computed for over {limits.TEST_SECONDS:g} s",
        3,
    ),
    "replies": Excess(
        "replies of 20 MB, again and again",
        _center(_on_one_cell("return 'x' * 20_000_000"), test=f"for _ in range(99): {_CALL}"),
        "far more data",
        3,
    ),
    "threads": Excess(
        "endless threads",
        _center(
            "_thread.stack_size(65536)\nwhile True: _thread.start_new_thread(time.sleep, (9,))",
            "import _thread, time",
        ),
        "threads",
        2,
    ),
    "scratch": Excess(
        "endless files of 10 MB",
        _center("for n in range(10**9): open(str(n), 'wb').write(bytes(10**7))"),
        "wrote more than",
        2,
    ),
    "entries": Excess(
        "endless empty files",
        _center("for n in range(10**9): open(str(n), 'w').close()"),
        "wrote more than",
        2,
    ),
    "numbers": Excess(
        "a vast decimal and fraction",
        _center(
            "return [Decimal('9' * 10**6), Fraction(1, 3**10**5)]",
            "from decimal import Decimal\nfrom fractions import Fraction",
        ),
        "unreadable",
        2,
    ),
    "keys": Excess(
        "keys that collide",
        _center("return {n * (2**61 - 1) for n in range(1000)}"),
        "unreadable",
        2,
    ),
    "shape": Excess("a vast empty array", _center("return np.empty((10**12, 0))"), "unreadable", 2),
    "copies": Excess(
        "100 competing files with an endless call",
        lambda root: write_files(
            {f"class/s/{n}.py": f"{RIGHT}\ndef center(table):\n {_LOOP}" for n in range(100)}, root
        ),
        "went no better",
        2,
    ),
    "helpers": Excess(
        "a chain of 400 helper modules",
        _files(
            lambda: (
                {f"class/s/h{n}.py": f"from h{n + 1} import one" for n in range(400)}
                | {"class/s/tables.py": f"{RIGHT}\nfrom h0 import one\ndef center(t): return one"}
            )
        ),
        "RecursionError",
        2,
    ),
    "bomb": Excess(
        "a class zip of 1.1 GB of zeros", _zip_bomb, "would unpack", None, ("class.zip",)
    ),
    "wrapping": Excess(
        "a class within 200 folders",
        lambda root: write_files({f"deep/{'s/' * 200}tables.py": RIGHT}, root),
        "graded as one student",
        3,
        ("deep",),
    ),
    "metadata": Excess("Gradescope metadata over its limit", _metadata, "larger than 200 MB"),
    "table": Excess(
        "a gradebook of 60 MB", _files(lambda: {"t": "x" * 60 * MB}), "over 50 MB", None, _GRADEBOOK
    ),
    "rows": Excess(
        "a gradebook of 10 million rows",
        _files(lambda: {"t": "Username,Name\n" + "a,b\n" * 10_000_000}),
        "cells",
        None,
        _GRADEBOOK,
    ),
    "blanks": Excess(
        "a gradebook of 40 million empty lines",
        _files(lambda: {"t": "Username,Name" + "\n" * 40_000_000 + "s,S"}),
        "cells",
        None,
        _GRADEBOOK,
    ),
    "sheet": Excess("a workbook of 32 million cells", _workbook, "cells", None, _GRADEBOOK),
    "days": Excess(
        "an extension of a million days",
        _files(lambda: {"t": "student,extension\ns,1000000"}),
        f"maximum of {limits.DAYS}",
        None,
        ("class", "--overrides", "t"),
    ),
    "flight": Excess("60 notebooks of 45 MB", _heavy_class, "61 graded", 3),
    "outputs": Excess(
        "`--annotate` on 40 MB of saved text",
        _notebook(cells=4, outputs=100, characters=100_000),
        "The rest is not shown",
        3,
        ("class", "--annotate"),
    ),
    "cells": Excess(
        "`--annotate` on 6,000 cells", _notebook(6000, 0, 0), "2 graded", 3, ("class", "--annotate")
    ),
}
