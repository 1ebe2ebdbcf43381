"""Keep the figures that a program draws, also once they are closed. None is ever rendered here."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from grader.sandbox.guest.plot_data import figure_data

MOST_FIGURES = 50
_PYPLOT = "matplotlib.pyplot"


@dataclass
class _Drawn:
    number: int
    # The figure or, once that has been cleared, the data that it had.
    content: Any
    # The file and line of each top-level statement that was running when it was made.
    places: list[tuple[str, int]]

    def is_from(self, lines: list[tuple[str, int, int]]) -> bool:
        return any(
            file == own and first <= line <= last
            for file, first, last in lines
            for own, line in self.places
        )


class Plots:
    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo
        self._drawn: deque[_Drawn] = deque(maxlen=MOST_FIGURES)
        self._count = 0
        self._is_watching = False
        self._has_seen_program = False

    def watch_program(self) -> None:
        """Watch for good. A notebook's kernel never does: its program ran before the check."""
        if not self._is_watching:
            self._has_seen_program = True
            self._watch(ExitStack())

    def start(self, *, of_program: bool = False) -> int:
        """End the open figures, as a new cell would. Returns the number of the next one."""
        self._has_seen_program |= of_program
        if not self._is_watching:
            self._watch(self._undo)
        _end_figures()
        return self._count

    def read(self, start: int | list[tuple[str, int, int]]) -> list[dict[str, Any]] | None:
        """Each pair of axes since `start`, or else those that these ranges of lines have drawn.

        None if the program was not watched.
        """
        if isinstance(start, int):
            figures = [drawn.content for drawn in self._drawn if drawn.number >= start]
        elif self._has_seen_program:
            figures = [drawn.content for drawn in self._drawn if drawn.is_from(start)]
        else:
            return None
        data = (figure if isinstance(figure, list) else figure_data(figure) for figure in figures)
        return [
            axes | {"figure": number}
            for number, figure in enumerate(filter(None, data))
            for axes in figure
        ]

    def _watch(self, undo: ExitStack) -> None:
        self._is_watching = True
        undo.callback(setattr, self, "_is_watching", False)
        if pyplot := sys.modules.get(_PYPLOT):
            self._patch(pyplot, undo)
        else:
            sys.meta_path.insert(
                0, finder := _AfterImport(lambda module: self._patch(module, undo))
            )
            undo.callback(sys.meta_path.remove, finder)

    def _patch(self, pyplot: Any, undo: ExitStack) -> None:
        make, clear = pyplot.Figure.__init__, pyplot.Figure.clear

        def made(figure: Any, *arguments: Any, **keywords: Any) -> None:
            make(figure, *arguments, **keywords)
            self._add(figure)

        def cleared(figure: Any, *arguments: Any, **keywords: Any) -> None:
            for drawn in [
                drawn for drawn in self._drawn if drawn.content is figure and figure.axes
            ]:
                drawn.content = figure_data(figure)
                self._add(figure)
            clear(figure, *arguments, **keywords)

        def shown(*arguments: Any, **keywords: Any) -> None:
            _end_figures()

        for owner, name, new in (
            (pyplot.Figure, "__init__", made),
            (pyplot.Figure, "clear", cleared),
            (pyplot, "show", shown),
        ):
            undo.callback(setattr, owner, name, old := getattr(owner, name))
            setattr(owner, name, wraps(old)(new))

    def _add(self, figure: Any) -> None:
        places, frame = [], sys._getframe().f_back
        while frame:
            if frame.f_code.co_name == "<module>":
                places.append((frame.f_code.co_filename, frame.f_lineno))
            frame = frame.f_back
        self._drawn.append(_Drawn(self._count, figure, places))
        self._count += 1


def _end_figures() -> None:
    if pyplot := sys.modules.get(_PYPLOT):
        pyplot.close("all")


class _AfterImport:
    """Hands over pyplot once it is imported, before the importing code can take names from it."""

    def __init__(self, then: Callable[[Any], None]) -> None:
        self._then = then

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        if name != _PYPLOT or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_hand_over(module: Any) -> None:
            execute(module)
            self._then(module)

        loader.exec_module = execute_and_hand_over
        return spec
