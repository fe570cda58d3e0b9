"""Samples, checked against what a model takes, as its keys and as an account of what was read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from simlab.data.groups import quoted
from simlab.data.raw_data import RawData, read_samples
from simlab.data.record import DataRead, SampleRead, Summary
from simlab.data.sample import Sample
from simlab.data.shape import DataRequest
from simlab.data.supplied import Supplied
from simlab.data.table import describe_columns
from simlab.errors import InputError
from simlab.formatting import counted, number

ROUNDING = 1e-14  # values that differ by this share of their size count as the same


def summarise(supplied: Supplied, request: DataRequest) -> Summary:
    """Read the samples, check them against the model's shape, and summarise all but the missing values.

    Parameters
    ----------
    supplied
        The data, and what the user said of them.
    request
        What the model takes, and how it summarises that.
    """
    data = read_samples(supplied, request)
    paired, given = supplied.layout.paired, supplied.keys
    shape = request.shape
    in_pairs = paired or shape.in_pairs
    _check_number_of_samples(data.samples, request, in_pairs)
    samples, missing = without_missing(data.samples, in_pairs)
    if shape.values == "binary" and any(missing) and all(np.all(sample.values == 1) for sample in samples):
        raise InputError("every value is 1 or missing: if a blank means no success, write 0 there")
    for sample in samples:
        _check_values(sample, request)
    restated = shape.paired_test(samples, given) if paired and shape.paired_test else None
    _check_control(data, request, paired, given)

    has_control = data.has_control or shape.control_first
    records = [record_sample(sample, gaps) for sample, gaps in zip(samples, missing, strict=True)]
    read = DataRead(data.columns, records, samples[0].label if has_control else None, paired)
    notes = [*data.notes, *describe_columns(data.columns), *map(describe_sample, records)]
    if sum(missing):
        notes.append(f"Left out {counted(sum(missing), 'missing value')}{', each with its pair' * in_pairs}.")
    if has_control:
        reason = "" if data.is_control_known else " It comes first; --control names another."
        control, other = (quoted(sample.label) for sample in samples)
        notes.append(f"The control is {control}, and {other} is compared with it.{reason}")
    if restated:
        return Summary(restated.keys, read, [*notes, *restated.notes])

    magnitudes = [max(-record.minimum, record.maximum) for record in records]
    if has_control and not shape.control_first:
        samples, magnitudes = samples[::-1], magnitudes[::-1]
    if paired or (shape.has_groups and not shape.control_first):
        notes.append(f"The difference is {quoted(samples[0].label)} minus {quoted(samples[1].label)}.")
    if paired:  # a difference has the rounding error of its terms
        first, second = samples
        samples = [
            replace(first, values=first.values - second.values, label=f"{first.label} - {second.label}")
        ]
        magnitudes = [max(magnitudes)]
    _check_variance(samples, magnitudes, request)
    return Summary({key: float(value) for key, value in request.summarise(samples).items()}, read, notes)


def _check_number_of_samples(samples: Sequence[Sample], request: DataRequest, in_pairs: bool) -> None:
    if in_pairs:
        if len(samples) != 2 or samples[0].values.size != samples[1].values.size:
            raise InputError(f"{request.asker} needs two samples of one length")
    elif len(samples) != request.shape.samples:
        needs = "two samples" if request.shape.has_groups else "one sample, or paired=True"
        raise InputError(f"{request.asker} needs {needs}")


def _check_control(data: RawData, request: DataRequest, paired: bool, given: Mapping[str, object]) -> None:
    """Ask which group is the control, unless that is known or would change only the estimate's sign."""
    of_prior = {key.removeprefix("prior.") for key in given if key.startswith("prior.")}
    has_direction = (
        str(given.get("alternative", "two-sided")) != "two-sided"
        or "theta0" in given
        or not of_prior <= {"family", "scale", "df"}
        or (request.shape.control_first and not paired)
    )
    if has_direction and not data.is_control_known:
        first, second = (quoted(sample.label) for sample in data.samples)
        raise InputError(f"say with --control which of {first} and {second} is the control", "control")


def without_missing(samples: Sequence[Sample], in_pairs: bool) -> tuple[list[Sample], list[int]]:
    """The samples less their missing values (and the partners of those), and how many each was missing."""
    gaps = [np.isnan(sample.values) for sample in samples]
    missing = [sample.take(gap).size for sample, gap in zip(samples, gaps, strict=True)]
    for sample, gap in zip(samples, gaps, strict=True):
        if sample.frequencies is not None:
            gap |= sample.frequencies == 0
    if in_pairs:
        if not np.array_equal(np.asarray(samples[0].frequencies), np.asarray(samples[1].frequencies)):
            raise InputError("the two halves of each pair must have the same frequency", "frequency")
        gaps = [gaps[0] | gaps[1]] * 2
    kept = [sample.take(~gap) if gap.any() else sample for sample, gap in zip(samples, gaps, strict=True)]
    return kept, missing


def _check_values(sample: Sample, request: DataRequest) -> None:
    """Refuse a sample that is too small, or that holds a value which the model cannot give."""
    shape, values, label = request.shape, sample.values, quoted(sample.label)
    if sample.size < max(shape.least_size, 1):
        raise InputError(f"{label} has {counted(sample.size, 'usable value')}, too few for {request.asker}")
    if shape.values == "numbers":
        return
    if shape.values == "binary":
        wrong = (values != 0) & (values != 1)
        needs = (
            "0 or 1 for each trial. For other codes give --success; for totals, --trials; "
            "and where each row stands for many, --column and --frequency"
        )
    else:
        wrong = (values < 0) | (values != np.floor(values))
        needs = "counts"
    if wrong.any():
        raise InputError(f"{label} holds {values[wrong][0]:g}, and {request.asker} needs {needs}")


def _check_variance(samples: Sequence[Sample], magnitudes: Sequence[float], request: DataRequest) -> None:
    """Refuse samples that must vary, and do so by no more than the rounding of numbers of their magnitude."""
    flat = [
        sample.label
        for sample, magnitude in zip(samples, magnitudes, strict=True)
        if np.ptp(sample.values) <= ROUNDING * magnitude
    ]
    most_flat = {"neither": len(samples), "one": len(samples) - 1, "each": 0}[request.shape.must_vary]
    if len(flat) > most_flat:
        raise InputError(
            f"{quoted(flat[0])} has no variance: all its values are the same, "
            f"and {request.asker} needs them to vary"
        )


def record_sample(sample: Sample, missing: int) -> SampleRead:
    """The record of a sample, from which so many missing values were left out."""
    sd = sample.std(ddof=1) if sample.size > 1 else None
    low, high = float(sample.values.min()), float(sample.values.max())
    return SampleRead(sample.label, sample.size, sample.mean(), sd, low, high, sample.unit, missing)


def describe_sample(sample: SampleRead) -> str:
    """That record as a sentence."""
    sd = "" if sample.sd is None else f", sd {number(sample.sd)}"
    unit = {"": "", "%": " (percentages, divided by 100)"}.get(sample.unit, f" (in {sample.unit})")
    return (
        f"{quoted(sample.label)}: n = {sample.n:,}, mean {number(sample.mean)}{sd}, "
        f"from {number(sample.minimum)} to {number(sample.maximum)}{unit}, {sample.missing:,} missing."
    )
