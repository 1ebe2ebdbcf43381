"""The messages between judge and guest, one line of JSON each.

A request has one or more steps, and each step gets one `Answer`. Values stay encoded (`Raw`)
until someone needs them, so that a right answer is usually recognised by its bytes alone.
"""

from msgspec import Raw, Struct

from grader.limits import MB, Limits
from grader.sandbox.trial import Trial, TrialRecord

NOTHING = Raw(b"null")
# Kept per call and stream for a test that reads the output.
OUTPUT_BYTES = MB

# A top-level name in the student's main module, or the number of a `Remote`.
Target = str | int
# The target whose attributes are the methods of `GuestFixtures`.
FIXTURES = ""
# A `Remote` with this number is named "module:name". Without a module, the name is the student's.
BY_NAME = -2
# A `Remote` with this number or a lower one is a test's object, which stays in the judge.
FIRST_TEST_OBJECT = -3


class Settings(Struct):
    """What a backend tells its processes when it starts them."""

    libraries: list[str]
    limits: Limits
    # Imported too, if they can be.
    preloaded: list[str] = []


class Handshake(Struct):
    """The first line from a backend's process."""

    pid: int
    readable: list[str] = []
    # The parent of all guests' scratch folders.
    folder: str = ""
    missing_library: str = ""
    unconfinable: str = ""
    # Why guests can see access times here, if they can.
    unsupervised: str = ""


class Step(Struct, array_like=True):
    """One top-level statement, compiled and marshalled."""

    module: str
    package: str
    code: bytes
    # The module's file, from the top of the scratch folder.
    file: str = ""
    uses_ipython: bool = False


class Load(Struct, tag=True, array_like=True):
    steps: list[Step]
    main: str
    # Where the program runs among the student's files, if the guest has those.
    folder: str | None = None


class Link(Struct, array_like=True):
    """The number by which both sides know a mutable value, or 0, and the links of its parts."""

    number: int
    parts: "dict[int, Link]" = {}


class Change(Struct, array_like=True):
    """The new content of a linked value."""

    value: Raw
    link: Link


class Sharing(Struct, array_like=True):
    """What keeps the two copies of mutable values the same. See shared_values.py."""

    # The links of the arguments or the result in the same message.
    link: Link | None = None
    changes: list[Change] = []
    forgotten: list[int] = []


class Call(Struct, tag=True, array_like=True, omit_defaults=True):
    """Call the target once per case, which is an encoded `[positional, keyword pairs]`."""

    target: Target
    cases: list[Raw]
    attribute: str = ""
    track_arguments: bool = False
    # Send each answer at once, so that a crash or hang can be pinned on its case.
    eager: bool = False
    # Send records, members of enums and iterators as data, not as handles.
    by_content: bool = False
    # The exercise asks for an `async def`.
    awaits: bool = False
    # In place of a call, one of `OPERATIONS`. The target is its first argument.
    operation: str = ""
    # The cases number the test's objects afresh. The guest has been given this many before.
    test_objects_before: int = 0
    sharing: Sharing | None = None
    # The test reads what is printed, so each answer must have its `output`.
    keeps_output: bool = False
    # It only reads what the program has, so even from a hidden test the guest learns no secret.
    only_reads: bool = False
    trial: Trial | None = None


class Return(Struct, tag=True, array_like=True):
    """The outcome of a `Callback`."""

    value: Raw
    # If it raised, `value` holds the exception, the classes that it has, and its arguments.
    raised: bool = False
    # How the function has changed its arguments.
    sharing: Sharing | None = None


Request = Load | Call


class Envelope(Struct, array_like=True):
    serial: int
    request: Load | Call | Return


class Raised(Struct, array_like=True):
    name: str
    nearest_builtin: str
    message: str
    frames: list[tuple[str, int]] = []
    # The name that was asked for does not exist. The message is "..." if that is its value.
    missing: bool = False
    # The names of its class and bases, without the built-in ones.
    lineage: list[str] = []
    # The number of the exception's `Remote`.
    number: int = -1


class ClassInfo(Struct, array_like=True):
    """What the judge needs to make a handle class for one of the guest's classes."""

    number: int
    name: str
    # Empty for a class of the student's.
    module: str
    bases: list[int]
    special_methods: list[str]
    abstract_classes: list[str]
    doc: str | None
    is_hashable: bool
    # It is an enum, or a dataclass without an `__eq__` of its own.
    equals_by_content: bool
    # The numbers of its instances among the objects that the answer refers to.
    instances: list[int] = []


class Output(Struct, array_like=True):
    """What a call has printed, for a test that reads it."""

    stdout: str = ""
    stderr: str = ""
    # It printed over `OUTPUT_BYTES` to one of them.
    is_cut: bool = False


class Answer(Struct, array_like=True, omit_defaults=True):
    value: Raw = NOTHING
    raised: Raised | None = None
    printed: str = ""
    # The case as it was after the call, if tracked and changed.
    after: Raw = NOTHING
    # The classes of the objects that it refers to. A base comes before its subclasses.
    classes: list[ClassInfo] = []
    sharing: Sharing | None = None
    output: Output | None = None
    # Only in a trial.
    record: TrialRecord | None = None


class Callback(Struct, array_like=True):
    """The running call uses one of the test's objects, and waits for a `Return`."""

    number: int
    action: str
    case: Answer


class Reply(Struct, array_like=True, omit_defaults=True):
    serial: int
    answers: list[Answer]
    # A module that the running call is about to import.
    importing: str = ""
    callback: Callback | None = None


def steps_in(request: Request) -> int:
    if isinstance(request, Load):
        return len(request.steps)
    return len(request.cases) * (len(request.trial.versions) if request.trial else 1)
