"""A group's settings to its design, refusing by name whatever does not combine."""

import numpy as np

from simlab.decisions.analyst import (
    CORRECTIONS,
    Analyst,
    read_bayesian_rule,
    read_beliefs,
    read_lambda_as_belief,
    read_rules,
)
from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.distributions.noise import MOST_OBSERVATIONS, Noise
from simlab.distributions.reading import Defaults, fit_to_support, read_distribution
from simlab.errors import suggestion
from simlab.experiment import keys, units
from simlab.experiment.observed import read_observed
from simlab.measures.definitions import ALL_MEASURES, OPTIONAL
from simlab.models import BUILT_IN
from simlab.models.base import Model
from simlab.models.plugin import PluginModel
from simlab.models.registration import registered
from simlab.models.two_proportions import LogRatio, TwoProportions
from simlab.numerics.batch import Real, quietly
from simlab.protocols.design import Design, Precision, World
from simlab.protocols.looks import read_looks
from simlab.settings import POSITIVE, PROBABILITY, Settings, whole

MOST_REPLICATES, MOST_KEPT, MOST_STUDIES = 1e13, 1e9, 1e4


def read_model(settings: Settings) -> Model:
    name = settings.choice("model", [*BUILT_IN, *registered])
    keys.settle_model_keys(name, settings)
    if name in BUILT_IN:
        return BUILT_IN[name].read(settings)
    return PluginModel.of(registered[name], settings)


@quietly
def read_design(settings: Settings) -> Design:
    model = read_model(settings)
    replicates = settings.number("replicates", whole(0, MOST_REPLICATES), 1e6)
    settings.require(
        replicates != 1, "replicates", "`replicates` must be 0, or at least 2: one for each truth"
    )
    keep = settings.number("keep", whole(0, MOST_KEPT), 0.0)
    observed = None
    if settings.has("observed"):
        lambda_ = read_lambda_as_belief(settings)
        analyst, observed = read_observed(
            settings, read_beliefs(settings, model).replace(assumed_lambda=lambda_)
        )
        world = World(model=analyst.model, null=Point(loc=analyst.model.null), effect=analyst.prior)
    else:
        lambda_ = settings.number("lambda", PROBABILITY, 0.5)
        analyst, world = _read_world(settings, _read_analyst(settings, model, lambda_), lambda_)
    design = Design(
        world=world.replace(seed=settings.number("seed", whole(0, 9e15), 0.0)),
        analyst=analyst,
        lambda_=lambda_,
        replicates=replicates,
        keep=np.minimum(keep, replicates),
        error_cost=1.0 if observed else settings.number("error_cost", POSITIVE, 1.0),
        observed=observed,
        optional_measures=_read_measures(settings, analyst, world),
        selects=settings.has("best_of"),
    )
    if not design.is_fast:
        message = (
            "`replicates: 0` asks for exact values alone, and this design has measures with none: draw some"
        )
        settings.require(replicates > 0, "replicates", message)
    if settings.has("precision"):
        design = design.replace(precision=_read_precision(settings, design))
    if not np.any(replicates):
        settings.ignored |= dict.fromkeys(("keep", "precision", "precision.relative"), "`replicates` above 0")
    return design


def _read_analyst(settings: Settings, model: Model, lambda_: Real) -> Analyst:
    bayesian = read_bayesian_rule(settings, model)
    checks_conflict = "prior_conflict_rate" in settings.values.get("measures", ())
    with_prior = bayesian != "none" or settings.says("effect", "prior") or checks_conflict
    analyst = read_rules(settings, read_beliefs(settings, model, with_prior), bayesian)
    keeps_posteriors = bayesian != "none" and settings.has("keep")
    if bayesian == "posterior" or keeps_posteriors:
        return analyst.replace(assumed_lambda=settings.number("assumed_lambda", PROBABILITY, lambda_))
    settings.ignore("assumed_lambda", "`bayesian: posterior`")
    return analyst


def _read_world(settings: Settings, analyst: Analyst, lambda_: Real) -> tuple[Analyst, World]:
    model = analyst.model
    if not settings.has("effect"):
        settings.fail(
            "effect",
            "`effect` is missing: give theta - theta0 under H1 as a number, a distribution or `prior`",
        )
    world = World(
        model=model,
        null=_read_theta(settings, "null_effect", analyst),
        effect=_read_theta(settings, "effect", analyst),
    )
    if settings.has("noise"):
        if not model.takes_noise:
            settings.fail(
                "noise",
                f"`noise` does not combine with model `{settings.used['model']}`: use `z` or a t model",
            )
        message = (
            f"with `noise` every observation is drawn, so a group may have at most {MOST_OBSERVATIONS:,.0f}"
        )
        settings.require(
            np.maximum.reduce(np.broadcast_arrays(*model.sizes)) <= MOST_OBSERVATIONS, "n", message
        )
        world = world.replace(noise=Noise.read(settings))
    if settings.has("looks"):
        if isinstance(model, PluginModel):
            settings.fail(
                "looks", "`looks` does not combine with a plugin model: put the looks in its analysis"
            )
        world = world.replace(looks=read_looks(settings, analyst))
    if settings.has("best_of"):
        studies = int(settings.number("best_of", whole(1, MOST_STUDIES)))
        world = world.replace(best_of=studies, drawn_lambda=lambda_ if studies > 1 else 0.0)
        analyst = analyst.replace(
            correction=settings.choice("correction", CORRECTIONS, "none"), tests=studies
        )
    model.check_world(settings, world.looks.size_at(0, model.n) if world.looks else model.n)
    return analyst, world


def _read_theta(settings: Settings, key: str, analyst: Analyst) -> Distribution:
    model = analyst.model
    theta: Distribution
    if key == "effect" and settings.says(key, "prior"):
        settings.used[key], settings.used["effect.family"], theta = np.nan, "prior", analyst.prior
        if isinstance(theta, LogRatio):
            return theta
    elif settings.has(key) and key not in settings.values and key != settings.solving:
        settings.used[key] = np.nan
        theta = read_distribution(settings, key, Defaults()).shift(model.null)
    else:
        theta = Point(loc=model.null + settings.number(key, default=0.0))
        if key == "effect" and units.EFFECT_LIFT in settings.values:
            settings.number(units.EFFECT_LIFT)
    return fit_to_support(
        settings,
        key,
        theta,
        model.support,
        "a rate" if isinstance(model, TwoProportions) else model.theta_name,
        model.null,
    )


def _read_measures(settings: Settings, analyst: Analyst, world: World) -> tuple[str, ...]:
    wanted = settings.sequence("measures")
    for name in wanted:
        if name not in ALL_MEASURES:
            settings.fail("measures", f"there is no measure {name!r}: {suggestion(str(name), OPTIONAL)}")
    if "prior_conflict_rate" in wanted and (
        isinstance(world.model, PluginModel) or isinstance(analyst.prior, LogRatio)
    ):
        settings.fail(
            "measures",
            "`prior_conflict_rate` does not combine with a plugin, or with `two-proportions` under a beta "
            "prior",
        )
    if "replication_rate" in wanted and isinstance(world.effect, LogRatio):
        settings.fail(
            "measures",
            "`replication_rate` does not combine with `effect: prior` under a beta prior on two rates",
        )
    return tuple(name for name in OPTIONAL if name in wanted)


def _read_precision(settings: Settings, design: Design) -> Precision:
    if not settings.has("precision.relative") and not settings.has("precision.of"):
        return Precision(target=settings.number("precision", POSITIVE))
    target = settings.number("precision.relative", POSITIVE)
    return Precision(target=target, relative_to=settings.choice("precision.of", design.measures))
