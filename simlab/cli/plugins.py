"""The option `--plugin`, which several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

import simlab
from simlab.errors import InputError
from simlab.paths import user_path

Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE.py",
        parser=user_path,
        help="Python that registers a model or a rule of your own.",
    ),
]


def load_plugins(files: Iterable[Path]) -> None:
    """Run each file in turn. One that would replace the model or rule of an earlier one is refused."""
    for file in files:
        before = simlab.registered_parts()
        simlab.load_plugin(file)
        after = simlab.registered_parts()
        for name, part in before.items():
            if after[name] is not part:
                raise InputError(f"--plugin {file} would replace an earlier plugin's {name}")
