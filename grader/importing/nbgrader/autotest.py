"""Expand `### AUTOTEST` lines into assertions, by the templates in `autotests.yml`."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import yaml
from jinja2 import TemplateError
from jinja2.sandbox import SandboxedEnvironment

from grader.importing.model import Notebook, Remark
from grader.importing.nbgrader.config import Config
from grader.importing.origins import NOTE
from grader.importing.trial import noted_values

FILE_NAME = "autotests.yml"
_NO_VALUE = 'raise AssertionError("AUTOTEST found no value to expect.")'
# From a key that is unique in the notebook, an expression, and whether it is hashed: statements.
_Expand = Callable[[str, str, bool], list[str]]


class _Check(msgspec.Struct):
    test: str
    fail: str


class _Templates(msgspec.Struct):
    dispatch: str
    normalize: str
    check: str
    templates: dict[str, list[_Check]]
    setup: str = ""
    hash: str = "{{snippet}}"


_DEFAULT = _Templates(
    dispatch="type({{snippet}})",
    normalize="str({{snippet}})",
    check='assert {{snippet}} == """{{value}}""", """{{message}}"""',
    templates={"default": [_Check("{{snippet}}", "{{snippet}} has another value")]},
    setup="from hashlib import sha256",
    hash='sha256(({{snippet}} + "{{salt}}").encode()).hexdigest()',
)


class AutoTests:
    def __init__(self, notebook: Notebook, config: Config, remarks: list[Remark]) -> None:
        self._notebook = notebook
        self._remarks = remarks
        self._word = config.get("InstantiateTests.autotest_delimiter", "AUTOTEST")
        self._hashed = config.get("InstantiateTests.hashed_delimiter", "HASHED")
        self._file_name = config.get("InstantiateTests.autotest_filename", FILE_NAME)
        self._salt = secrets.token_hex(4)
        self._templates = _DEFAULT
        self._noted: dict[str, Any] = {}

    def expanded(self, root: Path, seconds: float) -> Notebook:
        """Run the solution twice: for the type of each expression, and then for the values."""
        notebook = self._notebook
        if not any(
            self._is_autotest(line) for test in notebook.tests for line in test.code.split("\n")
        ):
            return notebook
        self._templates = self._read_templates([notebook.path.parent, root])
        for stage in (self._note_type, self._note_values):
            self._noted |= noted_values(self._rewritten(stage), seconds)
        return self._rewritten(self._assertions)

    def _read_templates(self, folders: list[Path]) -> _Templates:
        files = [folder / self._file_name for folder in folders]
        kernel = (self._notebook.metadata.get("kernelspec") or {}).get("name")
        try:
            by_kernel = yaml.safe_load(next(filter(Path.is_file, files), files[-1]).read_bytes())
            name = next(name for name in (kernel, "python3", "python") if name in by_kernel)
            templates = msgspec.convert(by_kernel[name], _Templates)
            for checks in (templates.templates["default"], *templates.templates.values()):
                for text in (text for check in checks for text in (check.test, check.fail)):
                    _render(text)
            for text in (templates.dispatch, templates.normalize, templates.check, templates.hash):
                _render(text)
        except (
            *(OSError, StopIteration, TypeError, KeyError),
            *(yaml.YAMLError, msgspec.ValidationError, TemplateError),
        ):
            text = f"There is no usable {self._file_name}, so AUTOTEST compares values as text."
            self._remarks.append(Remark(self._notebook.path, "", text))
            return _DEFAULT
        return templates

    def _is_autotest(self, line: str) -> bool:
        return self._word in line and line.lstrip().startswith("#")

    def _rewritten(self, expand: _Expand) -> Notebook:
        tests = []
        for position, test in enumerate(self._notebook.tests):
            lines = test.code.split("\n")
            new = [self._line(f"{position} {at}", line, expand) for at, line in enumerate(lines)]
            # The visible lines are among all lines, in the same order.
            pairs = iter(zip(lines, new, strict=True))
            visible = [
                next((text for old, text in pairs if old == line), line)
                for line in test.visible.split("\n")
            ]
            code, shown = (self._with_setup(texts, lines) for texts in (new, visible))
            # Without a solution, AUTOTEST has no values to expect.
            follows_stub = test.follows_stub and new == lines
            tests.append(replace(test, code=code, visible=shown, follows_stub=follows_stub))
        return replace(self._notebook, tests=tests)

    def _with_setup(self, texts: list[str], before: list[str]) -> str:
        first = next((at for at, text in enumerate(texts) if text not in before), None)
        if first is not None and not texts[first][:1].isspace():
            texts = [*texts[:first], self._templates.setup, *texts[first:]]
        return "\n".join(texts)

    def _line(self, place: str, line: str, expand: _Expand) -> str:
        if not self._is_autotest(line):
            return line
        start, _, rest = line.partition(self._word)
        snippets = filter(None, map(str.strip, rest.split(";")))
        return "\n".join(
            line.removesuffix(line.lstrip()) + statement
            for number, snippet in enumerate(snippets)
            for statement in expand(f"{place} {number}", snippet, self._hashed in start)
        )

    def _note_type(self, key: str, snippet: str, is_hashed: bool) -> list[str]:
        kind = _render(self._templates.dispatch, snippet=snippet)
        return [f"{NOTE}({key!r}, repr({kind}))"]

    def _checks(self, key: str, snippet: str, is_hashed: bool) -> list[tuple[str, str, str]]:
        """For each template of the expression's type: a key, an expression and a message."""
        templates, checks = self._templates, []
        kind = self._noted.get(key, "").removeprefix("<class ").strip("'>")
        # pandas 3 shortened the names of its classes.
        by_short_name = {
            f"{name.partition('.')[0]}.{name.rpartition('.')[2]}": chosen
            for name, chosen in templates.templates.items()
        }
        chosen = (by_short_name | templates.templates).get(kind, templates.templates["default"])
        for number, check in enumerate(chosen):
            expression = _render(templates.normalize, snippet=_render(check.test, snippet=snippet))
            if is_hashed:
                expression = _render(templates.hash, snippet=expression, salt=self._salt)
            checks.append((f"{key} {number}", expression, _render(check.fail, snippet=snippet)))
        return checks

    def _note_values(self, key: str, snippet: str, is_hashed: bool) -> list[str]:
        checks = self._checks(key, snippet, is_hashed)
        return [f"{NOTE}({key!r}, {expression})" for key, expression, _ in checks]

    def _assertions(self, key: str, snippet: str, is_hashed: bool) -> list[str]:
        return [
            _render(
                self._templates.check,
                snippet=expression,
                value=_escaped(self._noted[key]),
                message=_escaped(message),
            )
            if key in self._noted
            else f"{expression}; {_NO_VALUE}"
            for key, expression, message in self._checks(key, snippet, is_hashed)
        ]


def _escaped(value: object) -> str:
    """Text as it must stand between double quotes, and any other value as its literal."""
    if not isinstance(value, str):
        return repr(value)
    return "".join('\\"' if letter == '"' else repr(letter)[1:-1] for letter in value)


def _render(template: str, **values: str) -> str:
    return SandboxedEnvironment().from_string(template).render(values)
