"""Two labs of the usual kind: tables and plots with pandas, and a small network in PyTorch."""

import random
from statistics import mean

from benchmarks.lab import Lab, Question


def _trips() -> list[tuple[str, int, float, float | str]]:
    chance = random.Random("lab")
    stations = ["Harbour", "Market", "Museum", "Park", "Station"]
    trips = []
    for number in range(2000):
        km = round(chance.lognormvariate(1, 0.6), 3)
        minutes = round(km * chance.uniform(3, 6), 1) if number % 50 else ""
        trips.append((chance.choice(stations), chance.randrange(24), km, minutes))
    return trips


_TRIPS = _trips()
_TRIPS_CSV = "station,hour,km,minutes\n" + "".join(",".join(map(str, row)) + "\n" for row in _TRIPS)
_HARBOUR = [km for station, _, km, _ in _TRIPS if station == "Harbour"]
_LONGEST = sorted((km for _, _, km, _ in _TRIPS), reverse=True)[:5]
_TRIPS_SETUP = [
    "%matplotlib inline\nimport matplotlib.pyplot as plt\nimport numpy as np\nimport pandas as pd",
    'trips = pd.read_csv("trips.csv")\ntrips.head()',
    'plt.hist(trips["km"], bins=20)\nplt.xlabel("Distance (km)")\nplt.show()',
]
_TRIPS_QUESTIONS = [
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
        f'assert np.isclose(by_station["Harbour"], {mean(_HARBOUR)})',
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
        f'assert list(longest["km"]) == {_LONGEST}',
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
PANDAS = Lab("trips", "a pandas lab", _TRIPS_SETUP, _TRIPS_QUESTIONS, {"trips.csv": _TRIPS_CSV})

_NETWORK_SETUP = [
    "import torch\nfrom torch import nn",
    "torch.manual_seed(0)\npoints = torch.randn(200, 2)\nlabels = (points.prod(1) > 0).long()",
]
_MODULE = """\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = nn.Linear(2, 16), nn.Linear(16, 2)

    def forward(self, x):
        return self.out({})"""
_TRAINING = """\
model = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2))
optimizer = torch.optim.{}
for step in range(30):
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(model(points), labels)
    loss.backward()
    {}"""
_NETWORK_QUESTIONS = [
    Question(
        "softmax",
        "Write `softmax`, which turns each row of scores into probabilities.",
        [
            "def softmax(scores):\n    return scores.exp() / scores.exp().sum(1, keepdim=True)",
            "def softmax(scores):\n    return (scores - scores.logsumexp(1, keepdim=True)).exp()",
        ],
        "def softmax(scores):\n    return scores.exp() / scores.exp().sum(0)",
        "assert softmax(torch.zeros(2, 3)).shape == (2, 3)",
        "scores = torch.arange(6.0).reshape(2, 3)\n"
        "assert torch.allclose(softmax(scores), scores.softmax(1))",
    ),
    Question(
        "slope",
        "With autograd, find `slope`: the gradient of the sum of cubes at (1, 2, 3).",
        [
            "x = torch.tensor([1.0, 2, 3], requires_grad=True)\n(x**3).sum().backward()\n"
            "slope = x.grad",
            "x = torch.arange(1.0, 4).requires_grad_()\n"
            "(slope,) = torch.autograd.grad(x.pow(3).sum(), x)",
        ],
        "x = torch.tensor([1.0, 2, 3], requires_grad=True)\n(x**3).mean().backward()\n"
        "slope = x.grad",
        "assert slope.shape == (3,)",
        "assert torch.allclose(slope, torch.tensor([3.0, 12, 27]))",
    ),
    Question(
        "net",
        "Write the module `Net`, with a layer `hidden` of 16 units, a ReLU, and a layer `out`.",
        [_MODULE.format("self.hidden(x).relu()"), _MODULE.format("torch.relu(self.hidden(x))")],
        _MODULE.format("self.hidden(x)"),
        "assert Net()(torch.zeros(5, 2)).shape == (5, 2)",
        "net, inputs = Net(), torch.linspace(-3, 3, 10).reshape(5, 2)\n"
        "assert torch.allclose(net(inputs), net.out(net.hidden(inputs).relu()))",
    ),
    Question(
        "train",
        "Train `model` for 30 steps, to tell the `labels` from the `points`.",
        [
            _TRAINING.format("Adam(model.parameters(), lr=0.05)", "optimizer.step()"),
            _TRAINING.format("SGD(model.parameters(), lr=0.5, momentum=0.9)", "optimizer.step()"),
        ],
        _TRAINING.format("Adam(model.parameters(), lr=0.05)", "optimizer.step"),
        "assert isinstance(model, nn.Module)",
        "assert (model(points).argmax(1) == labels).float().mean() > 0.85",
    ),
]
TORCH = Lab(
    "network", "a PyTorch exercise", _NETWORK_SETUP, _NETWORK_QUESTIONS, {}, ["torch==2.13.0"]
)
