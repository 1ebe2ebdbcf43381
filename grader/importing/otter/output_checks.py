"""Compare values by the text that Python shows for them, as a doctest does."""

import io
import re
from contextlib import redirect_stdout

_NUMPY_SCALAR = re.compile(
    r"\bnp\.(?:(True|False)_|(?:u?int\d+|float\d+|str_|bytes_)\(('[^']*'|\"[^\"]*\"|[^()]*)\))"
)


def plain(text: str) -> str:
    """numpy 2 shows `np.float64(0.5)` where numpy 1 shows `0.5`. Both count as the latter."""
    return _NUMPY_SCALAR.sub(lambda found: found[1] or found[2], text).removesuffix("\n")


def shown(value: object) -> str:
    return plain(repr(value))


def is_true(value: object) -> bool:
    """Stricter than `assert`, which would also take an array of one element, or any text."""
    return shown(value) == "True"


class Printed:
    """Collects what is printed in a `with` block."""

    def __enter__(self) -> "Printed":
        self._stream = io.StringIO()
        self._redirect = redirect_stdout(self._stream)
        self._redirect.__enter__()
        return self

    def __exit__(self, *fault: object) -> None:
        self._redirect.__exit__(None, None, None)
        self.text = plain(self._stream.getvalue())
