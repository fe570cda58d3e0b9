"""Evidence on one set of data, as a table and a few plain sentences."""

from __future__ import annotations

import html
import math
import textwrap
from typing import Any

from simlab.formatting import number

Evidence = Any  # simlab.analysis.evidence.Evidence, which imports this file


def from_log(log_value: float) -> str:
    """exp(log_value) to four digits, even past the range of a double."""
    if abs(log_value) < 700 or math.isinf(log_value):
        return f"{math.exp(log_value):.4g}"
    exponent, fraction = divmod(log_value / math.log(10), 1)
    return f"{10**fraction:.3g}e{exponent:+.0f}"


def _probability(value: float) -> str:
    if math.isnan(value):
        return "unknown"
    if value == 0:
        return "under 1e-300"
    return f"1 - {1 - value:.2g}" if 0.99995 < value < 1 else f"{value:.4g}"


def _estimate(value: float, interval: tuple[float, float], alpha: float) -> str:
    """With enough digits to tell the ends apart."""
    spread = (interval[1] - interval[0]) or 1
    digits = 4 + max(math.floor(math.log10(max(abs(value) / spread, 1))), 0)
    return (
        f"{value:.{digits}g}  ({100 * (1 - alpha):.10g}% interval {interval[0]:.{digits}g} to "
        f"{interval[1]:.{digits}g})"
    )


def rows(e: Evidence) -> list[tuple[str, str]]:
    analyst, used = e.analyst, {name: parameter.value for name, parameter in e.parameters.items()}
    sizes = " and ".join(number(size) for size in analyst.model.sizes)
    order = f", {analyst.model.theta_order}" if analyst.model.theta_order else ""
    found = [
        (
            "model",
            f"{used['model']}, n = {sizes}, {analyst.alternative}, against {number(used.get('theta0', 0))}",
        ),
        ("prior under H1", analyst.prior.describe() if analyst.has_prior else "no prior"),
        (
            analyst.model.theta_name.removeprefix("the ") + order,
            _estimate(e.estimate, e.interval, e.alpha),
        ),
    ]
    found[1:1] = analyst.model.describe_data(e.x)
    if e.difference is not None:
        label = "difference of the means" if "mean2" in used else "mean"
        found.append((label, _estimate(e.difference, e.difference_interval, e.alpha)))
    found += [
        ("statistic", number(e.statistic)),
        ("p-value", _probability(e.p_value)),
    ]
    if analyst.has_prior:
        found += [
            ("Bayes factor", f"BF10 = {from_log(e.log_bf10)}, BF01 = {from_log(e.log_bf01)}"),
            (
                "P(H0 | data)",
                f"{_probability(e.posterior_null)}, from P(H0) = {number(analyst.assumed_lambda)}",
            ),
        ]
    if e.sampled:
        known = e.sampled_posterior_null is not None
        value = (
            f"{e.sampled_posterior_null:.4f} +/- {e.sampled_posterior_null_mcse:.2g}" if known else "unknown"
        )
        kept = (
            f"{e.sampled['accepted']:,} of {e.sampled['replicates']:,} draws fell within "
            f"{number(e.sampled['window'])}"
        )
        found.append(("by rejection sampling", f"{value}; {kept}"))
    if analyst.has_prior and not analyst.model.step and e.bf01 >= e.min_bf01 > 0:
        bounds = f"BF01 >= {e.min_bf01:.4g}, P(H0 | data) >= {e.min_posterior_null:.4g}"
        found.append(("-e p log p bound", f"{bounds}, for any H1 under which p is beta(a, 1) with a <= 1"))
    if e.conflict_p_value is not None:
        found.append(("prior-data conflict p", _probability(e.conflict_p_value)))
    if e.margin_alpha is not None:
        in_units = (
            ""
            if e.observation.data_units is None
            else f", which is {used['margin'] * e.observation.data_units.sd:.4g} in the data's units"
        )
        found += [
            ("margin", f"{number(used['margin'])} in {analyst.model.theta_name}{in_units}"),
            ("level the margin implies", _probability(e.margin_alpha)),
            ("equivalence (TOST) p", _probability(e.tost_p_value)),
        ]
    if e.log_bf10_interval is not None:
        found.append(
            (
                "outside against inside",
                f"BF10 = {from_log(e.log_bf10_interval)}, BF01 = {from_log(-e.log_bf10_interval)}",
            )
        )
    if analyst.has_prior:
        found.append(("verdict flips at", _flips(e)))
    for name, rule in e.rules.items():
        text = rule.describe(lambda key, rule=rule: number(getattr(rule, key, used.get(key))))
        if rule.school == "frequentist" and analyst.validity < 1:
            text += f"; its p-values are divided by {number(analyst.validity)}"
        chosen = ", chosen" if rule is e.chosen.of(rule.school) else ""
        found.append((f"rule {name}{chosen}", f"{e.verdicts[name]}  ({text})"))
    return found


def _flips(e: Evidence) -> str:
    """Where the chosen Bayesian verdict changes. Only that of `posterior` depends on P(H0)."""
    has_flip = not math.isnan(e.prior_scale_flip)
    width = f"prior {width_name(e)} {e.prior_scale_flip:.4g}" if has_flip else "no prior width"
    return f"P(H0) = {_probability(e.lambda_flip)}; {width}" if e.chosen.bayesian.uses_lambda else width


def width_name(e: Evidence) -> str:
    return {"beta": "sd", "gamma": "sd", "uniform": "half-width"}.get(e.analyst.prior.family, "scale")


def explanation(e: Evidence) -> str:
    analyst = e.analyst
    if not analyst.has_prior:
        return (
            f"`{e.chosen.frequentist.name}` says {e.frequentist}. For a Bayes factor beside it, give a prior."
        )
    rejects, favours_h1 = e.frequentist == "reject", e.log_bf10 > 0
    ratio = (
        f"the data are {from_log(abs(e.log_bf10))} times as likely under "
        f"{'H1 as under H0' if favours_h1 else 'H0 as under H1'}"
    )
    standard = (
        "at these prior odds and this threshold"
        if e.chosen.bayesian.uses_lambda
        else "to reach the threshold"
    )
    sharp = e.chosen.frequentist.tests_sharp_null and e.chosen.bayesian.tests_sharp_null
    if not sharp:
        agreement = "agree" if e.frequentist == e.bayesian else "differ"
        said = [
            f"The schools {agreement}: `{e.chosen.frequentist.name}` says {e.frequentist} and "
            f"`{e.chosen.bayesian.name}` says {e.bayesian}.",
            f"Against a sharp null, p is {_probability(e.p_value)} and {ratio}.",
        ]
    elif rejects and e.bayesian == "reject":
        said = [f"The schools agree in rejecting H0: such data are rare under it, and {ratio}."]
        if not favours_h1:
            said = [
                "Both rules reject H0, but the Bayesian one does so by its prior odds and threshold alone: "
                f"{ratio}."
            ]
    elif rejects and not favours_h1:
        said = [
            "This is the Jeffreys-Lindley paradox." if e.bayesian == "accept" else "The schools differ.",
            f"The p-value asks only whether the data are rare under H0, and they are; yet {ratio}.",
            "H1 puts most of its prior on effects unlike the one seen, so the data are rarer still under it.",
        ]
    elif rejects:
        said = [
            f"The schools differ. The p-value rejects H0, and {ratio}, but that is not enough {standard}."
        ]
    elif e.bayesian == "reject":
        reason = f"that is enough {standard}" if favours_h1 else "the rule needs no evidence against H0"
        said = [
            "The schools differ. The p-value does not reach alpha, but the Bayesian rule rejects H0: "
            f"{ratio}, and {reason}."
        ]
    else:
        said = [
            "Neither school rejects H0. A large p-value is no evidence for H0, but a Bayes factor can be: "
            f"here {ratio}."
        ]
    if abs(e.log_bf10) < math.log(3):
        said.append("A Bayes factor under 3 is weak evidence either way.")
    wrong_side = {"greater": e.interval[1] < analyst.model.null, "less": e.interval[0] > analyst.model.null}
    if wrong_side.get(analyst.alternative):
        said.append(
            "The data point clearly the other way: the whole interval is on the side that H1 leaves out."
        )
    if e.tost_p_value is not None and max(e.p_value, e.tost_p_value) <= e.alpha:
        said.append(
            f"The effect is significant, yet surely inside the margin of {number(e.parameters['margin'].value)} in "
            f"{analyst.model.theta_name}."
        )
    if e.conflict_p_value is not None and e.conflict_p_value <= 0.05:
        said.append(
            "The data also conflict with the prior under H1, so reconsider it before relying on the Bayes "
            "factor."
        )
    return " ".join(said)


def as_text(e: Evidence) -> str:
    table = rows(e)
    width = max(len(label) for label, _ in table)
    lines = [f"{label.ljust(width)}  {text}" for label, text in table]
    return "\n".join([*e.notes, *([""] if e.notes else []), *lines, "", textwrap.fill(explanation(e), 100)])


def as_html(e: Evidence) -> str:
    cell = '<td style="text-align: left">{}</td>'.format
    table = "".join(
        f"<tr>{cell(html.escape(label))}{cell(html.escape(text))}</tr>" for label, text in rows(e)
    )
    paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in (explanation(e), *e.notes))
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{table}</table>{paragraphs}</div>'
