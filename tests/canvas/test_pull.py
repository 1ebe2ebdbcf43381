"""`grader canvas pull`, and what a batch reads from its folder."""

import logging
import shutil
import socket
from datetime import datetime
from pathlib import Path

import pytest

from grader import limits
from grader.canvas import transport
from grader.errors import UsageError
from grader.lms.download import read_class
from tests.canvas.conftest import grader
from tests.canvas.loopback_canvas import A_DAY_LATE, DUE, ON_TIME, TOKEN, Reply, refusal
from tests.lms.samples import HALF, RIGHT


def pull(canvas, status=0):
    return grader("canvas", "pull", canvas.address, status=status)


def entries():
    with read_class(Path("submissions")) as download:
        return {entry.student: entry for entry in download.entries}


def work():
    return {student: entry.read().files for student, entry in entries().items()}


def remarks():
    with read_class(Path("submissions")) as download:
        return "\n".join(item.text for item in download.attention)


def downloads(canvas):
    return sum(request.host == "storage" for request in canvas.requests)


@pytest.fixture
def pair(canvas):
    canvas.largest_page = 1
    for id, name, code in [(41, "Quill, Mara", RIGHT), (42, "Peña, José", HALF)]:
        canvas.enrol(id, name)
        canvas.submit(id, {"signs.py": code})
    return {
        "quillmara_41": {"signs.py": RIGHT.encode()},
        "penajose_42": {"signs.py": HALF.encode()},
    }


def test_a_second_pull_fetches_only_what_changed(canvas, pair):
    assert "2 handed in, 2 with new work. Fetched 2 files" in pull(canvas)
    assert work() == pair
    assert "0 with new work. Fetched 0 files" in pull(canvas)
    canvas.submit(42, {"signs-1.py": RIGHT}, at=A_DAY_LATE)
    canvas.students[42].name = "Married, José"
    assert "1 with new work. Fetched 1 file" in pull(canvas)
    assert downloads(canvas) == 3
    entry = entries()["penajose_42"]
    assert entry.read().files == {"signs.py": RIGHT.encode()}
    times = entry.earlier[0].submitted, entry.submitted, entry.due
    assert times == tuple(map(datetime.fromisoformat, (ON_TIME, A_DAY_LATE, DUE)))


def test_a_file_that_was_deleted_or_cut_short_is_fetched_again(canvas, pair):
    pull(canvas)
    first, second = Path("submissions/canvas-files").iterdir()
    first.unlink()
    second.write_text("def")
    assert "Fetched 2 files" in pull(canvas)
    assert work() == pair


def test_a_zip_of_the_folder_reads_the_same(canvas, pair):
    pull(canvas)
    with read_class(Path(shutil.make_archive("class", "zip", ".", "submissions"))) as download:
        assert {entry.student: entry.read().files for entry in download.entries} == pair


@pytest.mark.parametrize(
    "name",
    [
        "x/../../../escape.py",
        "../parent.py",
        "/tmp/absolute.py",
        "a\\b.py",
        "x" * 300 + ".py",
        "con.py",
        "名前\x1b[2J.py",
    ],
    ids=["parent", "leading-dots", "absolute", "backslash", "long", "device", "control"],
)
def test_any_file_name_stays_in_the_folder_and_is_read(canvas, name, tmp_path):
    canvas.enrol(41, "../=Quill\n, Mara")
    canvas.submit(41, {name: RIGHT})
    pull(canvas)
    assert [list(files.values()) for files in work().values()] == [[RIGHT.encode()]]
    assert {path.parent.name for path in tmp_path.rglob("*") if path.is_file()} == {
        "submissions",
        "canvas-files",
    }


@pytest.mark.parametrize(
    ("kind", "named"),
    [
        ("online_text_entry", "a text entry"),
        ("online_url", "a web address"),
        ("new_kind", "without any file"),
    ],
    ids=["text", "link", "unknown"],
)
def test_work_that_is_no_file_is_named(canvas, kind, named):
    canvas.enrol(41, "Quill, Mara")
    canvas.submit(41, kind=kind)
    assert "no file: quillmara_41" in pull(canvas)
    assert named in entries()["quillmara_41"].read().problem


def test_files_of_one_name_are_all_read(canvas):
    canvas.enrol(41, "Quill, Mara")
    canvas.submit(41, {"a.py": RIGHT, "b.py": HALF})[1]["display_name"] = "a.py"
    pull(canvas)
    assert {*work()["quillmara_41"].values()} == {RIGHT.encode(), HALF.encode()}


@pytest.mark.parametrize(
    ("text", "code", "remark"),
    [
        ("penajose_42 2", HALF, "removes attempt 2"),
        ("\ufeff\r\npenajose_42;2\r\npenajose_42;2\r\n", HALF, "removes attempt 2"),
        ("penajose_42 1\npenajose_42 2", RIGHT, "no other attempt is left"),
        ("penajose_42 3", RIGHT, "was not applied"),
        ("nobody 2\npenajose_42", RIGHT, "was not applied"),
    ],
    ids=["plain", "saved-on-windows", "all", "no-such-attempt", "no-such-student"],
)
def test_an_attempt_can_be_left_out_for_good(canvas, pair, text, code, remark):
    canvas.submit(42, {"signs-1.py": RIGHT}, at=A_DAY_LATE)
    pull(canvas)
    Path("submissions/leave-out.txt").write_bytes(text.encode())
    pull(canvas)
    assert work() == pair | {"penajose_42": {"signs.py": code.encode()}}
    assert remark in remarks()


def test_a_token_that_may_not_list_users_still_pulls(canvas, pair):
    canvas.intercept = lambda request, answer: (
        refusal(403, "Not authorized.") if request.path.endswith("/12/users") else answer()
    )
    pull(canvas)
    assert work() == pair


def test_a_huge_file_is_named_and_not_fetched(canvas):
    canvas.enrol(41, "Quill, Mara")
    canvas.submit(41, {"signs.py": RIGHT, "film.mp4": ""})[1]["size"] = limits.FILE_BYTES + 1
    pull(canvas)
    submission = entries()["quillmara_41"].read()
    assert (list(submission.files), downloads(canvas)) == (["signs.py"], 1)
    assert submission.notes == ["Skipped film.mp4: it is over 50 MB."]


@pytest.mark.parametrize(
    "reply",
    [Reply(500), Reply(404), Reply(200, b"<html>Log in</html>"), None],
    ids=["500", "404", "login", "hang-up"],
)
def test_a_missing_file_leaves_its_student_ungraded_until_the_next_pull(canvas, pair, reply):
    (file,) = canvas.submit(42, {"signs.py": RIGHT}, at=A_DAY_LATE)
    canvas.intercept = lambda request, answer: (
        reply if request.path == f"/{file['id']}" else answer()
    )
    assert "penajose_42: 'signs.py' was not fetched" in pull(canvas, status=3)
    assert "has not been fetched" in entries()["penajose_42"].read().problem
    assert not entries()["penajose_42"].earlier
    assert work()["quillmara_41"] == pair["quillmara_41"]
    canvas.intercept = lambda request, answer: answer()
    assert "Fetched 1 file" in pull(canvas)
    assert work()["penajose_42"] == {"signs.py": RIGHT.encode()}


def test_a_deleted_file_of_an_earlier_attempt_does_not_block_the_latest(canvas, pair):
    del canvas.files[canvas.students[42].versions[0]["attachments"][0]["id"]]
    canvas.submit(42, {"signs.py": RIGHT}, at=A_DAY_LATE)
    pull(canvas)
    assert work()["penajose_42"] == {"signs.py": RIGHT.encode()}
    assert "An earlier upload lacks signs.py" in remarks()


def test_an_address_that_refuses_the_token_is_fetched_without(canvas, pair):
    def intercept(request, answer):
        if not request.path.endswith("/download"):
            return answer()
        file = canvas.files[int(request.path.split("/")[2])]
        return (
            refusal(401, "No.") if "Authorization" in request.headers else Reply(200, file["data"])
        )

    canvas.intercept = intercept
    pull(canvas)
    assert work() == pair


def test_a_pull_resumes_after_an_outage_at_every_request(canvas, pair):
    pull(canvas)
    for last in range(len(canvas.requests)):
        shutil.rmtree("submissions", ignore_errors=True)
        canvas.requests.clear()
        canvas.intercept = lambda _, answer, last=last: (
            answer() if len(canvas.requests) <= last else None
        )
        pull(canvas, status=3)
        canvas.intercept = lambda _, answer: answer()
        pull(canvas)
        assert work() == pair


def test_a_long_outage_ends_the_pull_and_no_batch_takes_the_part_for_the_class(canvas):
    for id in range(10, 20):
        canvas.enrol(id, f"Student {id}")
        canvas.submit(id, {"signs.py": RIGHT})
    canvas.intercept = lambda request, answer: None if request.host == "storage" else answer()
    assert "resumes" in pull(canvas, status=3)
    with pytest.raises(UsageError, match="did not finish"):
        entries()


@pytest.mark.parametrize(
    "reply",
    [Reply(429), Reply(403, b"403 Forbidden (Rate Limit Exceeded)"), Reply(502), None],
    ids=["429", "403", "502", "hang-up"],
)
def test_each_request_that_fails_once_is_repeated(canvas, pair, reply):
    failed = set()

    def intercept(request, answer):
        key = request.path, str(request.query)
        return answer() if key in failed else failed.add(key) or reply

    canvas.intercept = intercept
    pull(canvas)
    assert work() == pair


def test_throttling_does_not_last_for_ever(canvas):
    canvas.intercept = lambda *_: Reply(429)
    assert "rate limit is used up" in pull(canvas, status=3)


def test_a_silent_server_is_given_up(canvas, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 0.02)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/courses/12/assignments/345"
        assert "Timeout" in grader("canvas", "pull", address, status=3)


@pytest.mark.parametrize("header", ["link", "Location"], ids=["paging", "redirect"])
def test_the_api_cannot_lead_to_another_host(canvas, pair, header):
    def intercept(request, answer):
        if not request.path.endswith("/submissions"):
            return answer()
        elsewhere = f"{canvas.storage}/?{canvas.url}{request.path}"
        if header == "link":
            return Reply(200, [], {"link": f'<{elsewhere}>; rel="next"'})
        return Reply(302, headers={"Location": elsewhere})

    canvas.intercept = intercept
    assert "outside the API" in pull(canvas, status=2)
    assert not downloads(canvas)


def test_no_part_of_the_token_is_logged_or_echoed(canvas, pair, caplog):
    with caplog.at_level(logging.DEBUG):
        pull(canvas)
    assert "Headers" in caplog.text and TOKEN[-4:] not in caplog.text
    canvas.intercept = lambda request, _: refusal(401, f"Bad: {request.headers['Authorization']}")
    assert "Bad: Bearer …" in pull(canvas, status=2)


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ("", "Set CANVAS_TOKEN"),
        (f"{TOKEN}\nmore", "special character"),
        ("7~old", "wrong or has expired"),
    ],
    ids=["none", "two-lines", "wrong"],
)
def test_a_bad_token_is_explained(canvas, monkeypatch, token, message):
    monkeypatch.setenv("CANVAS_TOKEN", token)
    assert message in pull(canvas, status=2)
    assert not Path("submissions").exists()


@pytest.mark.parametrize(
    "ending",
    [
        "assignments/345/",
        "assignments/345?module_item_id=3",
        "gradebook/speed_grader?assignment_id=345&student_id=41",
    ],
    ids=["slash", "module", "speedgrader"],
)
def test_addresses_are_taken_as_a_browser_shows_them(canvas, pair, ending):
    pull(canvas)
    assert "0 with new work" in grader("canvas", "pull", f"{canvas.url}/courses/12/{ending}")


def test_other_addresses_get_no_request(canvas):
    # 127.1 is this server too, under a name that is not known to be local.
    for address in (canvas.url, canvas.address.replace("127.0.0.1", "127.1")):
        assert "with https" in grader("canvas", "pull", address, status=2)
    assert not canvas.requests


@pytest.mark.parametrize(
    "body", [b"<html>Maintenance</html>", b'{"id": "x"}', b"[3]"], ids=["page", "object", "list"]
)
@pytest.mark.parametrize("ending", ["345", "submissions"], ids=["one", "list"])
def test_an_unexpected_reply_is_explained(canvas, body, ending):
    canvas.intercept = lambda request, answer: (
        Reply(200, body) if request.path.endswith(ending) else answer()
    )
    assert "not what was expected" in pull(canvas, status=3)


def test_a_folder_with_other_contents_is_refused(canvas, pair):
    pull(canvas)
    assert "holds Lab 1 (345)" in grader("canvas", "pull", f"{canvas.address}6", status=2)
    assert "holds other files" in grader("canvas", "pull", canvas.address, ".", status=2)
    Path("submissions/canvas-pull.json").write_text("{")
    assert "is damaged" in pull(canvas, status=2)


def test_anonymous_grading_is_refused(canvas):
    canvas.assignment["anonymize_students"] = True
    assert "anonymously" in pull(canvas, status=2)
