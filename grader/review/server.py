"""Serve an output folder until the instructor stops it."""

import getpass
import ipaddress
import signal
import socket
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from filelock import FileLock, Timeout

from grader.batch.last_batch import LastBatch
from grader.batch.output import OutputFolder
from grader.batch.publish import publish
from grader.errors import UsageError
from grader.review.access import Guard, Team
from grader.review.app import App
from grader.review.classroom import Classroom
from grader.text import count, say

USUAL_PORT = 8765


def serve(out: Path, graders: Sequence[str], host: str, port: int | None, url: str | None) -> None:
    folder = OutputFolder(out)
    LastBatch.read(folder)  # before anything is written there
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder.staff / "review.lock", timeout=0))
        except Timeout:
            raise UsageError(f"`grader review` is already serving {out}. Use its links.") from None
        listener = stack.enter_context(_listen(host, port))
        address = _address(listener, url)
        classroom = Classroom(folder)
        stack.enter_context(closing(classroom.store))
        team = Team(folder.staff / "review-links.json")
        for name in graders or ([] if team.secrets else [_own_name()]):
            team.add(name)
        parts = urlsplit(address)
        app = App(classroom, team, address).routes()
        guard = Guard(app, team, [host, parts.hostname or ""], f"{parts.scheme}://{parts.netloc}")
        # No access log, since every address holds a secret.
        config = uvicorn.Config(
            guard, log_level="warning", access_log=False, lifespan="off", ws="none"
        )
        # Uvicorn passes the signal on once it has stopped.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _announce(classroom, team, address, listener)
            uvicorn.Server(config).run([listener])
        _publish_the_rest(classroom)


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return _listen(host, USUAL_PORT)
    try:
        listener = socket.create_server((host, port or 0), family=family)
    except OSError as fault:
        raise UsageError(
            f"Cannot listen on {host}, port {port or USUAL_PORT}: {fault.strerror}. "
            "Give another --host or --port."
        ) from None
    # Without this, each answer would wait 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket, url: str | None) -> str:
    if url is not None:
        if not url.startswith(("http://", "https://")) or not urlsplit(url).hostname:
            raise UsageError(f"--url must look like https://grading.example.edu, not {url}")
        return f"{url.rstrip('/')}/"
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _own_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "instructor"


def _announce(classroom: Classroom, team: Team, address: str, listener: socket.socket) -> None:
    students, parts = len(classroom.numbers), len(classroom.parts)
    say(
        f"{classroom.last.title}: {count(students, 'student')}, {count(parts, 'hand-graded part')}."
    )
    for name, secret in team.secrets.items():
        say(f"  {name}: {address}{secret}/")
    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    if not is_local and address.startswith("http:"):
        say("The connection is not encrypted: anyone on the network's path can read the links.")
    say("Whoever has a link can change grades under that name. Stop with Ctrl-C.")


def _publish_the_rest(classroom: Classroom) -> None:
    if not classroom.parts or not classroom.unpublished:
        return
    try:
        summary = publish(classroom.folder)
    except UsageError as fault:
        raise UsageError(f"The marks are saved, but are not in the reports yet. {fault}") from None
    say(f"Wrote {count(summary.rendered, 'new report')}.")
    say(f"Grades: {classroom.folder.root / 'grades.csv'}")
    for path in summary.uploads:
        say(f"Upload: {path}")
    classroom.refresh()
    if left_out := classroom.left_out():
        say(left_out)
