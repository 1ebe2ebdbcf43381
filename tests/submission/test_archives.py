"""Archives, environments, and files that are named instead of graded."""

import gzip
import io
import stat
import tarfile
import zipfile

import pytest

from grader import limits
from grader.submission.files import read_submission, unpack_submission
from tests.archives import zipped
from tests.lms.samples import RIGHT, save

LINK = object()


def packed(suffix, files):
    if suffix == ".zip":
        members = {zipfile.ZipInfo(name): data for name, data in files.items()}
        for member, data in members.items():
            if data is LINK:
                member.external_attr, members[member] = (stat.S_IFLNK | 0o777) << 16, "python3"
        return zipped(members)
    buffer = io.BytesIO()
    compression = {".tar": "", ".tgz": "gz"}.get(suffix, suffix.rpartition(".")[2])
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if data is LINK:
                member.type, member.linkname, data = tarfile.SYMTYPE, "python3", ""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data.encode() if isinstance(data, str) else data))
    return buffer.getvalue()


def unpack(suffix, files):
    return unpack_submission([(f"a{suffix}", packed(suffix, files))], "al")


@pytest.mark.parametrize("suffix", [".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"])
def test_a_bad_member_does_not_cost_the_work_beside_it(suffix):
    inner = packed(".tgz", {"b.py": RIGHT})
    bad = {"link.py": LINK, "../up.py": "x", "/root.py": "x", "cut.tgz": inner[:30]}
    submission = unpack(suffix, {**bad, "./hw/a.py": RIGHT, "in.tgz": inner, "hw/._a.py": "x"})
    assert list(submission.files) == [f"a{suffix}/hw/a.py", f"a{suffix}/in.tgz/b.py"]
    assert all(name in note for name, note in zip(bad, submission.notes, strict=True))


def test_a_tar_bomb_is_refused():
    bomb = gzip.compress(bytes(limits.MB)) * 60
    submission = unpack_submission([("a.tgz", bomb), ("a.py", b"x")], "al")
    assert list(submission.files) == ["a.py"]
    assert "would unpack" in submission.notes[0]


@pytest.mark.parametrize("suffix", [".zip", ".tgz"])
@pytest.mark.parametrize(
    ("folder", "marker"),
    [("hw/venv/", "pyvenv.cfg"), ("hw/ml/", "conda-meta/history"), ("hw/", "pyvenv.cfg")],
    ids=["venv", "conda", "among the work"],
)
def test_an_environment_is_ignored(suffix, folder, marker):
    library = {f"{folder}lib/python3/{number}.py": "" for number in range(limits.CODE_FILES + 1)}
    files = {folder + marker: "", f"{folder}bin/python": LINK, **library, "hw/a.py": RIGHT}
    submission = unpack(suffix, files)
    assert list(submission.files) == [f"a{suffix}/hw/a.py"]
    assert (submission.notes, submission.data) == ([], {})


def test_backslashes_hide_no_environment():
    files = {"hw\\.venv\\x.py": "", "hw\\env\\pyvenv.cfg": "", "hw\\env\\x.py": "", "hw\\a.py": "x"}
    assert list(unpack(".zip", files).files) == ["a.zip/hw/a.py"]


def test_files_whose_names_coincide_are_all_kept():
    submission = unpack(".zip", {"a.py.txt": "1", "a.py": "2", "./a.py": "3"})
    assert sorted(submission.files.values()) == [b"1", b"2", b"3"]


def test_possible_work_is_named_and_data_is_not(tmp_path):
    work = {"b.rar": "", "c.7z": "", "d.PDF": "", "photo.jpg": "", "e.txt": RIGHT.encode("utf-16")}
    data = dict.fromkeys(["words.txt", "t.csv.gz", "cat.png", "images/1.png"], "class of 2026")
    code = {"a.py": "open('cat.png'), listdir('images')"}
    submission = read_submission(save(tmp_path, work | data | code), "al")
    named = [note.partition("Not graded: ")[2] for note in submission.notes]
    assert named == ["b.rar, c.7z.", "d.PDF, photo.jpg.", "e.txt."]
    assert submission.data.keys() == {*work, *data}
