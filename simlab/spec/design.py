"""From a batch's settings to its design. Each part reads its own keys; this file says in which order."""

from dataclasses import replace

import numpy as np

from simlab.distributions.base import Distribution
from simlab.distributions.families import Point
from simlab.distributions.noise import Noise
from simlab.distributions.reading import PRIOR, Defaults, DistributionKeys, fit_to_support, read_distribution
from simlab.errors import suggestion
from simlab.keys.declaration import POSITIVE, REAL, Choices, Key, PlainList, whole
from simlab.keys.reader import Reader, ThetaUnits
from simlab.measures import FURTHER_MEASURES, MEASURES, find_measure
from simlab.measures.base import Measure, measure_name
from simlab.measures.output_means import output_means
from simlab.measures.verdict_rates import ERROR_COST
from simlab.models import MODELS
from simlab.models.base import Model
from simlab.numerics.arrays import Real
from simlab.numerics.batch import ignore_fp_errors
from simlab.parts import Capability
from simlab.protocols.base import Protocol
from simlab.protocols.best_of import BestOf
from simlab.protocols.decision import DECISION, read_decision, with_own_measures
from simlab.protocols.design import MAX_DEFAULT_EXACT_LOOKS, Design, Precision
from simlab.protocols.fixed import FixedSize
from simlab.protocols.rejection import RejectionSampling
from simlab.protocols.sequential import Sequential
from simlab.protocols.world import World
from simlab.rules.analyst import (
    ALTERNATIVE,
    ASSUMED_LAMBDA,
    LAMBDA,
    Analyst,
    read_analyst,
    read_lambda_as_belief,
)
from simlab.rules.choice import Rules, choose_bayesian, choose_frequentist, read_rules, with_conflict_check
from simlab.spec.lifts import is_lift, lift_column, read_lift, refuse_drawn_lifts

MAX_KEPT = 1e9
FROM_PRIOR = PRIOR.parent  # the word in `effect: prior`

# Each is chosen by its key, and wraps or replaces those before it.
STUDY_PROTOCOLS = (Sequential, BestOf)

MODEL = Key("model", Choices(MODELS), help="the test", role="world")
NAME = Key(
    "name",
    Choices(None),
    help="in a case, its label in tables and legends",
    role="effort",
    default_text="none",
    simulation_only=True,
)
EFFECT = Key(
    "effect",
    REAL,
    help="theta - theta0 when H0 is false: a number, a distribution, or `prior`, which `alternative` cuts",
    role="world",
    kind="theta",
    hint="give the true effect when H0 is false: a number (`effect: 0.5`), a distribution or `prior`",
)
NULL_EFFECT = Key("null_effect", REAL, 0.0, 'the same when H0 is "true"', role="world", kind="theta")
EFFECT_LIFT = lift_column(EFFECT)  # a column, not a key: the effect as it was typed
DRAWN_EFFECT = DistributionKeys.of(EFFECT.name, "world", "the distribution of the effect")
DRAWN_NULL_EFFECT = DistributionKeys.of(NULL_EFFECT.name, "world", "the distribution of the effect under H0")

REPLICATES = Key(
    "replicates", whole(0, 1e13), 1e6, "studies for each cell; 0 gives the exact values alone", role="effort"
)
EXACT = Key(
    "exact",
    Choices(("true", "false", "yes", "no")),
    help="whether to work out exact values",
    role="effort",
    default_text=f"`true` up to {MAX_DEFAULT_EXACT_LOOKS} looks, and with `replicates: 0`",
)
PRECISION = Key(
    "precision",
    POSITIVE,
    help="draw until the standard errors are this small",
    role="effort",
    default_text="none",
)
RELATIVE_PRECISION = Key(
    "precision.relative", POSITIVE, help="or until one measure's is this share of it", role="effort"
)
PRECISION_OF = Key("precision.of", Choices(MEASURES), help="that measure", role="effort")
WANTED_MEASURES = Key("measures", PlainList(), help="further measures", role="effort", default_text="none")
KEEP = Key(
    "keep", whole(0, MAX_KEPT), 0.0, "store this many replicates of each cell row by row", role="effort"
)
SEED = Key("seed", whole(0, 9e15), 0.0, "the root seed", role="world", solvable=False)


def choose_model(reader: Reader) -> type[Model]:
    """The model's class, which says what a percentage of theta means from here on."""
    model = MODELS[reader.word(MODEL)]
    reader.theta_units = ThetaUnits(model.theta_name, model.percentages)
    return model


def _read_model(reader: Reader) -> Model:
    """Cells with one stream are counted on one set of draws, so by default a model's keys name it."""
    model = choose_model(reader)
    reader.default_role = "world"
    read = model.read(reader)
    reader.default_role = "analyst"
    return read


@ignore_fp_errors
def read_design(reader: Reader) -> Design:
    """The design of a batch of cells. Whatever does not combine is refused by name."""
    model = _read_model(reader)
    replicates = reader.number(REPLICATES)
    reader.require(replicates != 1, REPLICATES, "`replicates` must be 0, or at least 2: one for each truth")
    read = _read_rejection_sampling if reader.has(RejectionSampling.name) else _read_studies
    design = read(reader, model, replicates).replace(keep=np.minimum(reader.number(KEEP), replicates))
    reader.number(SEED)  # it only names the stream
    if reader.has(NAME):
        reader.word(NAME)
    if reader.has(EXACT):
        design = design.replace(exact=reader.word(EXACT) in ("true", "yes"))
    _require_exact_values(reader, design)
    if reader.has(PRECISION):
        design = design.replace(precision=_read_precision(reader, design))
    if not np.any(replicates):
        for key in (KEEP, PRECISION, RELATIVE_PRECISION):
            reader.ignore(key, "`replicates` above 0")
    return design


def _require_exact_values(reader: Reader, design: Design) -> None:
    """Refuse `exact: true`, or `replicates: 0`, where there would be no exact values."""
    is_drawn = design.replicates > 0
    if design.exact is False:
        reader.require(is_drawn, EXACT, "`exact: false` with `replicates: 0` asks for nothing: remove one")
        return
    if design.exact:
        message = f"`exact: true` cannot be met, as {design.protocol.why_not_exact(design.world)}: remove it"
        reader.require(design.exact_cells, EXACT, message)
    if np.all(is_drawn):
        return
    asked = "`replicates: 0` asks for exact values alone"
    message = f"{asked}, and {design.protocol.why_not_exact(design.world)}: draw some"
    reader.require(is_drawn | design.exact_cells, REPLICATES, message)
    for measure in design.measures:
        if not design.protocol.gives_exactly(measure):
            reader.require(is_drawn, REPLICATES, f"{asked}, and here `{measure.name}` has none: draw some")


def _read_studies(reader: Reader, model: Model, replicates: Real) -> Design:
    lambda_, further = reader.number(LAMBDA), _read_further_measures(reader, model)
    noise = _read_noise(reader, model) if reader.has("noise") else None
    rules = _read_rules(reader, model, lambda_, checks_prior=any(measure.checks_prior for measure in further))
    world = _read_world(reader, rules.analyst, noise)
    protocol: Protocol = FixedSize()
    for wrapper in STUDY_PROTOCOLS:
        if reader.has(wrapper.name):
            model.require(reader, wrapper.needs, wrapper.name, f"`{wrapper.name}`")
            protocol = wrapper.read(reader, protocol, rules, lambda_)
    protocol.check_rules(reader, rules)
    if rules.frequentist.uses_prior:  # its level may hold only from some size on
        first_look = rules.analyst.at(protocol.size_at(0, model.n))
        reader.require(rules.frequentist.replace(analyst=first_look).applies(), *rules.frequentist.why_not())
    further = with_own_measures(further, read_decision(reader, rules), protocol.stop_on, rules.analyst)
    measures = [
        measure
        for measure in (*protocol.measures, *further, *output_means(model.further_outputs))
        if all(rules.of(school).is_applied for school in measure.schools)
    ]
    return Design(
        world=world,
        rules=rules,
        protocol=protocol,
        measures=tuple(measures),
        lambda_=lambda_,
        replicates=replicates,
        error_cost=reader.number(ERROR_COST),
    )


def _read_rejection_sampling(reader: Reader, model: Model, replicates: Real) -> Design:
    """The world is the analyst's own beliefs, and no rule is applied."""
    name = RejectionSampling.name
    of_other_worlds = (
        EFFECT.name,
        NULL_EFFECT.name,
        "noise",
        *(other.name for other in STUDY_PROTOCOLS),
        WANTED_MEASURES.name,
        DECISION.name,
    )
    for other in filter(reader.has, of_other_worlds):
        reader.fail(
            other,
            f"`{other}` does not combine with `{name}`, which draws from the analyst's own prior: remove it",
        )
    model.require(reader, RejectionSampling.needs, name, f"`{name}`")
    lambda_ = read_lambda_as_belief(reader)
    analyst = read_analyst(reader, model, with_prior=True).replace(assumed_lambda=lambda_)
    reader.add_to_world(PRIOR.parent, ALTERNATIVE.name)
    analyst, protocol = RejectionSampling.read(reader, analyst)
    return Design(
        world=World(model=analyst.model, null=Point(loc=analyst.model.null), effect=analyst.prior),
        rules=Rules.none(analyst),
        protocol=protocol,
        measures=protocol.measures,
        lambda_=lambda_,
        replicates=replicates,
    )


def _read_rules(reader: Reader, model: Model, lambda_: Real, checks_prior: bool) -> Rules:
    bayesian = choose_bayesian(reader, model)
    is_applied = bool(bayesian.verdicts)
    judges_by_prior = is_applied or checks_prior or choose_frequentist(reader, model).uses_prior
    analyst = read_analyst(reader, model, judges_by_prior or reader.settings.says(EFFECT.name, FROM_PRIOR))
    analyst = analyst.replace(has_prior=is_applied)
    if bayesian.uses_lambda or (is_applied and reader.has(KEEP)):  # kept rows have P(H0 given data)
        analyst = analyst.replace(assumed_lambda=reader.number(ASSUMED_LAMBDA, lambda_))
    else:
        reader.show(ASSUMED_LAMBDA, np.nan)
        reader.ignore(ASSUMED_LAMBDA, "a rule on P(H0 given data), such as the default, or kept rows")
    rules = read_rules(reader, analyst, bayesian)
    for rule in (rules.frequentist, rules.bayesian):
        reader.require(rule.applies(), *rule.why_not())
    return with_conflict_check(reader, rules) if checks_prior else rules


def _read_world(reader: Reader, analyst: Analyst, noise: Noise | None) -> World:
    model = analyst.model
    if noise and noise.lifted_mean is not None:
        null, effect = (read_lift(reader, key, model, noise) for key in (NULL_EFFECT, EFFECT))
        return World(model=model, null=null, effect=effect, noise=noise)
    null = _read_theta(reader, NULL_EFFECT, DRAWN_NULL_EFFECT, model)
    if reader.settings.says(EFFECT.name, FROM_PRIOR):
        effect = _effect_from_prior(reader, analyst)
    else:
        effect = _read_theta(reader, EFFECT, DRAWN_EFFECT, model)
    if EFFECT.name in reader.settings.percentages and model.percentages == "lift":
        reader.show(EFFECT_LIFT, reader.settings.values[EFFECT.name])
    return World(model=model, null=null, effect=effect, noise=noise)


def _read_theta(reader: Reader, key: Key, nested: DistributionKeys, model: Model) -> Distribution:
    """The true theta, from an effect that is a number or a distribution."""
    if any(map(reader.has, nested)) and key.name not in reader.settings.values:
        reader.show(key, np.nan)
        defaults = Defaults(terms=model.prior_defaults().terms)
        theta = read_distribution(reader, nested, defaults).shift(model.null)
    else:
        theta = Point(loc=model.null + reader.number(key))
    return fit_to_support(reader, key.name, theta, model.support, model.bounded_name, model.null)


def _effect_from_prior(reader: Reader, analyst: Analyst) -> Distribution:
    model = analyst.model
    if not model.can(Capability.PRIOR):
        reader.fail(
            EFFECT, f"the prior of `{model.name}` is inside its analysis: give `effect` as a distribution"
        )
    reader.show(EFFECT, np.nan)
    reader.record(DRAWN_EFFECT.family, FROM_PRIOR)
    reader.add_to_world(PRIOR.parent, ALTERNATIVE.name)
    return fit_to_support(reader, EFFECT.name, analyst.prior, model.support, model.bounded_name, model.null)


def _read_noise(reader: Reader, model: Model) -> Noise:
    model.require(reader, [Capability.NOISE], "noise", "`noise`")
    noise = Noise.read(reader)
    largest_group = np.maximum.reduce(np.broadcast_arrays(*model.sizes))
    message = f"with `noise: {noise.family}` a group may have at most {noise.max_size:,.0f} observations"
    reader.require(largest_group <= noise.max_size, model.size_key, message)
    if not noise.takes_lifts:
        return noise
    # Beside effects whose percentages are lifts, one in a margin or a prior would have two readings.
    reader.theta_units = ThetaUnits(model.theta_name, "refused")
    for key in (EFFECT, NULL_EFFECT):
        refuse_drawn_lifts(reader, key)
    return noise.lifted() if is_lift(reader, EFFECT) or is_lift(reader, NULL_EFFECT) else noise


def _read_further_measures(reader: Reader, model: Model) -> list[Measure]:
    """Those that are asked for and that cells do not have anyway, in the order of the summary."""
    wanted = [measure_name(item) for item in reader.items(WANTED_MEASURES)]
    for name in wanted:
        if (measure := find_measure(name)) is None:
            reader.fail(WANTED_MEASURES, f"there is no measure {name!r}: {suggestion(name, MEASURES)}")
        model.require(reader, measure.needs, WANTED_MEASURES.name, f"`{name}`")
    return [measure for name, measure in FURTHER_MEASURES.items() if name in wanted]


def _read_precision(reader: Reader, design: Design) -> Precision:
    if not reader.has(RELATIVE_PRECISION) and not reader.has(PRECISION_OF):
        return Precision(target=reader.number(PRECISION))
    names = Choices(tuple(dict.fromkeys([*MEASURES, *(measure.name for measure in design.measures)])))
    target, name = reader.number(RELATIVE_PRECISION), reader.word(replace(PRECISION_OF, domain=names))
    measure = design.measure(name)
    if measure is None:
        reader.fail(
            PRECISION_OF,
            f"`precision.of` cannot be {name!r} here: it needs {design.needed_for(MEASURES[name])}",
        )
    return Precision(target=target, relative_to=measure)
