"""In the guest: what stands for a function or another object that a test keeps in the judge."""

from collections.abc import Callable
from typing import Any

# Takes the object's number, what to do, and the arguments by position and by name.
CallBack = Callable[[int, str, tuple[Any, ...], dict[str, Any]], Any]


class Lent:
    """An object of which only the public methods can be used."""

    def __init__(self, number: int, name: str, call_back: CallBack) -> None:
        self._number = number
        self._call_back = call_back
        self.__name__ = self.__qualname__ = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._call_back(self._number, "method", (name,), {})

    def __deepcopy__(self, memo: object) -> "Lent":
        return self

    def __repr__(self) -> str:
        return f"<the test's {self.__name__}>"


class LentFunction(Lent):
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call_back(self._number, "call", arguments, keywords)


class LentIterator(Lent):
    def __iter__(self) -> "LentIterator":
        return self

    def __next__(self) -> Any:
        return self._call_back(self._number, "next", (), {})


async def _awaited(number: int, call_back: CallBack) -> Any:
    return call_back(number, "await", (), {})


def stand_in(number: int, description: str, call_back: CallBack) -> Any:
    """`description` is the sort of object and its name, as in "function square"."""
    sort, _, name = description.partition(" ")
    if sort == "coroutine":
        return _awaited(number, call_back)
    if sort == "exception":
        try:
            call_back(number, "raise", (), {})
        except BaseException as error:
            return error
    kinds = {"function": LentFunction, "iterator": LentIterator}
    return kinds.get(sort, Lent)(number, name, call_back)
