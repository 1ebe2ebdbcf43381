"""`student.plots`: what the program or one call has drawn, and comparing it with the reference."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Raw

from grader.errors import GraderError
from grader.figures import Charts
from grader.results import Example, Finding, Shown
from grader.runner.checks.checking import Checking, data_of, digest, fixture_call
from grader.runner.checks.question import question_above, statements_of_question
from grader.runner.checks.running import ready_to_run
from grader.runner.context import Section, TestContext
from grader.runner.examples import transcript
from grader.runner.rejection import Rejection
from grader.runner.remote.channel import RecordedCall, read_value
from grader.runner.whole_program import PROGRAM, has_own_code
from grader.sandbox.protocol import NOTHING, Answer
from grader.submission.statement import Parsed, Statement
from grader.text import count
from grader.values import serialize
from grader.values.compare import Tolerance
from grader.values.figures.plots import chart_of
from grader.values.plot_faults import LABELS, contents, faults
from grader.values.plots import Plot, read_plots

_MOST_DRAWN = 4
_OF_PROGRAM = f"`{PROGRAM.name}` draws a plot that"
_DREW = Shown("it drew the plot below", label="What happened", is_description=True)


class PlotsRead(RecordedCall):
    """Kept among the test's calls, so that a finding can draw them whatever the test asserts."""

    plots: Sequence[Plot] = ()
    may_show: bool = False

    @property
    def figure(self) -> Charts | None:
        last = [plot for plot in self.plots if plot.figure == self.plots[-1].figure]
        return (
            Charts([chart_of(plot, "Your plot") for plot in last[:_MOST_DRAWN]]) if last else None
        )


class WrongPlot(Rejection):
    """`agrees` has found no match for one of the reference's plots."""


class Plots(list[Plot]):
    """docs/answers.md explains `agrees`."""

    def __init__(
        self,
        checking: Checking,
        function: Callable[..., Any] | None,
        /,
        *arguments: Any,
        **keywords: Any,
    ) -> None:
        __tracebackhide__ = True
        context = checking.context
        calls = len(context.recorded_calls)
        if function is None:
            start, context.reads_plots = _lines_of_question(context), True
        else:
            start = data_of(context.ask("", fixture_call("start_plots")), "The plots")
            function(*arguments, **keywords)
        example = transcript(context.recorded_calls[calls:])
        self._checking, self._subject = checking, context.function or PROGRAM.name
        self._call = example.call if example else ""
        self._is_example = bool(arguments or keywords) and not context.hidden
        answer = _read(context, self._subject, start)
        self._data = data_of(answer, "The plots")
        self._digest = digest(answer.value)
        if function is None and (spare := _spare_plots_above(context)):
            self._data, self._digest = spare, digest(serialize.encode(spare))
        if function is None and context.plots_in:
            self._data = [axes for part in context.plots_in for axes in _unclaimed(context, part)]
        super().__init__(read_plots(self._data))
        self._may_show = checking.may_show
        context.recorded_calls.append(
            PlotsRead(PROGRAM, None, plots=[*self], may_show=self._may_show)
        )

    def agrees(
        self,
        *,
        figure: int | None = None,
        labels: str | Iterable[str] = (),
        rtol: float | None = None,
        atol: float | None = None,
        reveal: bool = False,
    ) -> None:
        __tracebackhide__ = True
        names = [labels] if isinstance(labels, str) else list(labels)
        if unknown := set(names) - LABELS.keys():
            raise GraderError(f"`labels` takes any of {(*LABELS,)}, and not {min(unknown)!r}.")
        reveal |= self._is_example  # that is not the answer itself
        own = (
            self._of_figure(figure, names)
            if self._checking.context.process.is_reference
            else NOTHING
        )
        instead = "check the plots with `assert`"
        wanted = read_plots(
            read_value(self._checking.expected("plots", own, reveal=reveal, instead=instead))
        )
        # The latest first, since that is the likeliest attempt among equally wrong ones.
        left = self[::-1]
        misses = []
        for want in wanted:
            found = [faults(plot, want, names, Tolerance(rtol, atol)) for plot in left]
            if [] in found:
                del left[found.index([])]
            else:
                misses.append(want)
        if misses:
            raise self._rejection(left, misses[0], names, Tolerance(rtol, atol), reveal)

    def _of_figure(self, figure: int | None, labels: list[str]) -> Raw:
        """The plots of the reference's figures, or of one. The others are not handed out."""
        numbers = sorted({plot.figure for plot in self})
        if not -len(numbers) <= (figure or 0) < len(numbers):
            drawn = count(len(numbers), "figure")
            raise GraderError(f"The reference has drawn {drawn} here, which is too few.")
        wanted = numbers if figure is None else [numbers[figure]]
        places = [at for at, plot in enumerate(self) if plot.figure in wanted]
        for plot in (self[at] for at in places):
            if plot.other or not (contents(plot) or labels):
                raise GraderError(
                    f"The reference's plot holds {[*plot.other, 'nothing'][0]}, which cannot be "
                    "compared. Check its labels with `assert`, and its data as a variable."
                )
        return serialize.encode([self._data[at] for at in places])

    def _rejection(
        self, left: list[Plot], want: Plot, labels: list[str], within: Tolerance, reveal: bool
    ) -> Rejection:
        def distance(plot: Plot) -> tuple[int, int]:
            lacking = contents(want).keys() - contents(plot).keys()
            return len(lacking), len(faults(plot, want, labels, within))

        nearest = min(left, key=distance, default=None)
        if nearest:
            said, *more = faults(nearest, want, labels, within)
            headline, detail = f"draws a plot that {said}.", " ".join(f"It {it}." for it in more)
        else:
            headline, detail = "draws too few plots." if self else "draws no plot.", ""
        yours = [chart_of(nearest, "Your plot")] if nearest else []
        both = Charts([*yours, chart_of(want, "Expected plot")])
        finding = Finding(
            function=self._subject,
            headline=f"`{self._subject}` {headline}".replace(_OF_PROGRAM, "Your plot", 1),
            pattern="wrong_plot",
            detail=detail,
            example=Example(self._call, _DREW) if self._call and nearest else None,
            figure=both if reveal else Charts(yours) if yours else None,
            fingerprint=self._digest,
        )
        for_staff = f"{self._call}\nIt {headline} {detail}".strip()
        return WrongPlot("Failed on a plot.", for_staff, both, finding if self._may_show else None)


def _spare_plots_above(context: TestContext) -> list[Any]:
    """For a question without code: what the one above drew beyond its own, as when merged."""
    process, above = context.process, question_above(context)
    if not above:
        return []

    def drawn() -> list[Any]:
        return list(data_of(_read(context, "", _lines_of_question(context, above)), "The plots"))

    def wanted(own: Raw) -> int:
        key = f"plots of {above}"
        return int(read_value(context.key.answer(key, own, process, is_public=not context.hidden)))

    if process.is_reference:
        wanted(serialize.encode(len(drawn())))
        return []
    if has_own_code(statements_of_question(context), context.exercise.handed_out):
        return []
    # Under a question that asks for no plot, a plot is more likely a look at the data.
    return drawn()[asked:] if (asked := wanted(NOTHING)) else []


def _unclaimed(context: TestContext, section: Section) -> list[Any]:
    """The section's plots, but for the figure that answers its own question."""
    drawn = data_of(_read(context, "", _lines_of(section.statements)), "The plots")
    figures = [plot.figure for plot in read_plots(drawn)]
    claimed = figures[-1:] if section.has_other_plot else []
    return [axes for axes, figure in zip(drawn, figures, strict=True) if figure not in claimed]


def _lines_of_question(context: TestContext, after: str = "") -> list[tuple[str, int, int]]:
    return _lines_of(statements_of_question(context, after))


def _lines_of(statements: list[Statement]) -> list[tuple[str, int, int]]:
    return [
        (part.cell.label, part.node.lineno, part.node.end_lineno or 0)
        for part in statements
        if isinstance(part, Parsed)
    ]


def _read(context: TestContext, subject: str, start: object) -> Answer:
    request = fixture_call("read_plots", start)
    request.only_reads = True
    if (answer := context.ask(subject, request)).raised or answer.value != NOTHING:
        return answer
    # The guest is a notebook's kernel, which has shown its figures and dropped them.
    parsed = (part for part in statements_of_question(context) if isinstance(part, Parsed))
    without_magics = {part for part in parsed if "get_ipython" not in part.uses}
    with ready_to_run(context, only=without_magics) as own:
        used = sorted({name for part in without_magics for name in part.uses})
        own.ask(subject, fixture_call("script", "run_again", used))
        return own.ask(subject, request)
