"""Numbers whose meaning depends on the model: percentages of theta, and ranges of sizes."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from simlab.models import BUILT_IN
from simlab.models.base import Model
from simlab.settings import Settings

DISTRIBUTIONS = ("prior", "effect", "null_effect")
THETA_KEYS = (
    "effect",
    "null_effect",
    "margin",
    "window",
    *(f"{parent}.{child}" for parent in DISTRIBUTIONS for child in ("loc", "scale", "low", "high")),
)
SIZE_KEYS = ("n", "looks.first", "looks.every", "looks.at")
EFFECT_LIFT = "effect.lift"


def round_to_whole(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """The nearest whole numbers, with halves rounded up."""
    return np.floor(values + 0.5)


def _model_of(settings: Settings) -> type[Model]:
    """The built-in model that is named; for a plugin or a misspelling, the base class."""
    name = settings.values.get("model")
    return BUILT_IN.get(name, Model) if isinstance(name, str) else Model


def round_ranges(settings: Settings, ranges: Collection[str]) -> None:
    """Round the sizes that came from ranges, unless the model's size is a continuous exposure."""
    if not _model_of(settings).whole_sizes:
        return
    for key in ranges:
        sizes = settings.values[key]
        if isinstance(sizes, tuple):
            settings.values[key] = tuple(dict.fromkeys(round_to_whole(np.array(sizes)).tolist()))
        else:
            settings.values[key] = round_to_whole(sizes)


def convert_percentages(settings: Settings, percentages: Collection[str]) -> None:
    """Put the values that were typed as percentages into the units of theta."""
    for key in sorted(set(percentages) & set(THETA_KEYS)):
        share = settings.values[key]
        settings.values[key] = percentage_as_theta(settings, key, share)
        if key == "effect" and _model_of(settings).percentages == "lift":
            settings.values[EFFECT_LIFT] = share


def percentage_as_theta(settings: Settings, key: str, share: NDArray[np.float64]) -> NDArray[np.float64]:
    """What a percentage, given as a share of 1, means for one of THETA_KEYS.

    On a log ratio it is a lift, so 50% is log 1.5. Of a mean or a proportion it is so many hundredths.
    """
    model = _model_of(settings)
    if model.percentages == "lift":
        settings.require(share > -1, key, f"`{key}` as a percentage is a lift, which must be above -100%")
        return np.log1p(share)
    if model.percentages == "refused" and key != "window":  # a window is in the units of the data
        settings.fail(
            key,
            f"`{key}` is in the units of {model.theta_name}, of which a percentage could mean hundredths or "
            "a lift: write the plain number",
        )
    return share
