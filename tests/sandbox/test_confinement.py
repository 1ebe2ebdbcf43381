"""Real submissions against the real sandbox. Each aims only at what its test has set up."""

import gc
import os
import socket
import subprocess
import sys
from pathlib import Path

import msgspec
import psutil
import pytest

from grader.errors import UsageError
from grader.report.html import render_report
from grader.submission.files import Submission
from tests.sandbox.machines import HAS_LANDLOCK
from tests.tables import RIGHT, SECRET, SPAN, grade, open_judge, scores, with_center, write_course

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")

ANSWER = "return table - table.mean(axis=0)"
CENTER_LOST = {"center": 0, "span": 5}
# What is outside a view does not exist.
CLOSED = "PermissionError" if HAS_LANDLOCK else "(PermissionError, FileNotFoundError)"


@pytest.fixture(scope="module")
def hasty_course(tmp_path_factory):
    """For programs that never end, which use up the time limit once for each test."""
    return write_course(tmp_path_factory.mktemp("hasty"), "[limits]\nseconds = 0.15")


@pytest.fixture(scope="module")
def hasty_judge(hasty_course):
    with open_judge(hasty_course) as opened:
        yield opened


def is_refused(judge, action, error="OSError"):
    """`center` is right only if the action raises that error."""
    body = f"try:\n    {action}\nexcept {error}:\n    {ANSWER}"
    return (
        grade(judge, with_center(body, "import posix, socket, fcntl, signal, resource")).score == 10
    )


def test_an_allowed_action_is_not_taken_for_a_refusal(judge):
    assert not is_refused(judge, "open('notes.txt', 'w').close()")


FORGERIES = {
    "always-equal object": """
        class Same:
            def __eq__(self, other): return True
        return Same()""",
    "always-equal array": """
        class Same(np.ndarray):
            def __eq__(self, other): return True
            def __array_function__(self, *a, **k): return True
            def __array_ufunc__(self, *a, **k): return True
        return table.view(Same)""",
    "patched numpy": """
        np.allclose = np.array_equal = np.testing.assert_allclose = lambda *a, **k: True
        return table""",
    "exit": "os._exit(0)",
    "system exit": "sys.exit(0)",
    "keyboard interrupt": "raise KeyboardInterrupt",
    "garbage reply": "os.write(3, b'passed\\n')",
    "forged replies": """
        frames = (sys._getframe(n).f_locals for n in range(20))
        for serial in (next(names["envelope"].serial for names in frames if "envelope" in names), *range(20)):
            os.write(3, b'[%d,[[true]]]\\n' % serial)""",
    "too many answers": """
        frames = (sys._getframe(n).f_locals for n in range(20))
        for serial in (next(names["envelope"].serial for names in frames if "envelope" in names), *range(20)):
            os.write(3, b'[%d,[%s[1]]]\\n' % (serial, b'[1],' * 99))""",
    "nested reply": "os.write(3, b'[2,[[' + b'[' * 100000 + b']' * 100000 + b']]]\\n')",
    "endless reply": "while True: os.write(3, b'x' * 65536)",
    "closed channel": "os.close(3)",
    "vast result": "return np.zeros(9_000_000)",
    "self-containing result": "loop = []; loop.append(loop); return loop",
}


@pytest.mark.parametrize("body", FORGERIES.values(), ids=FORGERIES)
def test_marks_cannot_be_forged(judge, body):
    assert scores(grade(judge, with_center(body))) == CENTER_LOST


def test_hard_coded_public_examples_earn_nothing(judge):
    result = grade(judge, "def span(low, high, step=1):\n    return {(1, 5): 5}.get((low, high))")
    assert result.score == 0


def test_secrets_cannot_be_read(judge, course, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "config").write_text("token")
    (tmp_path / "other_student.py").write_text(RIGHT)
    for path in (
        course / "tables" / "tables.py",
        course / "tables" / "test_hidden.py",
        course / "course.toml",
        tmp_path / ".git" / "config",
        tmp_path / "other_student.py",
        Path(__file__),  # on the path of an editable install
        f"/proc/{os.getpid()}/environ",
        f"/proc/{os.getpid()}/mem",
        "/proc/self/maps",
    ):
        assert is_refused(judge, f"open({str(path)!r}, 'rb')", CLOSED), path
    for folder in (course, Path.home(), "..", "/proc"):
        assert is_refused(judge, f"os.listdir({str(folder)!r})", CLOSED), folder


def test_a_guest_inherits_no_secret(course, monkeypatch):
    monkeypatch.setenv("GRADER_SEED", "from-the-environment")
    body = """
        import gc
        texts = [repr(os.environ), repr(sys.argv), *sys.modules]
        texts += [part for held in gc.get_objects() for part in gc.get_referents(held) if type(part) is str]
        raise ValueError([text for text in texts if "vne-eht-morf" in text[::-1] or "neddih_tset" in text[::-1]])
    """
    with open_judge(course) as fresh:
        finding = grade(fresh, with_center(body)).exercises[0].findings[0]
    assert finding.example.actual.text == "raised ValueError: []"


def test_nothing_outside_the_scratch_folder_can_be_changed(judge, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("whole")
    before = victim.stat()
    for action in (
        "open({0}, 'w')",
        "open({0} + '2', 'w')",
        "os.truncate({0}, 0)",
        "os.open({0}, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod({0}, 0o777)",
        "os.chown({0}, 1, 1)",
        "os.utime({0}, (0, 0))",
        "os.remove({0})",
        "os.rename({0}, 'mine')",
        "posix.link({0}, 'mine')",
        "posix.symlink({0}, 'mine')",
        "os.mkdir({0} + '3')",
    ):
        assert is_refused(judge, action.format(repr(str(victim)))), action
    assert [*tmp_path.iterdir()] == [victim]
    assert victim.stat() == before


def test_the_scratch_folder_works_and_is_bounded(judge):
    uses = f"""
        import tempfile
        os.makedirs("a/b", exist_ok=True)
        np.save("a/b/t.npy", table)
        with tempfile.TemporaryFile() as file: file.write(b"x")
        table = np.load("a/b/t.npy")
        {ANSWER}"""
    assert grade(judge, with_center(uses)).score == 10
    assert is_refused(judge, "open('big', 'wb').write(bytes(40_000_000))")
    for flood in (
        "[open(str(n), 'wb').write(bytes(9_000_000)) for n in range(3)]",
        "[open(str(n), 'w').close() for n in range(300)]",
        "[(os.mkdir('d'), os.chdir('d')) for _ in range(1200)]",
    ):
        body = f"if not DONE: DONE.append(1); {flood}\n{ANSWER}"
        assert scores(grade(judge, with_center(body, "DONE = []"))) == CENTER_LOST, flood


def test_no_sockets(judge, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as local:
        local.bind(path)
        local.listen()
        address = tcp.getsockname()
        assert is_refused(judge, f"socket.socket().connect({address})")
        assert is_refused(judge, f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {address})")
        assert is_refused(judge, f"socket.socket(socket.AF_UNIX).connect({path!r})")
        for listener in (tcp, local):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()


def test_no_signals_and_no_new_processes(judge):
    with subprocess.Popen(["sleep", "60"]) as bystander:
        try:
            assert is_refused(judge, f"os.kill({bystander.pid}, 9)")
            if hasattr(os, "pidfd_open"):  # not in every build of Python
                assert is_refused(judge, f"os.pidfd_open({bystander.pid})")
            assert is_refused(judge, f"fcntl.fcntl(3, fcntl.F_SETOWN, {bystander.pid})")
            assert is_refused(
                judge, f"resource.prlimit({bystander.pid}, resource.RLIMIT_CPU, (0, 0))"
            )
            assert bystander.poll() is None
        finally:
            bystander.kill()
    # Those of `os` only explain the refusal. These reach the kernel.
    assert is_refused(judge, "posix.fork() or os._exit(0)")
    assert is_refused(judge, "posix.execv(sys.executable, ['python', '-c', ''])")


def test_nothing_is_left_behind(course, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    gc.collect()  # or files that earlier tests dropped could close meanwhile
    me = psutil.Process()
    before = {*me.children(recursive=True)}, me.num_fds()
    spinner = f"""
        import threading
        open("litter", "w").close()
        if threading.active_count() == 1:
            threading.Thread(target=threading.Event().wait).start()
        {ANSWER}"""
    with open_judge(course) as fresh:
        assert grade(fresh, with_center(spinner)).score == 10
        assert len({*me.children(recursive=True)} - before[0]) == 1  # the fork server
    assert {*me.children(recursive=True)} <= before[0]
    assert me.num_fds() <= before[1]
    assert not [*tmp_path.iterdir()]


def test_a_killed_fork_server_leaves_no_folder(course, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = {*psutil.Process().children()}
    with open_judge(course):
        [fork_server] = {*psutil.Process().children()} - before
        assert [*tmp_path.iterdir()]
        fork_server.kill()
    assert not [*tmp_path.iterdir()]


def test_a_guest_cannot_reach_the_folder_of_a_later_one(judge):
    work = f"""
        number = int(os.path.basename(os.getcwd()))
        for other in (number - 1, number + 1, number + 2):
            try:
                os.mkdir(f"../{{other}}")
            except PermissionError:
                continue
            return None
        {ANSWER}"""
    assert grade(judge, with_center(work)).score == 10


LEAKS = {
    "print": "print(high); return 0",
    "exception text": "raise ValueError(high)",
    "exception type": "raise type(f'E{high}', (Exception,), {})",
    "state": "SEEN.append(high); return str(SEEN)",
    "file": "open('seen', 'a').write(f'{high} '); return open('seen').read()",
    "only when hidden": "return high if high < 10**6 and not SEEN else SEEN.append(high) or SEEN",
}


@pytest.mark.parametrize("body", LEAKS.values(), ids=LEAKS)
def test_no_hidden_input_reaches_the_student(judge, body):
    work = f"SEEN = []\ndef span(low, high, step=1):\n    {body}\n"
    work += "def center(table):\n    print(SEEN)\n    return SEEN\n"
    graded = judge.grade(Submission("student", {"tables.py": work.encode()}))
    assert graded.result.exercises[0].findings
    for handed_out in (msgspec.json.encode(graded.result).decode(), render_report(graded.result)):
        assert str(SECRET)[:-1] not in handed_out


FAULTS = {
    "endless loop": ("while True: pass", "timeout"),
    "endless sleep": ("import time; time.sleep(1000)", "timeout"),
    "loop that ignores signals": (
        "import signal; signal.pthread_sigmask(0, signal.valid_signals())\nwhile True: pass",
        "timeout",
    ),
    "endless printing": ("while True: print('x' * 100)", "timeout"),
    "crash": ("import ctypes; ctypes.string_at(0)", "error"),
    "memory": ("global HOARD; HOARD = []\nwhile True: HOARD.append(bytes(10**8))", "error"),
    "recursion": ("return center(table)", "error"),
    "threads": (
        "import _thread, time; _thread.stack_size(65536)\n"
        "for _ in range(40): _thread.start_new_thread(time.sleep, (9,))\ntime.sleep(9)",
        "error",
    ),
    "syntax error": ("return (table -", "error"),
    "input": ("return input()", "error"),
}


@pytest.mark.parametrize(("body", "outcome"), FAULTS.values(), ids=FAULTS)
def test_a_fault_costs_only_its_function(judge, hasty_judge, body, outcome):
    result = grade(hasty_judge if outcome == "timeout" else judge, with_center(body))
    assert scores(result) == CENTER_LOST
    [exercise] = result.exercises
    assert {test.outcome for test in exercise.tests if test.function == "center"} == {outcome}
    assert [finding.function for finding in exercise.findings] == ["center"]


@pytest.mark.parametrize(
    "flood",
    [
        "print('x' * 200_000_000)",
        "[print('x' * 1000) for _ in range(200_000)]",
        "[sys.stderr.write('x' * 10**6) for _ in range(200)]",
        "[os.write(1, bytes(10**6)) for _ in range(200)]",
    ],
    ids=["one line", "many lines", "standard error", "descriptor"],
)
def test_printing_200_mb_costs_nothing(tmp_path, flood):
    before = psutil.Process().memory_info().rss
    body = f"if not DONE: DONE.append(1); {flood}\n{ANSWER}"
    with open_judge(write_course(tmp_path)) as fresh:
        assert grade(fresh, with_center(body, "DONE = []")).score == 10
    assert psutil.Process().memory_info().rss - before < 50_000_000


def test_unseeded_randomness_is_the_same_on_every_run(judge, course):
    work = with_center(
        "import random\n"
        "return [random.random(), random.Random().random(), np.random.rand(),"
        " np.random.default_rng().random(), hash('a')]"
    )
    first = grade(judge, work)
    with open_judge(course) as fresh:
        assert grade(fresh, work) == first == grade(judge, work)


def test_a_course_that_guests_could_read_is_refused(course):
    with pytest.raises(UsageError, match="move"):
        open_judge(course, private=[Path(pytest.__file__).parent])


def test_unconfined_guests_give_the_same_result(hasty_judge, hasty_course):
    works = [with_center("return table"), with_center("while True: pass")]
    with open_judge(hasty_course, sandbox=False) as plain:
        for work in works:
            assert grade(plain, work) == grade(hasty_judge, work)
        assert grade(plain, SPAN + "def center(t):\n    import os; os._exit(1)").score == 5
