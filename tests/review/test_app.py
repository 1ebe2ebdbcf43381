"""The app over HTTP, and what becomes of its marks."""

import json
import re
import shutil
import signal
from pathlib import Path

import nbformat
import pytest

from tests.batch.school import School
from tests.review.lab import BIASED, CLASS, PROMPT, RIGHT, Lab, prose

slow = pytest.mark.slow


def test_marks_reach_the_report_the_table_and_the_upload_as_in_a_batch(lab, tmp_path_factory):
    alone = Lab(tmp_path_factory.mktemp("without-course-or-class"))
    shutil.copytree(lab.out, alone.out)
    with alone.serving() as (server, ada, _):
        assert "Why does the sample variance" in ada.open("quill")
        ada.act("tick", target="formula")
        ada.act("comment", text="=Which <one>?", line="0:2")
        ada.open("quill", "style")
        ada.act("score", points="1,5")
        ada.act("publish")
        server.kill()
    report, row = alone.report("quill"), alone.table("grades.csv")["quill"]
    assert all(text in report for text in ("No formula", "=Which <one>?", "So one degree"))
    assert (row["final_score"], row["why (by hand)"]) == ("8.5", "3")
    [upload] = alone.table("upload/gradebook.csv").values()
    assert upload["Lab 2"] == "8.5"
    assert "No formula (-1)\nOn “So one degree of freedom is lost:”: =Which" in upload["Feedback"]

    shutil.copy(alone.out / "staff/review.sqlite", lab.out / "staff")
    assert "quill gained 4.5" in lab.batch()
    pages = [
        "students/quill/report.html",
        "students/quill/result.json",
        "staff/students/quill.html",
    ]
    for name in ("grades.csv", "upload/gradebook.csv", "index.html", *pages):
        assert (alone.out / name).read_bytes() == (lab.out / name).read_bytes(), name


@slow
def test_a_confirmed_mark_and_the_links_survive_a_kill_and_stopping_writes_the_grades(lab):
    with lab.serving() as (server, ada, _):
        ada.open("pena")
        ada.act("tick", target="mean")
        server.send_signal(signal.SIGKILL)
    with lab.serving() as (server, again, _):
        assert again.address.path == ada.address.path
        assert again.score_of("pena") == "2"
        assert "already serving" in lab.run("review", "results", status=2)
        server.send_signal(signal.SIGINT)
        assert (server.wait(60), "Wrote 1 new report" in server.stdout.read()) == (0, True)
    assert lab.table("grades.csv")["pena"]["final_score"] == "2"
    assert "a mark changed, now: why 2" in (lab.out / "staff/history.csv").read_text()
    assert "0 graded, 5 unchanged" in lab.batch()


@slow
def test_editing_an_item_rescores_everyone_and_can_be_undone(lab):
    with lab.serving() as (_, ada, bo):
        for grader, student in ((ada, "pena"), (bo, "quill")):
            grader.open(student)
            grader.act("tick", target="mean")
        bo.act("score", points="2.5")
        ada.act("edit-item", target="mean", text="Misses the point", points="−1.5")
        assert (bo.score_of("pena"), bo.score_of("quill")) == ("2.5", "3")
        ada.act("remove-item", target="mean")
        assert bo.score_of("pena") == ""
        ada.act("undo")
        ada.act("undo")
        assert bo.score_of("pena") == "2"
        assert "Undid: Changed the item" in bo.get("history")

        ada.open("pena", "style")
        item = re.search(
            r'"tick" data-target="(\w+)"', ada.act("add-item", text="Neat", points="1")
        )
        bo.open("quill", "style")
        bo.act("tick", target=item[1])
        assert bo.score == "1"
        assert "Answers have that item" in ada.act("undo", 400)
        for points in ("3", "-1", "nan", ""):
            bo.act("score", 400, points=points)
        bo.act("add-item", 400, text="Huge", points="9" * 300)
        assert bo.score == "1"

        lab.edit("solutions/rubrics.toml", "points = -2", "points = -3")
        assert "0 graded" in lab.batch()
        assert ada.score_of("pena") == "1"


@slow
def test_no_grader_overwrites_another_unnoticed(lab):
    with lab.serving() as (_, ada, bo):
        address = ada.address_of("quill")
        ada.get(address)
        assert "Ada is on this answer" in bo.get(address)
        ada.act("tick", target="mean")
        assert "Ada changed this meanwhile" in bo.act("score", 409, points="4")
        assert bo.score == "2"
        bo.act("score", points="4")
        news = json.loads(ada.request("news").text)
        assert "Set the score: 2 → 4" in news["notices"][0]["text"]
        assert "Bo changed this meanwhile" in ada.act("undo", 409)

        ada.get("next?part=why")
        bo.get("next?part=why")
        assert ada.shown["student"] != bo.shown["student"]


@slow
def test_a_group_gets_one_mark_but_keeps_those_that_it_has(lab):
    with lab.serving() as (_, ada, bo):
        groups = ada.get("groups?part=why")
        assert re.findall(r"<b>(\d)</b>.*?>(The same answer|Left blank)", groups, re.S) == [
            ("3", "The same answer"),
            ("1", "Left blank"),
        ]
        ada.open("pena")
        ada.act("tick", target="mean")
        key = ada.group()
        bo.open("okoro")
        bo.act("score", points="1")
        ada.act("fill-group", target=key)
        assert [bo.score_of(student) for student in ("wong", "okoro", "quill")] == ["2", "1", ""]
        bo.open("okoro")
        bo.act("score", points="1.5")
        ada.act("replace-group", 409, target=key)
        ada.act("replace-group", target=key)
        assert bo.score_of("okoro") == "2"
        ada.act("undo")
        assert bo.score_of("okoro") == "1.5"

        assert "You divided by the number of values" in ada.open("pena", "style")
        ada.act("score", points="1")
        ada.act("comment", text="Name it", line="0:1")
        ada.act("comment", text="Look here", line="0:3")
        ada.act("comment", text="Pena, drop this header")
        ada.act("fill-group", target=ada.group())
        assert [bo.score_of(student, "style") for student in ("wong", "okoro")] == ["1", ""]
        ada.act("publish")
    [_, style] = json.loads((lab.out / "students/wong/result.json").read_text())["final"]["hand_graded"]  # fmt: skip
    places = [comment["place"] and comment["place"]["file"] for comment in style["comments"]]
    assert places == ["spread_wong.ipynb", None]


@slow
def test_code_with_the_same_repair_shares_a_mark_unless_it_has_further_mistakes(lab):
    total = "def total(n):\n    s = 0\n    for i in range(n + 1):\n        s += i\n    return s\n"
    short = total.replace("n + 1", "n")
    other = "def total(n):\n    return sum(k for k in range(1, n))\n"
    lab.write("solutions/sums/sums.py", f'"""Sums\n\nAdd up to n."""\n{total}')
    lab.write("solutions/sums/test_public.py", "")
    lab.write(
        "solutions/sums/test_hidden.py",
        "def test_total(student):\n"
        "    student.total.agrees(on=lambda rng, size: {'n': int(rng.integers(2, 30))})\n",
    )
    for _ in range(2):
        lab.edit("solutions/course.toml", '["spread"]', '["spread", "sums"]')
    lab.edit("solutions/course.toml", "style = 2", "style = 2, sums_style = 1")
    for student, text in (("quill", short), ("okoro", other), ("pena", short), ("berg", total)):
        lab.write(f"class/{student}/sums.py", text)
    lab.batch()
    with lab.serving() as (_, ada, _):
        page = ada.open("quill", "sums_style")
        assert "Add up to n." in page and "range(n + 1)" in page and "variance" not in page

        ada.open("quill", "style")
        page = ada.act("add-item", text="Off by one", points="-0.5")
        ada.act("tick", target=re.search(r'"tick" data-target="(\w+)"', page)[1])
        faulty = re.search(r'class="line faulty" data-line="(.*?)"', page)[1]
        ada.act("comment", text="Include n", line=faulty)
        ada.act("fill-group", target=ada.group())
        assert [ada.score_of(one, "style") for one in ("okoro", "berg", "pena")] == ["1.5", "", ""]
        ada.act("publish")
        assert "Off by one" not in lab.report("pena")
        assert "further mistakes" in ada.open("pena", "style")
        ada.act("confirm")
        ada.act("publish")
    grades = lab.table("grades.csv")
    assert grades["pena"]["style (by hand)"] == "1.5"
    assert "On “return sum(k for k in range(1, n))”: Include n" in grades["okoro"]["comments"]


@slow
def test_answers_that_may_differ_unseen_are_in_no_group(lab):
    for student, other in (("eve", "gus"), ("fay", "hal")):
        lab.submit(student, RIGHT, "![](scan.png)")
        lab.write(f"class/{other}/spread.py", f"{RIGHT}\n# It loses a degree of freedom.")
    lab.batch()
    with lab.serving() as (_, ada, _):
        assert "a file that is missing" in ada.open("eve")
        assert "fill-group" not in ada.html
        assert "It loses a degree of freedom." in ada.open("gus")
        assert "fill-group" not in ada.html


@slow
def test_marks_survive_a_regrade_while_the_app_is_open_and_changed_answers_are_flagged(lab):
    with lab.serving() as (_, ada, bo):
        for student in ("pena", "quill"):
            ada.open(student)
            ada.act("tick", target="mean")
        bo.open("quill")
        lab.submit("pena", RIGHT, CLASS["pena"][1])
        lab.submit("quill", BIASED, "Something new.")
        lab.submit("late", RIGHT, "Late, but right.")
        printed = lab.batch()
        assert "quill: The answer to why changed after it was marked" in printed
        assert [lab.table("grades.csv")[one]["final_score"] for one in ("pena", "quill")] == ["6", "2"]  # fmt: skip
        assert "a batch has brought in a new answer" in bo.act("tick", 400, target="formula")
        assert "1 changed answer" in ada.get("")
        assert "Late, but right." in ada.open("late")
        assert "has changed since it was marked" in bo.act("comment", text="Hm")
        assert "has changed since it was marked" not in bo.act("confirm")
    assert "changed after it was marked" not in lab.batch()


@slow
def test_answers_are_found_whatever_becomes_of_the_code(lab):
    only_prose = [prose("# Spread"), prose(PROMPT), prose("<!-- answer: why -->\nNo code.")]
    lab.write("class/eve/spread.ipynb", nbformat.writes(nbformat.v4.new_notebook(cells=only_prose)))
    lab.submit("fay", "def variance(xs:", "Broken code.")
    with lab.serving() as (_, ada, _):
        ada.open("quill")
        ada.act("tick", target="mean")
        for status in (0, 3):
            assert "changed after it was marked" not in lab.batch(status=status)
            for student, text in (("eve", "No code."), ("fay", "Broken code.")):
                assert text in ada.open(student)
                assert ada.shown["whole"] == "false"
            lab.write("solutions/spread/test_hidden.py", "def test_broken(:")


@slow
def test_the_overrides_file_wins_and_says_so(lab):
    with lab.serving() as (_, ada, _):
        ada.open("quill")
        ada.act("tick", target="formula")
        ada.act("comment", text="Nicely put")
        lab.write("results/overrides.csv", "student,why\nquill,5\n")
        assert "over the maximum" in ada.act("publish", 400)
        lab.write("results/overrides.csv", "student,why\nquill,0.5\n")
        assert "The overrides file gives 0.5" in ada.open("quill")
        ada.act("publish")
    assert lab.table("grades.csv")["quill"]["final_score"] == "4.5"
    assert ("Nicely put" in lab.report("quill"), "No formula" in lab.report("quill")) == (True, False)  # fmt: skip
    assert "wins over the mark of 3" in lab.batch()


@slow
def test_a_regrade_request_needs_a_reason_which_the_student_reads(lab):
    with lab.serving() as (_, ada, bo):
        ada.open("quill")
        ada.act("tick", target="formula")
        ada.act("request", text="There is a formula.")
        assert "1 regrade request" in bo.get("")
        bo.open("quill")
        assert "Write the reason" in bo.act("reply", 400, target="0", text=" ")
        bo.act("score", target="alone", points="4")
        bo.act("reply", target="0", text="So there is.")
        bo.act("publish")
        assert "Answered the regrade request: “So there is.”" in ada.get("history")
    assert "There is a formula.\nReply: So there is." in lab.report("quill")


@slow
def test_names_are_hidden_until_asked_for(lab):
    lab.submit("quill", f'NAME = "S. Quill"\n{RIGHT}  # by Quill, Sam', "I, sam quill, say so.")
    lab.batch()
    with lab.serving() as (_, ada, bo):
        pages = ["", "history", "similar", "answers?part=why", "groups?part=style"]
        for student in CLASS:
            for part in ("why", "style"):
                pages += [address := ada.address_of(student, part), f"{address}&whole=1"]
                ada.get(address)
                ada.act("score", points="1")
        bo.get("")
        bo.act("names")
        assert "Sam Quill" in bo.get("history")
        assert "I, sam quill, say so." in bo.get(ada.address_of("quill"))
        for page in pages:
            assert not re.search(rf"(?i)(\b|_)({'|'.join(CLASS)})\b", ada.get(page)), page


@slow
def test_only_a_graders_own_pages_are_served(lab):
    with lab.serving() as (_, ada, bo):
        assert ada.address.hostname == "127.0.0.1"
        ada.open("quill")
        for path in ("/", "/review.js", "/news", f"{ada.address.path[:-2]}/", "/%C3%A9/"):
            assert ada.request(path).status == 403
        assert ada.request("", Host="attacker.example").status == 400
        assert ada.request("", Host="localhost:9").status == 200
        body = json.dumps({"action": "score", "points": "4", **ada.shown})
        as_json = {"Content_Type": "application/json"}
        for headers in (
            {"Content_Type": "text/plain"},
            as_json | {"Origin": "http://attacker.example"},
            as_json | {"Origin": "null"},
            as_json | {"Sec_Fetch_Site": "same-site"},
        ):
            assert ada.request("act", body, **headers).status == 403
        for bad in (
            "",
            "[]",
            '{"action": "tick"}',
            body.replace("score", "x"),
            body + " " * 100_000,
        ):
            assert ada.request("act", bad, **as_json).status == 400
        for page in ("answer", "answer?part=why&student=99", "next", "similar?rank=999"):
            assert ada.request(page).status == 400
        assert ada.score_of("quill") == ""

        assert ada.address.path not in bo.get("")
        assert "Only Ada" in bo.act("add-grader", 400, text="Eve")
        ada.act("remove-grader", target="Bo")
        assert bo.request("").status == 403
    assert (lab.out / "staff/review-links.json").stat().st_mode & 0o077 == 0


@slow
def test_an_assignment_may_have_only_hand_graded_parts(lab):
    task = prose("<!-- task: style -->\nKeep it tidy.")
    lab.write("solutions/spread/test_hidden.py", "")
    (lab.folder / "solutions/spread/mistakes.py").unlink()
    lab.edit("solutions/spread/spread.ipynb", '"cells": [', f'"cells": [{json.dumps(task)},')
    lab.edit("solutions/course.toml", "manual", "total = 6\nmanual")
    lab.batch()
    with lab.serving() as (_, ada, _):
        page = ada.open("quill", "style")
        assert "Keep it tidy." in page and "one degree of freedom" in page
        ada.act("score", points="2")
        ada.open("quill")
        ada.act("tick", target="right")
        ada.act("publish")
    assert lab.table("upload/gradebook.csv")["quill"]["Lab 2"] == "6"


@slow
def test_marks_are_taken_while_a_batch_runs_and_published_after_it(tmp_path):
    school, lab = School(tmp_path), Lab(tmp_path)
    lab.out = school.out
    school.configure('[assignments.a]\nexercises = ["double", "negate"]\nmanual = {style = 2}\n')
    for student in ("ada", "bo"):
        school.submit(student)
    school.run("-j1")
    school.submit("bo", double="'wait' if x == 987654 else 2 * x")
    with lab.serving() as (_, ada, _):
        with school.running("-j1"):
            assert "A batch has not finished" in ada.open("ada", "style")
            ada.act("score", points="2")
            assert "Another run is writing" in ada.act("publish", 400)
        assert "did not finish" in ada.act("publish", 400)
        school.run("-j1")
        assert "has not finished" not in ada.get("")
    assert school.grades()["ada"]["final_score"] == "7"


@slow
def test_a_folder_from_an_earlier_release_needs_one_more_batch(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "written_by_0.1.0.zip", tmp_path)
    lab = Lab(tmp_path)
    assert "holds no results" in lab.run("review", "class", status=2)
    assert "Run `grader batch` again" in lab.run("review", "results", status=2)
    lab.run("batch", "class", "-j1")
    with lab.serving() as (_, ada, _):
        assert "no hand-graded parts" in ada.get("")
        assert "evidence, not a verdict" in ada.get("similar")


@slow
def test_full_marks_stay_full_when_the_maximum_changes(lab):
    with lab.serving() as (_, ada, _):
        for student, points in (("quill", "4"), ("pena", "1"), ("berg", "0")):
            ada.open(student)
            ada.act("score", points=points)
        ada.open("okoro")
        ada.act("tick", target="formula")
        lab.edit("solutions/course.toml", "why = 4", "why = 6")
        assert "why is now out of 6, but has marks that were given out of 4" in lab.batch()
        grades = lab.table("grades.csv")
        scores = [grades[one]["why (by hand)"] for one in ("quill", "pena", "berg", "okoro")]
        assert scores == ["6", "1.5", "0", "5"]
        ada.open("pena")
        ada.act("comment", text="Short")
        assert ada.score == "1.5"
        ada.act("score", points="1")
        ada.act("fill-group", target=ada.group())
        assert [ada.score_of(one) for one in ("pena", "wong")] == ["1", "1"]


@slow
def test_granting_a_request_by_unticking_the_only_item_gives_full_marks(lab):
    with lab.serving() as (_, ada, _):
        ada.open("quill")
        ada.act("tick", target="formula")
        ada.act("tick", target="formula")
        assert ada.score == ""
        ada.act("tick", target="formula")
        ada.act("request", text="There is a formula.")
        ada.act("tick", target="formula")
        assert ada.score == "4"


@slow
def test_a_part_about_an_exercise_shows_its_modules_and_no_other_exercise(lab):
    total = "def total(n):\n    return n * (n + 1) // 2\n"
    lab.write("solutions/sums/sums.py", f'"""Sums\n\nAdd up to n."""\n{total}')
    lab.write("solutions/sums/test_public.py", "")
    lab.write("solutions/sums/test_hidden.py", "def test_it(student):\n    assert student.total(3) == 6")  # fmt: skip
    for _ in range(2):
        lab.edit("solutions/course.toml", '["spread"]', '["spread", "sums"]')
    lab.edit("solutions/course.toml", "style = 2", "sums_style = 1")
    lab.write("class/quill/sums.py", "import tools\ndef total(n):\n    return tools.add(n)")
    lab.write("class/quill/tools.py", "from more import add  # first module")
    lab.write("class/quill/more.py", "def add(n):  # second module\n    return sum(range(n + 1))")
    lab.write("class/quill/scratch.py", "x = 1  # never imported")
    lab.write("class/eve/work.py", f"{RIGHT}\ndef totl(n):  # misspelt\n    return 6")
    lab.batch()
    with lab.serving() as (_, ada, _):
        page = ada.open("quill", "sums_style")
        assert "first module" in page and "second module" in page and "never imported" not in page
        assert "misspelt" in ada.open("eve", "sums_style")
        page = ada.open("pena", "sums_style")
        assert "variance" not in page and "No code of their own" in page
