import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from grader.batch.dask_pool import connect
from grader.errors import UsageError
from tests.batch.school import School, is_gone, on_word, until

pytestmark = pytest.mark.slow


@contextmanager
def cluster(folder, workers):
    """A scheduler and workers on loopback, each with a temporary folder of its own."""
    started = []

    def start(name, *arguments):
        home = folder / name
        home.mkdir(parents=True)
        common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        started.append(
            psutil.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=home,
                env=os.environ | {"TMPDIR": str(home)},
                stderr=subprocess.DEVNULL,
            )
        )

    card = folder / "scheduler.json"
    try:
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", card)
        for number in range(workers):
            start(f"w{number}", "worker", "--scheduler-file", card, "--nthreads", "1", "--no-nanny")
        until(lambda: card.exists() and card.read_text().endswith("}"))
        yield json.loads(card.read_text())["address"], started[1:]
    finally:
        for process in started:
            if not is_gone(process):
                process.kill()
            process.communicate()


def test_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    school = School(tmp_path)
    for number in range(40):
        school.submit(f"s{number:02}", double=["2 * x", "x * x", "x + 1"][number % 3])
    school.submit("s30", double=on_word("wait"))
    with cluster(tmp_path / "cluster", workers=2) as (address, workers):
        with school.running("--scheduler", address) as batch:
            # From here on, the course exists only as what was sent.
            school.course.rename(tmp_path / "away")
            victim = psutil.Process(school.waiting_workers()[0]).parent()
            assert victim.pid in [worker.pid for worker in workers]
            victim.kill()
            school.go()
            assert batch.wait(timeout=60) == 0, batch.stdout.read()
        assert not any(worker.children() for worker in workers if not is_gone(worker))
        until(lambda: not list((tmp_path / "cluster").rglob("test_hidden.py")), seconds=10)
    (tmp_path / "away").rename(school.course)
    remote = school.files("students"), school.grades(), school.files()["index.html"]
    school.out = tmp_path / "local"
    school.run()
    assert (school.files("students"), school.grades(), school.files()["index.html"]) == remote
    assert len(remote[1]) == 40


def test_bad_address_is_bad_usage(tmp_path):
    school = School(tmp_path)
    school.submit("ada")
    assert "Cannot reach a Dask scheduler" in school.run("--scheduler", "no://127.0.0.1", status=2)


def test_a_port_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr("grader.batch.dask_pool.CONNECT_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(UsageError, match="no answer"), connect(address, None):
            pass
