"""Figures as lines of text. Characters carry the meaning, and colour only repeats it."""

from collections.abc import Callable, Iterator
from itertools import pairwise, zip_longest

from rich.cells import cell_len
from rich.text import Text

from grader.figures import Chart, Charts, Curves, Diff, Figure, Grids, Line, Strip, Table, Tables
from grader.report.figures import charts, curves, grids, strip
from grader.report.figures.cropping import shorten
from grader.report.terminal.page import MARKED

GAP = 3
PLOT_WIDTH = 56
PLOT_HEIGHT = 13
PENS = {"expected": ("o", "green"), "yours": ("*", "red")}
BOTH = ("#", "")
PART_PENS = ".:'`,;~\"^-"
CHART_WIDTH = 34  # the least; narrower terminals get one chart below the other
SHAPE_PENS = list(
    zip("*o+x#@%&", ["blue", "yellow", "green", "red", "magenta", "cyan", "", ""], strict=True)
)
BRIGHTNESS = " .:-=+*#%@"

# Makes a user's text safe for the stream at hand.
Escape = Callable[[str], str]
# A character and its style.
Pen = tuple[str, str]


def draw(figure: Figure, width: int, escape: Escape) -> tuple[list[Text], list[str]]:
    """The figure in about `width` columns, and the remarks that belong in its caption."""
    if isinstance(figure, Grids):
        return _grids(figure, width, escape)
    if isinstance(figure, Curves):
        return _curves(figure, width, escape)
    if isinstance(figure, Tables):
        blocks = [_labelled_table(table, width, escape) for table in figure.tables]
        marked = any(table.marked for table in figure.tables)
        return list(side_by_side(blocks, width)), ["The marked cell is in [brackets]."] * marked
    if isinstance(figure, Diff):
        return [_diff_line(line, escape) for line in figure.lines], []
    if isinstance(figure, Charts):
        room = max((width - GAP) // min(len(figure.charts) or 1, 2), min(width, CHART_WIDTH))
        blocks = [_chart(chart, room, escape) for chart in figure.charts]
        return list(side_by_side(blocks, width)), []
    return _strip(figure, width, escape)


def side_by_side(blocks: list[list[Text]], width: int) -> Iterator[Text]:
    """Blocks of lines next to one another, going on below when `width` is used up."""
    rows: list[list[list[Text]]] = []
    for block in blocks:
        if rows and sum(_width(other) + GAP for other in rows[-1]) + _width(block) <= width:
            rows[-1].append(block)
        else:
            rows.append([block])
    for index, row in enumerate(rows):
        if index:
            yield Text()
        widths = [_width(block) + GAP for block in row]
        for parts in zip_longest(*row, fillvalue=Text()):
            line = Text()
            for part, room in zip(parts, widths, strict=True):
                line.append(part).append(" " * (room - part.cell_len))
            line.rstrip()
            yield line


def _width(block: list[Text]) -> int:
    return max((line.cell_len for line in block), default=0)


def _grids(figure: Grids, width: int, escape: Escape) -> tuple[list[Text], list[str]]:
    for columns in range(grids.MOST_COLUMNS, 0, -1):
        layout = grids.lay_out(figure, columns)
        blocks = [_table(table, escape) for table in layout.tables]
        if all(_width(block) <= width for block in blocks):
            break
    marked = any(grid.marked for grid in figure.grids)
    key = ["Marked cells are in [brackets]."] if marked else []
    return list(side_by_side(blocks, width)), key + layout.remarks


def _table(table: grids.Table, escape: Escape) -> list[Text]:
    room = max((len(entry.text) for row in table.rows for entry in row), default=0)
    rows = [
        Text.assemble(
            *(
                (f"[{text}]".rjust(room + 2), MARKED) if marked else f" {text:>{room}} "
                for text, _, marked in row
            )
        )
        for row in table.rows
    ]
    part = [Text(table.part, "dim")] if table.part else []
    return [Text(escape(table.title), "bold"), *(rows or [Text("empty")]), *part]


def _labelled_table(table: Table, width: int, escape: Escape) -> list[Text]:
    rows = [
        [
            Text(f"[{escape(text)}]", MARKED)
            if (row, column) in table.marked
            else Text(f" {escape(text)} ", "" if row and column else "dim")
            for column, text in enumerate(texts)
        ]
        for row, texts in enumerate(table.cells)
    ]
    columns = [list(cells) for cells in zip_longest(*rows, fillvalue=Text())]
    for cells in columns:
        room = _width(cells)
        for cell in cells:
            cell.pad_left(room - cell.cell_len)
    # What does not fit gives way, but never the labels or the marked column.
    spare = [
        at for at in range(1, len(columns)) if at not in {column for _, column in table.marked}
    ]
    shown = dict(enumerate(columns))
    while spare and sum(map(_width, shown.values())) > width:
        del shown[spare.pop()]
    parts = [table.part, "some columns left out" * (len(shown) < len(columns))]
    part = [Text(", ".join(filter(None, parts)), "dim")] if any(parts) else []
    lines = [Text().join(cells) for cells in zip(*shown.values(), strict=True)]
    return [Text(escape(table.title), "bold"), *lines, *part]


def _diff_line(line: Line | None, escape: Escape) -> Text:
    if line is None:
        return Text(f"{'':13}...", "dim")
    start, stop = line.mark or (0, 0)
    colour = PENS[line.only_in][1] if line.only_in else ""
    return Text.assemble(
        (f"{line.only_in:>8} {line.number:>3} ", colour or "dim"),
        (escape(line.text[:start]), colour),
        (escape(line.text[start:stop]), f"bold underline {colour}"),
        (escape(line.text[stop:]), colour),
    )


def _chart(chart: Chart, width: int, escape: Escape) -> list[Text]:
    def words(text: str, style: str = "") -> list[Text]:
        return [Text(escape(shorten(text, width)), style)] if text else []

    head = [*words(chart.heading, "bold"), *words(chart.title), *words(chart.ylabel, "dim")]
    if chart.image:
        # A character is twice as tall as it is wide.
        rows = ("".join(BRIGHTNESS[level % 10] for level in row) for row in chart.image[::2])
        return [*head, *(Text(f"|{row}|") for row in rows), *words(chart.xlabel, "dim")]
    layout = charts.lay_out(chart)
    yticks = [(place, escape(label)) for place, label in layout.yticks]
    columns = _columns(yticks, width)
    canvas: dict[tuple[int, int], Pen] = {}
    legend = []
    for pen, shape in zip(SHAPE_PENS, layout.shapes, strict=False):
        canvas |= {spot: pen for run in shape.runs for spot in _trace(run, columns)}
        legend += [Text.assemble(pen, " ", escape(shape.label))] if shape.label else []
    xticks = [(place, escape(label)) for place, label in layout.xticks]
    return [*head, *_framed(canvas, xticks, yticks, columns), *words(chart.xlabel, "dim"), *legend]


def _strip(figure: Strip, width: int, escape: Escape) -> tuple[list[Text], list[str]]:
    for cells in range(strip.MOST_CELLS, 0, -1):
        layout = strip.lay_out(figure, cells)
        lines = _strip_lines(layout, escape)
        if _width(lines) <= width:
            break
    shaded = any(box.kind == "shaded" for box in layout.boxes)
    return lines, (["Shaded cells are in (parentheses)."] if shaded else []) + layout.remarks


def _strip_lines(layout: strip.Layout, escape: Escape) -> list[Text]:
    labels = [escape(f"({text})" if kind == "shaded" else text) for text, kind in layout.boxes]
    room = max([2, *map(cell_len, labels)]) + 1
    head = Text()
    for label, box in zip(labels, layout.boxes, strict=True):
        cell = Text(label, "bold" if box.kind == "plain" else "dim")
        cell.align("center", room)
        head.append(cell)
    lines = [head]
    for label, offset, length, marked in layout.bars:
        bar = f"[{('x' if marked else '=') * (length * room - 2)}]" if length else ""
        drawn = (" " * offset * room + bar).ljust(len(labels) * room)
        lines.append(Text(f"{drawn} {escape(label)}", MARKED if marked else ""))
    return lines


def _curves(figure: Curves, width: int, escape: Escape) -> tuple[list[Text], list[str]]:
    layout = curves.lay_out(figure)
    columns = _columns(layout.y.ticks, width)
    canvas, key = _plot(layout, columns)
    lines = _framed(canvas, layout.x.ticks, layout.y.ticks, columns)
    legend = [Text.assemble(pen, " ", escape(label)) for pen, label in key]
    return list(side_by_side([lines, legend], width)), layout.remarks


def _columns(yticks: charts.Ticks, width: int) -> int:
    margin = max((len(label) for _, label in yticks), default=0)
    return max(min(PLOT_WIDTH, width - margin - 2), 10)


def _framed(
    canvas: dict[tuple[int, int], Pen], xticks: charts.Ticks, yticks: charts.Ticks, columns: int
) -> list[Text]:
    labels = {round(place * (PLOT_HEIGHT - 1)): label for place, label in yticks}
    margin = max(map(len, labels.values()), default=0)
    lines = [
        Text.assemble(
            (f"{labels.get(row, ''):>{margin}} {'+' if row in labels else '|'}", "dim"),
            *(canvas.get((column, row), " ") for column in range(columns)),
        )
        for row in reversed(range(PLOT_HEIGHT))
    ]
    return lines + [Text(" " * (margin + 1) + line, "dim") for line in _x_axis(xticks, columns)]


def _plot(
    layout: curves.Layout, columns: int
) -> tuple[dict[tuple[int, int], Pen], list[tuple[Pen, str]]]:
    """The pen at each column and row, and what each pen stands for."""
    canvas: dict[tuple[int, int], Pen] = {}
    key = []
    for index, line in enumerate(layout.lines):
        pen = PENS.get(line.role) or (PART_PENS[index], "dim")
        key.append((pen, line.label))
        for spot in {spot for run in line.runs for spot in _trace(run, columns)}:
            shared = line.role == "yours" and canvas.get(spot) == PENS["expected"]
            canvas[spot] = BOTH if shared else pen
    if BOTH in canvas.values():
        key.append((BOTH, "both"))
    key.sort(key=lambda entry: entry[0][1] == "dim")
    for letter, dot in zip("ABCDEFGH", layout.dots, strict=False):
        pen = (letter, "bold reverse")
        key.append((pen, dot.label))
        canvas[round(dot.x * (columns - 1)), round(dot.y * (PLOT_HEIGHT - 1))] = pen
    return canvas, key


def _trace(run: list[curves.Position], columns: int) -> Iterator[tuple[int, int]]:
    """The characters that a polyline passes through."""
    corners = [(x * (columns - 1), y * (PLOT_HEIGHT - 1)) for x, y in run]
    for (x, y), (next_x, next_y) in pairwise([*corners, corners[-1]]):
        steps = int(max(abs(next_x - x), abs(next_y - y))) + 1
        for step in range(steps):
            yield round(x + (next_x - x) * step / steps), round(y + (next_y - y) * step / steps)


def _x_axis(ticks: charts.Ticks, columns: int) -> tuple[str, str]:
    rule, labels = ["+", *"-" * columns], ""
    for place, label in ticks:
        column = 1 + round(place * (columns - 1))
        start = min(column - len(label) // 2, columns + 1 - len(label))
        if start > len(labels):
            rule[column] = "+"
            labels = labels.ljust(start) + label
    return "".join(rule), labels
