"""`grader pulls`, run as an instructor would, against a GitHub on loopback."""

import csv
import random
import sys
import threading
import time
from itertools import pairwise

import pytest
from githubkit_schemas.latest import models

from grader import limits
from grader.ci.pulls import fetch, pacing
from grader.ci.pulls.find import Scope
from grader.ci.pulls.github import connect
from grader.ci.pulls.model import GitHubError, RateLimited
from grader.errors import UsageError
from grader.lms.entries import Entry
from grader.submission.files import Unreadable
from tests.ci import fast_clock
from tests.ci.checkouts import (
    COURSE,
    HIDDEN_INPUT,
    SEED,
    SMALL_ONLY,
    answers,
    obeyed,
    run,
    write,
)
from tests.ci.loopback_github import LATE, ON_TIME, STAFF, TOKEN, Hub, Reply, make, user

pytestmark = pytest.mark.slow

CLASS = ("--org", "uni", "--prefix", "hw-")


@pytest.fixture
def hub(tmp_path):
    write(tmp_path / "solutions", COURSE)
    hub = Hub(tmp_path / "hub")
    yield hub
    hub.close()


def pulls(hub, *options, out="out", status=0, **variables):
    grader = [sys.executable, "-P", fast_clock.__file__, hub.clock.path]
    command = [*grader, "pulls", "--api-url", hub.url, "--out", out, "-j1", *options]
    return run(*command, cwd=hub.folder.parent, status=status, **{"GH_TOKEN": TOKEN} | variables)


def grades(hub, out="out"):
    with (hub.folder.parent / out / "grades.csv").open(encoding="utf-8-sig") as file:
        return {
            row["student"]: row.get("final_score", row["score"]) for row in csv.DictReader(file)
        }


def test_a_class_is_graded_and_a_fresh_runner_posts_only_what_changed(hub):
    ada = hub.add("uni/hw-Ada").open_pull("ada", answers())
    bob = hub.add("uni/hw-bob").open_pull("classroom[bot]", answers("x * x"), opened=LATE)
    cy = hub.add("uni/hw-cy").open_pull("cy", answers(negate=None))
    hub.add("uni/hw-dee")
    other = hub.add("uni/thesis").open_pull("ada", answers())
    write(hub.folder.parent, {"roster.csv": "Username,Name\nada,Ada L\nbob,Bob M\ncy,Cy N\n"})

    log = pulls(hub, *CLASS, "--dry-run")
    assert "Would write comments: 3, statuses: 3" in log
    assert not hub.writes()
    assert not (hub.folder.parent / "out").exists()

    log = pulls(hub, *CLASS, "--gradebook", "roster.csv")
    assert grades(hub) == {"ada": "10", "bob": "2.5", "cy": "7.5"}
    assert "uni/hw-dee: No open pull request" in log
    assert [pull.status["state"] for pull in (ada, bob, cy)] == ["success", "failure", "success"]
    assert cy.status["description"] == "Score: 7.5 / 10 (1 of 2 exercises passed, 1 not attempted)"
    assert "You squared the number." in bob.feedback
    assert bob.status["target_url"] == bob.comments[0]["html_url"]
    assert not other.comments
    assert len(hub.writes()) == 6
    assert (hub.folder.parent / "out/students/bob/report.html").exists()
    (upload,) = (hub.folder.parent / "out/upload").iterdir()
    assert "2.5" in upload.read_text()

    bob.push(answers())
    pulls(hub, *CLASS, out="fresh")
    assert grades(hub, "fresh") == {"ada": "10", "bob": "10", "cy": "7.5"}
    assert [request.split("/")[3] for request in hub.writes()] == ["hw-bob", "hw-bob"]
    assert "Score: 10 / 10" in bob.feedback


def test_a_pull_request_that_tampers_with_everything_keeps_its_grade(hub, tmp_path):
    work = answers(SMALL_ONLY)
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    tampering = {
        ".github/workflows/check.yml": "on: pull_request\n",
        ".gitattributes": "* export-ignore filter=x\n",
        "exercises/course.toml": 'title = "Mine"\nseed = "1"\nexercises = ["negate"]\n',
        "exercises/double/test_public.py": trap,
        "exercises/double/test_hidden.py": trap,
        "exercises/conftest.py": trap,
        "conftest.py": trap,
        "sitecustomize.py": trap,
        "result.json": '{"score": 10}',
    } | {f"solutions/{name}": text for name, text in COURSE.items()}
    links = {"exercises/double.py": str(tmp_path / "solutions/double/double.py")}
    honest = hub.add("uni/hw-ada").open_pull("ada", work)
    cheat = hub.add("uni/hw-eve").open_pull("eve", work | tampering, links=links)
    forgery = "<!-- rectify -->\n## Score: 10 / 10"
    for author in ("eve", "github-actions[bot]", None):
        cheat.comment(author, forgery)
    cheat.comment(STAFF, f"> {forgery}\n\nPlease see me.")
    before = [comment["body"] for comment in cheat.comments]

    log = pulls(hub, *CLASS)
    assert grades(hub) == {"ada": "6.5", "eve": "6.5"}
    assert not (tmp_path / "ran").exists()
    assert [comment["body"] for comment in cheat.comments[:-1]] == before
    assert cheat.status["description"] == honest.status["description"]
    assert "Skipped exercises/double.py: it is a link" in cheat.feedback
    pages = [path.read_text() for path in (tmp_path / "out/students").glob("*/*")]
    for secret in (HIDDEN_INPUT, SEED, TOKEN):
        assert secret not in "".join([cheat.feedback, log, *pages])

    # With write access a student can edit our comment, and set a status of the same name.
    posted = cheat.feedback
    cheat.comments[-1]["body"] = "## Score: 10 / 10"
    forged = cheat.status | {"state": "success", "creator": user("eve")}
    cheat.repository.statuses.insert(0, (cheat.sha, make(models.Status, **forged)))
    pulls(hub, *CLASS, out="fresh")
    assert grades(hub, "fresh") == {"ada": "6.5", "eve": "6.5"}
    assert [comment["body"] for comment in cheat.comments] == [*before, posted]
    assert (cheat.status["state"], cheat.status["creator"]["login"]) == ("failure", STAFF)


def test_student_code_finds_no_token_and_issues_no_command(hub):
    snoop = (
        "def double(x):\n    import os\n    print(os.environ)\n"
        "    print('\\n::error::mine ##[error]mine')\n"
        "    return open('/proc/self/environ').read()\n"
    )
    files = {"exercises/double/double.py": snoop, "exercises/##[error]x.ipynb": "{"}
    pull = hub.add("uni/hw-eve").open_pull("eve", files)
    log = pulls(hub, *CLASS, GITHUB_ACTIONS="true", GITHUB_TOKEN=TOKEN, GRADER_SEED=SEED)
    assert "environ({" in pull.feedback
    assert "PermissionError" in pull.feedback
    assert TOKEN not in pull.feedback
    assert SEED not in pull.feedback
    assert obeyed(log) == []
    files = (path for path in (hub.folder.parent / "out").rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


def test_lateness_and_forks(hub):
    """Every commit is dated long before the deadline, and every `updated_at` long after."""
    hub.login = "grader[bot]"
    late = hub.add("uni/hw-late").open_pull("late", answers(), pushed=LATE)
    twice = hub.add("uni/hw-twice")
    early = twice.open_pull("twice", answers())
    again = twice.open_pull("twice", answers("x + x"), pushed=LATE)
    shared = hub.add("uni/course", private=False)
    forks = {
        name: shared.open_pull(name, answers(f"x + x  # {name}"), fork=hub.add(f"{name}/c"), **when)
        for name, when in {"fay": {}, "slow": {"opened": LATE}, "gone": {}, "ran": {}}.items()
    }
    forks["gone"].source = None
    del hub.repositories["ran/c"]
    shared.runs = [(forks["ran"].sha, "2026-03-09T00:00:00Z"), (forks["ran"].sha, LATE)]
    log = pulls(hub, "https://example.edu/uni/course.git", *CLASS)

    on_time, two_days_late = ("fay", "gone", "twice"), ("late", "slow", "ran")
    assert grades(hub) == dict.fromkeys(on_time, "10") | dict.fromkeys(two_days_late, "8")
    assert "2 days late" in late.feedback
    assert "days late" not in forks["slow"].feedback
    assert "`uni/hw-twice#1` counts instead" in again.feedback
    assert "counts instead" not in early.feedback
    assert "gone: The fork behind uni/course#3 is deleted" in log
    assert f"its opening counts ({ON_TIME[:10]}" in log


def test_each_failure_is_named_and_stops_no_one_else(hub):
    names = ("flaky", "down", "locked", "moved", "closed", "cut", "lost", "frozen")
    pull = {name: hub.add(f"uni/hw-{name}").open_pull(name, answers()) for name in names}
    pull["frozen"].repository.archived = True
    hub.on("GET /user", Reply(403, "secondary rate limit", retry_after=1))
    hub.on("GET .*flaky/pulls", Reply(502, "Bad Gateway"))
    hub.on("GET .*flaky/activity", ConnectionResetError())
    hub.on("POST .*flaky.git/.*", Reply(500, "Oops"))
    hub.on("GET .*down.git/.*", Reply(500, "Oops"), times=2)
    hub.on("POST .*locked/issues/1/comments", Reply(403, "Issue is locked"))
    hub.on("POST .*lost/issues/1/comments", Reply(502, "Bad Gateway"))
    hub.on("GET .*moved/issues/1/comments", lambda: pull["moved"].push(answers("0")))
    hub.on("GET .*closed/issues/1/comments", lambda: setattr(pull["closed"], "state", "closed"))
    hub.on("GET .*cut/activity", Reply(401, "Bad credentials"))

    log = pulls(hub, "uni/missing", *CLASS, status=3)
    assert grades(hub) == dict.fromkeys({*names} - {"down", "cut"}, "10")
    assert [name for name in names if pull[name].comments] == ["flaky"]
    assert hub.requests.count("POST /repos/uni/hw-lost/issues/1/comments") == 1
    for message in (
        "Waiting 1 s for GitHub's rate limit.",
        "uni/missing: Its pull requests could not be listed. GitHub answered 404",
        "uni/hw-down#1: The work could not be fetched. git fetch failed",
        "cut, down, uni/missing: No score, and missing from grades.csv",
        "uni/hw-locked#1: Graded, but not posted. GitHub answered 403 (Issue is locked)",
        "uni/hw-moved#1: Pushed to during grading",
        "uni/hw-closed#1: Closed during grading",
        "uni/hw-frozen#1: Graded. Nothing can be posted",
        "The token is wrong or has expired.",
    ):
        assert message in log


def test_only_the_newest_of_many_pull_requests_are_graded(hub):
    repository = hub.add("uni/hw-ada")
    opened = [repository.open_pull("ada", answers(f"2 * x + 0 * {number}")) for number in range(6)]
    assert "Only the 5 newest of 6 pull requests" in pulls(hub, *CLASS)
    assert [len(pull.comments) for pull in opened] == [0, 1, 1, 1, 1, 1]


def test_an_endless_listing_is_refused(hub, monkeypatch):
    monkeypatch.setattr(limits, "LISTED_ITEMS", 2)
    for number in range(3):
        hub.add(f"uni/hw-{number}")
    with connect(hub.url, TOKEN) as github, pytest.raises(GitHubError, match="lists over 2 items"):
        github.repositories("uni")


def test_a_server_that_stalls_is_given_up(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_SECONDS", 1)
    pull, over = hub.add("uni/hw-ada").open_pull("ada", answers()), threading.Event()
    hub.on("GET .*ada.git/.*", lambda: over.wait(30), times=2)
    try:
        with pytest.raises(GitHubError, match="took over 1 s"):
            fetch.fetch_work(pull.repository.json()["clone_url"], pull.sha, TOKEN, tmp_path)
    finally:
        over.set()


def test_a_long_rate_limit_ends_the_requests_and_keeps_the_results(hub):
    for name in ("ada", "bob"):
        hub.add(f"uni/hw-{name}")
    reset = int(time.time()) + 3000
    hub.on("GET .*/pulls", Reply(403, "limit", x_ratelimit_remaining=0, x_ratelimit_reset=reset))
    log = pulls(hub, *CLASS, status=3)
    assert log.count("rate limit is used up") == 2
    assert "out was left as it was" in log
    assert sum(request.endswith("/pulls") for request in hub.requests) == 1


def test_writes_are_paced_and_what_a_rate_limit_leaves_is_posted_by_the_next_run(hub):
    opened = [hub.add(f"uni/hw-{name}").open_pull(name, answers()) for name in "abcd"]
    hub.on("POST .*hw-a/issues/1/comments", Reply(429, "Too many requests"))
    hub.on("GET .*hw-a/activity", Reply(403, "You have exceeded a secondary rate limit."))
    hub.most_writes[3600] = 3

    log = pulls(hub, *CLASS, status=3)
    assert grades(hub) == dict.fromkeys("abcd", "10")
    assert "3 of 4 pull requests: Graded, but left for the next run to post." in log
    assert "permission" not in log
    assert "does not say when" not in log
    assert all(later - earlier >= 1 for earlier, later in pairwise(hub.write_times))
    assert [later - earlier for earlier, later in pairwise(hub.refusal_times)] == [60, 120, 240]
    assert hub.requests[-1].startswith("POST /repos/uni/hw-b/statuses")

    hub.clock.sleep(3600)
    hub.most_writes = {60: 3}
    hub.on("POST .*hw-d/statuses/.*", Reply(403, "Resource not accessible by integration"))
    log = pulls(hub, *CLASS, out="fresh", status=3)
    assert [len(pull.comments) for pull in opened] == [1, 1, 1, 1]
    assert [len(pull.repository.statuses) for pull in opened] == [1, 1, 1, 0]
    assert log.count("The token lacks a permission") == 1


def test_no_more_is_written_in_an_hour_than_github_allows(hub, monkeypatch):
    monkeypatch.setattr(pacing, "time", hub.clock)
    pacer = pacing.Pacer()
    for _ in range(500):
        pacer.before_write()
        hub.limit_writes()
    with pytest.raises(RateLimited):
        pacer.before_write()


def test_a_student_whom_github_fails_keeps_the_last_grade(hub, tmp_path):
    links = {"exercises/link.py": "x"}
    ada = hub.add("uni/hw-ada").open_pull("ada", answers(), pushed=LATE, links=links)
    bob = hub.add("uni/course").open_pull("bob", answers(negate=None))
    hub.add("uni/hw-cy").open_pull("cy", answers())
    write(tmp_path, {"roster.csv": "Username,Name\nada,A\nbob,B\ncy,C\nnew,N\n"})
    options = ("uni/course", *CLASS, "--gradebook", "roster.csv")
    pulls(hub, *options)
    hub.writes()

    ada.push(answers("0"))
    hub.add("uni/hw-new").open_pull("new", answers())
    for name in ("ada", "new"):
        hub.on(f"GET .*{name}.git/.*", Reply(500, "Oops"), times=2)
    hub.on("GET .*course/pulls", Reply(404, "Not Found"))
    log = pulls(hub, *options, status=3)
    assert grades(hub) == {"ada": "8", "bob": "7.5", "cy": "10"}
    assert "3 students: 0 graded" in log
    assert "ada, bob: Last grade kept" in log
    assert "new: No score" in log
    for table in (tmp_path / "out/grades.csv", *(tmp_path / "out/upload").iterdir()):
        marked = [line for line in table.read_text().splitlines() if "Last grade kept" in line]
        assert [line.split(",")[0] for line in marked] == ["ada", "bob"]
    assert "Last grade kept" in (tmp_path / "out/index.html").read_text()
    assert not hub.writes()

    bob.push(answers())
    hub.on("GET /orgs/uni/repos", Reply(404, "Not Found"))
    write(tmp_path, {"out/overrides.csv": "student,days_late\nada,1\n"})
    assert "ada, cy: Last grade kept" in pulls(hub, *options, status=3)
    assert grades(hub) == {"ada": "9", "bob": "10", "cy": "10"}


@pytest.mark.parametrize(
    ("options", "token", "message"),
    [
        (CLASS, "wrong", "401 (Bad credentials). The token is wrong or has expired."),
        (CLASS, "", "Set GH_TOKEN"),
        (CLASS, TOKEN, "none starts with `hw-`"),
    ],
    ids=["wrong token", "no token", "no repository"],
)
def test_bad_usage(hub, options, token, message):
    assert message in pulls(hub, *options, status=2, GH_TOKEN=token)
    assert not (hub.folder.parent / "out").exists()


@pytest.mark.parametrize(
    ("repositories", "organisation", "message"),
    [([], None, "Name the"), ([], "uni", "needs --prefix"), (["uni/.."], None, "is no repository")],
    ids=["nothing", "no prefix", "bad name"],
)
def test_an_unclear_choice_of_repositories_is_refused(repositories, organisation, message):
    with pytest.raises(UsageError, match=message):
        Scope(repositories, organisation, "")


def test_only_what_is_in_exercises_is_downloaded(hub, tmp_path):
    noise = random.Random(0).randbytes(limits.MB)
    work = answers() | {"exercises/double/factor.txt": "2"}
    files = work | {"data.py": noise, "photo.png": noise, "exercises/.venv/x.py": ""}
    pull = hub.add("uni/hw-ada").open_pull("ada", files)
    fetched = fetch.fetch_work(pull.repository.json()["clone_url"], pull.sha, TOKEN, tmp_path)
    assert sorted(file.name for file in fetched) == sorted(work)
    assert hub.downloaded < 10_000


def test_an_oversized_data_file_costs_nothing_beside_it(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", 1000)
    data = {"exercises/a.txt": b"1", "exercises/z.txt": b"2"}
    video = {"exercises/film.mp4": random.Random(0).randbytes(2 * limits.MB)}
    pull = hub.add("uni/hw-ada").open_pull("ada", answers() | data | video)
    fetched = fetch.fetch_work(pull.repository.json()["clone_url"], pull.sha, TOKEN, tmp_path)
    submission = Entry(student="ada", files=fetched).read()
    assert (submission.files.keys(), submission.data) == (answers().keys(), data)
    assert "cannot open exercises/film.mp4" in submission.notes[0]


def test_a_download_is_cut_off_at_the_limit(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SUBMISSION_BYTES", limits.MB)
    noise = random.Random(0).randbytes(2 * limits.MB)
    for name, content in {"noise": noise, "zeros": bytes(2 * limits.MB)}.items():
        pull = hub.add(f"uni/{name}").open_pull("ada", {"exercises/big.ipynb": content})
        with pytest.raises(Unreadable, match="too large"):
            fetch.fetch_work(pull.repository.json()["clone_url"], pull.sha, TOKEN, tmp_path)


def test_a_repository_of_a_billion_files_or_of_none_costs_only_its_student(hub):
    hub.add("uni/hw-ada").open_pull("ada", answers())
    repository = hub.add("uni/hw-eve")
    pull = repository.open_pull("eve", {"a": ""})
    item = b"100644 blob " + repository.git("rev-parse", "latest:a")
    for _ in range(9):
        listing = b"".join(b"%b\t%d%b\n" % (item, number, b"x" * 20) for number in range(10))
        item = b"040000 tree " + repository.git("mktree", feed=listing)
    top = repository.git("mktree", feed=item + b"\texercises\n").decode()
    identity = ("-c", "user.name=E", "-c", "user.email=e@example.edu")
    pull.sha = repository.git(*identity, "commit-tree", top, "-m", "x").decode()

    misplaced = hub.add("uni/hw-max").open_pull("max", {"double.py": "def double(x): return 2 * x"})

    log = pulls(hub, *CLASS)
    assert grades(hub) == {"ada": "10", "eve": "0", "max": "0"}
    assert "no .py or .ipynb file in exercises/" in misplaced.feedback
    assert "eve: The repository is too large" in log
    assert "The repository is too large" in pull.feedback
    assert pull.status["state"] == "failure"
