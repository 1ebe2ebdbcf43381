"""The messages of a trial: calls in which other code stands in for a student's functions."""

from msgspec import Struct

# The name under which that code finds the function that counts its steps.
STEP = "__step__"


class Trial(Struct, array_like=True):
    """A `Call` with a trial answers all its cases once for each version."""

    # The module and the dotted name of each function.
    functions: list[tuple[str, str]]
    # The marshalled code of each function.
    codes: list[bytes]
    # The codes that differ from those, by their function's index.
    versions: list[dict[int, bytes]]
    # Per call. A version that needs more is not given its remaining cases.
    most_steps: int
    is_traced: bool = False
    # Each call gets copies of the globals and defaults that it may change, such as a cache.
    starts_afresh: bool = False


class LineRecord(Struct, array_like=True):
    """What one line did in a traced call."""

    file: str
    number: int
    runs: int = 0
    # How many lines had run in all when this one last did.
    last_run: int = 0
    # The first few values that it gave each variable, as text. A result is under "return".
    values: dict[str, list[str]] = {}
    # The last exception that arose here, as Python prints it.
    raised: str = ""


class TrialRecord(Struct, array_like=True, omit_defaults=True):
    """How one call of a trial went. The lists are filled only if it was traced."""

    steps: int
    is_out_of_steps: bool = False
    lines: list[LineRecord] = []
    # The name of each local variable's type.
    types: dict[str, str] = {}
    # The files and lines that were running when it ran out of steps, outermost first.
    stack: list[tuple[str, int]] = []
    # How many Python functions ran that are neither the student's nor the grader's.
    library_calls: int = 0
