"""Landlock: which files a guest may open."""

import os
import struct
from pathlib import Path

from grader.sandbox.kernel import Prepared, make, syscall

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
        version = make(syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION))
        self._handled = (1 << _RIGHTS_BY_VERSION.get(version, _RIGHTS_SINCE_VERSION_5)) - 1
        self._create = syscall(_CREATE_RULESET, struct.pack("Q", self._handled), 8, 0)
        # The same two descriptors stand for each guest's rules and folder in turn.
        self._ruleset, self._scratch = make(self._create), os.open("/", os.O_PATH)
        rights = {it: _READ_FILE | (_READ_DIR if it.is_dir() else 0) for it in readable}
        rights[Path(os.devnull)] = _READ_FILE | _WRITE_FILE | _TRUNCATE
        self._rules = [self._rule(os.open(path, os.O_PATH), it) for path, it in rights.items()]
        self._rules.append(self._rule(self._scratch, _IN_SCRATCH))
        self.enforce = syscall(_RESTRICT_SELF, self._ruleset, 0)

    def renew(self, scratch: str) -> None:
        """Make the rules that `enforce` will apply to the next guest."""
        _move(make(self._create), self._ruleset)
        _move(os.open(scratch, os.O_PATH), self._scratch)
        for rule in self._rules:
            make(rule)

    def _rule(self, descriptor: int, rights: int) -> Prepared:
        rule = struct.pack("=Qi", rights & self._handled, descriptor)
        return syscall(_ADD_RULE, self._ruleset, _PATH_BENEATH, rule, 0)


def _move(descriptor: int, number: int) -> None:
    os.dup2(descriptor, number, inheritable=False)
    os.close(descriptor)
