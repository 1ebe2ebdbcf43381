"""Tables that can be pasted into the docs."""

import platform
import subprocess
from collections.abc import Iterable, Sequence
from importlib.metadata import distributions
from pathlib import Path

import psutil

from benchmarks.bench import CORES, PACKAGES, REPOSITORY, program


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print_heading(*titles)
    for row in rows:
        print_row(*row)


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:,.0f} s"


def peak_memory(mb: float) -> str:
    return f"{mb:,.0f} MB" if mb else "too brief to sample"


def print_setting(peers: Iterable[str] = ()) -> None:
    """The hardware and the versions."""
    cpus = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in cpus if line.startswith("model name"))
    memory = psutil.virtual_memory().total / 2**30
    describe = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, cwd=REPOSITORY, capture_output=True, text=True).stdout.strip()
    tools = ", ".join(_version(name, PACKAGES[name][0]) for name in ("rectify", *peers))
    print(
        f"\n{next(models, platform.machine())}, {CORES} cores, {memory:.0f} GB, "
        f"Linux {platform.release()}. Python {platform.python_version()}, "
        f"{_version('rectify', 'numpy')}, {tools}. Commit {commit or 'unknown'}."
    )


def _version(environment: str, package: str) -> str:
    (site,) = program(environment, "").parent.glob("lib/*/site-packages")
    (found,) = distributions(name=package, path=[str(site)])
    return f"{package} {found.version}"
