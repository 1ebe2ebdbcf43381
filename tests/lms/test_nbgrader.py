"""nbgrader's `submitted/` folder, and the zips that Otter's export cell makes."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from grader.errors import UsageError
from grader.lms.download import read_class
from grader.lms.nbgrader import Wanted, parse_timestamp
from tests.archives import zipped
from tests.lms.samples import HALF, RIGHT, save

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
STAMP = "2026-03-03 12:00:00.000000 UTC"
CLASS = {
    "ada/ps1/signs.py": RIGHT,
    "ada/ps1/data/a.csv": "1",
    "ada/ps1/timestamp.txt": STAMP,
    "ada/ps1/submission_secret.txt": "5e",
    "ada/ps2/signs.py": HALF,
    "ada/ps2/timestamp.txt": "2026-04-01 12:00:00.000000 UTC",
    "bo/ps2/signs.py": RIGHT,
    "bo/ps2/timestamp.txt": STAMP,
}
UNTIMED = {name: text for name, text in CLASS.items() if not name.endswith(".txt")}


def read(path, name="ps1"):
    with read_class(path, ["signs"], assignment=Wanted(name, None, ["ps1", "ps2"])) as download:
        work = {entry.student: entry.read() for entry in download.entries}
    return download, work, " ".join(item.text for item in download.attention)


@pytest.mark.parametrize("place", ["submitted", "collected", "class.zip"])
@pytest.mark.parametrize("wrapper", ["", "submitted/"], ids=["bare", "wrapped"])
@pytest.mark.parametrize("files", [CLASS, UNTIMED], ids=["timed", "untimed"])
def test_only_the_assignments_folder_is_graded(tmp_path, place, wrapper, files):
    path = save(tmp_path / place, {wrapper + name: text for name, text in files.items()})
    download, work, attention = read(path)
    assert list(work) == ["ada"]
    assert work["ada"].files == {"signs.py": RIGHT.encode()}
    assert list(work["ada"].data) == ["data/a.csv"]
    assert download.entries[0].submitted == (NOON if files is CLASS else None)
    assert attention == "No submission from bo, who has no folder ps1. Found: ps2."


def test_a_class_of_one_with_one_assignment_needs_no_name(tmp_path):
    files = {name: text for name, text in CLASS.items() if name.startswith("bo/")}
    download, work, attention = read(save(tmp_path / "submitted", files), name="")
    assert (list(work), download.entries[0].submitted, attention) == (["bo"], NOON, "")


def test_what_is_not_graded_is_named(tmp_path):
    odd = {
        "ada/signs.py": HALF,
        "bo/PS1/signs.py": RIGHT,
        "bo/PS1/timestamp.txt": "yesterday",
        "cy.ipynb": "{}",
        "marks.csv": "",
    }
    _, work, attention = read(save(tmp_path / "submitted", CLASS | odd))
    assert list(work) == ["ada", "bo"]
    for words in ("not signs.py", "timestamp.txt cannot be read", "cy.ipynb", "marks.csv"):
        assert words in attention


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        (CLASS, "", "ps1.*ps2. Choose one with -a"),
        (CLASS, "ps3", "No student has a folder for the assignment ps3"),
        ({"source/ps1/a.ipynb": "", "submitted/ada/ps1/a.ipynb": ""}, "ps1", "whole nbgrader"),
    ],
    ids=["no-assignment", "other-assignment", "whole-course"],
)
def test_refusals(tmp_path, files, name, message):
    with pytest.raises(UsageError, match=message):
        read(save(tmp_path / "given", files), name)


def test_one_students_folders_do_not_decide_the_layout(tmp_path):
    files = {"ada/ps1/signs.py": RIGHT, "ada/ps1/timestamp.txt": STAMP, "bo/work/signs.py": HALF}
    download, work, _ = read(save(tmp_path / "submitted", files))
    assert (download.kind, list(work)) == ("folder", ["ada", "bo"])


@pytest.mark.parametrize(
    "zone",
    [
        *("UTC", "America/Los_Angeles", "America/Chicago", "America/Sao_Paulo", "Asia/Shanghai"),
        *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Manila", "Europe/Dublin", "Europe/London"),
        *("Europe/Berlin", "Europe/Moscow", "Australia/Sydney", "Pacific/Guam"),
    ],
)
@pytest.mark.parametrize("month", [1, 7], ids=["january", "july"])
@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d %H:%M:%S.%f %Z", "%Y-%m-%d %H:%M:%S %z", "%Y-%m-%dT%H:%M:%S%z", "%a %b %d %X %Z %Y"],
    ids=["default", "offset", "iso", "date"],
)
def test_a_time_that_the_exchange_wrote_is_read_back(zone, month, spelling):
    time = NOON.replace(month=month)
    text = time.astimezone(ZoneInfo(zone)).strftime(spelling)
    assert parse_timestamp(text, ZoneInfo(zone)) == time


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-03 12:00:00",
        "2026-03-03 04:00:00.000000 America/Los_Angeles\r\n",
        "2026-03-03 04:00:00 PST",
        "2026-03-03 12:00:00+00:00",
    ],
    ids=["no-zone-is-utc", "named-zone", "another-zone-than-the-course", "offset"],
)
def test_other_spellings(text):
    assert parse_timestamp(text, ZoneInfo("America/New_York")) == NOON


@pytest.mark.parametrize("text", ["", "2026-03-03 12:00 XYZT", "2026-03-03 12:00 Mars/Olympus"])
def test_a_time_is_not_guessed(text):
    with pytest.raises(ValueError, match=r"zone|cannot be read"):
        parse_timestamp(text, None)


def test_otters_export_is_read_without_remark(tmp_path):
    packed = {"signs.ipynb": "{}", "signs.pdf": "%PDF", ".OTTER_LOG": "", "__zip_filename__": "a"}
    _, work, attention = read(save(tmp_path / "class", {"ada.zip": zipped(packed), "bo.py": ""}))
    assert (list(work["ada"].files), work["ada"].notes, attention) == (
        ["ada.zip/signs.ipynb"],
        [],
        "",
    )
