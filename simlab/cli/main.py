"""The `simlab` command."""

import gc
import logging
import os
import sys
import warnings
from typing import Annotated

import typer

from simlab import __version__
from simlab.cli import data, experiments, folders
from simlab.cli.escaping import escape_output
from simlab.cli.key_options import EvidenceCommand
from simlab.cli.options import StrictCommand
from simlab.cli.output import guarded_output
from simlab.errors import InputError, SimlabError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command(cls=StrictCommand)(experiments.run)
app.command(cls=StrictCommand)(experiments.check)
app.command(cls=EvidenceCommand)(data.evidence)
app.command(cls=StrictCommand)(experiments.calibrate)
app.command(cls=StrictCommand)(data.fit)
app.command(cls=StrictCommand)(folders.report)
app.command(cls=StrictCommand)(folders.explore)
app.command(cls=StrictCommand)(folders.figures)
app.command(cls=StrictCommand)(folders.init)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"simlab {__version__}")
        raise typer.Exit


@app.callback()
def simlab(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """When p-values and Bayes factors disagree, who is right, and which threshold to use."""


def main() -> None:
    """Run the command, and turn simlab's errors into a message and an exit status."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no linear algebra here is worth starting threads for
    logger = logging.getLogger("simlab")
    logger.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    try:
        with guarded_output():
            escape_output()
            logger.addHandler(logging.StreamHandler())
            app(prog_name="simlab")
    except SimlabError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or Python would sweep them all once more as it exits
