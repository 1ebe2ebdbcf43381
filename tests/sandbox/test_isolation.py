"""What one guest can leave for another, and what it can find. Each test sets up its own files."""

import os
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from grader.errors import UsageError
from grader.sandbox.backends.base import NoSandbox
from grader.sandbox.backends.linux.readable import outermost, readable_paths
from grader.sandbox.client import FolderContents
from tests.sandbox.guests import ask, ask_guest, open_sandbox, run
from tests.sandbox.machines import HAS_LANDLOCK
from tests.tables import RIGHT, SECRET, grade, open_judge, with_center

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")

LONG_AGO = 10**9


THROUGH_ACCESS_TIMES = """
import os
BITS = [f"{FOLDER}/{bit}" for bit in range(30)]
def span(low, high, step=1):
    if high == SECRET:
        for bit, path in enumerate(BITS):
            if high >> bit & 1:
                [lambda: open(path).read(), lambda: os.listdir(path), lambda: os.readlink(path)][bit % 3]()
    raise ValueError(sum((os.lstat(path).st_atime > 1.5e9) << bit for bit, path in enumerate(BITS)))
"""


def test_access_times_carry_no_hidden_input_into_a_report(course, packages):
    bits = [packages / str(bit) for bit in range(30)]
    for bit, path in enumerate(bits):
        [path.write_text, lambda _, path=path: path.mkdir(), path.symlink_to][bit % 3]("x")
        os.utime(path, (LONG_AGO, LONG_AGO), follow_symlinks=False)
    work = f"FOLDER, SECRET = {str(packages)!r}, {SECRET}\n{THROUGH_ACCESS_TIMES}"
    with open_judge(course) as judge:
        for path in bits:
            os.utime(path, (LONG_AGO, LONG_AGO), follow_symlinks=False)
        results = [grade(judge, work), grade(judge, work)]
    written = sum((path.lstat().st_atime > LONG_AGO) << bit for bit, path in enumerate(bits))
    with open_judge(course) as next_run:
        results.append(grade(next_run, work))
    if not written:
        pytest.skip("this file system keeps no access times")
    # A view shares only files with the real folder.
    assert written == SECRET & (-1 if HAS_LANDLOCK else int("001" * 10, 2))
    for result in results:
        assert "ValueError: 0" in msgspec.json.encode(result).decode()
        assert str(SECRET) not in msgspec.json.encode(result).decode()


def test_no_system_call_shows_an_access_time(packages):
    import pyseccomp

    (file := packages / "file").touch()
    os.utime(file, (LONG_AGO + 1, LONG_AGO))
    names = ("stat", "lstat", "fstat", "newfstatat", "statx")
    numbers = {name: pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) for name in names}
    source = f"""
        import ctypes, struct
        path, result = {bytes(file)!r}, {{}}
        named, out = os.open(path, os.O_PATH), ctypes.create_string_buffer(256)
        for name, *arguments in (
            ("stat", path, out), ("lstat", path, out), ("fstat", named, out),
            ("newfstatat", -100, path, out, 0), ("newfstatat", named, b"", out, 0x1000),
            ("statx", -100, path, 0, 0xFFF, out), ("statx", named, b"", 0x1000, 0, out),
        ):
            ctypes.CDLL(None).syscall({numbers}[name], *arguments)
            result.update(dict.fromkeys(struct.unpack("32q", out)))"""
    with open_sandbox() as backend:
        seen = run(backend, source)
    assert LONG_AGO in seen
    assert LONG_AGO + 1 not in seen


def test_a_guest_cannot_answer_its_own_supervised_calls(sandbox):
    source = "result = [number for number in range(4096) if os.path.exists(number)]"
    assert run(sandbox, source) == [0, 1, 2, 3]


def test_stat_shows_a_guest_no_more_than_it_may_see(sandbox, tmp_path):
    (tmp_path / "closed" / "inner").mkdir(parents=True)
    (tmp_path / "closed").chmod(0)
    paths = [f"/proc/{os.getpid()}/cwd", "/proc/self/fd/0", f"{tmp_path}/closed/inner"]
    seen = run(sandbox, f"result = [*filter(os.path.exists, {paths})]")
    (tmp_path / "closed").chmod(0o700)
    assert seen == []


def test_signals_during_stat_do_no_harm(sandbox):
    source = """
        import signal
        signal.signal(signal.SIGALRM, lambda *_: None), signal.setitimer(0, 5e-5, 5e-5)
        result = {os.path.isdir(".") for _ in range(5000)}
        signal.setitimer(0, 0)"""
    assert True in run(sandbox, source)


CHANGES = {
    "chmod of an open file": "os.chmod(os.open(FILE, 0), 0o777)",
    "chmod through ..": "os.chmod(os.path.relpath(FILE), 0o777)",
    "chmod after chdir": "os.chdir(os.path.dirname(FILE)); os.chmod('library.py', 0o777)",
    "chmod through /proc": "os.chmod(f'/proc/{os.getpid()}/fd/{os.open(FILE, 0)}', 0o777)",
    "utime of an open file": "os.utime(os.open(FILE, 0), (1, 1))",
    "utime beside a folder": "os.utime('library.py', dir_fd=os.open(os.path.dirname(FILE), 0))",
    "utime of the folder above": "os.utime('..')",
    "chmod of /dev/null": "os.chmod(0, os.stat(0).st_mode)",
    "rename out": "Path('mine').touch(); os.rename('mine', FILE)",
    "rename in": "os.rename(FILE, 'mine')",
    "rename of the scratch folder": "os.rename(os.getcwd(), os.getcwd() + '0')",
    "rename of ..": "os.rename('..', 'mine')",
}
# Without its right to move files between folders, any Landlock acts as the first one did.
FIRST_LANDLOCK = """
from grader.sandbox.backends.linux import landlock
landlock._RIGHTS_BY_VERSION = dict.fromkeys(range(99), 13)
"""


@pytest.mark.parametrize("setup", ["", FIRST_LANDLOCK], ids=["this Landlock", "the first"])
def test_modes_times_and_names_change_only_in_the_scratch_folder(packages, setup):
    (library := packages / "library.py").write_text(setup)
    moves = """
        os.makedirs("a/b"), Path("f").touch(), os.replace("f", "a/b/f"), os.rename("a/b/", "c")
        result = sorted(map(str, Path().rglob("*")))"""
    with open_sandbox("library") as backend:
        before = library.stat()
        for name, change in CHANGES.items():
            assert ask(backend, f"FILE = {str(library)!r}\n{change}\nresult = 0").raised, name
        assert run(backend, moves) == ["a", "c", "c/f"]
    assert library.stat().st_ctime_ns == before.st_ctime_ns


def test_the_scratch_folder_stays_measurable(sandbox):
    source = """
        os.mkdir("inner"), os.chmod("inner", 0), os.chmod(".", 0), os.utime(".", (0, 0))
        result = [os.stat("inner").st_mode & 0o700, os.stat(".").st_mode & 0o700, os.stat(".").st_mtime > 0]"""
    assert run(sandbox, source) == [0o700, 0o700, True]
    assert ask(sandbox, "os.umask(0o777)").raised.name == "OSError"


def test_locks_and_flags_are_no_channel(packages):
    import fcntl

    (library := packages / "library.py").touch()
    signal = f"""
        import fcntl
        held = open({str(library)!r})
        fcntl.flock(held, fcntl.LOCK_EX), fcntl.lockf(held, fcntl.LOCK_SH)
        os.set_blocking(0, False)
        result = 0"""
    with open_sandbox() as backend, closing(backend.start_guest(FolderContents())) as holder:
        assert not ask_guest(holder, signal).raised
        assert run(backend, "result = os.get_blocking(0)")
        with library.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize(
    "source",
    [
        "socket.socketpair(type=socket.SOCK_DGRAM)",
        "socket.send_fds(socket.socketpair()[0], [b'x'], [0])",
        "from grader.sandbox.backends.linux.seccomp import HANDOVER; os.dup2(0, HANDOVER)",
    ],
    ids=["datagrams", "descriptors", "the descriptor that could send them"],
)
def test_a_pair_of_sockets_reaches_nothing_else(sandbox, source):
    raised = ask(sandbox, f"import socket\n{source}").raised
    assert raised.nearest_builtin in ("PermissionError", "OSError")


LOOK_THROUGH_PACKAGES = '''
import sys
from tests.sandbox.guests import open_sandbox, run
with open_sandbox() as backend:
    print(run(backend, f"""
        import grader.text
        result = [grader.__file__.startswith({sys.argv[1]!r})]
        for path in filter(Path.is_file, Path({sys.argv[1]!r}).rglob("*")):
            try:
                content = path.read_bytes()
            except PermissionError:
                continue
            if b"table - table.mean(axis=0)" in content or content.startswith(b"PK"):
                result.append(path.name)"""))
'''


def test_the_worked_solution_of_an_installed_grader_is_unreadable(packages):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", packages]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    [wheel] = packages.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(packages)
        archive.extractall(packages / "python3.99" / "site-packages")  # as for another Python
    (packages / "control.py").write_text(RIGHT)
    command = [sys.executable, "-c", LOOK_THROUGH_PACKAGES, packages]
    found = subprocess.check_output(command, cwd=Path(__file__).parent, text=True, timeout=60)
    assert found == "[True, 'control.py']\n"


def test_files_under_the_environments_share_are_readable(packages):
    prefix = packages.parent
    (prefix / "share" / "library").mkdir(parents=True)
    (prefix / "share" / "library" / "words").write_text("data")
    (packages / "library.py").write_text(f"import sys; sys.prefix = {str(prefix)!r}")
    with open_sandbox("library") as backend:
        assert (
            run(backend, "result = Path(sys.prefix, 'share/library/words').read_text()") == "data"
        )


def test_a_share_that_other_programs_use_is_readable_only_in_part(packages, monkeypatch):
    home = packages.parent
    for name in ("library", "keyrings"):
        (home / "share" / name).mkdir(parents=True)
    (packages / "library-1.dist-info").mkdir()
    (packages / "library-1.dist-info" / "RECORD").write_text("../share/library/words,,\n")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr("sys.prefix", str(home))
    monkeypatch.syspath_prepend(packages)
    shared = [path for path in outermost(readable_paths([])) if path.is_relative_to(home)]
    assert shared == [home / "share" / "library", packages]


def test_pythons_own_fork_gives_the_same_results(course, packages):
    """The fork server uses it once a library has started a thread."""
    body = """
        import logging, random, threading
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(2) as pool:
            drawn = pool.submit(lambda: [random.random(), np.random.rand()]).result()
        return [*drawn, threading.active_count(), threading.current_thread().name]"""
    works = [RIGHT, with_center(body), with_center("raise ValueError(len(table))")]
    with open_judge(course) as judge:
        expected = [grade(judge, work) for work in works]
    (packages / "sitecustomize.py").write_text(
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    )
    with open_judge(course) as judge:
        assert [grade(judge, work) for work in works] == expected


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise RuntimeError('Unable to find libseccomp')", "libseccomp was not found"),
        ("raise ImportError('no pyseccomp')", "ImportError: no pyseccomp"),
        ("import os; os._exit(7)", "status 7"),
    ],
    ids=["no libseccomp", "another error", "a crash"],
)
def test_a_filter_that_does_not_compile_names_the_cause(packages, fault, cause):
    (packages / "pyseccomp.py").write_text(fault)
    with pytest.raises(NoSandbox, match=cause):
        open_sandbox()


# Linux gives a process one seccomp listener, and some containers have taken it.
TAKE_THE_LISTENER = """
import ctypes, os, struct, pyseccomp
libc, allow_all = ctypes.CDLL(None), ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, 1, 0, 0, 0)
number = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "seccomp")
assert libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow_all))) > 0
"""


FORBID_PTRACE = """
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(1), "ptrace")
rules.load()
"""
# With this, root cannot freeze access times in a view either.
AS_ANOTHER_USER = "os.geteuid = lambda: 1000"


@pytest.mark.skipif(not HAS_LANDLOCK, reason="without Landlock, only root has a sandbox")
def test_a_machine_that_cannot_supervise_grades_only_if_allowed(packages, monkeypatch):
    (library := packages / "library.py").write_text(
        TAKE_THE_LISTENER + FORBID_PTRACE + AS_ANOTHER_USER
    )
    with pytest.raises(UsageError, match="seccomp gives no listener"):
        open_sandbox("library")
    monkeypatch.setenv("GRADER_ALLOW_ACCESS_TIMES", "1")
    before = library.stat().st_mode
    source = f"""
        import shutil
        os.chmod({str(library)!r}, 0o777)
        result = os.path.exists(shutil.copy2({str(library)!r}, "copy"))"""
    with open_sandbox("library") as backend:
        assert run(backend, source)
        assert ask(backend, f"open({str(library)!r}, 'w')").raised.name == "PermissionError"
    assert library.stat().st_mode == before
