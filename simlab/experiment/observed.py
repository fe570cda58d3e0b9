"""Data already seen, and the window of draws that count as the same data."""

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.models.base import Model, Observation
from simlab.models.plugin import PluginModel
from simlab.models.two_proportions import LogRatio
from simlab.models.z import ZTest
from simlab.numerics.batch import Real
from simlab.protocols.design import Observed
from simlab.settings import Domain, Settings

WINDOW = 0.02  # standard errors
NOT_WITH_OBSERVED = ("effect", "null_effect", "noise", "looks", "best_of", "measures")


def read_observed(settings: Settings, analyst: Analyst) -> tuple[Analyst, Observed]:
    for key in filter(settings.has, NOT_WITH_OBSERVED):
        settings.fail(
            key,
            f"`{key}` does not combine with `observed`, which draws from the analyst's own prior: remove it",
        )
    if isinstance(analyst.model, PluginModel) or isinstance(analyst.prior, LogRatio):
        settings.fail(
            "observed",
            "`observed` does not combine with a plugin, or with `two-proportions` under a beta prior",
        )
    key, value, to_x = read_observation(settings, analyst, "observed.")
    p_value = analyst.p_value(np.atleast_1d(to_x(value)))
    if not analyst.model.one_dimensional:
        unit_model, x = analyst.model.reduce(value)
        n = analyst.model.n
        model: Model = ZTest(n=n, sigma=unit_model.standard_error(x) * np.sqrt(n))
        analyst, value, to_x = (
            analyst.replace(model=model),
            model.estimate(x),
            lambda theta: theta / model.standard_error(x),
        )
    model, x = analyst.model, to_x(value)
    nudge: Real = -1e-6 * (value + (value == 0) * model.standard_error(x))
    slope = np.abs((to_x(value + nudge) - x) / nudge)
    default = WINDOW * model.axis.scale / np.where(slope > 0, slope, 1.0)
    unit = 10 ** np.floor(np.log10(default) - 3)
    window = settings.number(
        "window",
        Domain(0 if model.step else 1e-300, 1e50, "a positive number"),
        np.round(default / unit) * unit,
    )
    low, high = np.sort(np.broadcast_arrays(to_x(value - window), to_x(value + window)), axis=0)
    edges = [np.ceil(low), np.floor(high) + 1] if model.step else [low, high]
    if key == "p" and analyst.alternative == "two-sided":
        edges = [-high, -low, low, high]
    return analyst, Observed(x=x, p_value=p_value, window=np.reshape(edges, (len(edges), -1)))


def read_observation(settings: Settings, analyst: Analyst, prefix: str) -> Observation:
    observation = analyst.model.observe(settings, prefix, analyst.alternative)
    if observation.key == "p" and analyst.alternative == "two-sided":
        message = (
            "a two-sided `p` does not say which way the data point, and this prior cares: give `statistic`"
        )
        settings.require(analyst.prior.is_symmetric_about(analyst.model.null), prefix + "p", message)
    return observation
