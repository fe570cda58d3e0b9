"""Raw observations, from a CSV file or from arrays, as the summaries that a model reads."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.data.spreadsheet import MISSING, Sheet, as_cell, read_sheet
from simlab.errors import InputError

TWO_GROUPS = ("two-sample-t", "two-proportions")
ID_NAME = r"(.*[_ .-]|user|customer|subject|session)?id|index|row|no|nr|subject|participant|user"
GROUP_NAMES = ("group", "arm", "variant", "condition", "treatment", "treated", "bucket")
CONTROL_LABEL = r"\b(control|ctrl|baseline|placebo|holdout|original|old)\b"


class Layout(NamedTuple):
    """What the user said of a file."""

    columns: Sequence[str] = ()
    group: str | None = None
    control: str | None = None
    paired: bool = False
    decimal: str | None = None


class Samples(NamedTuple):
    """One or two samples, in which NaN is a missing value."""

    values: list[Any]
    labels: list[str]
    notes: list[str]


def from_file(path: Path, model: str, layout: Layout) -> Samples:
    columns, group, control, paired, decimal = layout
    wanted = 2 if paired or model in (*TWO_GROUPS, "correlation") else 1
    sheet = read_sheet(path, max(wanted, len(columns)), decimal)
    if (group and model not in TWO_GROUPS) or (control and model != "two-proportions"):
        raise InputError(f"model `{model}` takes no {'--control' if control else '--group'}: remove it")
    usable = [name for name in sheet.names if len(sheet.names) == 1 or not _is_id(sheet, name, wanted)]
    chosen = [sheet.find(name) for name in columns]
    group = (
        sheet.find(group)
        if group
        else _group_column(sheet, usable, chosen, model)
        if model in TWO_GROUPS
        else None
    )
    chosen = chosen or [
        name for name in usable if name != group and (sheet.is_numeric(name) or len(usable) <= wanted)
    ]
    if len(chosen) != (1 if group else wanted):
        ways = "one column, with --column" if group or wanted == 1 else "two columns, with --column twice"
        ways += ", or --paired for the differences of two" if model in ("t", "z") and not paired else ""
        ways += ", or one with --group" if model in TWO_GROUPS and not group else ""
        ways += (
            ". Give totals with --n and --successes, not in a file"
            if model in ("binomial", "two-proportions")
            else ""
        )
        raise InputError(f"{path}: the columns are {', '.join(sheet.names)}; model `{model}` needs {ways}")
    if group:
        return _split(sheet, chosen[0], group, model, control)
    if model == "two-proportions" and (control or not columns):
        chosen = _control_first(sheet, chosen, control) or chosen
    values = [sheet.numbers(name) for name in chosen]
    if model in TWO_GROUPS:  # the shorter of two columns simply ends; nothing is missing there
        ends = [np.flatnonzero(sheet.cells[name] != "")[-1] + 1 for name in chosen]
        values = [column[:end] for column, end in zip(values, ends, strict=True)]
    return Samples(values, chosen, sheet.notes)


def _is_id(sheet: Sheet, name: str, wanted: int) -> bool:
    """By its name, or by counting up in a file with columns to spare."""
    top = sheet.cells[name].head(200)
    counts_up = (
        len(top) > 3 and top.str.fullmatch(r"[0-9]{1,15}").all() and (np.diff(top.astype(int)) == 1).all()
    )
    return bool(re.fullmatch(ID_NAME, name) or (counts_up and len(sheet.names) > wanted))


def _control_first(sheet: Sheet, names: list[str], control: str | None) -> list[str] | None:
    """None if the names do not say which is the control."""
    if control and as_cell(control) not in names:
        raise InputError(f"{sheet.path}: --control must be one of the groups, {' and '.join(names)}")
    marks = [
        name == as_cell(control) if control else bool(re.search(CONTROL_LABEL, name.replace("_", " ")))
        for name in names
    ]
    return names[:: 1 if marks[0] else -1] if sum(marks) == 1 else None


def _group_column(sheet: Sheet, usable: list[str], chosen: list[str], model: str) -> str | None:
    if len(chosen) == 2:
        return None
    others = [name for name in usable if name not in chosen]
    labelled = [
        name
        for name in others
        if name in GROUP_NAMES and sheet.cells[name].nunique() <= 3 and "control" not in others
    ]
    if not labelled and (chosen or sum(map(sheet.is_numeric, others)) != 2):
        labelled = [name for name in others if not sheet.is_numeric(name)]
    elif not labelled:  # beside two samples, text names groups only if it has two values on every row
        labelled = [
            name
            for name in others
            if not sheet.is_numeric(name)
            and len(set(sheet.cells[name]) - {""}) == 2
            and all(sheet.cells[name])
        ]
    if len(labelled) == 1:
        return labelled[0]
    two_valued = [name for name in others if sheet.cells[name].nunique() == 2]
    if model == "two-sample-t" and len(two_valued) == 1:
        raise InputError(
            f"{sheet.path}: column `{two_valued[0]}` has two values only, and could name the groups or be a "
            "sample: "
            "give --group, or --column twice"
        )
    return None


def _split(sheet: Sheet, column: str, group: str, model: str, control: str | None) -> Samples:
    values, labels = sheet.numbers(column), sheet.cells[group]
    unlabelled = labels.isin(set(MISSING) - {"none"})
    sizes = labels[~unlabelled].value_counts()
    if len(names := sorted(sizes.index)) != 2:
        line = f":{labels.index[labels == sizes.index[-1]][0]}" if len(names) > 2 else ""
        raise InputError(
            f"{sheet.path}{line}: column `{group}` must name two groups, and names {len(names)}: "
            f"{', '.join(names[:6])}. Keep the rows of two, and remove any footer"
        )
    if model == "two-proportions":
        in_sequence = names[0][:-1] == names[1][:-1]  # A and B, 0 and 1, arm 1 and arm 2
        if not (ordered := _control_first(sheet, names, control)) and not in_sequence:
            raise InputError(
                f"{sheet.path}: say with --control which of {' and '.join(names)} is the control"
            )
        names = ordered or names
    notes = [f"The values are in `{column}`, and the groups in `{group}`."]
    notes += [f"Rows left out for a missing group: {unlabelled.sum():,}."] if unlabelled.any() else []
    return Samples([values[(labels == name).to_numpy()] for name in names], names, sheet.notes + notes)


def from_arrays(data: Any, data2: Any) -> Samples:
    given = {"data": data} | ({} if data2 is None else {"data2": data2})
    try:
        values: list[NDArray[np.float64]] = [
            np.ma.asarray(sample, float).filled(np.nan) for sample in given.values()
        ]
    except (TypeError, ValueError):
        raise InputError("`data` must be the path of a CSV file, or a sequence of numbers") from None
    if any(sample.ndim != 1 or np.isinf(sample).any() for sample in values):
        raise InputError("`data` must be one sample of finite numbers; give a second as `data2`")
    return Samples(values, list(given), [])


def summarise(samples: Samples, model: str, paired: bool) -> tuple[dict[str, float], list[str]]:
    """The keys that `observed` would have, and what to tell the user."""
    values, labels = samples.values, samples.labels
    in_pairs = paired or model == "correlation"
    if paired and model not in ("t", "z"):
        raise InputError("paired data take model `t`, which tests their differences")
    if len(values) != (2 if in_pairs or model in TWO_GROUPS else 1) or (
        in_pairs and len(values[0]) != len(values[1])
    ):
        needs = "two samples" if model in TWO_GROUPS else "one sample, or paired=True"
        raise InputError(f"model `{model}` needs {'two samples of one length' if in_pairs else needs}")
    gaps = [np.isnan(sample) for sample in values]
    missing = sum(int(gap.sum()) for gap in gaps)
    values = [
        sample[~(gaps[0] | gaps[1] if in_pairs else gap)] for sample, gap in zip(values, gaps, strict=True)
    ]
    notes = [*samples.notes, _roles(model, labels, paired)]
    if missing:
        notes.append(
            f"Left out {missing:,} missing "
            f"{'value' if missing == 1 else 'values'}{', each with its pair' if in_pairs else ''}."
        )
    if missing and model in ("binomial", "two-proportions") and all(np.all(sample == 1) for sample in values):
        raise InputError("every value is 1 or missing: if a blank means no success, write 0 there")
    magnitude = max(np.abs(sample).max(initial=0) for sample in values)
    if paired:
        values, labels = [values[0] - values[1]], [f"{labels[0]} - {labels[1]}"]

    found: dict[str, float] = {}
    flat = []
    for sample, label, end in zip(values, labels, ("", "2"), strict=False):
        if sample.size < (2 if model in ("t", "two-sample-t", "correlation") else 1):
            raise InputError(f"`{label}` has {sample.size} usable values, too few for model `{model}`")
        flat.append(np.ptp(sample) <= 1e-14 * (magnitude if paired else np.abs(sample).max()))
        found |= {key + end: value for key, value in _one_sample(sample, label, model).items()}
    if (model == "correlation" and any(flat)) or (model in ("t", "two-sample-t") and all(flat)):
        raise InputError(
            f"`{labels[flat.index(True)]}` has no variance: all its values are the same, and model "
            f"`{model}` needs them to vary"
        )
    if model == "correlation":
        found = {"n": found["n"], "r": float(np.corrcoef(*values)[0, 1])}
    return found, notes


def _one_sample(sample: Any, label: str, model: str) -> dict[str, float]:
    if model in ("binomial", "two-proportions", "poisson"):
        wrong = (sample < 0) | (sample != np.floor(sample)) | ((sample > 1) & (model != "poisson"))
        if wrong.any():
            needs = (
                "counts"
                if model == "poisson"
                else "0 or 1 for each trial; give totals with --n and --successes"
            )
            raise InputError(f"`{label}` holds {sample[wrong][0]:g}, and model `{model}` needs {needs}")
        return {"n": sample.size, "count" if model == "poisson" else "successes": sample.sum()}
    return {"n": sample.size, "mean": sample.mean()} | ({} if model == "z" else {"sd": sample.std(ddof=1)})


def _roles(model: str, labels: list[str], paired: bool) -> str:
    if model == "two-proportions":
        return f"The control is `{labels[0]}`, and `{labels[1]}` is compared with it."
    if paired or model == "two-sample-t":
        return f"The difference is `{labels[0]}` minus `{labels[1]}`."
    return f"The data are {' and '.join(f'`{label}`' for label in labels)}."
