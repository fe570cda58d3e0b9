"""Raw observations, from a CSV file or from arrays, as the summaries that a model reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab.data.columns import control_first, guess_group_column, usable_columns
from simlab.data.shape import DataRequest, DataShape, Summaries
from simlab.data.spreadsheet import MISSING, Sheet, read_sheet
from simlab.errors import InputError
from simlab.numerics.arrays import Floats

ROUNDING = 1e-14  # values that differ by this share of their size count as the same
MAX_LISTED = 6  # groups in an error message


class Layout(NamedTuple):
    """What the user said of a file."""

    columns: Sequence[str] = ()
    group: str | None = None
    control: str | None = None
    paired: bool = False
    decimal: str | None = None


class Samples(NamedTuple):
    """One or two samples, in which NaN is a missing value."""

    values: list[Floats]
    labels: list[str]
    notes: list[str]


def from_file(path: Path, request: DataRequest, layout: Layout) -> Samples:
    """Read the samples in a CSV file.

    Parameters
    ----------
    path
        The file.
    request
        What the model takes.
    layout
        What the user said of the columns. The rest is worked out from the file, or asked for.
    """
    shape, control = request.shape, layout.control
    wanted = 2 if layout.paired else shape.samples
    sheet = read_sheet(path, max(wanted, len(layout.columns)), layout.decimal)
    if (layout.group and not shape.has_groups) or (control and not shape.has_control):
        raise InputError(f"{request.asker} takes no {'--control' if control else '--group'}: remove it")

    usable = usable_columns(sheet, wanted)
    chosen = [sheet.find(name) for name in layout.columns]
    group = sheet.find(layout.group) if layout.group else None
    if shape.has_groups and not group:
        group = guess_group_column(sheet, usable, chosen, shape)
    if not chosen:
        has_no_spare = len(usable) <= wanted
        chosen = [name for name in usable if name != group and (has_no_spare or sheet.is_numeric(name))]
    if len(chosen) != (1 if group else wanted):
        ways = _ways_to_choose(shape, bool(group), layout.paired)
        raise InputError(f"{path}: the columns are {', '.join(sheet.names)}; {request.asker} needs {ways}")

    if group:
        return _split_by_group(sheet, chosen[0], group, shape, control)
    if shape.has_control and (control or not layout.columns):
        chosen = control_first(sheet, chosen, control) or chosen
    values = [sheet.numbers(name) for name in chosen]
    if shape.has_groups:  # the shorter of two columns simply ends; nothing is missing there
        ends = [np.flatnonzero(sheet.cells[name] != "")[-1] + 1 for name in chosen]
        values = [column[:end] for column, end in zip(values, ends, strict=True)]
    return Samples(values, chosen, sheet.notes)


def _ways_to_choose(shape: DataShape, has_group_column: bool, paired: bool) -> str:
    """How to name the columns, for an error message."""
    needs_two = not has_group_column and (paired or shape.samples == 2)
    ways = "two columns, with --column twice" if needs_two else "one column, with --column"
    if shape.takes_differences and not paired:
        ways += ", or --paired for the differences of two"
    if shape.has_groups and not has_group_column:
        ways += ", or one with --group"
    if shape.values == "binary":
        ways += ". Give totals with --n and --successes, not in a file"
    return ways


def _split_by_group(sheet: Sheet, column: str, group: str, shape: DataShape, control: str | None) -> Samples:
    """Two samples from one column of values, and one that names the group of each."""
    values, labels = sheet.numbers(column), sheet.cells[group]
    unlabelled = labels.isin(set(MISSING) - {"none"})
    sizes = labels[~unlabelled].value_counts()
    names = sorted(sizes.index)
    if len(names) != 2:
        line_of_rarest = f":{labels.index[labels == sizes.index[-1]][0]}" if len(names) > 2 else ""
        raise InputError(
            f"{sheet.path}{line_of_rarest}: column `{group}` must name two groups, and names {len(names)}: "
            f"{', '.join(names[:MAX_LISTED])}. Keep the rows of two, and remove any footer"
        )
    if shape.has_control:
        ordered = control_first(sheet, names, control)
        in_sequence = names[0][:-1] == names[1][:-1]  # A and B, 0 and 1, arm 1 and arm 2
        if not ordered and not in_sequence:
            raise InputError(
                f"{sheet.path}: say with --control which of {' and '.join(names)} is the control"
            )
        names = ordered or names
    notes = [*sheet.notes, f"The values are in `{column}`, and the groups in `{group}`."]
    if unlabelled.any():
        notes.append(f"Rows left out for a missing group: {unlabelled.sum():,}.")
    return Samples([values[(labels == name).to_numpy()] for name in names], names, notes)


def from_arrays(data: ArrayLike, data2: ArrayLike | None) -> Samples:
    """Check samples that were given as sequences.

    Parameters
    ----------
    data, data2
        The first sample, and any second one. NaN and masked values are missing.
    """
    given = {"data": data} if data2 is None else {"data": data, "data2": data2}
    try:
        values: list[Floats] = [np.ma.asarray(sample, float).filled(np.nan) for sample in given.values()]
    except (TypeError, ValueError):
        raise InputError("`data` must be the path of a CSV file, or a sequence of numbers") from None
    if any(sample.ndim != 1 or np.isinf(sample).any() for sample in values):
        raise InputError("`data` must be one sample of finite numbers; give a second as `data2`")
    return Samples(values, list(given), [])


def summarise(samples: Samples, request: DataRequest, paired: bool) -> tuple[Summaries, list[str]]:
    """The sizes and the keys that `observed` would have, and what to tell the user.

    Parameters
    ----------
    samples
        As they were read. They are checked against the model's shape, and missing values are left out.
    request
        What the model takes, and how it summarises that.
    paired
        Whether the data are the differences of two samples.
    """
    shape, labels = request.shape, samples.labels
    _check_number_of_samples(samples.values, request, paired)
    in_pairs = paired or shape.in_pairs
    values, missing = _without_missing(samples.values, in_pairs)
    notes = [*samples.notes, _describe_roles(shape, labels, paired)]
    if missing:
        noun = "value" if missing == 1 else "values"
        notes.append(f"Left out {missing:,} missing {noun}{', each with its pair' if in_pairs else ''}.")
        if shape.values == "binary" and all(np.all(sample == 1) for sample in values):
            raise InputError("every value is 1 or missing: if a blank means no success, write 0 there")

    magnitudes = [float(np.abs(sample).max(initial=0)) for sample in values]
    if paired:  # a difference has the rounding error of its terms
        values, labels, magnitudes = [values[0] - values[1]], [" - ".join(labels)], [max(magnitudes)]
    for sample, label in zip(values, labels, strict=True):
        _check_values(sample, label, request)
    _check_variance(values, labels, magnitudes, request)
    return request.summarise(values), notes


def _check_number_of_samples(values: list[Floats], request: DataRequest, paired: bool) -> None:
    shape = request.shape
    if paired and not shape.takes_differences:
        raise InputError(request.pairs_refusal)
    if paired or shape.in_pairs:
        if len(values) != 2 or len(values[0]) != len(values[1]):
            raise InputError(f"{request.asker} needs two samples of one length")
    elif len(values) != shape.samples:
        needs = "two samples" if shape.has_groups else "one sample, or paired=True"
        raise InputError(f"{request.asker} needs {needs}")


def _without_missing(values: list[Floats], in_pairs: bool) -> tuple[list[Floats], int]:
    """The samples less their missing values (and the partners of those), and how many were missing."""
    gaps = [np.isnan(sample) for sample in values]
    missing = sum(int(gap.sum()) for gap in gaps)
    if in_pairs:
        gaps = [gaps[0] | gaps[1]] * 2
    return [sample[~gap] for sample, gap in zip(values, gaps, strict=True)], missing


def _check_values(sample: Floats, label: str, request: DataRequest) -> None:
    """Refuse a sample that is too small, or that holds a value which the model cannot give."""
    shape = request.shape
    if sample.size < shape.least_size:
        raise InputError(f"`{label}` has {sample.size} usable values, too few for {request.asker}")
    if shape.values == "numbers":
        return
    if shape.values == "binary":
        wrong = (sample != 0) & (sample != 1)
        needs = "0 or 1 for each trial; give totals with --n and --successes"
    else:
        wrong = (sample < 0) | (sample != np.floor(sample))
        needs = "counts"
    if wrong.any():
        raise InputError(f"`{label}` holds {sample[wrong][0]:g}, and {request.asker} needs {needs}")


def _check_variance(
    values: list[Floats], labels: list[str], magnitudes: list[float], request: DataRequest
) -> None:
    """Refuse samples that must vary, and do so by no more than the rounding of numbers of their magnitude."""
    flat = [
        label
        for sample, label, magnitude in zip(values, labels, magnitudes, strict=True)
        if np.ptp(sample) <= ROUNDING * magnitude
    ]
    most_flat = {"neither": len(values), "one": len(values) - 1, "each": 0}[request.shape.must_vary]
    if len(flat) > most_flat:
        raise InputError(
            f"`{flat[0]}` has no variance: all its values are the same, "
            f"and {request.asker} needs them to vary"
        )


def _describe_roles(shape: DataShape, labels: list[str], paired: bool) -> str:
    """A sentence on which sample is which."""
    if shape.has_control:
        return f"The control is `{labels[0]}`, and `{labels[1]}` is compared with it."
    if paired or shape.has_groups:
        return f"The difference is `{labels[0]}` minus `{labels[1]}`."
    return f"The data are {' and '.join(f'`{label}`' for label in labels)}."
