"""The two ways to keep guests from files: Landlock, or a user for each and a closed view."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from grader.sandbox.backends.linux import libc, supervisor, users
from grader.sandbox.backends.linux.landlock import FileRules
from grader.sandbox.backends.linux.readable import hidden_paths, outermost
from grader.sandbox.backends.linux.supervision import Supervision, choose_supervision
from grader.sandbox.backends.linux.view import View, cache_folder


class FileAccess(Protocol):
    supervision: Supervision
    # Why guests can see each other's access times, if they can.
    shows_access_times: str
    # What a guest does to give up all other files.
    steps: list[libc.Prepared]

    def start(self) -> None:
        """In the fork server, once it has loaded everything."""

    def prepare(self, scratch: str) -> int | None:
        """Before each fork. Returns the guest's user, if it gets its own."""

    def release(self, user: int | None) -> None:
        """After a guest has ended."""

    def close(self) -> None: ...


def choose_file_access(named: list[str], scratches: str, *, may_use_view: bool) -> FileAccess:
    """Guests may read the `named` paths. This makes `scratches`, which will hold their folders.

    Raises OSError, with the cause, if they cannot be confined.
    """
    # Landlock and seccomp both require this, and every guest inherits it.
    libc.make(libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1))
    readable = outermost(named)
    try:
        rules = FileRules(readable)
    except OSError as absence:
        cause = f"it has no Landlock ({absence.strerror})"
        if not may_use_view:
            raise OSError(cause) from None
        try:
            return ByUsers(named, scratches)
        except OSError as fault:
            raise OSError(f"{cause}, and {fault}") from None
    calls = [*supervisor.CALLS]
    if rules.can_move_between_folders:
        calls = [name for name in calls if not name.startswith("rename")]
    supervision = choose_supervision(calls)
    if supervision.obstacle and may_use_view:
        with suppress(OSError):  # the judge will name the obstacle
            if not (access := ByUsers(named, scratches)).shows_access_times:
                return access
            access.close()
    return ByLandlock(rules, supervision, readable, scratches)


class ByLandlock:
    def __init__(
        self, rules: FileRules, supervision: Supervision, readable: list[Path], scratches: str
    ) -> None:
        self._rules = rules
        self.supervision = supervision
        self.shows_access_times = supervision.obstacle
        self._scratches = scratches
        os.mkdir(scratches)
        hidden = hidden_paths(readable)
        self.steps = [
            # Libraries to read, one folder to write. This also hides /proc, and so the judge.
            rules.enforce,
            *([rules.hiding(hidden, readable, scratches)] if hidden else []),
        ]

    def start(self) -> None:
        pass

    def prepare(self, scratch: str) -> None:
        self._rules.renew(scratch)

    def release(self, user: int | None) -> None:
        pass

    def close(self) -> None:
        os.rmdir(self._scratches)


class ByUsers:
    """For root. The view leaves out all other files, and the users keep guests' folders apart."""

    def __init__(self, named: list[str], scratches: str) -> None:
        users.require_root()
        self._users = users.Users(f"{cache_folder()}/users")
        self._next_user = self._users.take()
        calls = [name for name in supervisor.CALLS if not name.startswith("rename")]
        self.supervision = choose_supervision(calls, self._next_user)
        self._users.give_back(self._next_user)
        obstacle = self.supervision.obstacle
        self._view = View(named, hidden_paths(outermost(named)), copied=bool(obstacle))
        self._view.open()
        self.shows_access_times = obstacle and ("" if self._view.freeze() else obstacle)
        self.steps: list[libc.Prepared] = [self._become_user]

        # The folder lies in the view. A link gives it the same path for the judge as for guests.
        self._view.make_folder(scratches)
        self._root = os.open(self._view.root, os.O_PATH)
        self._real_root = os.open("/", os.O_PATH)
        self._scratches = scratches.lstrip("/")
        os.symlink(self._view.root + scratches, scratches)

    def start(self) -> None:
        os.chroot(self._view.root)

    def prepare(self, scratch: str) -> int:
        self._next_user = self._users.take()
        return self._next_user

    def release(self, user: int | None) -> None:
        assert user is not None
        self._users.give_back(user)

    def close(self) -> None:
        os.unlink(self._scratches, dir_fd=self._real_root)
        os.rmdir(self._scratches, dir_fd=self._root)

    def _become_user(self) -> int:
        users.become(self._next_user)
        return 0
