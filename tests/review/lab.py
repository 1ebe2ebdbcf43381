"""A lab with written answers, a class that has done it, and `grader review` on its results."""

import csv
import http.client
import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from html import unescape
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import nbformat
from nbformat.v4 import new_code_cell as code
from nbformat.v4 import new_markdown_cell as prose
from nbformat.v4 import new_notebook

from tests.authoring.commands import write
from tests.batch.school import GRADER

RIGHT = "def variance(xs):\n    mean = sum(xs) / len(xs)\n    return sum((x - mean) ** 2 for x in xs) / (len(xs) - 1)"
BIASED = RIGHT.replace("(len(xs) - 1)", "len(xs)")
PROMPT = "Why does the sample variance divide by $n - 1$, and not by $n$? Give a formula."
MODEL = "The deviations are taken from $\\bar x$, which lies closer to the sample than $\\mu$. So\n$$E\\sum_i (x_i - \\bar x)^2 = (n-1)\\,\\sigma^2.$$"
FILES = {
    "course.toml": """
        title = "Statistics"
        seed = "a-long-secret-seed"
        exercises = ["spread"]
        [assignments.lab2]
        title = "Lab 2"
        exercises = ["spread"]
        manual = {why = 4, style = 2}
    """,
    "rubrics.toml": """
        [lab2.why]
        right = {points = 0, text = "Correct and complete"}
        mean = {points = -2, text = "Does not say that the mean comes from the same sample"}
        formula = {points = -1, text = "No formula"}
    """,
    "spread/test_public.py": "",
    "spread/test_hidden.py": '''
        import pytest

        def samples(rng, size):
            return {"xs": rng.integers(0, 9, size + 2).tolist()}

        @pytest.mark.points(4)
        def test_variance(student):
            """Gives the sample variance"""
            student.variance.agrees(on=samples)
    ''',
    "spread/mistakes.py": '''
        from grader import mistake

        @mistake("variance")
        def biased(xs):
            """You divided by the number of values."""
            mean = sum(xs) / len(xs)
            return sum((x - mean) ** 2 for x in xs) / len(xs)
    ''',
}
SHORT = "It makes the estimate unbiased."
# By student: their code and their written answer.
CLASS = {
    "quill": (RIGHT, "The mean $\\bar x$ is estimated too.\n\nSo one degree of freedom is lost:\n\n$$s^2 = \\frac{1}{n-1}\\sum_i (x_i - \\bar x)^2$$"),
    "pena": (BIASED, SHORT),
    "wong": (BIASED.replace("mean", "centre"), f"  {SHORT.replace(' the ', '  the ')}\n"),
    "okoro": (RIGHT, SHORT),
    "berg": (RIGHT.replace("mean", "m"), ""),
}  # fmt: skip


def notebook(function, answer, *more):
    cells = [
        prose("# Spread"),
        code(f"# cell: variance\n{function}"),
        prose(PROMPT),
        prose(f"<!-- answer: why -->\n{answer}"),
        *more,
    ]
    return nbformat.writes(new_notebook(cells=cells))


class Lab:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "results"

    @classmethod
    def graded(cls, folder, students=CLASS):
        lab = cls(folder)
        write(folder / "solutions", FILES)
        lab.write("solutions/spread/spread.ipynb", notebook(RIGHT, MODEL))
        lab.write("roster.csv", "Username,Name\n" + "".join(f"{one},Sam {one.title()}\n" for one in students))  # fmt: skip
        for student, work in students.items():
            lab.submit(student, *work)
        lab.batch()
        return lab

    def copy(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Lab(folder)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new, 1))

    def submit(self, student, *work):
        self.write(f"class/{student}/spread_{student}.ipynb", notebook(*work))

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [GRADER, *arguments], cwd=self.folder, capture_output=True, text=True, timeout=90
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def batch(self, *options, status=0):
        return self.run("batch", "class", "-j1", "--roster", "roster.csv", *options, status=status)

    def table(self, name):
        with (self.out / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return {row.get("student") or row["Username"]: row for row in rows}

    def report(self, student):
        return unescape((self.out / "students" / student / "report.html").read_text("utf-8"))

    @contextmanager
    def serving(self, *options):
        """Gives the process, and a client each for the graders Ada and Bo."""
        command = [GRADER, "review", self.out, "--port=0", "--grader=Ada", "--grader=Bo", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd="/") as server:
            try:
                links = {}
                while (line := server.stdout.readline()) and "Ctrl-C" not in line:
                    links.update(re.findall(r"^  (\w+): (http\S+)", line))
                yield server, Client(links["Ada"]), Client(links["Bo"])
            finally:
                server.kill()


class Reply(NamedTuple):
    status: int
    text: str
    headers: dict


class Client:
    """Does what review.js does, without a browser."""

    def __init__(self, link):
        self.link, self.address = link, urlsplit(link)
        self.page, self.shown = "", {}

    def request(self, path, body=None, **headers):
        path = path if path.startswith("/") else self.address.path + path
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection(self.address.netloc, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode(), dict(reply.getheaders()))

    def get(self, page):
        reply = self.request(page)
        if reply.status == 303:
            return self.get(reply.headers["location"])
        assert reply.status == 200, reply.text
        attributes = re.search(r'<div id="page"([^>]*)>', reply.text)[1]
        self.page, self.shown = page, dict(re.findall(r'data-(\w+)="([^"]*)"', attributes))
        self.html = reply.text
        return unescape(reply.text)

    def address_of(self, student, part="why"):
        self.get("")
        self.act("names")
        found = self.get(f"answers?{urlencode({'part': part, 'find': student})}")
        self.act("names")
        return re.search(r'href="(answer\?[^"]*)"', found)[1]

    def open(self, student, part="why"):
        return self.get(self.address_of(student, part))

    def act(self, action, status=200, **fields):
        """Returns the page afterwards or, with another status, the reason."""
        body = json.dumps({"action": action, **self.shown, **fields})
        reply = self.request("act", body, Content_Type="application/json")
        assert reply.status == status, reply.text
        page = self.get(self.page)
        return page if status == 200 else reply.text

    def group(self, action="fill-group", index=0):
        """The key on one of the page's buttons for groups."""
        return re.findall(rf'data-action="{action}" data-target="(\w+)"', self.html)[index]

    @property
    def score(self):
        return re.search(r'<input id="score"[^>]* value="([^"]*)"', self.html)[1]

    def score_of(self, student, part="why"):
        self.open(student, part)
        return self.score
