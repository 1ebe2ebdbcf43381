"""Test data as it was when collected, since a test may change it, draw from it or use it up."""

import copy
import io
import pickle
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
        return _Pickled(value).copy
    except (TypeError, AttributeError, pickle.PicklingError):  # it holds a lambda or the like
        return partial(_copy_containers, value)


class _Pickled(pickle.Pickler):
    """Copies many times as fast as `deepcopy`. Arrays stay outside: they are slow to unpickle."""

    def __init__(self, value: Any) -> None:
        self._arrays: list[np.ndarray] = []
        self._places: dict[int, int] = {}
        super().__init__(stream := io.BytesIO())
        self.dump(value)
        self._pickle = stream.getvalue()
        self._arrays = _copies(self._arrays)

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is not np.ndarray or value.dtype.hasobject:
            return None
        place = self._places.setdefault(id(value), len(self._arrays))
        if place == len(self._arrays):
            self._arrays.append(value)
        return place

    def copy(self) -> Any:
        return _Unpickler(self._pickle, self._arrays).load()


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, arrays: list[np.ndarray]) -> None:
        super().__init__(io.BytesIO(data))
        self._copies = _copies(arrays)

    def persistent_load(self, place: int) -> np.ndarray:
        return self._copies[place]


def _copies(arrays: list[np.ndarray]) -> list[np.ndarray]:
    return [array.copy("K") for array in arrays]


def _copy_containers(value: Any) -> Any:
    if type(value) is dict:
        return {key: _copy_containers(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copy_containers, value))
    return copy.copy(value) if isinstance(value, _COPIED) else value
