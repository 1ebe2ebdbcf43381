"""Try out with real guests that users and a view confine them on this machine."""

import marshal
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from grader.sandbox.backends.base import NoSandbox
from grader.sandbox.client import FolderContents, GuestClient
from grader.sandbox.protocol import Load, Step
from grader.sandbox.watchdog import GuestStopped, TimeLimit

_SECONDS = 10.0
_USES_ITS_OWN = """
import os
open(os.__file__).close(), os.stat("file"), open("file", "w").close()
"""


def check_confinement(
    start: Callable[[FolderContents], tuple[GuestClient, str]], private: Sequence[Path]
) -> None:
    """`start` gives a guest and its folder. Raises NoSandbox if a guest gets too far."""
    contents = FolderContents(files={"file": b""})
    (guest, _), (other, folder) = start(contents), start(contents)
    with closing(guest), closing(other):
        if fault := _fault_in(guest, _USES_ITS_OWN):
            raise NoSandbox(f"a guest cannot use Python or its own files ({fault})")
        closed = [f"{folder}/file", folder, os.path.dirname(folder), f"/proc/{os.getpid()}/stat"]
        for path in (*closed, *(str(path.resolve()) for path in private)):
            if not _fault_in(guest, f"import os; os.close(os.open({path!r}, os.O_RDONLY))"):
                raise NoSandbox(f"a guest can read {path}")
        for path in (f"{folder}/file", f"{folder}/new", f"{folder}-new"):
            if not _fault_in(guest, f"open({path!r}, 'a').close()"):
                raise NoSandbox(f"a guest can write {path}")


def _fault_in(guest: GuestClient, source: str) -> str:
    """The exception that the code raises in the guest, if any."""
    step = Step("check", "check", marshal.dumps(compile(source, "check.py", "exec")))
    try:
        [answer] = guest.ask(Load([step], "check"), TimeLimit(_SECONDS))
    except GuestStopped as stopped:
        raise NoSandbox(f"a guest {stopped.reason}") from None
    return f"{answer.raised.name}: {answer.raised.message}" if answer.raised else ""
