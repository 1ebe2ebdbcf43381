"""Call a student's functions with other code in their place, and count the steps that it takes."""

import builtins
import marshal
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from copy import copy
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np
from msgspec import Raw

from grader.sandbox.guest.tracing import Tracer
from grader.sandbox.protocol import Answer, Raised
from grader.sandbox.trial import STEP, Trial, TrialRecord

# A value that doubles in each step would fill the memory within forty, so growth counts too.
_STEPS_BETWEEN_MEASURING = 4
_ITEMS_PER_STEP = 8
_SIZES: dict[type, Callable[[Any], int]] = {
    **dict.fromkeys((list, tuple, str, dict, set), len),
    int: int.bit_length,
    np.ndarray: np.size,
}
_MOST_WRAPPERS = 20
_MOST_COPIED_ITEMS = 10_000


class OutOfSteps(BaseException):
    """Raised at every further step, since a bare `except` may swallow it."""


def trial_answers(
    trial: Trial, cases: list[Raw], call: Callable[[Raw], Answer], main: dict[str, Any]
) -> Iterator[Answer]:
    """`call` makes one call. `main` is the namespace in which tests look names up."""
    chains = [_wrappers(module, name, main) for module, name in trial.functions]
    functions = {index: chain[-1] for index, chain in enumerate(chains) if chain}
    caches = [part for chain in chains for part in chain if hasattr(part, "cache_clear")]
    usual = [marshal.loads(code) for code in trial.codes]
    files = {code.co_filename for code in usual} if trial.is_traced else None
    data = _FreshData(functions.values() if trial.starts_afresh else ())
    for version in trial.versions:
        codes = {
            function: marshal.loads(version[index]) if index in version else usual[index]
            for index, function in functions.items()
        }
        for cache in caches:
            cache.cache_clear()
        record = TrialRecord(0)
        for case in cases:
            if record.is_out_of_steps:
                yield _no_answer(TrialRecord(0, is_out_of_steps=True))
                continue
            counter = _StepCounter(trial.most_steps, record := TrialRecord(0))
            with data, _Swapped(codes, counter), Tracer(files, record) if files else nullcontext():
                answer = call(case)
            answer.record = record
            yield _no_answer(record) if record.is_out_of_steps else answer
    for cache in caches:
        cache.cache_clear()


def _no_answer(record: TrialRecord) -> Answer:
    return Answer(raised=Raised(OutOfSteps.__name__, "BaseException", ""), record=record)


def _wrappers(module: str, dotted_name: str, main: dict[str, Any]) -> list[Any]:
    """What the name refers to, and all that it wraps, down to the function. Empty without one."""
    owner, _, name = dotted_name.rpartition(".")
    with suppress(Exception):  # the student's objects may do anything when looked at
        # In a notebook's kernel, the student's module is not always among the imported ones.
        namespace = main if module == main.get("__name__") else vars(sys.modules[module])
        chain = [(vars(namespace[owner]) if owner else namespace)[name]]
        for length, part in enumerate(chain, 1):
            if isinstance(part, FunctionType) and part.__code__.co_name in (name, "<lambda>"):
                return chain[:length]
            if length < _MOST_WRAPPERS:
                chain += _wrapped_by(part)
    return []


def _wrapped_by(wrapper: object) -> list[Any]:
    inner = [getattr(wrapper, name, None) for name in ("__wrapped__", "fget", "pyfunc")]
    if isinstance(wrapper, FunctionType):
        inner += [cell.cell_contents for cell in wrapper.__closure__ or ()]
    return list(filter(callable, inner))


class _StepCounter:
    def __init__(self, most: int, record: TrialRecord) -> None:
        self._most = most
        self._record = record
        self._calls = 0
        self._largest = 0

    def step(self) -> bool:
        record = self._record
        record.steps += 1
        self._calls += 1
        if not self._calls % _STEPS_BETWEEN_MEASURING:
            self._count_growth(sys._getframe(1))
        if record.steps <= self._most:
            return True
        if not record.is_out_of_steps:
            record.is_out_of_steps, record.stack = True, _stack(sys._getframe(1))
        raise OutOfSteps

    def _count_growth(self, frame: FrameType) -> None:
        for value in frame.f_locals.values():
            if (measure := _SIZES.get(type(value))) and (size := measure(value)) > self._largest:
                self._record.steps += (size - self._largest) // _ITEMS_PER_STEP
                self._largest = size


def _stack(frame: FrameType | None) -> list[tuple[str, int]]:
    frames = []
    while frame and frame.f_code is not trial_answers.__code__:
        frames.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return list(dict.fromkeys(reversed(frames)))


class _FreshData:
    """While it is entered, the functions have shallow copies of their globals and defaults."""

    def __init__(self, functions: Collection[FunctionType]) -> None:
        self._globals = [
            (function.__globals__, name, value)
            for function in functions
            for name in function.__code__.co_names
            if _is_small_data(value := function.__globals__.get(name))
        ]
        self._defaults = {
            function: function.__defaults__ for function in functions if function.__defaults__
        }

    def __enter__(self) -> None:
        for namespace, name, value in self._globals:
            namespace[name] = copy(value)
        for function, defaults in self._defaults.items():
            fresh = (copy(value) if _is_small_data(value) else value for value in defaults)
            function.__defaults__ = tuple(fresh)

    def __exit__(self, *exception: object) -> None:
        for namespace, name, value in self._globals:
            namespace[name] = value
        for function, defaults in self._defaults.items():
            function.__defaults__ = defaults


def _is_small_data(value: object) -> bool:
    measure = _SIZES.get(type(value))
    return type(value) is float or (measure is not None and measure(value) <= _MOST_COPIED_ITEMS)


class _Swapped:
    """Changes the functions' code for one call only, since they may be a live notebook's own."""

    def __init__(self, codes: dict[FunctionType, CodeType], counter: _StepCounter) -> None:
        self._codes = codes
        self._counter = counter
        self._own_codes = {function: function.__code__ for function in codes}
        self._outer_step = vars(builtins).get(STEP)

    def __enter__(self) -> None:
        vars(builtins)[STEP] = self._counter.step
        for function, code in self._codes.items():
            if code.co_freevars == function.__code__.co_freevars:
                function.__code__ = code

    def __exit__(self, *exception: object) -> None:
        for function, code in self._own_codes.items():
            function.__code__ = code
        if self._outer_step:
            vars(builtins)[STEP] = self._outer_step
        else:
            del vars(builtins)[STEP]
