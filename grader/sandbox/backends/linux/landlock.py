"""Landlock: which files a guest may open."""

import errno
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.sandbox.backends.linux.libc import Prepared, make, move_descriptor, syscall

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
    """Prepared once in the fork server. Raises OSError on a kernel without Landlock."""

    def __init__(self, readable: list[Path]) -> None:
        version = make(syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION))
        self._handled = (1 << _RIGHTS_BY_VERSION.get(version, _RIGHTS_SINCE_VERSION_5)) - 1
        self.can_move_between_folders = bool(self._handled & _REFER)
        self._create = syscall(_CREATE_RULESET, struct.pack("Q", self._handled), 8, 0)
        # The same two descriptors stand for each guest's rules and folder in turn.
        self._ruleset, self._scratch = make(self._create), os.open("/", os.O_PATH)
        rights = {path: _READ_FILE | (_READ_DIR if path.is_dir() else 0) for path in readable}
        rights[Path(os.devnull)] = _READ_FILE | _WRITE_FILE | _TRUNCATE
        granted = {os.open(path, os.O_PATH): rights[path] for path in rights}
        granted[self._scratch] = _IN_SCRATCH
        self._rules = [self._rule(self._ruleset, file, granted[file]) for file in granted]
        self.enforce = syscall(_RESTRICT_SELF, self._ruleset, 0)

    def renew(self, scratch: str) -> None:
        """Make the rules that `enforce` will apply to the next guest."""
        move_descriptor(make(self._create), self._ruleset)
        move_descriptor(os.open(scratch, os.O_PATH), self._scratch)
        for rule in self._rules:
            make(rule)

    def hiding(self, hidden: list[Path], readable: list[Path], scratches: str) -> Prepared:
        """A second set of rules, which takes the `hidden` paths out of the readable ones.

        Landlock can only grant, so this takes a rule for each of their neighbours. That is too
        many to add for each guest, so all guests share this set.
        """
        handled = struct.pack("Q", (_READ_FILE | _REFER) & self._handled)
        ruleset = make(syscall(_CREATE_RULESET, handled, 8, 0))
        rights = {part: _READ_FILE for path in readable for part in _all_but(hidden, path)}
        rights |= {Path(os.devnull): _READ_FILE, Path(scratches): _READ_FILE | _REFER}
        for path in rights:
            with suppress(FileNotFoundError):
                file = os.open(path, os.O_PATH | os.O_NOFOLLOW)
                make(self._rule(ruleset, file, rights[path]))
                os.close(file)
        return syscall(_RESTRICT_SELF, ruleset, 0)

    def _rule(self, ruleset: int, descriptor: int, rights: int) -> Prepared:
        rule = struct.pack("=Qi", rights & self._handled, descriptor)
        return syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)


def deny_from_now_on() -> None:
    """Make this process and its children see a kernel without Landlock."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), _CREATE_RULESET)
    rules.load()


def _all_but(hidden: list[Path], path: Path) -> Iterator[Path]:
    """The largest parts of `path` that hold nothing hidden."""
    if path in hidden:
        return
    if within := [secret for secret in hidden if secret.is_relative_to(path)]:
        for child in path.iterdir():
            yield from _all_but(within, child)
    else:
        yield path
