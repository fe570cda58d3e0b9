"""Data already seen, and the window of draws that count as the same data."""

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.models.base import Model, Observation
from simlab.models.plugin import PluginModel
from simlab.models.two_proportions import LogRatio, OneCount, TwoProportions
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
    if isinstance(analyst.model, TwoProportions):
        return _observe_one_count(settings, analyst, analyst.model, value, p_value)
    model, x = analyst.model, to_x(value)
    nudge: Real = -1e-6 * (value + (value == 0) * model.standard_error(x))
    slope = np.abs((to_x(value + nudge) - x) / nudge)
    default = WINDOW * model.axis.scale / np.where(slope > 0, slope, 1.0)
    window = _read_window(settings, model, default)
    low, high = np.sort(np.broadcast_arrays(to_x(value - window), to_x(value + window)), axis=0)
    edges = [np.ceil(low), np.floor(high) + 1] if model.step else [low, high]
    if key == "p" and analyst.alternative == "two-sided":
        edges = [-high, -low, low, high]
    return analyst, Observed(x=x, p_value=p_value, window=np.reshape(edges, (len(edges), -1)))


def _read_window(settings: Settings, model: Model, default: Real) -> Real:
    """The default is rounded to four digits."""
    unit = 10 ** np.floor(np.log10(default) - 3)
    domain = Domain(0 if model.step else 1e-300, 1e50, "a positive number")
    return settings.number("window", domain, np.round(default / unit) * unit)


def _observe_one_count(
    settings: Settings, analyst: Analyst, both: TwoProportions, counts: Real, p_value: Real
) -> tuple[Analyst, Observed]:
    """One group's count is held. The other's is kept if it moves the log ratio by at most `window`."""
    settings.require(
        counts.sum(axis=0) > 0,
        "observed.successes",
        "with no successes at all there is no rate to draw from: BF10 is 1, and P(H0) stays as it was",
    )
    model, x = OneCount.given(both, counts)
    window = _read_window(settings, model, WINDOW * model.standard_error(x))
    factor = np.exp(np.minimum(window, 100))
    edges = [np.ceil(x / factor), np.minimum(np.floor(x * factor), model.trials) + 1]
    return analyst.replace(model=model), Observed(x=x, p_value=p_value, window=np.array(edges))


def read_observation(settings: Settings, analyst: Analyst, prefix: str) -> Observation:
    observation = analyst.model.observe(settings, prefix, analyst.alternative)
    if observation.key == "p" and analyst.alternative == "two-sided":
        message = (
            "a two-sided `p` does not say which way the data point, and this prior cares: give `statistic`"
        )
        settings.require(analyst.prior.is_symmetric_about(analyst.model.null), prefix + "p", message)
    return observation
