"""The option that the benchmarks share."""

from argparse import ArgumentParser
from collections.abc import Iterable


def parser_with_rows(description: str | None, rows: Iterable[str]) -> ArgumentParser:
    names = list(rows)
    parser = ArgumentParser(description=description)
    parser.add_argument(
        "--rows",
        nargs="+",
        choices=names,
        default=names,
        metavar="ROW",
        help=f"by default all of: {' '.join(names)}",
    )
    return parser
