"""The messages between judge and guest, one line of JSON each.

A request has one or more steps, and each step gets one `Answer`. Values stay encoded (`Raw`)
until someone needs them, so that a right answer is usually recognised by its bytes alone.
"""

from msgspec import Raw, Struct

from grader.limits import Limits

NOTHING = Raw(b"null")

# A top-level name in the student's main module, or the number of a `Remote`.
Target = str | int


class Settings(Struct):
    """What a host tells its processes when it starts them."""

    libraries: list[str]
    limits: Limits


class Greeting(Struct):
    """The first line from a host's process."""

    pid: int
    readable: list[str] = []
    # It holds the folders of all guests.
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


class Read(Struct, tag=True, array_like=True):
    target: Target
    attribute: str = ""


class Call(Struct, tag=True, array_like=True):
    """Call the target once per case, which is an encoded `[positional, keyword pairs]`."""

    target: Target
    cases: list[Raw]
    attribute: str = ""
    track_arguments: bool = False
    # Send each answer at once, so that a crash or hang can be pinned on its case.
    eager: bool = False


Request = Load | Read | Call


class Envelope(Struct, array_like=True):
    serial: int
    request: Request


class Raised(Struct, array_like=True):
    name: str
    nearest_builtin: str
    message: str
    frames: list[tuple[str, int]] = []
    # The name that was asked for does not exist.
    missing: bool = False


class Answer(Struct, array_like=True, omit_defaults=True):
    value: Raw = NOTHING
    raised: Raised | None = None
    printed: str = ""
    # The case as it was after the call, if tracked and changed.
    after: Raw = NOTHING


class Reply(Struct, array_like=True, omit_defaults=True):
    serial: int
    answers: list[Answer]
    # A module that the running call is about to import.
    importing: str = ""


def steps_in(request: Request) -> int:
    match request:
        case Load():
            return len(request.steps)
        case Call():
            return len(request.cases)
    return 1
