"""What the reference and the declared mistakes did on an exercise's cases.

The judge fills these in as it goes. `grader build` saves the public part as `recorded.json`,
so that `grader check` needs neither the reference nor the mistakes' source.
"""

from msgspec import Raw, Struct

from grader.course.mistakes import Mistake

FILE_NAME = "recorded.json"
FORMAT = 1


class Behaviour(Struct, array_like=True, omit_defaults=True):
    """What one call did. Values are encoded by `values/serialize.py`."""

    # The result or its meaning. It is null where it is withheld or the call raised.
    value: Raw
    raised: str = ""
    message: str = ""
    changed_arguments: bool = False


class Case(Struct, array_like=True):
    arguments: Raw
    expected: Behaviour


class Stream(Struct):
    """The shown cases of one use of `agrees`."""

    shown: list[Case]
    # By the mistake's implementation, one for each shown case; none if it hung or crashed.
    mistakes: dict[str, list[Behaviour]] = {}
    # The function and options of `agrees`, and its generator's name. Older files lack them.
    subject: str = ""
    generator: str = ""


class ObjectSources(Struct):
    """Where hand-written tests get objects from the reference, and not plain data."""

    # Each step that ever gives one, such as `Account()` or `.owner`, and whether its objects
    # are equal just when their contents are.
    steps: dict[str, bool] = {}
    # For each such step and each single use of it, the places in the result that hold data.
    data: dict[str, dict[str, list[str]]] = {}


class Recording(Struct, kw_only=True):
    format: int = FORMAT
    # As generated: the student edits the one beside this file.
    stub: str
    hidden_tests: int
    # The function that each public test is about, by the test's id.
    functions: dict[str, str]
    mistakes: list[Mistake]
    streams: dict[str, Stream]
    # Older files lack it.
    origins: ObjectSources | None = None
    # The stubs of a project's further modules, by path.
    modules: dict[str, str] = {}
    # The uses of `agrees` whose `accept` gave a verdict on each of the reference's results.
    verdicts: list[str] = []
