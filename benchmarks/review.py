"""Time `grader review` in Chromium: from a key press until the next answer is painted."""

import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import Page, sync_playwright

from benchmarks.markdown import duration, print_heading, print_row
from benchmarks.students import write_files

GRADER = [sys.executable, "-m", "grader"]
GOAL_SECONDS = 0.1
COURSE = """
title = "Review"
seed = "a-seed-for-the-benchmark"
exercises = ["spread"]
assignments.lab = {exercises = ["spread"], manual = {why = 4, style = 2}}
"""
TESTS = """
def test_variance(student):
    student.variance.agrees(on=lambda rng, size: {"xs": rng.integers(0, 9, size + 2).tolist()})
"""
RUBRIC = "".join(f'item{n} = {{points = -0.5, text = "Item {n}"}}\n' for n in range(6))
CODE = """def variance(xs):
    {name} = sum(xs) / len(xs)
    return sum((x - {name}) ** 2 for x in xs) / {divisor}"""
ANSWER = (
    "The mean $\\bar x$ of these {number} values comes from the **same** sample, so\n\n"
    "$$E\\sum_{{i=1}}^n (x_i - \\bar x)^2 = (n-1)\\,\\sigma^2.$$\n\n"
    + "One degree of freedom is lost, and dividing by $n$ would give too little. "
    * 6
)
# Resolves after the frame that shows the page which the key asked for.
PRESS = """key => new Promise(resolve => {
    const start = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
    }).observe(document.body, {childList: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def notebook(number: int, divisor: str) -> str:
    cells = [
        new_code_cell(CODE.format(name=f"mean{number}", divisor=divisor)),
        new_markdown_cell("Why divide by $n - 1$?"),
        new_markdown_cell(f"<!-- answer: why -->\n{ANSWER.format(number=number)}"),
    ]
    return str(nbformat.writes(new_notebook(cells=cells)))


def grade_class(root: Path, students: int) -> None:
    right, rng = "(len(xs) - 1)", random.Random(0)
    files = {
        "solutions/course.toml": COURSE,
        "solutions/rubrics.toml": f"[lab.why]\n{RUBRIC}[lab.style]\n{RUBRIC}",
        "solutions/spread/spread.ipynb": notebook(0, right),
        "solutions/spread/test_public.py": "",
        "solutions/spread/test_hidden.py": TESTS,
    }
    for number in range(students):
        divisor = rng.choice([right, right, "len(xs)"])
        files[f"class/s{number}/spread.ipynb"] = notebook(number, divisor)
    write_files(files, root)
    subprocess.run([*GRADER, "batch", "class"], cwd=root, check=True, stdout=subprocess.DEVNULL)


def mark_most(page: Page, students: int) -> None:
    """Pages cost most when many marks exist, so leave only the last fifth ungraded."""
    base = page.url.rpartition("/")[0]
    for number in range(1, students * 4 // 5):
        html = page.request.get(f"{base}/answer?part=why&student={number}").text()
        shown = dict(re.findall(r'data-(seen|part|student|digest)="([^"]*)"', html))
        form = shown | {"action": "tick", "target": f"item{number % 6}"}
        if not page.request.post(f"{base}/act", data=form).ok:
            sys.exit("A mark was refused.")


def measure(page: Page, steps: int) -> tuple[list[float], list[float]]:
    """The seconds for each mark, and for each step to the next answer."""
    marking, moving = [], []
    for _ in range(steps):
        marking.append(page.evaluate(PRESS, "1"))
        before = page.inner_text("h1")
        moving.append(page.evaluate(PRESS, "n"))
        if page.inner_text("h1") == before or not page.inner_text("#work").strip():
            sys.exit("The next answer did not appear.")
    return marking, moving


def print_times(title: str, seconds: list[float]) -> float:
    slow = statistics.quantiles(seconds, n=20)[-1]
    print_row(title, duration(statistics.median(seconds)), duration(slow))
    return slow


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    students = parser.parse_args().students
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        grade_class(Path(folder), students)
        command = [*GRADER, "review", "results", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                link = next(line.split()[-1] for line in server.stdout if "http://" in line)
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1366, "height": 720})
                page.goto(link)
                mark_most(page, students)
                print_heading(f"With {students:,} students", "Median", "95th percentile")
                slowest = 0.0
                for part, title in (("why", "written answer"), ("style", "student's code")):
                    page.goto(f"{link}next?part={part}")
                    marking, moving = measure(page, min(100, students // 6))
                    slowest = max(slowest, print_times(f"The next {title} appears", moving))
                    print_times("A mark on it is saved and shown", marking)
                start = time.perf_counter()
                page.click("[data-action=publish]")
                page.get_by_text("new reports").wait_for(timeout=300_000)
                print_row("Update reports, once", duration(time.perf_counter() - start), "")
            finally:
                server.kill()
    if slowest > GOAL_SECONDS:
        sys.exit(f"The next answer should appear within {duration(GOAL_SECONDS)}.")


if __name__ == "__main__":
    main()
