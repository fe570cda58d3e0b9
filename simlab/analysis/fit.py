"""lambda and the distribution of effects, from past experiments' estimates and standard errors."""

import math
import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from simlab.analysis.history import History, from_sequences, from_sheet
from simlab.analysis.mixture import LAMBDA, LOC, LOG_SCALE, Mixture
from simlab.analysis.text_layout import printable
from simlab.data.options import FileOptions
from simlab.data.reading import read_sheet
from simlab.errors import InputError, suggestion
from simlab.keys.settings import normal_word
from simlab.numerics.arrays import Floats, floats
from simlab.numerics.batch import ignore_fp_errors
from simlab.paths import user_path

DEGREES_OF_FREEDOM = {"normal": np.inf, "student-t": 3.0, "cauchy": 1.0}
WIDEST_LAMBDA = 0.5  # of an interval that still says something
HEAVY_TAILS = 3.0  # the gain in log-likelihood at which the Student t is pointed out
TAIL_CHECK_EXPERIMENTS = 5000  # enough to notice heavy tails, and quick
SIGNIFICANT_Z = 1.64  # one-sided, at 5%
SOME_EFFECTS = special.chdtri(3, 0.05) / 2  # the gain in log-likelihood that rejects "every effect is 0"

NO_EFFECTS_NOTE = (
    "These data cannot tell lambda and the effects apart: they are no more spread out than if "
    "every effect were 0. Do not rely on the values below."
)
UNIDENTIFIED_NOTE = (
    "These data cannot tell lambda and the effects apart: many small effects fit about as well as "
    "a few large ones. Sweep lambda over its interval."
)
ROUGH_NOTE = "Most experiments are that small, so lambda may lie far outside its interval. Do not rely on it."
HEAVY_TAILS_NOTE = "The effects have heavier tails than a normal: `--family student-t` fits clearly better."

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | ArrayLike


@dataclass(frozen=True, repr=False)
class Fit:
    """Maximum-likelihood estimates with 95% profile intervals, whose ends may be infinite.

    `simlab.fit` returns it. Printed, it is YAML that can be pasted into an experiment.

    Attributes
    ----------
    experiments
        How many were used.
    family
        The distribution of the effects under H1.
    lambda_, lambda_interval
        The share of experiments with no effect.
    loc, loc_interval, scale, scale_interval
        The centre and the scale of the effects, in the units of the estimates.
    log_likelihood_ratio
        Of this fit, against every effect being 0.
    identified
        Whether the data tell lambda from the effects.
    notes
        What to know before trusting the numbers.
    data_read
        Which columns of a table were read, and how.
    """

    experiments: int
    family: str
    lambda_: float
    lambda_interval: tuple[float, float]
    loc: float
    loc_interval: tuple[float, float]
    scale: float
    scale_interval: tuple[float, float]
    log_likelihood_ratio: float
    identified: bool
    notes: list[str]
    data_read: list[str]

    @property
    def effect(self) -> dict[str, float | str]:
        """The fitted distribution, as the value of an experiment's `effect` or `prior`."""
        shape = {"df": DEGREES_OF_FREEDOM[self.family]} if self.family == "student-t" else {}
        return {"family": self.family, "loc": self.loc, "scale": self.scale, **shape}

    @property
    def yaml(self) -> str:
        """The lines `lambda` and `effect` of an experiment."""
        effect = ", ".join(
            f"{key}: {value if key == 'family' else f'{value:.3g}'}" for key, value in self.effect.items()
        )
        return f"lambda: {self.lambda_:.4g}\neffect: {{{effect}}}\n"

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--json` prints it."""
        return {key.rstrip("_"): value for key, value in asdict(self).items()} | {
            "effect": self.effect,
            "yaml": self.yaml,
        }

    def __repr__(self) -> str:
        """Valid YAML as a whole: everything else is a comment."""
        rows = [
            ("lambda", self.lambda_, self.lambda_interval),
            ("effect loc", self.loc, self.loc_interval),
            ("effect scale", self.scale, self.scale_interval),
        ]
        lines = _wrapped(self.data_read)
        lines += [
            f"Fitted to {self.experiments:,} experiments, in the units of their estimates, with 95% "
            "intervals:"
        ]
        lines += [
            f"  {name:<13}{value:>10.3g}   {low:.3g} to {high:.3g}" for name, value, (low, high) in rows
        ]
        lines += _wrapped(self.notes)
        return "\n".join([*(f"# {line}" for line in lines), self.yaml.rstrip()])


def _wrapped(sentences: Sequence[str]) -> list[str]:
    """Lines for comments. What cannot be printed is escaped, as it could end a comment or spoil the YAML."""
    return [line for text in sentences for line in textwrap.wrap(printable(text), 98, break_on_hyphens=False)]


def _read(
    data: Data,
    errors: ArrayLike | None,
    estimate: str | None,
    column_map: Mapping[str, str],
    options: FileOptions,
) -> History:
    """The usable experiments of a table, or of two sequences."""
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        of_tables: dict[str, object] = {"estimate": estimate, "map": column_map or None}
        of_tables |= {**options._asdict(), "missing": options.missing or None}
        for name, value in of_tables.items():
            if value is not None:
                raise InputError(f"`{name}` is never used: it describes a file or a DataFrame", name)
        return from_sequences(data, errors)
    if not isinstance(errors, str | int | None):
        raise InputError("with a table, `standard_errors` is the name of a column", "standard_errors")
    typed = dict(column_map)
    for key, column in (("estimate", estimate), ("se", errors)):
        if column is not None:
            if key in typed:
                raise InputError(f"the column of `{key}` is given twice: keep one", key)
            typed[key] = str(column)
    source = data if isinstance(data, pd.DataFrame) else user_path(data)
    return from_sheet(read_sheet(source, options, columns_wanted=2), typed)


@ignore_fp_errors
def fit(
    data: Data,
    standard_errors: ArrayLike | None = None,
    *,
    estimate: str | None = None,
    family: str = "normal",
    centred: bool = False,
    map: Mapping[str, str] | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    missing: Sequence[str | float] = (),
    decimal: str | None = None,
) -> Fit:
    """Fit lambda and the effects under H1 to past experiments, by marginal likelihood.

    The history must be complete: with only the winners, every number is too hopeful.

    Parameters
    ----------
    data
        A file or a DataFrame with a row for each experiment, or the estimates. No effect must be 0.
    standard_errors
        Those of the estimates; for a file, the name of their column, if it is not a usual one.
    estimate
        For a file, the name of the column of estimates, if it is not a usual one.
    family
        The distribution of the effects: ``normal``, ``student-t`` (3 degrees of freedom) or ``cauchy``.
    centred
        Whether to fix the centre of the effects at 0.
    map
        The column for each key, where the names are not usual ones. The keys are `estimate` with `se`,
        `variance`, or `low` and `high`; or those of a study's summaries, such as `n`, `successes`, `n2`
        and `successes2`. A key may state its column's unit, as `se_percent` and `se_plain` do.
    sheet
        The name of a workbook's sheet.
    header
        The line that names the columns, from 1; 0 if there is none.
    encoding
        The encoding of a text file.
    missing
        Codes of missing values, besides the usual ones.
    decimal
        The file's decimal mark, if it is ambiguous.

    Returns
    -------
    Fit
        The estimates, their intervals, and notes on whether to trust them.
    """
    if (family := normal_word(family)) not in DEGREES_OF_FREEDOM:
        raise InputError(f"`family` cannot be {family!r}: {suggestion(family, DEGREES_OF_FREEDOM)}", "family")
    options = FileOptions(sheet, header, encoding, missing, decimal)
    history = _read(data, standard_errors, estimate, map or {}, options)
    mixture = Mixture(history.estimates, history.errors, DEGREES_OF_FREEDOM[family], centred)
    height, best = mixture.maximum()
    has_effects = height > SOME_EFFECTS
    lambdas = floats(mixture.interval(LAMBDA) if has_effects else (0, 1))
    locs = floats(mixture.interval(LOC)) if centred else _open_interval(mixture, LOC)
    identified = bool(has_effects and np.ptp(lambdas) <= WIDEST_LAMBDA)

    notes = [*history.notes, *([ROUGH_NOTE] if history.is_rough else []), *_signs_of_misuse(history)]
    if not identified:
        notes.append(UNIDENTIFIED_NOTE if has_effects else NO_EFFECTS_NOTE)
    if family == "normal" and has_effects and _has_heavy_tails(history, centred):
        notes.append(HEAVY_TAILS_NOTE)
    return Fit(
        experiments=history.estimates.size,
        family=family,
        lambda_=float(best[LAMBDA]),
        lambda_interval=_pair(lambdas),
        loc=float(best[LOC] * mixture.unit),
        loc_interval=_pair(locs * mixture.unit),
        scale=float(np.exp(best[LOG_SCALE]) * mixture.unit),
        scale_interval=_pair(np.exp(_open_interval(mixture, LOG_SCALE)) * mixture.unit),
        log_likelihood_ratio=float(height),
        identified=identified and not history.is_rough,
        notes=notes,
        data_read=history.data_read,
    )


def _open_interval(mixture: Mixture, which: int) -> Floats:
    """A parameter's interval, with an infinite end where it reaches the bound of the search."""
    ends = floats(mixture.interval(which))
    return np.where(ends == mixture.bounds[which], [-np.inf, np.inf], ends)


def _has_heavy_tails(history: History, centred: bool) -> bool:
    """Whether a Student t fits clearly better than a normal, on evenly spaced experiments."""
    step = math.ceil(history.estimates.size / TAIL_CHECK_EXPERIMENTS)
    estimates, errors = history.estimates[::step], history.errors[::step]
    normal = Mixture(estimates, errors, DEGREES_OF_FREEDOM["normal"], centred).maximum()
    student = Mixture(estimates, errors, DEGREES_OF_FREEDOM["student-t"], centred).maximum()
    return student.height > normal.height + HEAVY_TAILS


def _signs_of_misuse(history: History) -> list[str]:
    """A note if the estimates look like ratios, or like the winners alone."""
    errors_from_zero = np.abs(history.estimates) / history.errors
    errors_from_one = np.abs(history.estimates - 1) / history.errors
    if np.median(errors_from_one) < 3 and np.median(errors_from_zero) > 10:
        return ["The estimates lie around 1, like ratios. No effect must be 0: give their logs."]
    if np.mean(errors_from_zero > SIGNIFICANT_Z) > 0.98:
        return [
            "Nearly every experiment is significant. If only winners were kept, this fit is far too hopeful."
        ]
    return []


def _pair(ends: Floats) -> tuple[float, float]:
    return float(ends[0]), float(ends[1])
