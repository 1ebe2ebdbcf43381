"""Ordinary library use in the real sandbox, and what a student is told of the rest."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from textwrap import dedent

import psutil
import pytest

from grader.feedback.error_patterns import advice_on_refusal
from grader.sandbox import watchdog
from grader.sandbox.backends.choose import open_backend
from grader.sandbox.protocol import Settings
from grader.sandbox.watchdog import GuestStopped
from tests.sandbox.guests import LIMITS, ask, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")

# Each leaves a `result`, which must be what it is in plain Python.
STANDARD = {
    "asyncio": """
        import asyncio
        async def square(value, queue):
            await asyncio.sleep(0.001)
            await queue.put(await asyncio.to_thread(pow, value, 2))
        async def main():
            queue = asyncio.Queue()
            await asyncio.gather(*(square(value, queue) for value in range(5)))
            try:
                await asyncio.wait_for(asyncio.sleep(9), 0.001)
            except TimeoutError:
                return sorted(queue.get_nowait() for _ in range(5))
        result = asyncio.run(main())""",
    "thread pools": """
        from concurrent.futures import ThreadPoolExecutor
        from multiprocessing import dummy, pool
        result = []
        for make in (ThreadPoolExecutor, pool.ThreadPool, dummy.Pool):
            with make() as workers:
                result += workers.map(abs, range(-50, 0))""",
    "multiprocessing's locks and queues": """
        import multiprocessing as mp
        lock, again, two, queue = mp.Lock(), mp.RLock(), mp.BoundedSemaphore(2), mp.Queue()
        queue.put(7)
        result = [each.acquire(timeout=0.001) for each in (lock, again, two) for _ in range(3)]
        two.release()
        result += [queue.get(), two.get_value()]""",
    "32 threads beside most of the memory": """
        import threading
        ballast, gate, result = bytes(330 * 2**20), threading.Barrier(32), []
        def work():
            held = bytearray(100_000)
            result.append(gate.wait())
            time.sleep(0.05)
        threads = [threading.Thread(target=work) for _ in range(32)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        result.sort()
        del ballast""",
    "sqlite": """
        import sqlite3
        result = []
        for mode in ("delete", "wal"):
            writer, reader = (sqlite3.connect(f"{mode}.db", timeout=0) for _ in range(2))
            result += writer.execute(f"pragma journal_mode={mode}").fetchall()
            writer.executescript("create table t(x); insert into t values (4); vacuum; begin immediate")
            try:
                reader.execute("insert into t values (5)")
            except sqlite3.OperationalError as error:
                result += [str(error), reader.execute("select * from t").fetchall()]""",
    "shutil": """
        import shutil
        os.makedirs("a/b")
        Path("a/b/f").write_text("text")
        os.chmod("a/b/f", 0o640), os.utime("a/b/f", (10**9, 10**9))
        shutil.copy("a/b/f", "g"), shutil.copy2("a/b/f", "h"), shutil.copytree("a", "c")
        shutil.copytree("a", ".", dirs_exist_ok=True)
        shutil.move("g", "c/b"), os.replace("h", "a/b/h"), os.rename("a/", "c/a")
        for kind in ("zip", "gztar"):
            shutil.unpack_archive(shutil.make_archive("packed", kind, "c"), kind)
        status = os.stat("c/a/b/h")
        result = [sorted(map(str, Path("gztar").rglob("*"))), status.st_mode, status.st_mtime]
        shutil.rmtree("c")
        result += sorted(os.listdir())""",
    "tempfile and home after chdir": """
        import tempfile
        os.mkdir("inner"), os.chdir("inner")
        with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile() as file:
            os.chdir(folder), os.chdir("..")
            result = [os.path.exists(file.name), Path.home().is_absolute(), Path.home().is_dir()]""",
    "touch and stat": """
        for _ in range(2):
            Path("f").touch()
        result = [abs(os.path.getmtime("f") - time.time()) < 60, os.path.samefile("f", "./f")]
        result += [(entry.name, entry.stat().st_size) for entry in os.scandir()]
        result += [os.stat("f", dir_fd=os.open(".", 0)).st_nlink, os.path.isfile(os.__file__)]
        for path in ("", "absent", "f/", "x" * 300, "y/" * 3000, 29):
            try:
                os.stat(path)
            except OSError as error:
                result.append(error.errno)""",
    "logging, shelve, locks and others": """
        import fcntl, getpass, logging.handlers, mimetypes, platform, resource, shelve, uuid
        log = logging.getLogger("log")
        log.addHandler(logging.handlers.RotatingFileHandler("log", maxBytes=9, backupCount=1))
        log.error("first"), log.error("second")
        with shelve.open("shelf") as shelf, open("log") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            shelf["key"] = file.read()
            result = [shelf["key"], mimetypes.guess_type("a.csv"), platform.system()]
        resource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))
        result += [bool(getpass.getuser()), uuid.uuid4().version]""",
}

IN_PLAIN_PYTHON = """
import os, sys, tempfile, time
from pathlib import Path
for source in sys.argv[1:]:
    os.chdir(tempfile.mkdtemp())
    exec(source, names := {"os": os, "time": time, "Path": Path})
    print(repr(names["result"]))
"""


@pytest.fixture(scope="module")
def in_plain_python(tmp_path_factory):
    command = [sys.executable, "-c", IN_PLAIN_PYTHON, *map(dedent, STANDARD.values())]
    environment = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("plain"))}
    printed = subprocess.check_output(command, env=environment, text=True, timeout=60)
    return dict(zip(STANDARD, printed.splitlines(), strict=True))


@pytest.mark.parametrize("name", STANDARD)
def test_the_standard_library_works_as_in_plain_python(sandbox, in_plain_python, name):
    assert repr(run(sandbox, STANDARD[name])) == in_plain_python[name]


def test_scikit_learn_gives_the_same_with_several_jobs(sandbox):
    one, two, every = run(
        sandbox,
        """
        import joblib
        from sklearn.cluster import KMeans
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.model_selection import GridSearchCV, cross_val_score
        X, y = [[n % 7, n % 3] for n in range(30)], [n % 2 for n in range(30)]
        result = []
        for jobs in (1, 2, -1):
            forest = RandomForestClassifier(3, random_state=0, n_jobs=jobs)
            search = GridSearchCV(forest, {"max_depth": [1, 3]}, cv=2, n_jobs=jobs).fit(X, y)
            scores = cross_val_score(forest, X, y, cv=2, n_jobs=jobs).tolist()
            sizes = joblib.Parallel(jobs, backend="loky")(joblib.delayed(abs)(n) for n in (-1, 2))
            result.append([search.best_params_, scores, sizes, KMeans(2, random_state=0).fit(X).inertia_])""",
    )
    assert one == two == every


def test_pandas_and_matplotlib_write_files(sandbox):
    source = """
        import matplotlib.pyplot as plt, pandas as pd
        frame = pd.DataFrame({"x": [1, 2]})
        frame.to_csv("f.csv.gz", index=False), frame.to_excel("f.xlsx", index=False)
        frame.plot(title="$x^2$"), plt.savefig("f.png"), plt.show()
        result = [frame.equals(pd.read_csv("f.csv.gz")), frame.equals(pd.read_excel("f.xlsx"))]
        result.append(plt.imread("f.png").shape)"""
    assert run(sandbox, source) == [True, True, (480, 640, 4)]


FORBIDDEN = {
    "Pool": ("import multiprocessing; multiprocessing.Pool(2)", "other processes"),
    "spawned Pool": (
        "import multiprocessing; multiprocessing.get_context('spawn').Pool(2)",
        "other processes",
    ),
    "ProcessPoolExecutor": (
        "from concurrent.futures import ProcessPoolExecutor\n"
        "with ProcessPoolExecutor() as pool: list(pool.map(abs, [1]))",
        "other processes",
    ),
    "subprocess": ("import subprocess; subprocess.run(['true'])", "other processes"),
    "os.system": ("os.system('true')", "other processes"),
    "os.popen": ("os.popen('true')", "other processes"),
    "os.fork": ("os.fork() or os._exit(0)", "other processes"),
    "socket": ("import socket; socket.socket()", "network"),
    "symbolic link": ("Path('link').symlink_to('file')", "links"),
    "reading outside": ("os.listdir('/')", "working folder"),
    "writing above": ("open('../file', 'w')", "working folder"),
    "signal": ("os.kill(os.getpid(), 0)", "sandbox"),
}


@pytest.mark.parametrize(("source", "words"), FORBIDDEN.values(), ids=FORBIDDEN)
def test_what_is_forbidden_is_named(sandbox, source, words):
    assert words in advice_on_refusal(ask(sandbox, source).raised)


def test_a_refusal_is_recognised_inside_a_librarys_own_error(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        raised = ask(sandbox, f"import urllib.request as r; r.urlopen({address!r})").raised
    assert raised.name == "URLError"
    assert "network" in advice_on_refusal(raised)


@pytest.mark.parametrize(
    "source",
    ["raise PermissionError('not yours')", "Path('f').touch(0o400); open('f', 'w')"],
    ids=["raised by the student", "a file made read-only"],
)
def test_the_sandbox_is_not_blamed_for_the_students_own_error(sandbox, source):
    raised = ask(sandbox, source).raised
    assert raised.name == "PermissionError"
    assert advice_on_refusal(raised) is None


def test_clearing_the_screen_is_no_fault(sandbox):
    assert run(sandbox, "result = os.system('clear')") == 0


WAITS = {
    "sleep": "time.sleep(4)",
    "many short sleeps": "for _ in range(400): time.sleep(0.01)",
    "event loop": "import asyncio; asyncio.run(asyncio.sleep(4))",
    "sleeping worker": "(worker := Thread(target=time.sleep, args=[4])).start(); worker.join()",
    "busy worker": "(worker := Thread(target=sum, args=[range(10**12)])).start(); worker.join()",
}


@pytest.mark.parametrize("source", WAITS.values(), ids=WAITS)
def test_waiting_is_charged(sandbox, source):
    """Left uncharged, each would end before the limit on the clock."""
    with pytest.raises(GuestStopped, match="did not finish"):
        run(sandbox, f"from threading import Thread\n{source}", seconds=0.15)


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_sleep_is_charged_where_every_process_is_called_running(sandbox, monkeypatch, platform):
    monkeypatch.setattr(psutil.Process, "status", lambda self: psutil.STATUS_RUNNING)
    monkeypatch.setattr(watchdog, "sys", type("sys", (), {"platform": platform}))
    assert run(sandbox, "result = time.sleep(0.05)", seconds=0.3) is None
    with pytest.raises(GuestStopped, match="did not finish"):
        run(sandbox, "time.sleep(4)", seconds=0.15)


def test_a_thread_that_waits_for_a_busy_one_is_not_asleep():
    source = "import threading\nthreading.Thread(target=sum, args=[range(10**12)]).start()"
    with subprocess.Popen([sys.executable, "-c", source]) as child:
        try:
            process = psutil.Process(child.pid)
            while process.num_threads() < 2 or process.status() != psutil.STATUS_SLEEPING:
                time.sleep(0.01)
            assert not all(watchdog._is_asleep(child.pid) for _ in range(20))
        finally:
            child.kill()


def test_a_plain_child_has_a_home_by_the_rules_of_windows():
    source = """
        import ntpath, tempfile
        homes = ntpath.expanduser("~"), os.environ["TEMP"], tempfile.gettempdir(), Path.home()
        result = {os.path.samefile(home, ".") for home in homes}"""
    with closing(open_backend(Settings([], LIMITS), confined=False)) as backend:
        assert run(backend, source) == {True}
