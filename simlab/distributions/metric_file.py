"""A user's own metric: the keys that name its file, and the values that are read from it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import numpy as np

from simlab.data.layout import Layout
from simlab.data.options import FileOptions
from simlab.data.sample import Sample
from simlab.data.shape import DataRequest, DataShape
from simlab.data.supplied import Supplied
from simlab.errors import InputError
from simlab.formatting import counted, number
from simlab.keys.declaration import Choices, Key, PlainList, whole
from simlab.keys.reader import Reader
from simlab.numerics.arrays import Floats, Integers
from simlab.sampling.resampling.population import Population

ASKER = "`noise: resample`"
MAX_VALUES = 20_000_000
MIN_UNCOMMON = 10  # values that differ from the commonest one
ROUNDING = 1e-12  # values that differ by this share of their size count as the same
MAX_REMOTENESS = 1e4  # of the mean from the bulk of the values, in units of the bulk's spread


def _text_key(name: str, meaning: str, default_text: str = "worked out") -> Key:
    """A key that takes any text. That may look like a number, as a sheet called 2024 does."""
    text = f"for `resample`: {meaning}"
    return Key(f"noise.{name}", Choices(None), help=text, default_text=default_text, splits_batches=True)


FILE = _text_key("file", "the file of values, relative to the experiment's file", "")
COLUMN = _text_key("column", "the column of values")
FREQUENCY = _text_key("frequency", "a column that says how often each value occurred", "none")
SHEET = _text_key("sheet", "the workbook's sheet")
ENCODING = _text_key("encoding", "the text's encoding")
DECIMAL = _text_key("decimal", "the decimal mark, in quotes")
HEADER = Key(
    "noise.header",
    whole(0, 1e6),
    help="for `resample`: the line that names the columns; 0 if none does",
    default_text="worked out",
    splits_batches=True,
)
MISSING = Key(
    "noise.missing", PlainList(), help="for `resample`: further codes of missing values", default_text="none"
)
FILE_KEYS = (FILE, COLUMN, FREQUENCY, SHEET, HEADER, ENCODING, DECIMAL, MISSING)
DIGEST = Key("noise.digest", Choices(None), role="world")  # a column, not a key: a name for the values


@dataclass(frozen=True, eq=False)
class Metric:
    """The values of a file, a digest of them in any order, and sentences on what was read and left out."""

    population: Population = field(repr=False)
    digest: str
    notes: list[str]


def read_metric(reader: Reader) -> Metric:
    """The metric that the keys name. Its values name the cells, and the keys that found them do not."""
    if not reader.has(FILE):
        reader.fail(FILE, f"`{FILE.name}` is missing: give the file whose values are to be resampled")
    texts = {key: _read_text(reader, key) for key in (FILE, COLUMN, FREQUENCY, SHEET, ENCODING, DECIMAL)}
    path = reader.settings.path(FILE.name, texts[FILE] or "")
    column = texts[COLUMN]
    layout = Layout(columns=(column,) if column else (), frequency=texts[FREQUENCY])
    options = FileOptions(
        sheet=texts[SHEET],
        header=_read_header(reader),
        encoding=texts[ENCODING],
        missing=_read_missing_codes(reader),
        decimal=texts[DECIMAL],
    )
    loaded, source = reader.settings.loaded, (path, layout, options)
    if source not in loaded:
        try:
            loaded[source] = _load(path, layout, options)
        except InputError as error:
            reader.fail(FILE, _in_keys(str(error)))
    metric = loaded[source]
    assert isinstance(metric, Metric)
    reader.record(DIGEST, metric.digest)
    return metric


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


def _read_text(reader: Reader, key: Key) -> str | None:
    if not reader.has(key):
        return None
    text = _as_text(reader.settings.values[key.name])
    reader.show(key, text)
    return text


def _read_header(reader: Reader) -> int | None:
    if not reader.has(HEADER):
        return None
    line = reader.number(HEADER)
    reader.show(HEADER, line)
    return int(line)


def _read_missing_codes(reader: Reader) -> tuple[str, ...]:
    if not reader.has(MISSING):
        return ()
    codes = tuple(map(_as_text, reader.items(MISSING)))
    reader.show(MISSING, ", ".join(codes))
    return codes


def _in_keys(message: str) -> str:
    """The file reader's words, with the options of `evidence` as the keys that stand for them here."""
    options = "|".join(key.name.removeprefix("noise.") for key in FILE_KEYS)
    return re.sub(rf"--({options})\b", r"`noise.\1`", message)


def _load(path: Path, layout: Layout, options: FileOptions) -> Metric:
    """Read the file as `evidence` reads one sample. The notes hold no single value, not even the extremes."""
    # These load pandas.
    from simlab.data.raw_data import read_samples
    from simlab.data.summary import without_missing
    from simlab.data.table import describe_columns

    sheets = [options.sheet] if options.sheet else []
    supplied = Supplied([path], sheets, options, layout, {}, {}, ASKER)
    data = read_samples(supplied, DataRequest(DataShape(), lambda samples: {}, ASKER, ""))
    (sample,), (missing,) = without_missing(data.samples, in_pairs=False)
    what = f"column `{sample.label}` of {path.name}"
    distinct, counts = _checked_counts(sample, what)
    digest = sha256((distinct + 0.0).astype("<f8").tobytes() + counts.astype("<i8").tobytes())
    population = Population(np.repeat(distinct, counts))
    unit = " (percentages, divided by 100)" if sample.unit == "%" else ""
    read = (
        f"The {what} has {counted(sample.size, 'value')}{unit}: "
        f"{distinct.size:,} distinct, mean {number(population.mean)}, sd {number(population.sd)}."
    )
    notes = [read, *data.notes, *describe_columns(data.columns)]
    if missing:
        notes.append(f"Left out {counted(missing, 'missing value')}.")
    return Metric(population, digest.hexdigest()[:16], list(map(_in_keys, notes)))


def _checked_counts(sample: Sample, what: str) -> tuple[Floats, Integers]:
    """The distinct values and how often each occurs, if they can stand for a population."""
    if sample.size > MAX_VALUES:
        raise InputError(
            f"{what} has {sample.size:,} values, past the limit of {MAX_VALUES:,}: give a random sample"
        )
    if not sample.size:
        raise InputError(f"{what} has no usable values")
    distinct, counts = np.unique(np.asarray(sample, np.float64), return_counts=True)
    if np.ptp(distinct) <= ROUNDING * np.abs(distinct).max():
        raise InputError(
            f"{what} has no variance: all its values are the same, and {ASKER} needs them to vary"
        )
    if (uncommon := sample.size - int(counts.max())) < MIN_UNCOMMON:
        raise InputError(
            f"{what} has too few values that differ: {uncommon} besides the commonest, and {ASKER} needs "
            f"{MIN_UNCOMMON}. Give more data"
        )
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    if not abs(sample.mean() - middle) <= MAX_REMOTENESS * (high - low):
        raise InputError(
            f"{what} has values so extreme that rounding would hide the spread of the others: if they "
            f"are codes, list them in `{MISSING.name}`"
        )
    return distinct, counts
