"""Test data as it was when collected, since a test may change it, draw from it or use it up."""

import copy
import io
import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import tee
from typing import Any

import numpy as np

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_COPIED = (list, tuple, dict, set, bytearray, np.ndarray, *_GENERATORS)


class Snapshot:
    def __init__(self, spaces: list[dict[str, Any]]) -> None:
        self._saved = [
            (space, name, renew)
            for space in spaces
            for name, value in space.items()
            if not name.startswith(("__", "pytestmark")) and (renew := _renewer(value))
        ]

    def restore(self) -> None:
        for space, name, renew in self._saved:
            space[name] = renew()


def _renewer(value: Any) -> Callable[[], Any] | None:
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        return partial(copy.copy, tee(value, 1)[0])
    if not isinstance(value, _COPIED):
        return None
    try:
        is_fixed = copy.deepcopy(value) is value
    except (TypeError, copy.Error):  # it holds a module or the like
        return partial(copy.copy, value)
    return None if is_fixed else partial(copy.deepcopy, value)
