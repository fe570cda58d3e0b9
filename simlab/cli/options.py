"""What holds for the options of every command."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from simlab.errors import InputError


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one. The parser alone would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{' or '.join(option.opts)} is given {times} times, and takes one value")
        return super().parse_args(ctx, args)
