"""The commands that take users' data."""

import json
import math
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import simlab
from simlab.cli.file_options import (
    Decimal,
    Encoding,
    Header,
    Missing,
    Text,
    Texts,
)
from simlab.cli.plugins import Plugins
from simlab.errors import InputError
from simlab.paths import user_path

AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


def _finite(item: object) -> object:
    """The same value with None for each NaN or infinity, which JSON does not have."""
    if isinstance(item, dict):
        return {key: _finite(part) for key, part in item.items()}
    if isinstance(item, list | tuple):
        return [_finite(part) for part in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def _show(found: "simlab.Evidence | simlab.Fit", as_json: bool) -> None:
    print(json.dumps(_finite(found.to_dict()), indent=2) if as_json else found)


def evidence(
    context: Context,
    model: Annotated[str, Argument()],
    data: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            parser=user_path,
            help="Raw data, in place of summaries: CSV, xlsx or Parquet. Twice for a file for each group.",
        ),
    ] = None,
    columns: Annotated[Texts, Option("--column", metavar="NAME", help="A column of the file to use.")] = None,
    group: Annotated[Text, Option(metavar="NAME", help="The column that names the groups.")] = None,
    control: Annotated[Text, Option(metavar="NAME", help="The control group.")] = None,
    compare: Annotated[Text, Option(metavar="A,B", help="Two of several groups, the control first.")] = None,
    paired: Annotated[bool, Option("--paired", help="The two samples are pairs.")] = False,
    identifier: Annotated[
        Text,
        Option("--id", metavar="NAME", help="With --paired and --group: the column that names each pair."),
    ] = None,
    success: Annotated[Text, Option(metavar="WORD", help="Which of two words counts as a success.")] = None,
    trials: Annotated[
        Text, Option(metavar="NAME", help="The column of trials, where --column holds totals of successes.")
    ] = None,
    frequency: Annotated[
        Text, Option(metavar="NAME", help="The column that says how many observations each row stands for.")
    ] = None,
    sheets: Annotated[
        Texts,
        Option("--sheet", metavar="NAME", help="The workbook's sheet. Twice for a sheet for each group."),
    ] = None,
    header: Header = None,
    encoding: Encoding = None,
    missing: Missing = None,
    decimal: Decimal = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
    plot: Annotated[
        bool, Option("--plot", help="Draw the posterior across lambda and the prior's scale.")
    ] = False,
    plot_file: Annotated[
        Path | None,
        Option(
            metavar="FILE", parser=user_path, help="Draw it in this PNG, PDF or SVG. [default: evidence.png]"
        ),
    ] = None,
) -> None:
    """Judge your own data by both schools, from summaries or a file."""
    # `EvidenceCommand` has loaded the plugins, and left the values of the keys' options in `context.obj`.
    if data and len(data) > 2:
        raise InputError(f"--data is given {len(data)} times: give one file, or one for each of two groups")
    first_file, second_file = [*(data or ()), None, None][:2]
    found = simlab.evidence(
        model,
        data=first_file,
        data2=second_file,
        columns=columns or (),
        group=group,
        control=control,
        compare=compare or (),
        paired=paired,
        id=identifier,
        success=success,
        trials=trials,
        frequency=frequency,
        sheet=sheets[0] if sheets and len(sheets) == 1 else sheets,
        header=header,
        encoding=encoding,
        missing=missing or (),
        decimal=decimal,
        **context.obj,
    )
    saved = simlab.plot.save_evidence(found, plot_file) if plot or plot_file else None
    _show(found, as_json)
    if saved:
        print(f"The plot is in {saved}", file=sys.stderr)


def fit(
    file: Annotated[
        Path, Argument(metavar="PAST.csv", parser=user_path, help="One row for each past experiment.")
    ],
    estimate: Annotated[Text, Option(metavar="NAME", help="The column of estimates.")] = None,
    standard_error: Annotated[
        Text, Option("--se", metavar="NAME", help="The column of standard errors.")
    ] = None,
    family: Annotated[
        str, Option(metavar="WORD", help="Of the effects: normal, student-t or cauchy.")
    ] = "normal",
    centred: Annotated[bool, Option("--centred", help="Fix the centre of the effects at 0.")] = False,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Fit lambda and the distribution of effects to past experiments."""
    found = simlab.fit(
        file, standard_error, estimate=estimate, family=family, centred=centred, decimal=decimal
    )
    _show(found, as_json)
