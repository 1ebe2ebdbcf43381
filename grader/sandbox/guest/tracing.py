"""Record which of a student's lines run in a call, and the values that they give."""

import sys
from collections.abc import Collection
from types import FrameType
from typing import Any

import numpy as np

from grader.sandbox.trial import LineRecord, TrialRecord
from grader.text import clip, valid_text

_RUNS_WITH_VALUES = 5
_CHARACTERS = 40
_ITEMS = 12
_DEPTH = 3
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", dict: "{}"}


class Tracer:
    """While it is entered, fills `record` with what the code from these files does."""

    def __init__(self, files: Collection[str], record: TrialRecord) -> None:
        self._files = files
        self._record = record
        self._lines: dict[tuple[str, int], LineRecord] = {}
        self._lines_run = 0
        # For each frame, the line that is running and its variables as they were before that.
        self._running: dict[FrameType, tuple[LineRecord, dict[str, str]]] = {}
        self._raised: BaseException | None = None
        self._is_unwinding = False

    def __enter__(self) -> None:
        self._outer = sys.gettrace()
        sys.settrace(self._on_call)

    def __exit__(self, *exception: object) -> None:
        sys.settrace(self._outer)
        self._record.lines = list(self._lines.values())

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename not in self._files:
            module = str(frame.f_globals.get("__name__"))
            self._record.library_calls += not module.startswith("grader.")
            return None
        # The variables of comprehensions and lambdas would crowd their line.
        if frame.f_code.co_name.startswith("<"):
            return None
        if (line := self._line(frame)).runs < _RUNS_WITH_VALUES:
            self._running[frame] = line, {}
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        line = self._line(frame)
        if event == "exception":
            self._is_unwinding = True
            if (error := argument[1]) is not self._raised and not isinstance(error, StopIteration):
                self._raised, line.raised = error, _error_text(error)
            return self._on_event
        # A function's first step is counted on its `def` line, after its arguments are set.
        variables = self._finish_line(frame)
        if event == "line":
            self._is_unwinding = False
            self._lines_run += 1
            line.runs, line.last_run = line.runs + 1, self._lines_run
            if line.runs <= _RUNS_WITH_VALUES:
                self._running[frame] = line, variables or self._variables(frame)
        elif not self._is_unwinding and line.runs <= _RUNS_WITH_VALUES:
            line.values.setdefault("return", []).append(_brief(argument))
        return self._on_event

    def _line(self, frame: FrameType) -> LineRecord:
        key = frame.f_code.co_filename, frame.f_lineno or 0
        return self._lines.get(key) or self._lines.setdefault(key, LineRecord(*key))

    def _finish_line(self, frame: FrameType) -> dict[str, str]:
        """Note what the frame's last line has changed, and return its variables if that was due."""
        if (running := self._running.pop(frame, None)) is None:
            return {}
        (line, before), after = running, self._variables(frame)
        for name, text in after.items():
            if text != before.get(name):
                line.values.setdefault(name, []).append(text)
        return after

    def _variables(self, frame: FrameType) -> dict[str, str]:
        variables = frame.f_locals
        self._record.types.update((name, type(value).__name__) for name, value in variables.items())
        return {name: _brief(value) for name, value in variables.items()}


def _error_text(error: BaseException) -> str:
    message = error.args[0] if error.args and type(error.args[0]) is str else ""
    return valid_text(f"{type(error).__name__}: {message[:200]}".removesuffix(": "))


def _brief(value: Any, depth: int = 0) -> str:
    """A short text. It runs no code of the student's, and holds no address in memory."""
    kind = type(value)
    if kind is np.ndarray and value.size > _ITEMS:
        return f"<array of shape {value.shape}>"
    if kind is np.ndarray or issubclass(kind, np.number | np.bool_):
        return _brief(value.tolist(), depth) if depth < _DEPTH else "…"
    if kind is float:
        return repr(float(f"{value:.6g}"))
    if kind is str:
        return clip(repr(value[:_CHARACTERS]), _CHARACTERS)
    if value is None or kind is bool or (kind is int and value.bit_length() < 100):
        return repr(value)
    if kind not in _BRACKETS:
        return valid_text(f"<{kind.__name__}>")
    if kind is set and not value:
        return "set()"
    opening, closing = _BRACKETS[kind][0], _BRACKETS[kind][1]
    text = ""
    for item in value:
        if len(text) > _CHARACTERS or depth >= _DEPTH:
            return f"{opening}{text}…{closing}"
        text += _brief(item, depth + 1)
        text += f": {_brief(value[item], depth + 1)}, " if kind is dict else ", "
    end = -1 if kind is tuple and len(value) == 1 else -2
    return f"{opening}{text[:end]}{closing}"
