"""What holds for the options of every command."""

import difflib
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from simlab.errors import InputError, known_as

USUAL_SYMBOLS = {"--t": "statistic", "--z": "statistic"}


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one. The parser alone would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._explain_unknown_options(ctx, args)
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise InputError(f"{' or '.join(option.opts)} is given {times} times, and takes one value")
        return super().parse_args(ctx, args)

    def _explain_unknown_options(self, ctx: Any, args: list[str]) -> None:
        """The parser would offer `--r` for `--t`, as it goes by spelling alone."""
        known = [name.removeprefix("--") for option in self.get_params(ctx) for name in option.opts]
        for arg in args:
            name = arg.partition("=")[0].removeprefix("--")
            if not arg.startswith("--") or name in known or not name:
                continue
            symbol = USUAL_SYMBOLS.get(f"--{name}")
            meant = known_as(name, known) or [option for option in known if option == symbol]
            if meant:
                raise InputError(f"there is no option --{name}: did you mean --{' or --'.join(meant)}?")
            if "set" in known and not difflib.get_close_matches(name, known):
                raise InputError(f"there is no option --{name}: change a key with --set KEY=VALUE")
