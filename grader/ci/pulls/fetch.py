"""Copies the files in one commit's exercises/ folder, as data.

Nothing is checked out, so no attribute, filter, hook, link or submodule takes effect, and no path
from the repository is ever opened. Files elsewhere in the repository are not even downloaded.
"""

import base64
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from grader import limits
from grader.ci.pulls.model import GitHubError
from grader.course.course import PUBLIC_FOLDER
from grader.lms.entries import OnDisk, TooLarge
from grader.submission.files import CODE_SUFFIXES, Unreadable, is_clutter

_LISTING_BYTES = limits.ENTRIES * 256
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--filter=blob:none")
# No file that git writes may grow past $1 blocks. Only that stops a download midway.
_BOUNDED_GIT = 'ulimit -c 0; ulimit -f "$1"; shift; exec git "$@"'
_BLOCK = 512
# Enough to single out one oversized file among a thousand.
_DATA_DOWNLOADS = 24


def fetch_work(url: str, commit: str, token: str, store: Path) -> tuple[OnDisk | TooLarge, ...]:
    """The files, kept in `store`. Raises `Unreadable` if there is no code, or too much."""
    with _empty_repository(url, token, store) as git:
        git.download("--depth=1", "origin", commit)
        code, data, links = _list_files(git, commit)
        _fetch_blobs(git, code.values(), store)
    _fetch_data(url, token, list(data.values())[: limits.DATA_FILES], store)
    files = (
        OnDisk(name, str(store / blob)) if (store / blob).exists() else TooLarge(name)
        for name, blob in (code | data).items()
    )
    # The reader skips a special file with a note, as it does a link.
    return (*files, *(OnDisk(name, os.devnull) for name in links))


@contextmanager
def _empty_repository(url: str, token: str, store: Path) -> Iterator["_Git"]:
    with TemporaryDirectory(dir=store, ignore_cleanup_errors=True) as scratch:
        git = _Git(Path(scratch), url, token)
        git.run("init", "--quiet", "--bare", "--template=")
        yield git


def _fetch_blobs(git: "_Git", blobs: Iterable[str], store: Path, most: int | None = None) -> None:
    # Students share most blobs. A blob is named by its hash, so a stored one can be reused.
    if wanted := "".join(f"{blob}\n" for blob in set(blobs) if not (store / blob).exists()):
        git.download("--stdin", "origin", stdin=wanted, most=most)
        _split(git.run("cat-file", "--batch", stdin=wanted, most=most), store)


def _fetch_data(url: str, token: str, blobs: list[str], store: Path) -> None:
    """Fetch data files, leaving out those that are too large.

    A blob's size is unknown until it arrives, so a group that is too large is split and retried.
    """
    pending = [[blob for blob in dict.fromkeys(blobs) if not (store / blob).exists()]]
    for _ in range(_DATA_DOWNLOADS):
        if not pending or not (group := pending.pop(0)):
            return
        try:
            with _empty_repository(url, token, store) as git:
                _fetch_blobs(git, group, store, limits.DATA_BYTES + limits.MB)
        except Unreadable:
            middle = len(group) // 2
            pending += [group[:middle], group[middle:]] if middle else []


def _list_files(git: "_Git", commit: str) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """The blobs of code and of data by path, and the paths of links and submodules."""
    listing = git.run("ls-tree", "-r", "-z", commit, PUBLIC_FOLDER, most=_LISTING_BYTES)
    entries = listing.read_bytes().decode(errors="replace").split("\0")[:-1]
    files, data, links = {}, {}, []
    for entry in entries:
        fields, _, path = entry.partition("\t")
        mode, _, blob = fields.split()
        if any(map(is_clutter, path.split("/"))):
            continue
        if not mode.startswith("100"):
            links.append(path)
        elif any(suffix in path.rpartition("/")[2].lower() for suffix in (*CODE_SUFFIXES, ".zip")):
            files[path] = blob
        else:
            data[path] = blob
    if not files and not links:
        raise Unreadable(f"The commit has no .py or .ipynb file in {PUBLIC_FOLDER}/.")
    if len(files) > limits.CODE_FILES:
        raise Unreadable(f"{PUBLIC_FOLDER}/ holds over {limits.CODE_FILES} code files.")
    return files, data, links


def _split(batch: Path, store: Path) -> None:
    """Store each blob in the output of `git cat-file --batch` as a file."""
    with batch.open("rb") as stream:
        for header in iter(stream.readline, b""):
            if header.endswith(b" missing\n"):
                raise GitHubError("The server did not send every file.")
            blob, _, size = header.decode().split()
            draft = batch.with_name("blob")
            draft.write_bytes(stream.read(int(size)))
            draft.replace(store / blob)
            stream.readline()


class _Git:
    def __init__(self, folder: Path, url: str, token: str) -> None:
        self._folder = folder
        self._url = url
        self._environment = _environment(folder, url, token)

    def download(self, *arguments: str, stdin: str = "", most: int | None = None) -> None:
        try:
            self.run(*_FETCH, *arguments, stdin=stdin, most=most)
        except GitHubError:
            self.run(*_FETCH, *arguments, stdin=stdin, most=most)

    def run(self, *arguments: str, stdin: str = "", most: int | None = None) -> Path:
        """Returns the file that holds its output. No file may grow past `most` bytes."""
        most = most or limits.SUBMISSION_BYTES
        output = self._folder / "output"
        try:
            with output.open("wb") as sink:
                done = subprocess.run(
                    ["sh", "-c", _BOUNDED_GIT, "sh", str(most // _BLOCK), *arguments],
                    input=stdin.encode(),
                    stdout=sink,
                    stderr=subprocess.PIPE,
                    cwd=self._folder,
                    env=self._environment,
                    timeout=limits.FETCH_SECONDS,
                    check=False,
                )
        except subprocess.TimeoutExpired:
            raise GitHubError(f"git {arguments[0]} took over {limits.FETCH_SECONDS} s.") from None
        if done.returncode == 0:
            return output
        if any(path.stat().st_size > most - _BLOCK for path in self._folder.rglob("*")):
            raise Unreadable(
                f"The repository is too large: {PUBLIC_FOLDER}/ may hold {limits.ENTRIES:,} files "
                f"and {limits.SUBMISSION_BYTES // limits.MB} MB of code and notebooks."
            )
        message = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        # Without the address, students with the same cause are listed together.
        message = message.replace(self._url, "...")
        raise GitHubError(f"git {arguments[0]} failed: {message[:300]}")


def _environment(folder: Path, url: str, token: str) -> dict[str, str]:
    """Git's settings, as variables, so that the token is in no file and on no command line."""
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    settings = {
        "remote.origin.url": url,
        f"http.{url}.extraHeader": f"Authorization: Basic {credentials}",
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "60",
        "credential.helper": "",
        # One pack, not loose objects, so that the limit on a file's size bounds the download.
        "fetch.unpackLimit": "1",
        "fetch.negotiationAlgorithm": "noop",
        "maintenance.auto": "false",
    }
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "SSH_ASKPASS")) or name.startswith("GIT_SSL_")
    }
    for index, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment | {
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_DIR": str(folder),
        "GIT_ALLOW_PROTOCOL": "https:http:file",
        "GIT_TERMINAL_PROMPT": "0",
    }
