import os
import stat
import zipfile
from datetime import datetime

import pytest

from grader.errors import UsageError
from grader.lms.download import read_class
from tests.archives import zipped
from tests.lms.samples import DOWNLOADS, HALF, METADATA, RIGHT, save


@pytest.fixture(params=["handed-in", "handed-in.zip"])
def place(request, tmp_path):
    return tmp_path / request.param


def read(path, **options):
    with read_class(path, ["signs"], **options) as download:
        work = {entry.student: entry.read() for entry in download.entries}
    return download, work, " ".join(item.text for item in download.attention)


@pytest.mark.parametrize("wrapper", ["", "Lab 1/"])
@pytest.mark.parametrize("kind", DOWNLOADS)
def test_each_layout_gives_each_students_latest_attempt(place, kind, wrapper):
    files = {wrapper + name: data for name, data in DOWNLOADS[kind].items()}
    files |= {"__MACOSX/._a.py": "", f"{wrapper}.DS_Store": "", f"{wrapper}Thumbs.db": ""}
    download, work, attention = read(save(place, files))
    assert download.kind.lower() == kind.split("-")[0]
    assert [list(one.files.values()) for one in work.values()] == [
        [HALF.encode()],
        [RIGHT.encode()],
    ]
    assert attention == "" or (kind, wrapper) == ("folder", "Lab 1/")


@pytest.mark.parametrize(
    ("kind", "students", "submitted"),
    [
        ("canvas", ["delapeñajosé_4413", "quillmara_4412"], None),
        ("moodle-flat", ["José de la Peña_732", "Mara Quill_731"], None),
        ("blackboard", ["j_pena", "mquill"], "2026-03-03 21:05:09"),
        ("brightspace", ["José de la Peña_5121", "Mara Quill_5120"], "2026-03-03 13:05"),
        ("gradescope", ["j_pena@example.edu", "mquill@example.edu"], "2026-03-03 21:05:09Z"),
    ],
    ids=["canvas", "moodle", "blackboard", "brightspace", "gradescope"],
)
def test_ids_times_and_file_names(place, kind, students, submitted):
    download, work, _ = read(save(place, DOWNLOADS[kind]))
    assert list(work) == students
    assert list(work[students[1]].files) == ["signs.py"]
    assert download.entries[1].submitted == (submitted and datetime.fromisoformat(submitted))
    assert [entry.late for entry in download.entries] == [kind == "canvas", False]


def test_canvas_special_cases(place):
    names = [
        "LATE_anon_Xy3Zq_90031_a.py",
        "anon_Ab1Cd_90032_a-0b0e8c3e-7a51-4f0e-9d3c-2f6f1f1a9b10.py",
        "ngwen_7_text.html",
        "ngwen_8_11_part-1.py",
        "ngwen_8_12_part-2.py",
        "李伟_9_13_01_2_a.py",
        "answers.py",
    ]
    download, work, attention = read(save(place, dict.fromkeys(names, RIGHT)))
    assert {student: list(one.files) for student, one in work.items()} == {
        "anon_Ab1Cd": ["a.py"],
        "anon_Xy3Zq": ["a.py"],
        "ngwen_7": [],
        "ngwen_8": ["part-1.py", "part-2.py"],
        "李伟_9": ["01_2_a.py"],
    }
    assert [entry.student for entry in download.entries if entry.late] == ["anon_Xy3Zq"]
    assert "answers.py" in attention


def test_numbered_plain_names_are_not_taken_for_canvas(place):
    names = ["lab_1_20231_alice.py", "lab_1_20232_bob.py", "lab_1_20233_eve.py"]
    assert len(read(save(place, dict.fromkeys(names, RIGHT)))[1]) == 3


def test_one_students_file_name_does_not_decide_the_platform(place):
    names = ["al_101_1_a.py", "bo_102_2_a_attempt_2026-03-03-21-05-09_b.py"]
    assert list(read(save(place, dict.fromkeys(names, RIGHT)))[1]) == ["al_101", "bo_102"]


@pytest.mark.parametrize(
    "who",
    ["N0123 - Bo Wren- ", "20231234 - Bo Wren - ", "Bo Wren - 20231234 - "],
    ids=["no space", "like a year", "after the name"],
)
def test_brightspace_names_with_a_student_number(place, who):
    names = [f"7-8 - {who}{day} March 2026 905 AM - a.py" for day in (2, 10)]
    [entry] = read(save(place, dict.fromkeys(names, RIGHT)))[0].entries
    assert (entry.student, entry.submitted) == ("Bo Wren_7", datetime(2026, 3, 10, 9, 5))
    assert entry.ids["label"][0] in ("N0123", "20231234")
    assert len(entry.earlier) == 1


def legacy_zip(path, names, encoding):
    raw = [name.encode(encoding) for name in names]
    blanks = [chr(ord("Q") + number) * len(name) for number, name in enumerate(raw)]
    data = zipped(dict.fromkeys(blanks, RIGHT))
    for blank, name in zip(blanks, raw, strict=True):
        data = data.replace(blank.encode(), name)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("names", "encoding", "given", "students"),
    [
        (["能勢.py", "能登.py"], "cp932", None, ["能勢", "能登"]),
        (["能勢\\a.py", "能登\\a.py"], "cp932", "cp932", ["能勢", "能登"]),
        (["José\\a.py", "José\\b.py", "Müller\\a.py"], "cp437", None, ["José", "Müller"]),
        (["Łukasz.py", "Żaneta.py"], "cp852", "cp852", ["Łukasz", "Żaneta"]),
    ],
    ids=["guessed", "backslashes", "western", "given"],
)
def test_names_that_are_not_unicode(tmp_path, names, encoding, given, students):
    _, work, attention = read(legacy_zip(tmp_path / "a.zip", names, encoding), encoding=given)
    assert list(work) == students
    assert (f"read as {encoding}" in attention.lower()) == (given is None)


@pytest.mark.parametrize("wrong", ["cp1250", "cp437", "utf-8"])
def test_a_wrong_encoding_merges_no_students(tmp_path, wrong):
    path = legacy_zip(tmp_path / "a.zip", ["能勢.py", "能登.py", "al.py"], "cp932")
    assert [len(one.files) for one in read(path, encoding=wrong)[1].values()] == [1, 1, 1]


def test_attempts_that_cannot_be_ordered_are_not_guessed(place):
    names = [f"1-2 - A B - 0{date}-0{5 - date}-2026 1015/a.py" for date in (2, 3)]
    _, work, _ = read(save(place, dict.fromkeys(names, RIGHT)))
    assert "latest attempt is unknown" in work["A B_1"].problem


def test_gradescope_groups_and_gaps(place):
    partner = "  - :name: Wen Ng\n    :sid: '0044'\n  :created_at: 2026-03-03"
    files = {
        "submission_metadata.yml": METADATA.replace("  :created_at: 2026-03-03", partner),
        "submission_901/signs.py": RIGHT,
        "submission_903/signs.py": HALF,
    }
    download, work, attention = read(save(place, files))
    assert list(work) == ["0044", "mquill@example.edu", "submission_903"]
    assert work["0044"].files == work["mquill@example.edu"].files
    assert "0042" in download.entries[1].ids["label"]
    assert "submission_902 (José de la Peña)" in attention
    assert "names no submitter" in attention


@pytest.mark.parametrize(
    ("names", "students", "remark"),
    [
        (["hw/al/a.py", "hw/bo/a.py"], ["al", "bo"], ""),
        (["class/al.py"], ["al"], ""),
        (
            ["signs/al.py", "signs/bo.py", "signs/cy.py", "signs/di.py"],
            ["al", "bo", "cy", "di"],
            "",
        ),
        (["al/signs.py"], ["al"], ""),
        (["al/exercises/signs/signs.py", "al/.git/HEAD", "al/setup.py"], ["al"], ""),
        (["submissions/al/src/signs.py"], ["al"], ""),
        (["hw/al/signs.py"], ["al"], "graded as one student"),
        (["al/signs.py", "al/helpers.py"], ["al"], "graded as one student"),
        (["hw/al.py", "hw/bo.py"], ["al", "bo"], "Each entry in hw"),
        (["README.md", "hw/al/a.py", "hw/bo/a.py"], ["al", "bo"], "README.md"),
        (["al.py", "bo.pdf"], ["al"], "bo.pdf"),
        (["al.py", "al.ipynb", "al/a.py"], ["al", "al.ipynb", "al.py"], "Clashing names"),
        (["al.py", "al (1).py"], ["al", "al (1)"], "second copy"),
        (["a.b.py", "a.c.ipynb.json", "d.tar.gz"], ["a.b", "a.c", "d"], ""),
        (["signs.py", "al.py"], ["al", "signs"], "named like part"),
        (["x.py", *(f"hw/{name}" for name in DOWNLOADS["canvas"])], ["hw", "x"], "whole download"),
    ],
    ids=[
        *["wrapped folders", "class of one", "many loose files", "one exercise", "git clone"],
        *[
            "src folder",
            "two lone folders",
            "exercise and helper",
            "few loose files",
            "stray readme",
        ],
        *[
            "stray pdf",
            "clash",
            "copy",
            "dotted names",
            "exercise among students",
            "nested download",
        ],
    ],
)
def test_ambiguous_layouts(place, names, students, remark):
    _, work, attention = read(save(place, dict.fromkeys(names, RIGHT)))
    assert list(work) == students
    assert remark in attention
    assert bool(attention) == bool(remark)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_names_that_a_file_system_would_merge_stay_apart(tmp_path):
    names = ["Al.py", "al.py", "al.py", "é.py", "e\u0301.py", "a?.py", "a*.py", "con.py"]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number, name in enumerate(names):
            archive.writestr(name, str(number))
    _, work, _ = read(tmp_path / "a.zip")
    assert len({student.casefold() for student in work}) == len(names)
    assert sorted(int(*one.files.values()) for one in work.values()) == list(range(len(names)))
    assert "_con" in work


def test_utf8_names_without_the_flag(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"josXX.py": RIGHT}).replace(b"XX", "é".encode()))
    assert list(read(tmp_path / "a.zip")[1]) == ["josé"]


def test_the_output_and_the_gradebook_are_left_out(tmp_path):
    save(tmp_path, dict.fromkeys(["al.py", "book.csv", "results/hw1/grades.csv"], ""))
    leave_out = [tmp_path / "results/hw1", tmp_path / "book.csv", None]
    _, work, attention = read(tmp_path, leave_out=leave_out)
    assert (list(work), attention) == (["al"], "")


def test_links_are_not_followed(tmp_path):
    secret = save(tmp_path / "secret", {"signs.py": RIGHT})
    folder = save(tmp_path / "class", {"al/own.py": HALF})
    (folder / "al/signs.py").symlink_to(secret / "signs.py")
    (folder / "bo").symlink_to(secret)
    os.mkfifo(folder / "cy.py")
    _, work, _ = read(folder)
    assert [list(one.files) for one in work.values()] == [["own.py"], [], []]
    assert "link" in work["bo"].problem


def test_a_bad_archive_costs_only_its_student(tmp_path):
    link = zipfile.ZipInfo("link/signs.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {
        "good.zip": zipped({"signs.py": RIGHT}),
        "cut.zip": zipped({"signs.py": RIGHT})[:40],
        "out.zip": zipped({"../signs.py": RIGHT}),
        "up/../../signs.py": RIGHT,
        "huge/signs.py": bytes(51 * 2**20),
        link: "../good.py",
    }
    _, work, _ = read(save(tmp_path / "class.zip", files))
    assert [student for student, one in work.items() if not one.problem] == ["good"]
    assert len(work) == len(files)


@pytest.mark.parametrize("name", ["../al.py", "/al.py", "C:\\al.py", "..\\al.py", "hw/../al.py"])
def test_a_class_zip_with_an_escaping_path_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match="leads out"):
        read(save(tmp_path / "a.zip", {name: RIGHT, "hw/bo.py": RIGHT, "hw/cy.py": RIGHT}))


def test_a_class_zip_that_claims_gigabytes_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(100):
            archive.writestr(f"{number}.py", "")
            archive.infolist()[-1].file_size = 40 * 2**20
    with pytest.raises(UsageError, match="4,000 MB"):
        read(tmp_path / "a.zip")


def test_unusable_paths_are_explained(tmp_path):
    save(tmp_path, {"one.py": RIGHT, "papers/a.pdf": ""})
    for name, message in ("one.py", "grader grade"), ("papers", "a.pdf"), ("no", "No such file"):
        with pytest.raises(UsageError, match=message):
            read(tmp_path / name)


def test_a_brightspace_name_may_hold_a_dash(place):
    download, _, _ = read(save(place, {"5-8 - Mary - Jo Kim - Mar 7, 2026 100 PM/a.py": RIGHT}))
    assert [(entry.name, entry.ids) for entry in download.entries] == [("Mary - Jo Kim", {})]


def test_two_brightspace_assignments_are_refused(place):
    names = [f"1-{number} - Al B - Mar 7, 2026 100 PM/a.py" for number in (88, 99)]
    with pytest.raises(UsageError, match=r"several assignments: 88.*99"):
        read(save(place, dict.fromkeys(names, RIGHT)))
