"""Choose the backend that this machine and this command call for."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from grader.sandbox.backends.base import Backend, NoSandbox
from grader.sandbox.backends.linux.backend import LinuxBackend
from grader.sandbox.backends.unconfined import UnconfinedBackend
from grader.sandbox.protocol import Settings


def open_backend(
    settings: Settings,
    *,
    confined: bool | None,
    private: Sequence[Path] = (),
    meanwhile: Callable[[], object] = lambda: None,
) -> Backend:
    """`confined=None` confines if possible. `meanwhile` runs while the fork server starts."""
    try:
        if confined is not False:
            with ExitStack() as on_failure:
                sandbox = LinuxBackend(settings, has_secrets=bool(confined))
                on_failure.callback(sandbox.close)
                meanwhile()
                sandbox.wait_until_ready(private)
                on_failure.pop_all()
                return sandbox
    except NoSandbox:
        if confined:
            raise
    return UnconfinedBackend(settings)
