import resource
import signal
from contextlib import closing

import psutil
import pytest

from grader.batch.jobs import Job, Setup
from grader.batch.pool import WorkerPool
from grader.grades.policy import StudentPolicy
from grader.lms.download import read_class
from tests.batch.school import SEED, School, is_gone, on_word, until

pytestmark = pytest.mark.slow

UNBROKEN = {"ada": "5", "bo": "2", "cy": "4", "di": "5"}


@pytest.fixture
def school(tmp_path):
    school = School(tmp_path)
    school.submit("ada")
    school.submit("bo", double="x * x")
    school.submit("cy", double=on_word("wait"))
    school.submit("di")
    return school


def wait_for_record(school, student):
    until((school.out / f"staff/records/{student}.json").exists)


def test_killed_batch_leaves_no_process_and_resumes(school):
    with school.running("--jobs", "1") as batch:
        wait_for_record(school, "bo")
        assert "Another run is writing" in school.run(status=2)
        family = batch.children(recursive=True)
        batch.kill()
        until(lambda: all(map(is_gone, family)), seconds=10)
    school.write("out/staff/records/.0123456789ab.tmp", "half a rec")
    assert "2 graded, 2 unchanged" in school.run()
    assert school.scores() == UNBROKEN
    assert not list(school.out.rglob("*.tmp"))


def test_resumed_run_tells_of_changes_found_before_the_interruption(school):
    school.submit("cy")
    school.run()
    school.submit("bo")
    school.submit("cy", double=on_word("wait"))
    with school.running("--jobs", "1") as batch:
        until(lambda: b'"score":5' in school.files()["staff/records/bo.json"])
        batch.send_signal(signal.SIGINT)
        assert "Traceback" not in batch.communicate(timeout=20)[0]
    log = school.run()
    assert "1 graded" in log
    assert "bo gained 3" in log
    assert "cy lost 1" in log
    assert "gained" not in school.run()


def test_failed_write_loses_nothing(school):
    with school.running("--jobs", "1") as batch:
        wait_for_record(school, "bo")
        finished = school.files("students")
        batch.rlimit(resource.RLIMIT_FSIZE, (100, 100))
        school.go()
        assert "the same command resumes" in batch.communicate(timeout=20)[0]
        assert batch.returncode == 3
    assert school.files("students") == finished
    assert "2 graded, 2 unchanged" in school.run()
    assert school.scores() == UNBROKEN


@pytest.mark.parametrize("victim", ["worker", "sandbox"])
def test_killed_worker_or_sandbox_is_replaced(school, victim):
    with school.running("--jobs", "1") as batch:
        worker = psutil.Process(school.waiting_workers()[0])
        assert worker in batch.children()
        (worker if victim == "worker" else worker.children()[0]).kill()
        school.go()
        assert batch.wait(timeout=30) == 0
    assert school.scores() == UNBROKEN


def test_work_that_ends_every_worker_is_a_grader_error_for_that_student_alone(school):
    school.submit("cy", double=on_word("die"))
    assert "ended with status 9" in school.run(status=3)
    assert school.scores() == UNBROKEN | {"cy": ""}
    result = school.result("cy")
    assert (result["score"], result["max_score"]) == (None, 5)
    assert {test["outcome"] for exercise in result["exercises"] for test in exercise["tests"]} == {
        "grader_error"
    }


def test_work_that_ends_a_worker_costs_none_of_the_others_in_its_bundle(school):
    school.go()
    for number in range(60):
        school.submit(f"s{number:02}", double=on_word("die") if number == 50 else "2 * x")
    school.run("--jobs", "1", status=3)
    scores = {name: score for name, score in school.scores().items() if name.startswith("s")}
    assert scores == {f"s{number:02}": "" if number == 50 else "5" for number in range(60)}


def test_a_bundle_gives_the_same_outputs_as_its_jobs_one_by_one(school):
    school.go()
    exercises = ["double", "negate"]
    setup = Setup(
        course=school.course,
        seed=SEED,
        exercises=exercises,
        sandbox=True,
        private=[],
        annotate=False,
        pages=True,
    )
    with read_class(school.students) as download:
        jobs = [
            Job(submission=entry.read(), policy=StudentPolicy(), stale=exercises)
            for entry in download.entries
        ]
    with closing(WorkerPool(setup)) as pool:
        outputs = pool.run(jobs)
        assert outputs == [pool.run([job])[0] for job in jobs]
    assert [output.student for output in outputs] == list(UNBROKEN)
