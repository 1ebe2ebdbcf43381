"""From `grader canvas pull` through a real batch to what Canvas holds after `push`."""

import contextlib
import copy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from grader.batch.output import OutputFolder
from grader.batch.publish import publish
from tests.canvas.conftest import grader
from tests.canvas.loopback_canvas import (
    A_DAY_LATE,
    ASSISTANT,
    LATE_POLICY,
    Reply,
    refusal,
)
from tests.lms.samples import HALF, RIGHT, save
from tests.lms.test_command import COURSE

MARA, JOSE, WEI, IDA, TOM, EVA, ZED, AMY, BEN, CY = range(41, 51)
NEXT_WEEK = "2026-03-11T03:59:59Z"
# A second assignment, so that the batch has to choose.
FILES = COURSE | {
    "solutions/course.toml": COURSE["solutions/course.toml"]
    + '[assignments.lab2]\nexercises = ["signs"]\n'
}
SCORES = {
    MARA: 10,
    JOSE: 4,
    WEI: 10,
    IDA: "EX",
    TOM: None,
    EVA: None,
    ZED: 0,
    AMY: 5,
    BEN: 5,
    CY: "EX",
}


def enrol_class(canvas):
    canvas.reset()
    canvas.assignment["group_category_id"] = 7
    canvas.largest_page = 6
    canvas.enrol(MARA, "Quill, Mara")
    canvas.enrol(JOSE, "Peña, José")
    canvas.enrol(WEI, "Ng, Wei", due=NEXT_WEEK)
    canvas.enrol(IDA, "Berg, Ida", excused=True)
    canvas.enrol(TOM, "Text, Tom")
    canvas.enrol(EVA, "Absent, Eva")
    canvas.enrol(ZED, "Zero, Zed")
    canvas.enrol(AMY, "Team, Amy", group=1)
    canvas.enrol(CY, "Ill, Cy", group=1)
    canvas.submit(MARA, {"signs.py": RIGHT})
    canvas.submit(JOSE, {"signs.py": HALF}, at=A_DAY_LATE)
    canvas.submit(WEI, {"signs.py": HALF})
    canvas.submit(WEI, {"signs-1.py": RIGHT}, at=A_DAY_LATE)
    canvas.submit(IDA, {"signs.py": HALF})
    canvas.submit(TOM, kind="online_text_entry")
    canvas.submit(AMY, {"signs.py": HALF})
    canvas.enrol(BEN, "Joined, Ben", group=1)


def grade(canvas, overrides=None, status=0):
    if overrides:
        save(Path(), {"results/overrides.csv": overrides})
    grader("canvas", "pull", canvas.address)
    return grader("batch", "submissions", "--jobs", "1", status=status)


def push(canvas, *options, status=0):
    return grader("canvas", "push", canvas.address, "--yes", *options, status=status)


def scores(canvas):
    return {id: canvas.score(id) for id in canvas.students}


def writes(canvas):
    return [request for request in canvas.requests if request.method != "GET"]


@pytest.fixture(scope="module")
def graded_once(server, tmp_path_factory):
    enrol_class(server)
    with contextlib.chdir(save(tmp_path_factory.mktemp("graded"), FILES)):
        (Path("results") / "staff").mkdir(parents=True)
        return Path.cwd(), grade(server, "student,score\nzero,0\nill,EX\n")


@pytest.fixture
def graded(graded_once, canvas, tmp_path):
    """The class in Canvas, and its batch in the working folder. Gives what the batch printed."""
    enrol_class(canvas)
    shutil.copytree(graded_once[0], tmp_path, dirs_exist_ok=True)
    return graded_once[1]


def assert_posted_once(canvas):
    assert scores(canvas) == SCORES
    for id, student in canvas.students.items():
        is_posted = id not in (IDA, TOM, EVA)
        assert student.written == [SCORES[id]] * is_posted
        assert len(student.comments) == is_posted
        own = [path.read_bytes() for path in Path("results/students").glob(f"*_{id}/report.html")]
        assert canvas.reports(id) == own * is_posted


@pytest.mark.parametrize("redirects", [True, False], ids=["confirmed-upload", "direct-upload"])
def test_each_student_gets_their_grade_and_their_own_report_once(canvas, graded, redirects):
    canvas.storage_redirects = redirects
    printed = push(canvas)
    assert "penajose_42: 4, with the report, in place of no grade" in printed
    assert "texttom_45: The batch has no grade" in printed
    assert_posted_once(canvas)
    assert b"1 day late" in canvas.reports(JOSE)[0]
    assert canvas.students[WEI].comments[0]["attempt"] == 2
    canvas.requests.clear()
    assert "0 students to post, 7 up to date, 1 not posted" in push(canvas)
    assert not writes(canvas)


def test_the_batch_names_who_gets_no_grade(graded):
    for remark in ("a text entry", "No submission from Absent, Eva", "bergida_44: Excused"):
        assert remark in graded


@pytest.mark.parametrize(
    ("options", "typed", "status"),
    [([], "n\n", 0), ([], "\n", 0), ([], "", 2), (["--dry-run", "--yes"], "y\n", 0)],
    ids=["no", "enter", "no-terminal", "dry-run"],
)
def test_nothing_is_posted_without_consent(canvas, graded, options, typed, status):
    printed = grader("canvas", "push", canvas.address, *options, typed=typed, status=status)
    assert "7 students to post" in printed and "Nothing was posted" in printed
    assert not writes(canvas)


def test_yes_is_consent_and_hidden_grades_are_pointed_out(canvas, graded):
    canvas.assignment["post_manually"] = True
    assert "once you post the grades" in grader("canvas", "push", canvas.address, typed="Y\n")
    assert scores(canvas) == SCORES


def without_comment(request, answer):
    """Canvas saves the grade first, and may fail before the comment."""
    if request.method == "PUT":
        fields = request.body.split(b"&")
        request.body = b"&".join(field for field in fields if not field.startswith(b"comment"))
    answer()


@pytest.mark.slow
@pytest.mark.parametrize(
    "interrupt",
    [lambda *_: None, lambda _, answer: answer() and None, without_comment],
    ids=["request-lost", "reply-lost", "half-done"],
)
@pytest.mark.parametrize("lasts", [True, False], ids=["outage", "once"])
def test_an_interruption_at_any_request_posts_nothing_twice(canvas, graded, interrupt, lasts):
    push(canvas)
    for number in range(1, len(canvas.requests) + 1):
        enrol_class(canvas)

        def intercept(request, answer, number=number):
            if len(canvas.requests) == number:
                return interrupt(request, answer)
            return None if lasts and len(canvas.requests) > number else answer()

        canvas.intercept = intercept
        push(canvas, status=3 if lasts else None)
        canvas.intercept = lambda _, answer: answer()
        push(canvas)
        assert_posted_once(canvas)


def test_lost_replies_to_grades_are_not_sent_again(canvas, graded):
    canvas.intercept = lambda request, answer: (
        answer() and Reply(504) if request.method == "PUT" else answer()
    )
    for _ in ("Cy and those alone", "Amy", "Ben"):
        assert "answered 504" in push(canvas, status=3)
    assert "0 students to post" in push(canvas)
    assert_posted_once(canvas)


@pytest.mark.slow
def test_a_killed_push_resumes(canvas, graded):
    def intercept(request, answer):
        reply = answer()
        if request.method == "PUT":
            process.kill()
        return reply

    canvas.intercept = intercept
    command = [sys.executable, "-m", "grader", "canvas", "push", canvas.address, "--yes"]
    for _ in SCORES:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        if process.wait(60) == 0:
            break
    assert process.returncode == 0
    assert_posted_once(canvas)


@pytest.mark.parametrize(
    ("pushed", "score", "told"),
    [(False, 7.5, "set 7.5"), (True, 7.5, "set 7.5"), (True, None, "cleared the grade")],
    ids=["before-our-grade", "after-it", "cleared"],
)
def test_a_grade_set_in_canvas_is_replaced_only_on_request(canvas, graded, pushed, score, told):
    if pushed:
        push(canvas)
    mara = canvas.students[MARA]
    mara.entered, mara.grader = score, ASSISTANT
    assert f"quillmara_41: Someone {told} in Canvas" in push(canvas)
    assert scores(canvas) == SCORES | {MARA: score}
    assert "which someone set in Canvas" in push(canvas, "--replace-changed")
    assert (scores(canvas), len(mara.comments)) == (SCORES, 1)


def test_a_grade_set_during_the_push_stays(canvas, graded):
    def intercept(request, answer):
        if request.method == "POST":
            canvas.students[MARA].entered = canvas.students[BEN].entered = 3
        return answer()

    canvas.intercept = intercept
    assert "quillmara_41: Changed in Canvas during the push" in push(
        canvas, "--replace-changed", status=3
    )
    assert scores(canvas) == SCORES | {MARA: 3, AMY: None, BEN: 3, CY: None}


def test_canvas_s_own_zero_for_missing_work_is_replaced(canvas, graded):
    canvas.policy = {"missing_submission_deduction_enabled": True}
    canvas.students[JOSE].entered = 0
    assert "penajose_42: 4, with the report, in place of 0\n" in push(canvas)
    assert scores(canvas) == SCORES


def test_a_student_s_copy_of_our_comment_counts_for_nothing(canvas, graded):
    push(canvas)
    canvas.students[MARA].comments[0]["author_id"] = MARA
    push(canvas)
    assert len(canvas.students[MARA].comments) == 2


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (
            lambda canvas: canvas.submit(JOSE, {"signs.py": RIGHT}, NEXT_WEEK),
            "Handed in work since",
        ),
        (lambda canvas: setattr(canvas.students[JOSE], "due", NEXT_WEEK), "The due date"),
        (lambda canvas: setattr(canvas.students[JOSE], "status", "none"), "The due date"),
        (lambda canvas: setattr(canvas, "policy", LATE_POLICY), "late policy has changed"),
        (lambda canvas: setattr(canvas.students[JOSE], "excused", True), "Excused in Canvas"),
        (lambda canvas: canvas.students.pop(JOSE), "No longer has this assignment"),
        (lambda canvas: canvas.assignment.update(grading_type="pass_fail"), "all points or none"),
    ],
    ids=["resubmitted", "extension", "waived", "policy", "excused", "dropped", "pass-fail"],
)
def test_a_grade_that_no_longer_fits_is_held_back(canvas, graded, change, told):
    jose = canvas.students[JOSE]
    change(canvas)
    grader("canvas", "pull", canvas.address)  # which changes nothing until it is graded
    lines = push(canvas, "--replace-changed").splitlines()
    assert [line for line in lines if "penajose_42" in line and told in line]
    assert not jose.written and not jose.comments


def test_a_zero_for_missing_work_is_held_back_once_work_arrives(canvas, graded):
    canvas.submit(ZED, {"signs.py": RIGHT}, A_DAY_LATE)
    canvas.enrol(60, "New, Nia")
    canvas.submit(60, {"signs.py": RIGHT})
    assert "zerozed_47, user 60: Handed in work since" in push(canvas)
    assert scores(canvas) == SCORES | {ZED: None, 60: None}


@pytest.mark.parametrize(
    "change",
    [{BEN: {"entered": 9}}, {MARA: {"group": 1}}, {EVA: {"group": 1}}],
    ids=["member-s-grade-was-set", "member-has-another-grade", "member-has-none"],
)
def test_a_group_s_grade_does_not_spill_onto_a_member(canvas, graded, change):
    ((id, settings),) = change.items()
    vars(canvas.students[id]).update(settings)
    assert "gives the whole group one grade" in push(canvas)
    assert not canvas.students[id].written and not canvas.students[AMY].written
    canvas.assignment["grade_group_students_individually"] = True
    push(canvas)
    assert canvas.score(AMY) == 5 and canvas.score(id) == settings.get("entered", SCORES[id])


def test_a_member_who_gets_the_group_s_grade_unseen_is_named(canvas, graded):
    canvas.enrol(60, "Left, Lee", group=1, is_active=False)
    assert "user 60: is not listed to you, but gets the grade of 'Team 1'" in push(canvas)
    assert canvas.score(60) == 5


def test_points_are_not_taken_for_the_name_of_a_grade(canvas, graded):
    canvas.assignment["grading_type"] = "gpa_scale"
    push(canvas)
    assert scores(canvas) == SCORES


def test_one_refusal_costs_no_other_student_and_throttling_is_waited_out(canvas, graded):
    throttled = set()

    def intercept(request, answer):
        if request.method == "PUT" and request.path not in throttled:
            return throttled.add(request.path) or Reply(429)
        is_closed = request.method == "PUT" and request.path.endswith(f"/{MARA}")
        return refusal(400, "closed grading period") if is_closed else answer()

    canvas.intercept = intercept
    assert "answered 400 (closed grading period)" in push(canvas, status=3)
    assert scores(canvas) == SCORES | {MARA: None}


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"points_possible": 20}, "has 20 points in Canvas, but the grades are out of 10"),
        ({"points_possible": None}, "has 0 points"),
        ({"published": False}, "unpublished"),
        ({"grading_type": "not_graded"}, "Not Graded"),
        ({"moderated_grading": True, "grades_published": False}, "moderated"),
    ],
    ids=["other-points", "no-points", "unpublished", "not-graded", "moderated"],
)
def test_an_assignment_that_cannot_take_the_grades_is_refused(canvas, graded, settings, told):
    canvas.assignment.update(settings)
    assert told in push(canvas, status=2)
    assert not writes(canvas)


@pytest.mark.slow
def test_results_that_do_not_fit_are_refused(canvas, graded):
    assert "holds the grades for Lab 1" in grader("canvas", "push", f"{canvas.address}6", status=2)
    assert "holds no results" in push(canvas, "submissions", status=2)
    with OutputFolder(Path("results")).locked():
        assert "Another run" in push(canvas, status=2)
    upload = Path("results/upload/canvas.csv")
    original = upload.read_bytes()
    upload.write_bytes(original.replace(b",4\r", b",9\r"))
    assert "has 9 for penajose_42" in push(canvas, status=2)
    upload.write_bytes(original)
    overrides = Path("results/overrides.csv")
    overrides.write_text(overrides.read_text() + "ng,7\n")
    assert "report of ngwei_43 lacks a newer override" in push(canvas, status=2)
    overrides.write_text(overrides.read_text().replace("ng,7", ""))
    shutil.copy(
        "results/staff/students/quillmara_41.html", "results/students/quillmara_41/report.html"
    )
    assert "report of quillmara_41 was changed" in push(canvas, status=2)
    assert not canvas.requests


@pytest.mark.slow
def test_a_regrade_posts_only_what_changed_also_from_a_new_folder(canvas, graded):
    push(canvas)
    before = copy.deepcopy(canvas.students)
    canvas.submit(JOSE, {"signs-1.py": RIGHT}, "2026-03-05T15:00:00Z")
    canvas.submit(WEI, {"signs-2.py": RIGHT}, "2026-03-05T15:00:00Z")
    shutil.rmtree("results")
    grade(canvas, "student,score,comment\nzero,0,\nill,EX,\nquill,,Well done.\n")
    printed = push(canvas)
    assert "penajose_42: 8, with the report, in place of 4\n" in printed
    assert "quillmara_41: stays at 10, with the report" in printed
    assert [id for id in before if canvas.students[id] != before[id]] == [MARA, JOSE, WEI]
    assert canvas.students[WEI].grade_is_current
    assert canvas.students[MARA].written == [10] and b"Well done." in canvas.reports(MARA)[1]


@pytest.mark.slow
def test_work_on_time_counts_despite_a_later_text_or_an_upload_that_is_left_out(canvas, graded):
    canvas.submit(MARA, kind="online_text_entry", at=A_DAY_LATE)
    canvas.submit(AMY, {"signs-1.py": RIGHT}, at=A_DAY_LATE)
    Path("submissions/leave-out.txt").write_text("teamamy_48 2\n")
    canvas.assignment["grade_group_students_individually"] = True
    grade(canvas, "student,extension\nmail42@example.edu,1\n")
    push(canvas)
    assert [canvas.score(id) for id in (MARA, AMY, JOSE)] == [10, 5, 5]


@pytest.mark.slow
def test_canvas_s_late_penalty_is_the_only_one(canvas, graded):
    canvas.policy = LATE_POLICY
    canvas.submit(MARA, {"signs-1.py": RIGHT}, at=A_DAY_LATE)
    printed = grade(canvas, "student,days_late\npeña,2\n")
    assert "quillmara_41: The graded work was there before" in printed
    assert "the earlier time counts" not in printed
    assert "`late_penalty` is not taken as well" in printed and "days_late has no effect" in printed
    push(canvas)
    assert (canvas.students[JOSE].entered, canvas.score(JOSE)) == (5, 2.5)
    assert "0 students to post" in push(canvas)


@pytest.mark.slow
@pytest.mark.parametrize(
    "deadline", ["", "deadline = 2025-03-03T23:59:00\n"], ids=["no-deadline", "last-year-s"]
)
def test_lateness_goes_by_each_student_s_terms_in_canvas(canvas, deadline):
    config = 'title = "Signs"\nseed = "s"\nexercises = ["signs"]\n[assignments.lab1]\nexercises = ["signs"]\n'
    config += f'{deadline}timezone = "America/New_York"\nlate_penalty = 10\nextensions = {{ extended = 1 }}\n'
    save(Path(), COURSE | {"solutions/course.toml": config})
    canvas.assignment["points_possible"] = 50
    terms = {
        "Plain": ({}, 45),
        "Extended": ({}, 50),
        "Earlier section": ({"due": "2026-03-02T04:59:59Z"}, 35),
        "No due date": ({"due": None}, 50),
        "Waived": ({"status": "none"}, 50),
        "Set late": ({"status": "late", "seconds_override": 2 * 86400}, 40),
    }
    for id, (name, (settings, _)) in enumerate(terms.items(), 10):
        canvas.enrol(id, name, **settings)
        canvas.submit(id, {"signs.py": RIGHT}, A_DAY_LATE)
    assert ("None of them is the `deadline`" in grade(canvas)) == bool(deadline)
    push(canvas)
    assert list(scores(canvas).values()) == [score for _, score in terms.values()]
    assert b"due 2026-03-03 23:59 EST" in canvas.reports(10)[0]


@pytest.mark.slow
def test_open_hand_grading_and_grader_errors_never_become_a_score(canvas, graded):
    config = Path("solutions/course.toml")
    config.write_text(
        config.read_text().replace("total = 10", "total = 10\nmanual = { essay = 4 }")
    )
    grade(canvas, "student,essay\nquill,3\n")
    push(canvas)
    assert {id: score for id, score in scores(canvas).items() if score is not None} == {
        MARA: 9,
        IDA: "EX",
    }
    enrol_class(canvas)
    Path("solutions/signs/test_hidden.py").write_text(
        "def test_broken(student):\n    assert undefined\n"
    )
    grade(canvas, status=3)
    assert "0 students to post" in push(canvas)
    assert not writes(canvas)


@pytest.mark.slow
def test_publishing_from_the_review_app_keeps_each_student_s_due_date(canvas, graded):
    config = Path("solutions/course.toml")
    config.write_text(
        config.read_text().replace("total = 10", "total = 10\nmanual = { essay = 4 }")
    )
    grade(canvas)
    save(Path(), {"results/overrides.csv": "student,essay\npeña,4\nng,2\n"})
    assert "lacks a newer override or mark" in push(canvas, status=2)
    publish(OutputFolder(Path("results")))
    push(canvas)
    assert (canvas.score(JOSE), canvas.score(WEI), canvas.score(MARA)) == (6, 8, None)


@pytest.mark.slow
def test_student_code_does_not_see_the_token(canvas, graded):
    code = "import os\ndef double(x):\n    raise ValueError(['seen', *filter(lambda text: '~' in text, os.environ.values())])\n"
    canvas.submit(EVA, {"signs.py": code})
    grade(canvas)
    push(canvas)
    assert "ValueError: ['seen']" in Path("results/students/absenteva_46/result.json").read_text()


@pytest.mark.slow
def test_the_batch_does_not_claim_to_replace_a_grade_that_push_keeps(canvas, graded):
    canvas.students[MARA].entered, canvas.students[MARA].grader = 7, ASSISTANT
    assert "upload replaces" not in grade(canvas)
    assert "Someone set 7 in Canvas, and that stays" in push(canvas)
