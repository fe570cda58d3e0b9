"""Evidence on one set of data as a table, in plain text or HTML."""

import html
import math
from collections.abc import Iterator

from simlab.analysis.explanation import explanation, in_words
from simlab.analysis.judgement import Judgement
from simlab.analysis.quantities import OF_THE_RULES, Quantities
from simlab.analysis.quantity import Interval
from simlab.analysis.text_layout import paragraphs, wrapped
from simlab.formatting import from_log, number, probability
from simlab.models.arms import Arms
from simlab.numerics.arrays import Real, floats
from simlab.parts import Capability
from simlab.rules.analyst import Analyst
from simlab.rules.base import Rule
from simlab.rules.margins import MARGIN

Line = tuple[str, str]  # a label, and its text
MAX_LABEL_WIDTH = 30  # a longer label gets a line of its own


def as_text(found: Quantities) -> str:
    """What was found, the notes and the table, for a terminal."""
    table = _table(found)
    width = max(len(label) for label, _ in table if len(label) <= MAX_LABEL_WIDTH)
    lines = []
    for label, text in table:
        fits = len(label) <= width
        if not fits:
            lines.append(label)
        lines += wrapped(f"{label if fits else '':{width}}  {text}", indent=width + 2)
    return paragraphs([explanation(found)], found.notes, lines)


def as_html(found: Quantities) -> str:
    """The same for a notebook."""
    cell = '<td style="text-align: left">{}</td>'.format
    table = "".join(
        f"<tr>{cell(html.escape(label))}{cell(html.escape(text))}</tr>" for label, text in _table(found)
    )
    words = "".join(f"<p>{html.escape(text)}</p>" for text in (explanation(found), *found.notes))
    return f'<div class="tex2jax_ignore mathjax_ignore">{words}<table>{table}</table></div>'


def _table(found: Quantities) -> list[Line]:
    return [
        *_setting(found),
        *_frequentist_numbers(found),
        *_selection(found),
        *_bayesian_numbers(found),
        *_margin_numbers(found),
        *((name, in_words(found.further_result(name))) for name in found.givers if name not in OF_THE_RULES),
        *((name, in_words(value)) for name, value in found.further_numbers.items()),
        *_flips(found),
        *(_verdict(found, rule) for rule in found.rules.values()),
    ]


def _theta0(found: Quantities) -> float:
    """The null value; in the data's units, where theta is standardised."""
    given = found.judgement.parameters.get("theta0")
    return floats(given.value if given else found.analyst.model.null).item()


def _setting(found: Quantities) -> Iterator[Line]:
    """The model, the data and the prior."""
    analyst, model = found.analyst, found.analyst.model
    sizes = " and ".join(map(in_words, model.sizes))
    yield "model", ", ".join([model.name, f"n = {sizes}", *_what_is_tested(found)])
    yield from model.describe_data(found.judgement.x)
    if arms := found.judgement.observation.arms:
        yield arms.label, _both_arms(arms)
    if not (analyst.has_prior or found.judgement.chosen.frequentist.uses_prior):
        yield "prior under H1", "no prior"
    else:
        yield "prior under H1", prior_in_words(analyst)


def _what_is_tested(found: Quantities) -> list[str]:
    """The side and the null value. A test of effects in any direction has its model's keys instead."""
    model, parameters = found.analyst.model, found.judgement.parameters
    if model.has_sides:
        return [found.analyst.alternative, f"against {in_words(_theta0(found))}"]
    names = [key.name for key in model.keys if key.name in parameters]
    return [f"{name} = {in_words(parameters[name].value)}" for name in names]


def prior_in_words(analyst: Analyst) -> str:
    """The prior under H1."""
    return analyst.prior.describe() if analyst.model.can(Capability.PRIOR) else "the model's own"


def _frequentist_numbers(found: Quantities) -> Iterator[Line]:
    model, level = found.analyst.model, _level(found)
    order = f", {model.theta_order}" if model.theta_order else ""
    if found.estimate is not None:
        yield model.theta_name.removeprefix("the ") + order, _estimate(found.estimate, found.interval, level)
    if found.difference is not None:
        label = "difference of the means" if len(model.sizes) > 1 else "mean"
        yield label, _estimate(found.difference, found.difference_interval, level)
    if arms := found.judgement.observation.arms:
        yield "lift over the control", _lift(found, arms)
    if found.statistic is not None:
        yield "statistic", _statistic(found, float(found.statistic))
    if found.p_value is None:
        return
    yield "p-value", probability(float(found.p_value))
    if "always_valid_p" in found.givers and found.always_valid_p is not None:
        yield "always-valid p-value", probability(float(found.always_valid_p))
    if found.welch_p_value is not None and not math.isclose(found.welch_p_value, found.p_value):
        yield "Welch's p-value", probability(float(found.welch_p_value))


def _statistic(found: Quantities, statistic: float) -> str:
    """An F or a chi-square as papers print it."""
    value = number(statistic)
    if found.tested_df is None:
        return value
    if found.residual_df is None:
        return f"chi-square({found.tested_df:.0f}, N = {in_words(found.analyst.model.n)}) = {value}"
    return f"F({found.tested_df:.0f}, {found.residual_df:.0f}) = {value}"


def _level(found: Quantities) -> str:
    """What the intervals are called."""
    kind = "simultaneous interval" if found.analyst.tests > 1 else "interval"
    return f"{100 * (1 - float(found.judgement.alpha)):.10g}% {kind}"


def _both_arms(arms: Arms) -> str:
    """With enough digits to tell them apart."""
    control, treated = floats(arms.control).item(), floats(arms.treated).item()
    digits = _digits(control, abs(treated - control) * 100)
    return arms.wording.format(control=f"{control:.{digits}g}", treated=f"{treated:.{digits}g}")


def _lift(found: Quantities, arms: Arms) -> str:
    """In percent."""
    text = f"none, as {arms.why_no_lift}" if found.lift is None else f"{100 * found.lift:+.4g}%"
    if found.lift_interval is None:
        return text
    low, high = (f"{100 * end:+.4g}%" for end in found.lift_interval)
    return f"{text}  ({_level(found)} {low} to {high})"


def _selection(found: Quantities) -> Iterator[Line]:
    """What allows for the other tests that were tried."""
    analyst = found.analyst
    if analyst.tests > 1 and found.p_value is not None:
        alone = probability(analyst.raw_p_value(found.judgement.x).item())
        yield (
            f"best of {in_words(analyst.tests)} tests",
            f"p and the intervals have the {analyst.correction} correction; uncorrected, p is {alone}",
        )


def _digits(value: float, difference: float) -> int:
    """The significant digits of a value that show four of a difference from it."""
    return 4 + math.floor(math.log10(max(abs(value) / difference, 1))) if difference else 4


def _estimate(value: Real, interval: Interval | None, level: str) -> str:
    """With enough digits to tell the ends of the interval apart."""
    if interval is None:
        return f"{value:.4g}"
    low, high = map(float, interval)
    digits = _digits(float(value), high - low or 1)
    return f"{value:.{digits}g}  ({level} {low:.{digits}g} to {high:.{digits}g})"


def _both_ways(log_bf10: Real) -> str:
    return f"BF10 = {from_log(float(log_bf10))}, BF01 = {from_log(-float(log_bf10))}"


def _bayesian_numbers(found: Quantities) -> Iterator[Line]:
    if found.log_bf10 is None or found.bf01 is None or found.posterior_null is None:
        return
    yield "Bayes factor", _both_ways(found.log_bf10)
    before = in_words(found.analyst.assumed_lambda)
    yield "P(H0 | data)", f"{probability(float(found.posterior_null))}, from P(H0) = {before}"
    if sampled := found.sampled:
        value = "unknown" if sampled.estimate is None else f"{sampled.estimate:.4f} +/- {sampled.error:.2g}"
        kept = f"{sampled.accepted:,} of {sampled.replicates:,} draws fell within {number(sampled.window)}"
        yield "by rejection sampling", f"{value}; {kept}"
    if found.analyst.model.theta_order and found.probability_greater is not None:
        yield "chance to beat the control", _chance_to_beat(found, float(found.probability_greater))
    is_continuous = not found.analyst.model.step
    if is_continuous and found.min_bf01 is not None and found.bf01 >= found.min_bf01 > 0:
        bounds = f"BF01 >= {found.min_bf01:.4g}, P(H0 | data) >= {found.min_posterior_null:.4g}"
        yield "-e p log p bound", f"{bounds}, for any H1 under which p is beta(a, 1) with a <= 1"
    if found.conflict_p_value is not None:
        yield "prior-data conflict p", probability(float(found.conflict_p_value))


def _chance_to_beat(found: Quantities, chance: float) -> str:
    """With what it is measured against."""
    model, theta0 = found.analyst.model, _theta0(found)
    if model.percentages == "lift":
        event = f"the lift is above {100 * math.expm1(theta0):.4g}%"
    else:
        event = f"{model.theta_order} is above {in_words(theta0)}"
    return f"{probability(chance)} that {event}, if the arms differ at all"


def _margin_numbers(found: Quantities) -> Iterator[Line]:
    if margin := found.judgement.parameters.get(MARGIN.name):
        text = f"{in_words(margin.value)} in {found.analyst.model.theta_name}"
        if units := found.judgement.observation.data_units:
            text += f", which is {(floats(margin.value) * units.sd).item():.4g} in the data's units"
        yield "margin", text
    if found.margin_alpha is not None:
        yield "level the margin implies", probability(float(found.margin_alpha))
    if found.tost_p_value is not None:
        yield "equivalence (TOST) p", probability(float(found.tost_p_value))
    if found.log_bf10_interval is not None:
        yield "outside against inside", _both_ways(found.log_bf10_interval)


def _flips(found: Quantities) -> Iterator[Line]:
    """Where the chosen Bayesian verdict changes. Another rule's `lambda_flip` says nothing about that."""
    places = []
    if "lambda_flip" in found.judgement.chosen.bayesian.further_results() and found.lambda_flip is not None:
        places.append(f"P(H0) = {probability(float(found.lambda_flip))}")
    can_vary = found.analyst.prior.can_be_rescaled  # or else no other width was tried
    if can_vary and (width := found.prior_scale_flip) is not None:
        name = found.analyst.prior.width_name
        places.append("no prior width" if math.isnan(width) else f"prior {name} {width:.4g}")
    if places:
        yield "verdict flips at", "; ".join(places)


def rule_in_words(judgement: Judgement, rule: Rule) -> str:
    """What a rule does, with the values of its keys."""
    keys = {key.name: key for key in rule.keys}
    return rule.describe(lambda name: in_words(judgement.value_for(rule, keys[name])))


def _verdict(found: Quantities, rule: Rule) -> Line:
    """A rule's verdict, and what the rule does."""
    judgement, validity = found.judgement, found.analyst.validity
    text = rule_in_words(judgement, rule)
    adjustments = []
    if found.analyst.tests > 1:
        adjustments.append(f"corrected for {in_words(found.analyst.tests)} tests")
    if validity < 1:
        adjustments.append(f"divided by {in_words(validity)}")
    if rule.school == "frequentist" and adjustments:
        subject = (
            "its p-values are" if rule.is_built_in() else "the p-value above is"
        )  # a user's may have none
        text += f"; {subject} {' and '.join(adjustments)}"
    mark = ", chosen" if rule is judgement.chosen.of(rule.school) else ""
    return f"rule {rule.name}{mark}", f"{found.verdicts[rule.name]}  ({text})"
