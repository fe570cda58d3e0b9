"""The commands that take users' data."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import simlab
from simlab.cli.file_options import (
    ColumnMap,
    Decimal,
    Encoding,
    Header,
    Missing,
    Text,
    Texts,
    read_column_map,
)
from simlab.cli.json_output import AsJson, json_text
from simlab.cli.plugins import Plugins
from simlab.errors import InputError
from simlab.paths import user_path


def _show(
    found: "simlab.Evidence | simlab.EvidenceTable | simlab.Fit", as_json: bool, **files: Path | None
) -> None:
    """Print the result, and say where any `files` were written."""
    print(json_text(found.to_dict()) if as_json else found)
    for kind, path in files.items():
        if path:
            print(f"The {kind} is in {path}", file=sys.stderr)


def _given(**options: object) -> dict[str, Any]:
    """The options that were typed, as keywords."""
    return {
        name: value for name, value in options.items() if value is not False and value not in (None, [], {})
    }


def evidence(
    context: Context,
    model: Annotated[Text, Argument()] = None,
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
    categorical: Annotated[
        Texts, Option(metavar="A,B", help="Predictors whose numbers are codes of categories.")
    ] = None,
    numeric: Annotated[
        Texts, Option(metavar="A,B", help="Predictors whose few values are amounts, with a slope.")
    ] = None,
    table: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            parser=user_path,
            help="A study in each row, with columns named as keys; with --planned-n, one study's looks.",
        ),
    ] = None,
    column_map: ColumnMap = None,
    carry: Annotated[
        Texts, Option(metavar="COLUMN", help="A column of the table to leave unused, whatever its name.")
    ] = None,
    results: Annotated[
        Texts,
        Option("--result", metavar="NAME", help="A further column of results, such as interval; or all."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", parser=user_path, help="Write a row for each study, as .csv or .parquet."),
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
        bool,
        Option("--plot", help="Draw how the prior bears on the result; for many studies, p against BF10."),
    ] = False,
    plot_file: Annotated[
        Path | None,
        Option(
            metavar="FILE", parser=user_path, help="Draw it in this PNG, PDF or SVG. [default: evidence.png]"
        ),
    ] = None,
) -> None:
    """Judge your own data by both schools: summaries, raw data, or a table of studies.

    Any number may be a list, '[10, 20, 50]', or a range, '{from: 10, to: 50, step: 10}'.
    """
    if data and len(data) > 2:
        raise InputError(f"--data is given {len(data)} times: give one file, or one for each of two groups")
    keys = context.obj  # `EvidenceCommand` has loaded the plugins, and left the keys' values here
    of_samples = _given(
        data=data[0] if data else None,
        data2=data[1] if data and len(data) > 1 else None,
        columns=columns,
        group=group,
        control=control,
        compare=compare,
        paired=paired,
        id=identifier,
        success=success,
        trials=trials,
        frequency=frequency,
        categorical=categorical,
        numeric=numeric,
    )
    sheet = sheets[0] if sheets and len(sheets) == 1 else sheets
    of_file = _given(sheet=sheet, header=header, encoding=encoding, missing=missing, decimal=decimal)
    of_table = _given(map=read_column_map(column_map), carry=carry)
    bracketed = [name for name, value in keys.items() if value and value.lstrip().startswith(("[", "{"))]
    has_lists = any(not simlab.evidence_keys()[name][0].is_array for name in bracketed)

    if table:
        for name in of_samples:
            option = "--column" if name == "columns" else f"--{name}"
            raise InputError(f"{option} is for raw data, and --table holds summaries: remove one of them")
        if isinstance(sheet, list):
            raise InputError("--table reads one sheet: give --sheet once")
        studies = simlab.evidence_table(table, model, results=results or (), **of_table, **of_file, **keys)
    elif of_table:
        raise InputError(f"--{next(iter(of_table))} describes the columns of --table, which is missing")
    elif model is None:
        raise InputError("name a model, as in `simlab evidence t`, or give a --table with a column `model`")
    elif has_lists or out or results:
        studies = simlab.evidence_grid(model, raw_data=of_samples | of_file, results=results or (), **keys)
    else:
        found = simlab.evidence(model, **of_samples, **of_file, **keys)
        saved = simlab.plot.save_evidence(found, plot_file) if plot or plot_file else None
        _show(found, as_json, plot=saved)
        return
    written = studies.save(out) if out else None
    saved = None
    if plot or plot_file:
        saved = simlab.plot.save_evidence(studies, plot_file, simlab.plot.p_against_bayes_factor)
    _show(studies, as_json, table=written, plot=saved)


def fit(
    file: Annotated[
        Path | None, Argument(metavar="PAST.csv", parser=user_path, help="One row for each past experiment.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", parser=user_path, help="The same file, as an option.")
    ] = None,
    column_map: ColumnMap = None,
    estimate: Annotated[Text, Option(metavar="NAME", help="The column of estimates.")] = None,
    standard_error: Annotated[
        Text, Option("--se", metavar="NAME", help="The column of standard errors.")
    ] = None,
    family: Annotated[
        str, Option(metavar="WORD", help="Of the effects: normal, student-t or cauchy.")
    ] = "normal",
    centred: Annotated[bool, Option("--centred", help="Fix the centre of the effects at 0.")] = False,
    sheet: Annotated[Text, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    header: Header = None,
    encoding: Encoding = None,
    missing: Missing = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Fit lambda and the distribution of effects to past experiments."""
    source = file or data
    if source is None or (file and data):
        raise InputError("give one file of past experiments: `simlab fit PAST.csv`, or `--data PAST.csv`")
    found = simlab.fit(
        source,
        standard_error,
        estimate=estimate,
        map=read_column_map(column_map),
        family=family,
        centred=centred,
        sheet=sheet,
        header=header,
        encoding=encoding,
        missing=missing or (),
        decimal=decimal,
    )
    _show(found, as_json)
