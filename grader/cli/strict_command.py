"""A command that refuses a repeated option, where Click would keep the last value in silence."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from grader.errors import UsageError


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            if (
                times > 1
                and isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
            ):
                raise UsageError(f"{' / '.join(option.opts)} takes one value. Give it only once.")
        return super().parse_args(ctx, args)
