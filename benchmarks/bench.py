"""Where the benchmarks work: an environment for each tool, and a scratch folder for each run."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.processes import Usage, adopt_orphans, end_descendants, measured

REPOSITORY = Path(__file__).resolve().parent.parent
OWN_COURSE = REPOSITORY / "benchmarks" / "course"
SHIPPED_COURSE = REPOSITORY / "solutions"
CACHE = Path(tempfile.gettempdir()) / "rectify-benchmarks"
CORES = len(os.sched_getaffinity(0))
MAX_SECONDS = 900

# The first package of each environment is the tool itself.
PACKAGES = {
    "rectify": ["rectify-grader", "ipykernel", "matplotlib", "pandas"],
    "pytest": ["pytest", "numpy"],
    "check50": ["check50", "numpy"],
    "nbgrader": ["nbgrader", "numpy", "ipykernel", "matplotlib", "pandas"],
    "otter": ["otter-grader", "numpy", "ipykernel", "matplotlib", "pandas"],
    "copydetect": ["copydetect"],
}

Word = str | Path


class BenchmarkError(Exception):
    """A run went wrong, so its figure would mean nothing."""


@dataclass(frozen=True)
class Bench:
    scratch: Path
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Put off a failure until the end, since the other rows are still worth having."""
        try:
            yield
        except BenchmarkError as fault:
            self.failures.append(str(fault))

    def exit_status(self) -> str | None:
        return "\n".join(self.failures) or None

    @property
    def temporary(self) -> Path:
        """The temporary folder of every tool that runs here."""
        return self.scratch / "tmp"

    def folder(self, label: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{label}-", dir=self.scratch))

    def course(self, source: Path) -> Path:
        """A fresh repository with a copy of the course as its `solutions/`."""
        root = self.folder("course")
        shutil.copytree(source, root / "solutions", ignore=shutil.ignore_patterns("__pycache__"))
        return root

    def install_commit(self, commit: str) -> Path:
        """Install that commit in an environment of its name, and give the folder of its files."""
        if not (files := self.scratch / commit).exists():
            archive = self.scratch / f"{commit}.zip"
            _quietly("git", "-C", REPOSITORY, "archive", "-o", archive, commit)
            shutil.unpack_archive(archive, files)
            _install(commit, [f"{files}[instructor]"])
        return files

    def variables(self, environment: str) -> dict[str, str]:
        """Built from nothing, so that none of the user's settings turns off bytecode."""
        return {
            "PATH": f"{program(environment, '')}:{os.defpath}",
            "HOME": str(self.scratch / "home"),
            "TMPDIR": str(self.temporary),
            "LANG": "C.UTF-8",
            # Both start faster with one thread, and the cores are busy with other students.
            "OPENBLAS_NUM_THREADS": "1",
            "CHECK50_WORKERS": "1",
        }

    def run(self, environment: str, *command: Word, cwd: Path, log: Path) -> int:
        with log.open("ab") as stream:
            return subprocess.call(
                [program(environment, command[0]), *command[1:]],
                cwd=cwd,
                env=self.variables(environment),
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
            )

    def grader(
        self, *arguments: Word, cwd: Path, status: int = 0, max_mb: float | None = None
    ) -> Usage:
        """Measure one whole command of ours, which must end with `status`."""
        log = self.folder("log") / "output.txt"
        with measured(MAX_SECONDS, max_mb) as usage:
            ended = self.run("rectify", "grader", *arguments, cwd=cwd, log=log)
        if ended != status:
            why = usage.exceeded or f"exit status {ended}"
            raise BenchmarkError(f"`grader {arguments[0]}`: {why}\n{log.read_text()[-2000:]}")
        return usage


@contextmanager
def open_bench(peers: Iterable[str] = (), packages: Sequence[str] = ()) -> Iterator[Bench]:
    """`packages` are installed for us and for each peer."""
    CACHE.mkdir(mode=0o700, exist_ok=True)
    if CACHE.lstat().st_uid != os.getuid():
        sys.exit(f"{CACHE} belongs to another user. Set TMPDIR to a folder of your own.")
    adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as name:
        bench = Bench(Path(name))
        bench.temporary.mkdir()
        (bench.scratch / "home").mkdir()
        try:
            _install_wheel(bench.folder("wheel"), packages)
            for peer in peers:
                _install(peer, [*PACKAGES[peer], *packages])
            yield bench
        except BenchmarkError as fault:
            sys.exit(str(fault))
        finally:
            end_descendants()


def program(environment: str, name: Word) -> Path:
    return CACHE / "envs" / environment / "bin" / name


def say(progress: str) -> None:
    """Standard output holds only the tables."""
    print(progress, file=sys.stderr, flush=True)


def _install_wheel(folder: Path, packages: Sequence[str]) -> None:
    say("Installing the checkout's wheel")
    _quietly(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, REPOSITORY)
    (wheel,) = folder.glob("*.whl")
    _install("rectify", [f"{wheel}[instructor,cluster]", *PACKAGES["rectify"][1:], *packages])
    _quietly(program("rectify", "pip"), "install", "--force-reinstall", "--no-deps", wheel)


def _install(environment: str, packages: list[str]) -> None:
    if not program(environment, "pip").exists():
        say(f"Making an environment for {environment}")
        venv.create(program(environment, "").parent, with_pip=True, symlinks=True)
    # pip compiles bytecode whatever PYTHONDONTWRITEBYTECODE says.
    _quietly(program(environment, "pip"), "install", "--compile", *packages)


def _quietly(*command: Word) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=MAX_SECONDS)
    if done.returncode:
        raise BenchmarkError(done.stdout + done.stderr)
