"""Root in a container, whose kernel may lack Landlock, a seccomp listener or ptrace."""

import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from grader.sandbox.backends.linux.readable import readable_paths
from tests.ci.test_workflows import program
from tests.sandbox.machines import HAS_LANDLOCK, IS_ROOT, on
from tests.tables import RIGHT, with_center, write_course

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="only root can give guests users")

HERE = Path(__file__).parent
PRELUDE = """
import json, os, sys
from contextlib import closing
from pathlib import Path
from grader.sandbox.backends.choose import NoSandbox, Settings, open_backend
from grader.sandbox.client import FolderContents
from tests.sandbox.guests import LIMITS, ask, ask_guest, open_sandbox, result_of, run
packages = Path(os.environ["PYTHONPATH"])
"""
# As a library of the fork server, this saves copying all the others.
SMALL_VIEW = """
import os
from grader.sandbox.backends.linux import file_access, forkserver, users, view
forkserver.readable_paths = lambda _: [os.path.dirname(__file__), os.__file__]
"""


def result_on(machine, source):
    """The `result` that the source leaves, in a judge's process on that machine."""
    source = f"{PRELUDE}{dedent(source)}\nprint(json.dumps(result))"
    command = on(machine, sys.executable, "-c", source)
    return json.loads(subprocess.check_output(command, cwd=HERE.parents[1], timeout=300))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("machine", "selection"),
    [
        ("no-landlock", ""),
        (
            "old-kernel",
            "standard_library or shows_an_access_time or waiting or behind or crash or threads",
        ),
    ],
    ids=["no Landlock", "the supervisor on ptrace"],
)
def test_the_sandbox_suite_passes(machine, selection, tmp_path):
    options = ["-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "t", "-k", selection]
    options += ["-o", "faulthandler_timeout=300"]
    command = on(machine, sys.executable, "-m", "pytest", HERE, "--ignore", __file__, *options)
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stdout


@pytest.mark.slow
def test_a_class_is_graded_without_landlock_beside_a_world_readable_course(packages, tmp_path):
    reference = write_course(tmp_path) / "tables" / "tables.py"
    tmp_path.chmod(0o777)
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "ada.py").write_text(RIGHT)
    cheat = (
        f"names = {{}}\nexec(open({str(reference)!r}).read(), names)\nreturn names['center'](table)"
    )
    (tmp_path / "class" / "bob.py").write_text(with_center(cheat))
    command = on("old-kernel", sys.executable, "-m", "grader", "batch", "class", "--jobs", "1")
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    results = [json.loads(path.read_text()) for path in sorted(tmp_path.rglob("result.json"))]
    assert [result["score"] for result in results] == [10, 5]


def test_guests_are_different_users_and_own_only_their_files(packages):
    (packages / "library.py").write_text(SMALL_VIEW)
    source = """
        given = FolderContents(files={"data/given": b""})
        with open_sandbox("library") as one, open_sandbox("library") as two:
            guests = [backend.start_guest(given) for backend in (one, one, two)]
            who = "os.chmod('data/given', 0o777); result = (os.getuid(), os.geteuid(), os.getgid()), os.getgroups(), os.getcwd()"
            seen = [result_of(ask_guest(guest, who)) for guest in guests]
            faults = [ask_guest(guests[0], f"result = open('{folder}/data/given', 'w').close()").raised for *_, folder in seen]
            result = [[ids for ids, *_ in seen], seen[0][1], [fault and fault.name for fault in faults]]"""
    ids, groups, faults = result_on("no-landlock", source)
    assert len({user for same in ids for user in same} - {0}) == 3
    assert groups == []
    assert faults == [None, "PermissionError", "PermissionError"]


@pytest.mark.slow
def test_the_view_follows_the_packages_whatever_their_modes(packages):
    source = """
        for name, mode in (("closed", 0o600), ("open", 0o666), ("removed", 0o644)):
            (packages / name).write_text("old"), (packages / name).chmod(mode)
        (packages.parent / "secret").write_text("secret")
        (packages / "link").symlink_to("../secret")
        read = f"result = {{path.name: path.read_text() for path in Path('{packages}').iterdir() if path.exists()}}"
        with open_sandbox() as backend:
            result = [run(backend, read), ask(backend, f"open('{packages}/open', 'a')").raised.name]
        (packages / "closed").write_text("new"), (packages / "removed").unlink()
        with open_sandbox() as backend:
            result.append(run(backend, read))"""
    assert result_on("no-landlock", source) == [
        {"closed": "old", "open": "old", "removed": "old"},
        "PermissionError",
        {"closed": "new", "open": "old"},
    ]


def test_courses_with_different_libraries_share_a_view(packages, monkeypatch):
    (packages / "library").mkdir()
    (packages / "linked").symlink_to(HERE)
    monkeypatch.syspath_prepend(packages)
    for name in ("library", "linked"):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(__path__=[f"{packages}/{name}"]))
    assert readable_paths(["library"]) == readable_paths([])
    assert readable_paths(["linked"]) == [*readable_paths([]), f"{packages}/linked"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="hadolint is installed only there")
def test_the_dockerfile_passes_its_linter():
    subprocess.run([program("hadolint"), HERE.parents[1] / "Dockerfile"], check=True, timeout=60)


FAULTS = {
    "the course in the view": (
        "file_access.View = lambda named, *rest, **more: view.View([*named, COURSE], *rest, **more)",
        "solutions",
    ),
    "one user for all": ("users.Users.take = lambda self: 61000", "/file"),
}


@pytest.mark.parametrize(("fault", "readable"), FAULTS.values(), ids=FAULTS)
def test_a_sandbox_that_does_not_hold_is_refused(packages, tmp_path, fault, readable):
    course = str(write_course(tmp_path))
    (packages / "library.py").write_text(f"{SMALL_VIEW}COURSE = {course!r}\n{fault}")
    source = f"""
        try:
            open_backend(Settings(["library"], LIMITS), confined=True, private=[Path({course!r})])
        except NoSandbox as error:
            result = str(error)"""
    assert re.search(rf"a guest can read \S+{readable}\.", result_on("no-landlock", source))


@pytest.mark.slow
@pytest.mark.skipif(not HAS_LANDLOCK, reason="it is about a machine with Landlock")
@pytest.mark.parametrize("machine", ["no-listener", "no-supervisor"])
def test_access_times_tell_nothing_where_the_listener_is_lacking(packages, machine):
    (packages / "library.py").write_text(SMALL_VIEW)
    source = """
        (folder := packages / "folder").mkdir()
        (folder / "file").write_text("text"), (folder / "link").symlink_to("file")
        paths = [str(folder / name) for name in ("", "file", "link")]
        for path in paths:
            os.utime(path, (1, 1), follow_symlinks=False)
        look = f"result = [os.lstat(path).st_atime_ns for path in {paths}]"
        with open_sandbox("library") as backend:
            result = [run(backend, look)]
            assert run(backend, f"os.listdir('{folder}'); result = open('{folder}/link').read()")
            result.append(run(backend, look))"""
    before, after = result_on(machine, source)
    assert before == after
