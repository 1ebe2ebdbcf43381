"""Choose the backend that this machine and this command call for."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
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
                sandbox = on_failure.enter_context(closing(LinuxBackend(settings)))
                meanwhile()
                sandbox.wait_until_ready(private, has_secrets=bool(confined))
                on_failure.pop_all()
                return sandbox
    except NoSandbox:
        if confined:
            raise
    return UnconfinedBackend(settings)
