"""lambda and the distribution of effects, from past experiments' estimates and standard errors."""

import os
import re
import textwrap
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import special

from simlab.analysis.mixture import LAMBDA, LOC, LOG_SCALE, Mixture
from simlab.data.spreadsheet import Sheet, read_sheet
from simlab.errors import InputError, suggestion
from simlab.keys.settings import normal_word
from simlab.numerics.arrays import Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.paths import user_path

DEGREES_OF_FREEDOM = {"normal": np.inf, "student-t": 3.0, "cauchy": 1.0}
ESTIMATE_NAMES = (
    "estimate",
    "est",
    "effect",
    "lift",
    "loglift",
    "logratio",
    "difference",
    "diff",
    "delta",
    "beta",
    "yi",
)
ERROR_NAMES = ("se", "standarderror", "stderr", "stderror", "sei", "sem")
MIN_EXPERIMENTS, MAX_EXPERIMENTS = 10, 2_000_000
WIDEST_LAMBDA = 0.5  # of an interval that still says something
HEAVY_TAILS = 3.0  # the gain in log-likelihood at which the Student t is pointed out


@dataclass(frozen=True, repr=False)
class Fit:
    """Maximum-likelihood estimates with 95% profile intervals, whose ends may be infinite."""

    experiments: int
    family: str
    lambda_: float
    lambda_interval: tuple[float, float]
    loc: float
    loc_interval: tuple[float, float]
    scale: float
    scale_interval: tuple[float, float]
    log_likelihood_ratio: float  # against every effect being 0
    identified: bool  # whether the data tell lambda from the effects
    notes: list[str]

    @property
    def effect(self) -> dict[str, Any]:
        shape = {"df": DEGREES_OF_FREEDOM[self.family]} if self.family == "student-t" else {}
        return {"family": self.family, "loc": self.loc, "scale": self.scale, **shape}

    @property
    def yaml(self) -> str:
        effect = ", ".join(
            f"{key}: {value if key == 'family' else f'{value:.3g}'}" for key, value in self.effect.items()
        )
        return f"lambda: {self.lambda_:.4g}\neffect: {{{effect}}}\n"

    def to_dict(self) -> dict[str, Any]:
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
        lines = [
            f"Fitted to {self.experiments:,} experiments, in the units of their estimates, with 95% "
            "intervals:"
        ]
        lines += [
            f"  {name:<13}{value:>10.3g}   {low:.3g} to {high:.3g}" for name, value, (low, high) in rows
        ]
        lines += [line for note in self.notes for line in textwrap.wrap(note, 98)]
        return "\n".join([*(f"# {line}" for line in lines), self.yaml.rstrip()])


def _column(sheet: Sheet, given: str | None, usual: tuple[str, ...], option: str) -> str:
    if given:
        return sheet.find(given)
    found = [name for name in sheet.names if re.sub(r"[^a-z]", "", name) in usual and "%" not in name]
    if len(found) != 1:
        raise InputError(
            f"{sheet.path}: the columns are {', '.join(sheet.names)}; name two of them `estimate` and `se`, "
            f"or choose with {option}"
        )
    return found[0]


def _read(data: Any, errors: Any, estimate: str | None, decimal: str | None) -> tuple[Real, Real, list[str]]:
    notes: list[str] = []
    if isinstance(data, str | os.PathLike):
        sheet = read_sheet(user_path(data), 2, decimal)
        names = (
            _column(sheet, estimate, ESTIMATE_NAMES, "--estimate"),
            _column(sheet, errors, ERROR_NAMES, "--se"),
        )
        values, notes, places = (
            np.array([sheet.numbers(name) for name in names]),
            sheet.notes,
            sheet.cells.index,
        )
        where = f"{data}:{{}}"
    else:
        try:
            values = np.ma.array([data, errors], float).filled(np.nan).reshape(2, -1)
        except (TypeError, ValueError):
            raise InputError(
                "give a CSV file, or estimates and standard errors as two sequences of one length"
            ) from None
        places, where = np.arange(values.shape[1]), "experiment {}"
    if (wrong := (values[1] <= 0) | (np.abs(values[0] / values[1]) > 1e6) | np.isinf(values[1])).any():
        problem = "a standard error must be positive, and an estimate within 1e6 of them"
        raise InputError(f"{where.replace('{}', str(places[wrong][0]))}: {problem}")
    if missing := int(np.isnan(values).any(axis=0).sum()):
        notes = [*notes, f"Experiments left out for a missing value: {missing:,}."]
    values = values[:, ~np.isnan(values).any(axis=0)]
    if not MIN_EXPERIMENTS <= values.shape[1] <= MAX_EXPERIMENTS:
        raise InputError(
            f"a fit takes {MIN_EXPERIMENTS} to {MAX_EXPERIMENTS:,} experiments, not {values.shape[1]:,}"
        )
    return values[0], values[1], notes


@ignore_fp_errors
def fit(
    data: Any,
    standard_errors: Any = None,
    *,
    estimate: str | None = None,
    family: str = "normal",
    centred: bool = False,
    decimal: str | None = None,
) -> Fit:
    """Fit lambda and the effects under H1 by marginal likelihood.

    `data` is a CSV file, or the estimates. For a file, `estimate` and `standard_errors` may name
    its columns. The history must be complete: with only the winners, every number is too hopeful.
    """
    if (family := normal_word(family)) not in DEGREES_OF_FREEDOM:
        raise InputError(f"`family` cannot be {family!r}: {suggestion(family, DEGREES_OF_FREEDOM)}")
    estimates, errors, notes = _read(data, standard_errors, estimate, decimal)
    notes = [*notes, *_cautions(estimates, errors)]
    mixture = Mixture(estimates, errors, DEGREES_OF_FREEDOM[family], centred)
    height, best = mixture.maximum()
    lambdas, locs, log_scales = (np.array(mixture.interval(which)) for which in (LAMBDA, LOC, LOG_SCALE))
    locs = locs if centred else np.where(locs == mixture.bounds[LOC], [-np.inf, np.inf], locs)
    log_scales = np.where(log_scales == mixture.bounds[LOG_SCALE], [-np.inf, np.inf], log_scales)

    has_effects = height > special.chdtri(3, 0.05) / 2
    identified = bool(has_effects and np.ptp(lambdas) <= WIDEST_LAMBDA)
    if not has_effects:
        lambdas = np.array([0.0, 1.0])
        notes = [
            *notes,
            "These data cannot tell lambda and the effects apart: they are no more spread out than if "
            "every effect were 0. Do not rely on the values below.",
        ]
    elif not identified:
        notes = [
            *notes,
            "These data cannot tell lambda and the effects apart: many small effects fit about as well as "
            "a few large ones. Sweep lambda over its interval.",
        ]
    if family == "normal" and has_effects:
        some = slice(None, None, -(-estimates.size // 5000))  # enough to notice, and quick
        heights = [
            Mixture(estimates[some], errors[some], df, centred).maximum().height for df in (np.inf, 3.0)
        ]
        if heights[1] > heights[0] + HEAVY_TAILS:
            notes = [
                *notes,
                "The effects have heavier tails than a normal: `--family student-t` fits clearly better.",
            ]
    unit = mixture.unit
    return Fit(
        experiments=estimates.size,
        family=family,
        lambda_=float(best[LAMBDA]),
        lambda_interval=_pair(lambdas),
        loc=float(best[LOC] * unit),
        loc_interval=_pair(locs * unit),
        scale=float(np.exp(best[LOG_SCALE]) * unit),
        scale_interval=_pair(np.exp(log_scales) * unit),
        log_likelihood_ratio=float(height),
        identified=identified,
        notes=notes,
    )


def _cautions(estimates: Real, errors: Real) -> list[str]:
    if np.median(np.abs(estimates - 1) / errors) < 3 and np.median(np.abs(estimates) / errors) > 10:
        return ["The estimates lie around 1, like ratios. No effect must be 0: give their logs."]
    if np.mean(np.abs(estimates) > 1.64 * errors) > 0.98:
        return [
            "Nearly every experiment is significant. If only winners were kept, this fit is far too hopeful."
        ]
    return []


def _pair(ends: Real) -> tuple[float, float]:
    return float(ends[0]), float(ends[1])
