"""Which real matplotlib figures count as the same plot."""

from importlib.util import find_spec

import pytest

from grader.sandbox.guest.plot_data import figure_data
from grader.values.compare import Tolerance
from grader.values.plot_faults import LABELS, faults
from grader.values.plots import read_plots

pytestmark = pytest.mark.slow

DATA = """
import matplotlib.pyplot as plt, numpy as np, pandas as pd
plt.switch_backend("agg")
rng = np.random.default_rng(1)
x, y = rng.uniform(0, 9, (2, 40))
t, u = np.linspace(0, 6, 100), np.arange(0, 6, 0.013)
years = pd.Series(y, range(1980, 2020))
gaps = years.where(years > 2)
months = pd.Series(y, pd.date_range("2020-01-01", periods=40, freq="ME"))
days = pd.Series(y, pd.bdate_range("2020-01-01", periods=40))
pets = pd.DataFrame({"cat": [3, 0, 5], "dog": [4, 2, 1]}, ["a", "b", "c"])
long = pets.stack().rename_axis(["town", "pet"]).reset_index(name="n")
at = np.arange(3)
"""
GROUPED = "plt.bar(at, pets.{}, 0.4, label='cat'); plt.bar(at + 0.4, pets.{}, 0.4, label='dog'); plt.xticks(at + 0.2, pets.index); plt.legend()"
TWO = "plt.plot(t, t**2); plt.plot(t, t**3); plt.legend({})"
# The expected plot, other ways to draw it, and wrong ones.
PLOTS = {
    "curve": (
        "plt.plot(t, np.sin(t))",
        ["plt.plot(u, np.sin(u))", "plt.plot(t[::-1], np.sin(t[::-1]), 'r--')", "plt.plot(t, np.sin(t)); plt.plot([0, 6], [0, 0])", "sns.lineplot(x=t, y=np.sin(t))"],
        ["plt.plot(u, 1.01 * np.sin(u))", "plt.plot(t, 1.0001 * np.sin(t))", "plt.plot(np.sin(t))", "plt.plot(u[:400], np.sin(u[:400]))", "plt.plot(t[::11], np.sin(t[::11]))", "plt.plot(t, np.sin(t), t, np.cos(t))", "plt.plot(t, 0 * t)"],
    ),
    "kink": ("plt.plot(t, abs(t - 2))", ["plt.plot(u, abs(u - 2))"], ["plt.plot(u, abs(u - 2.02))"]),
    "jump": ("plt.plot(t, t > 2)", ["plt.plot(u, u > 2)"], ["plt.plot(u, u > 2.3)"]),
    "data": (
        "plt.plot(years.index, years)",
        ["years.plot()", "years.reset_index().plot(x='index', legend=False)"],
        ["years[1:].plot()", "years.rolling(3, min_periods=1).mean().plot()", "plt.plot(y)"],
    ),
    "missing values": ("gaps.plot()", ["sns.lineplot(gaps)", "gaps.dropna().plot()"], ["gaps.fillna(0).plot()"]),
    "dates": ("plt.plot(months.index, months)", ["months.plot()"], ["months.shift(1, freq='ME').plot()"]),
    "working days": ("plt.plot(days)", ["days.plot()"], ["days.shift(1, freq='B').plot()"]),
    "fit": (
        "plt.scatter(x, y); plt.plot(x, 2 * x + 1)",
        ["plt.plot(x, y, '.'); plt.plot([0, 9], [1, 19])", "plt.plot(t * 2, t * 4 + 1); plt.scatter([*x, np.nan], [*y, 1])"],
        ["plt.scatter(x, y); plt.plot([0, 9], [1, 19.1])", "plt.scatter(y, x); plt.plot(x, 2 * x + 1)", "plt.scatter(x, y); plt.plot([0, 1], [1, 3])"],
    ),
    "whole steps": (
        "plt.plot(np.arange(50) ** 2)",
        ["plt.plot(t * 49 / 6, (t * 49 / 6) ** 2)"],
        ["plt.plot(np.arange(49) ** 2)", "plt.plot(np.arange(1, 51) ** 2)"],
    ),
    "fit on years": (
        "plt.plot(years.index, years.index / 7)",
        ["plt.plot(t * 7 + 1979, t + 1979 / 7)", "plt.plot([1980, 2019], [1980 / 7, 2019 / 7])"],
        ["plt.plot(years.index[1:], years.index[1:] / 7)"],
    ),
    "tied points": (
        "plt.scatter([0.3, 0.3, 1], [1, 2, 3])",
        ["plt.scatter([1, 0.1 * 3, 0.3], [3, 1, 2])"],
        ["plt.scatter([0.3, 0.3, 1], [1, 3, 2])"],
    ),
    "markers": ("plt.plot(years); plt.scatter(years.index, y)", ["plt.plot(years, 'o-')"], ["plt.plot(years)"]),
    "level": (
        "plt.plot(y); plt.axhline(4)",
        ["plt.plot(y); plt.hlines(4, 0, 40)", "plt.plot(y); plt.plot([4] * 40); plt.axhline(0)"],
        ["plt.plot(y); plt.axhline(5)", "plt.plot(y); plt.axvline(4)"],
    ),
    "error bars": ("plt.errorbar(at, at**2, 1)", ["plt.errorbar(at, at**2, 1, color='k')"], ["plt.errorbar(at, at**2, 2)"]),
    "histogram": (
        "plt.hist(x, 5)",
        ["pd.Series(x).hist(bins=5)", "plt.hist(x, 5, histtype='step')", "plt.hist(x, 5, histtype='stepfilled')", "plt.stairs(*np.histogram(x, 5))", "plt.xticks(plt.hist(x, 5, rwidth=0.8)[1])", "plt.hist(x, 5); plt.xticks([0, 5], ['0 kg', '5 kg'])", "sns.histplot(x, bins=5)"],
        ["plt.hist(x, 6)", "plt.hist(x, 5, density=True)", "plt.hist(x + 1, 5)", "plt.hist(y, 5, histtype='step')"],
    ),
    "years as bars": ("plt.bar(years.index, y)", ["years.plot.bar()"], ["plt.bar(range(40), y)"]),
    "grouped": (
        "pets.plot.bar()",
        [GROUPED.format("cat", "dog"), "sns.barplot(long, x='town', y='n', hue='pet')"],
        [GROUPED.format("dog", "cat"), "pets.plot.bar(stacked=True)", "pets.T.plot.bar()"],
    ),
    "stacked": (
        "pets.plot.bar(stacked=True, legend=False)",
        ["plt.bar(pets.index, pets.dog); plt.bar(pets.index, pets.cat, bottom=pets.dog)"],
        ["plt.bar(pets.index, pets.dog); plt.bar(pets.index, pets.cat)"],
    ),
    "legend": (
        TWO.format(["a", "b"]),
        ["plt.plot(t, t**3, label='B'); plt.plot(t, t**2, label='A'); plt.legend(); plt.title('Mine')"],
        [TWO.format(["b", "a"]), TWO.format([])],
    ),
    "shared label": (
        "plt.plot(y); plt.xlabel('n')",
        ["plt.plot(y); plt.gcf().supxlabel('n')", "_, (a, b) = plt.subplots(2, sharex=True); a.plot(y); b.set_xlabel('n')"],
        ["plt.plot(y); plt.ylabel('n')"],
    ),
    "pie": ("plt.pie([1, 3])", ["pd.Series([75, 25]).plot.pie()"], ["plt.pie([1, 2])"]),
    "image": ("plt.imshow(pets)", ["plt.matshow(pets); plt.colorbar()", "sns.heatmap(pets)"], ["plt.imshow(pets.T)"]),
}  # fmt: skip


@pytest.fixture(scope="module")
def draw():
    names = {}
    exec(DATA + "import seaborn as sns" * bool(find_spec("seaborn")), names)

    def first_plot(code):
        exec(code, names)
        data = figure_data(names["plt"].gcf())[0]
        names["plt"].close("all")
        return read_plots([data | {"figure": 0}])[0]

    return first_plot


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("expected", "right", "wrong"), PLOTS.values(), ids=PLOTS)
def test_right_plots_agree_and_wrong_ones_do_not(draw, expected, right, wrong):
    want = draw(expected)
    found = {
        code: faults(draw(code), want, LABELS, Tolerance(None, None))
        for code in (expected, *right, *wrong)
        if "sns." not in code or find_spec("seaborn")
    }
    assert [code for code in found if found[code]] == wrong, found
