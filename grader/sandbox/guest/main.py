"""Prepare a process to be a guest. Run as a program, it serves as an unconfined guest."""

import builtins
import importlib
import os
import sys
import warnings
from contextlib import suppress
from typing import BinaryIO

import msgspec

from grader.sandbox.guest.runtime import serve
from grader.sandbox.protocol import Handshake, Settings
from grader.sandbox.seeding import seed_all

# With these, `~` and temporary files lie in the scratch folder, also on Windows.
_HOME_VARIABLES = ["HOME", "TMPDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"]
_MOST_PROCESSORS = 8


def prepare(settings: Settings) -> Handshake:
    """Load the course's libraries. Standard error stays open, so that a failure can say why."""
    silence(0, 1)
    handshake = Handshake(os.getpid())
    for library in settings.libraries:
        try:
            importlib.import_module(library)
        except ImportError:
            handshake.missing_library = library
    for library in settings.preloaded:
        parent, _, name = library.rpartition(".")
        with suppress(Exception):
            # As `from parent import name` does, so that no module replaces a function of its name.
            __import__(parent or name, fromlist=[name] if parent else [])
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    sys.argv[1:] = []
    _limit_processors()
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None  # a library may have looked it up already
    vars(builtins)["display"] = print  # every notebook kernel has it
    seed_all(0)
    return handshake


def _limit_processors() -> None:
    """Report few processors, or a pool with a thread for each would exceed the thread limit."""
    processors = min(os.cpu_count() or 1, _MOST_PROCESSORS)
    for name in {"cpu_count", "process_cpu_count"} & vars(os).keys():
        vars(os)[name] = lambda: processors


def silence(*descriptors: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def main() -> None:
    requests: BinaryIO = os.fdopen(os.dup(0), "rb")
    replies: BinaryIO = os.fdopen(os.dup(1), "wb")
    handshake = prepare(msgspec.json.decode(sys.argv[1], type=Settings))
    os.environ.update(dict.fromkeys(_HOME_VARIABLES, os.getcwd()))
    silence(2)
    replies.write(msgspec.json.encode(handshake) + b"\n")
    replies.flush()
    serve(requests, replies)


if __name__ == "__main__":
    main()
