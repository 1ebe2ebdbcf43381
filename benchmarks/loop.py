"""The student's loop: `--watch` and the check cell, timed as the student waits for them."""

import json
import random
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from benchmarks.bench import Bench, BenchmarkError, program
from benchmarks.processes import measured
from benchmarks.students import Student, write_files

MAX_SECONDS = 120
# What the watch prints below each result, and how a notebook's own cells begin.
LAST_LINE, GENERATED_CELL = "Checked at", "# rectify:"


def time_saves(bench: Bench, handout: Path, versions: Sequence[Student]) -> list[float]:
    """For each version of the file, the time from the save to the end of its result."""
    times = []
    pauses = random.Random(0)
    with (
        measured(MAX_SECONDS),
        subprocess.Popen(
            [program("rectify", "grader"), "check", "--watch", "-e", "tables"],
            cwd=handout,
            env=bench.variables("rectify"),
            stdout=subprocess.PIPE,
            text=True,
        ) as watch,
    ):
        try:
            assert watch.stdout is not None
            _read_result(watch.stdout)
            for version in versions:
                # The watch also rereads at intervals, so saves must fall anywhere in that cycle.
                time.sleep(pauses.uniform(0.2, 0.3))
                start = time.perf_counter()
                write_files(version.files, handout / "exercises" / "tables")
                shown = _read_result(watch.stdout)
                times.append(time.perf_counter() - start)
                _confirm(shown, version)
        finally:
            watch.terminate()
    return times


def time_check_cells(bench: Bench, handout: Path, versions: Sequence[Student]) -> list[float]:
    """For each version of the notebook, the time that the check cell takes in one live kernel."""
    folder = handout / "exercises" / "tables"
    generated = _code((folder / "tables.ipynb").read_text())
    set_up, *_, check = [cell for cell in generated if cell.startswith(GENERATED_CELL)]
    manager = _kernel_manager(bench)
    manager.start_kernel(cwd=folder, env=bench.variables("rectify"), stderr=subprocess.DEVNULL)
    client = manager.blocking_client()

    def run(cell: str) -> str:
        messages: list[dict[str, object]] = []
        reply = client.execute_interactive(cell, timeout=MAX_SECONDS, output_hook=messages.append)
        if reply["content"]["status"] != "ok":
            raise BenchmarkError(f"A cell failed: {reply['content']}")
        return str(
            [message["content"] for message in messages if message["msg_type"] != "execute_input"]
        )

    times = []
    try:
        client.start_channels()
        client.wait_for_ready(MAX_SECONDS)
        run(set_up)
        for version in versions:
            for cell in _code(version.files["tables.ipynb"]):
                run(cell)
            start = time.perf_counter()
            shown = run(check)
            times.append(time.perf_counter() - start)
            _confirm(shown, version)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    return times


def _kernel_manager(bench: Bench) -> KernelManager:
    python = str(program("rectify", "python"))
    spec = {"argv": [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]}
    kernels = write_files({"rectify/kernel.json": json.dumps(spec)}, bench.folder("kernels"))
    return KernelManager(
        kernel_name="rectify",
        kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(kernels)]),
        transport="ipc",
        ip=str(kernels / "socket"),
    )


def _code(notebook: str) -> list[str]:
    cells = json.loads(notebook)["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def _read_result(output: IO[str]) -> str:
    lines: list[str] = []
    for line in output:
        if LAST_LINE in line:
            return "".join(lines)
        lines.append(line)
    raise BenchmarkError(f"The watch ended without a result:\n{''.join(lines)}")


def _confirm(shown: str, version: Student) -> None:
    """A wrong version has one wrong function of three."""
    if ("3 / 3" if version.is_right else "2 / 3") not in shown:
        raise BenchmarkError(f"Right: {version.is_right}, but the check showed:\n{shown[-2000:]}")
