"""A pandas and matplotlib lab, as an nbgrader course, as an Otter master, and as students' work."""

import base64
import random
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.students import Cell, Student, code_cell, is_right_student, notebook

NAME = "lab"
FILE = f"{NAME}.ipynb"
SIZE = 200


@dataclass(frozen=True)
class Question:
    name: str
    prompt: str
    # The first is the reference.
    right: list[str]
    # It costs this question's point, and no other.
    wrong: str
    public: str
    hidden: str


SETUP = [
    "%matplotlib inline\nimport matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd",
    'trips = pd.read_csv("trips.csv")\ntrips.head()',
    'plt.hist(trips["km"], bins=20)\nplt.xlabel("Distance (km)")\nplt.show()',
]
QUESTIONS = [
    Question(
        "missing",
        "Count the trips without a duration, as `missing`.",
        ['missing = trips["minutes"].isna().sum()', "missing = len(trips) - trips.minutes.count()"],
        'missing = trips["minutes"].count()',
        "assert 0 <= missing <= len(trips)",
        "assert missing == 40",
    ),
    Question(
        "clean",
        "Make `clean`: the trips that have a duration, with their speed in km/h as `speed`.",
        [
            'clean = trips.dropna().copy()\nclean["speed"] = clean["km"] / clean["minutes"] * 60',
            "clean = trips[trips.minutes.notna()].assign(speed=lambda t: 60 * t.km / t.minutes)",
        ],
        'clean = trips.dropna().copy()\nclean["speed"] = clean["km"] / clean["minutes"]',
        'assert "speed" in clean.columns',
        "assert len(clean) == 1960\n"
        'assert np.allclose(clean["speed"] * clean["minutes"], 60 * clean["km"])',
    ),
    Question(
        "by_station",
        "Find the mean distance from each station, as the series `by_station`.",
        [
            'by_station = trips.groupby("station")["km"].mean()\nby_station',
            'by_station = trips.groupby("station").km.agg("mean")\nprint(by_station)',
        ],
        'by_station = trips.groupby("station")["km"].sum()\nby_station',
        "assert isinstance(by_station, pd.Series)\nassert len(by_station) == 5",
        'assert np.isclose(by_station["Harbour"], {harbour})',
    ),
    Question(
        "longest",
        "Make `longest`: the five longest trips, the longest first.",
        [
            'longest = trips.sort_values("km", ascending=False).head(5)\nlongest',
            'longest = trips.nlargest(5, "km")\nlongest',
        ],
        'longest = trips.sort_values("km").head(5)\nlongest',
        "assert longest.shape == (5, 4)",
        'assert list(longest["km"]) == {longest}',
    ),
    Question(
        "standardize",
        "Write `standardize`, which gives a series the mean 0 and the standard deviation 1.",
        [
            "def standardize(values):\n    return (values - values.mean()) / values.std()",
            "def standardize(values):\n    centred = values - values.mean()\n"
            "    return centred / centred.std()",
        ],
        "def standardize(values):\n    return (values - values.mean()) / values.var()",
        "assert np.isclose(standardize(pd.Series([1.0, 2.0, 6.0])).mean(), 0)",
        "assert np.allclose(standardize(pd.Series([2.0, 4.0, 6.0])), [-1, 0, 1])",
    ),
    Question(
        "plot",
        "Plot each trip's minutes against its distance on `ax`. Label the axes `km` and `minutes`.",
        [
            'fig, ax = plt.subplots()\nax.scatter(clean["km"], clean["minutes"], s=4)\n'
            'ax.set_xlabel("km")\nax.set_ylabel("minutes")\nplt.show()',
            'ax = clean.plot.scatter(x="km", y="minutes")',
        ],
        'ax = clean.plot.scatter(x="minutes", y="km")',
        "assert len(ax.collections) == 1",
        'assert ax.get_xlabel() == "km"\nassert len(ax.collections[0].get_offsets()) == 1960',
    ),
]


def _trips() -> list[tuple[str, int, float, float | str]]:
    chance = random.Random(NAME)
    stations = ["Harbour", "Market", "Museum", "Park", "Station"]
    trips = []
    for number in range(2000):
        km = round(chance.lognormvariate(1, 0.6), 3)
        minutes = round(km * chance.uniform(3, 6), 1) if number % 50 else ""
        trips.append((chance.choice(stations), chance.randrange(24), km, minutes))
    return trips


TRIPS = _trips()
DATA = {"trips.csv": "station,hour,km,minutes\n"}
DATA["trips.csv"] += "".join(",".join(map(str, trip)) + "\n" for trip in TRIPS)


def _hidden(question: Question) -> str:
    harbour = [km for station, _, km, _ in TRIPS if station == "Harbour"]
    longest = sorted((km for _, _, km, _ in TRIPS), reverse=True)[:5]
    return question.hidden.format(harbour=sum(harbour) / len(harbour), longest=longest)


def _text(kind: str, source: str) -> Cell:
    return {"cell_type": kind, "metadata": {}, "source": source}


def _nbgrader_cells(question: Question, answer: Cell, test: str) -> list[Cell]:
    def marks(name: str, **flags: float) -> Cell:
        unset = {"grade": False, "solution": False, "locked": False, "task": False}
        return {"metadata": {"nbgrader": {"schema_version": 3, "grade_id": name} | unset | flags}}

    return [
        _text("markdown", question.prompt),
        answer | marks(f"{question.name}_answer", solution=True),
        code_cell(test) | marks(question.name, grade=True, locked=True, points=1),
    ]


def nbgrader_course() -> dict[str, str]:
    cells = [*map(code_cell, SETUP)]
    for question in QUESTIONS:
        answer = code_cell(f"### BEGIN SOLUTION\n{question.right[0]}\n### END SOLUTION")
        hidden = f"### BEGIN HIDDEN TESTS\n{_hidden(question)}\n### END HIDDEN TESTS"
        cells += _nbgrader_cells(question, answer, f"{question.public}\n{hidden}")
    return {f"source/{NAME}/{name}": text for name, text in {FILE: notebook(cells), **DATA}.items()}


def otter_master() -> dict[str, str]:
    cells = [_text("raw", "# ASSIGNMENT CONFIG\nfiles: [trips.csv]"), *map(code_cell, SETUP)]
    for question in QUESTIONS:
        cells += [
            _text("raw", f"# BEGIN QUESTION\nname: {question.name}\npoints: [0, 1]"),
            _text("markdown", question.prompt),
            _text("raw", "# BEGIN SOLUTION"),
            code_cell(f"# BEGIN SOLUTION\n{question.right[0]}\n# END SOLUTION"),
            _text("raw", "# END SOLUTION"),
            _text("raw", "# BEGIN TESTS"),
            code_cell(question.public, execution_count=1),
            code_cell(f"# HIDDEN\n{_hidden(question)}", execution_count=1),
            _text("raw", "# END TESTS"),
            _text("raw", "# END QUESTION"),
        ]
    return {FILE: notebook(cells), **DATA}


def nbgrader_class(size: int) -> list[Student]:
    """As `nbgrader submit` hands in the whole folder, the data comes with each notebook."""
    return _class(size, [], lambda one, answer: _nbgrader_cells(one, answer, one.public), DATA)


def otter_class(size: int) -> list[Student]:
    def cells(question: Question, answer: Cell) -> list[Cell]:
        check = code_cell(f'grader.check("{question.name}")')
        return [_text("markdown", question.prompt), answer, check]

    return _class(size, [code_cell(f'import otter\ngrader = otter.Notebook("{FILE}")')], cells, {})


def _class(
    size: int,
    first: list[Cell],
    cells_of: Callable[[Question, Cell], list[Cell]],
    files: dict[str, str],
) -> list[Student]:
    students = []
    for number in range(size):
        chance, is_right = random.Random(number), is_right_student(number)
        failed = None if is_right else chance.choice(QUESTIONS)
        cells = [*first, *(_run(source, chance) for source in SETUP)]
        for question in QUESTIONS:
            answer = question.wrong if question is failed else chance.choice(question.right)
            # With a line of their own, no two students share a cell for a cache to find.
            cells += cells_of(question, _run(f"attempt = {number}\n{answer}", chance))
        students.append(Student(f"student{number:05}", is_right, {FILE: notebook(cells), **files}))
    return students


def _run(source: str, chance: random.Random) -> Cell:
    """A cell as it is handed in. A plot leaves a picture of the usual size."""
    picture = {"image/png": base64.b64encode(chance.randbytes(25_000)).decode()}
    output = {"output_type": "display_data", "metadata": {}, "data": picture}
    is_plot = "plt.show" in source or ".plot." in source
    return code_cell(source, outputs=[output] if is_plot else [])
