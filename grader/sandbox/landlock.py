"""Landlock: which files a guest may open."""

import os
import struct
from pathlib import Path

from grader.sandbox.kernel import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_IN_SCRATCH = (
    _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE
    | _MAKE_DIR | _MAKE_FILE | _REFER | _TRUNCATE
)  # fmt: skip
# How many file rights each version knows. A right that is not handled stays allowed.
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}
_RIGHTS_SINCE_VERSION_5 = 16


class FileRules:
    """Prepared once in the nursery. Raises OSError on a kernel without Landlock."""

    def __init__(self, readable: list[Path]) -> None:
        version = syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION)
        self._handled = (1 << _RIGHTS_BY_VERSION.get(version, _RIGHTS_SINCE_VERSION_5)) - 1
        self._rules = [self._rule(os.devnull, _READ_FILE | _WRITE_FILE | _TRUNCATE)]
        for path in readable:
            self._rules.append(self._rule(path, _READ_FILE | (_READ_DIR if path.is_dir() else 0)))

    def _rule(self, path: str | Path, rights: int) -> bytes:
        return struct.pack("=Qi", rights & self._handled, os.open(path, os.O_PATH))

    def enforce(self, scratch: str) -> None:
        """Leaves descriptors open; the caller closes them all."""
        ruleset = syscall(_CREATE_RULESET, struct.pack("Q", self._handled), 8, 0)
        for rule in (*self._rules, self._rule(scratch, _IN_SCRATCH)):
            syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        syscall(_RESTRICT_SELF, ruleset, 0)
