"""A few plain sentences on why the schools agree or differ about one set of data."""

import math
from collections.abc import Iterator

import numpy as np

from simlab.analysis.quantities import Quantities
from simlab.formatting import from_log, number, probability
from simlab.keys.settings import Value
from simlab.parts import Capability
from simlab.rules.choice import BAYESIAN
from simlab.rules.margins import MARGIN

WEAK_BAYES_FACTOR = 3
CONFLICT_LEVEL = 0.05


def explanation(found: Quantities) -> str:
    """The verdicts of the two chosen rules, the reason for them, and what else stands out."""
    chosen = found.judgement.chosen
    if found.log_bf10 is None:
        verdict = f"On H0, the rule `{chosen.frequentist.name}` says {found.frequentist}."
        was_left_out = found.judgement.settings.has(BAYESIAN.name)
        if was_left_out or not found.analyst.model.can(Capability.PRIOR):
            return verdict
        return f"{verdict} For a Bayes factor beside it, give a prior."
    log_bf10 = float(found.log_bf10)
    if found.p_value is None or found.frequentist is None:
        verdict = f"On H0, the rule `{chosen.bayesian.name}` says {found.bayesian}: {_likelihoods(log_bf10)}."
        return " ".join([verdict, *_remarks(found, log_bf10)])
    # A user's rule may test the sharp null by other means than the p-value and the Bayes factor.
    is_classic = all(
        rule.tests_sharp_null and rule.is_built_in() for rule in (chosen.frequentist, chosen.bayesian)
    )
    if not is_classic:
        comparison = _any_two_rules(found, float(found.p_value), log_bf10)
    elif _is_weak(log_bf10):
        comparison = _p_against_weak_bayes_factor(found, log_bf10)
    else:
        comparison = _p_against_bayes_factor(found, log_bf10)
    return " ".join([comparison, *_remarks(found, log_bf10)])


def _is_weak(log_bf10: float) -> bool:
    return abs(log_bf10) < math.log(WEAK_BAYES_FACTOR)


def _likelihoods(log_bf10: float) -> str:
    order = "H1 as under H0" if log_bf10 > 0 else "H0 as under H1"
    return f"the data are {from_log(abs(log_bf10))} times as likely under {order}"


def _any_two_rules(found: Quantities, p_value: float, log_bf10: float) -> str:
    """The verdicts, with no claim about how they were reached."""
    chosen = found.judgement.chosen
    opening = "The verdicts match" if found.frequentist == found.bayesian else "The schools differ"
    return (
        f"{opening}: `{chosen.frequentist.name}` says {found.frequentist} and "
        f"`{chosen.bayesian.name}` says {found.bayesian}. "
        f"Against a sharp null, p is {probability(p_value)} and {_likelihoods(log_bf10)}."
    )


def _p_against_weak_bayes_factor(found: Quantities, log_bf10: float) -> str:
    """A verdict on a weak Bayes factor is no support for the p-value's, and no contradiction of it."""
    if found.frequentist == "reject":
        opening = "The p-value rejects H0, but the Bayes factor is inconclusive"
    else:
        opening = "The p-value does not reject H0, and the Bayes factor is inconclusive"
    finding = f"{opening}: {_likelihoods(log_bf10)}."
    if found.frequentist == "reject" and log_bf10 < 0:
        finding += " This is a mild form of the Jeffreys-Lindley paradox."
    if found.bayesian not in ("reject", "accept"):
        return finding
    rule = found.judgement.chosen.bayesian
    grounds = "its prior odds and threshold" if rule.uses_lambda else "its threshold"
    return f"{finding} That the rule `{rule.name}` {found.bayesian}s H0 rests mostly on {grounds}."


def _p_against_bayes_factor(found: Quantities, log_bf10: float) -> str:
    """The reason for the verdicts of a threshold on p and one on the Bayes factor or the posterior."""
    p_rejects, bayes_rejects = found.frequentist == "reject", found.bayesian == "reject"
    favours_h1, likelihoods = log_bf10 > 0, _likelihoods(log_bf10)
    uses_lambda = found.judgement.chosen.bayesian.uses_lambda
    standard = "at these prior odds and this threshold" if uses_lambda else "to reach the threshold"
    if p_rejects and bayes_rejects and favours_h1:
        return f"The schools agree in rejecting H0: such data are rare under it, and {likelihoods}."
    if p_rejects and bayes_rejects:
        return (
            "Both rules reject H0, but the Bayesian one does so by its prior odds and threshold alone: "
            f"{likelihoods}."
        )
    if p_rejects and favours_h1:
        return (
            f"The schools differ. The p-value rejects H0, and {likelihoods}, but that is not enough "
            f"{standard}."
        )
    if p_rejects:
        opening = (
            "This is the Jeffreys-Lindley paradox." if found.bayesian == "accept" else "The schools differ."
        )
        return (
            f"{opening} The p-value asks only whether the data are rare under H0, and they are; yet "
            f"{likelihoods}. H1 puts most of its prior on effects unlike the one seen, so the data are "
            "rarer still under it."
        )
    if bayes_rejects:
        reason = f"that is enough {standard}" if favours_h1 else "the rule needs no evidence against H0"
        return (
            "The schools differ. The p-value does not reach alpha, but the Bayesian rule rejects H0: "
            f"{likelihoods}, and {reason}."
        )
    if favours_h1:
        return f"Neither school rejects H0: {likelihoods}, but that is not enough {standard}."
    return (
        "Neither school rejects H0. A large p-value is no evidence for H0, but a Bayes factor can be: "
        f"here {likelihoods}."
    )


def _remarks(found: Quantities, log_bf10: float) -> Iterator[str]:
    """What stands out, whatever the verdicts."""
    if _is_weak(log_bf10):
        yield f"A Bayes factor between 1/{WEAK_BAYES_FACTOR} and {WEAK_BAYES_FACTOR} is too weak to count."
    if found.analyst.tests > 1:
        yield "The Bayesian numbers are not corrected for many tests: for long shots, give a higher P(H0)."
    if _points_the_other_way(found):
        yield "The data point clearly the other way: the whole interval is on the side that H1 leaves out."
    margin = found.judgement.parameters.get(MARGIN.name)
    if margin and found.p_value is not None and found.tost_p_value is not None:
        larger_p = max(float(found.p_value), float(found.tost_p_value))
        if larger_p <= found.judgement.alpha:
            yield (
                f"The effect is significant, yet surely inside the margin of {in_words(margin.value)} in "
                f"{found.analyst.model.theta_name}."
            )
    if found.conflict_p_value is not None and found.conflict_p_value <= CONFLICT_LEVEL:
        yield (
            "The data also conflict with the prior under H1, so reconsider it before relying on the Bayes "
            "factor."
        )


def _points_the_other_way(found: Quantities) -> bool:
    """Whether the whole interval is on the side that a one-sided H1 leaves out."""
    alternative, null = found.analyst.alternative, found.analyst.model.null
    if found.interval is None or alternative == "two-sided":
        return False
    low, high = found.interval
    return bool(high < null if alternative == "greater" else low > null)


def in_words(value: Value | None) -> str:
    """The value of a key of any kind, for one set of data."""
    if value is None:
        return "not given"
    if isinstance(value, tuple):
        return f"[{', '.join(map(in_words, value))}]"
    return value if isinstance(value, str) else number(np.asarray(value).item())
