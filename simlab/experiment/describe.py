"""The world and the analyst in words, so that a mistyped experiment is seen before it is believed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simlab.decisions.analyst import Analyst
from simlab.experiment.experiment import Cells, Experiment

MOST_DESCRIBED = 6
FOLLOWS = {"bf01_threshold": "bf_threshold", "n2": "n", "assumed_lambda": "lambda"}  # when left out


def number(value: Any) -> str:
    """Six digits, with whole numbers in full."""
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.6g}"


def rule_in_words(rule: str, show: Callable[[str], str]) -> str:
    def by_bayes_factor(what: str) -> str:
        return (
            f"rejects at {what}10 >= {show('bf_threshold')}, accepts at {what}01 >= "
            f"{show('bf01_threshold')}, else is undecided"
        )

    against = (
        "rejects if the {} interval is outside the margin of {}, accepts if it is inside, else is undecided"
    )
    texts: dict[str, Callable[[], str]] = {
        "none": lambda: "takes no part",
        "p": lambda: f"rejects at p <= {show('alpha')}",
        "overlap": lambda: (
            f"accepts if the 1 - alpha interval (alpha {show('alpha')}) meets the margin of "
            f"{show('margin')}, else rejects"
        ),
        "tost": lambda: against.format(f"1 - 2 alpha (alpha {show('alpha')})", show("margin")),
        "posterior": lambda: f"rejects at P(H0 | data) <= {show('posterior_threshold')}, else accepts",
        "bayes-factor": lambda: by_bayes_factor("BF"),
        "interval": lambda: (
            f"sets outside against inside the margin of {show('margin')}, and {by_bayes_factor('BF')}"
        ),
        "rope": lambda: against.format(f"1 - alpha credible (alpha {show('alpha')})", show("margin")),
        "directional": lambda: (
            f"rejects when the posterior mass on the wrong side is <= {show('posterior_threshold')}"
        ),
    }
    return texts[rule]()


def _describe(cells: Cells, solved: str | None) -> dict[str, str]:
    used, design = cells.settings.used, cells.design
    analyst: Analyst = design.analyst

    def show(key: str) -> str:
        if solved and solved == (key if key in cells.settings.values else FOLLOWS.get(key)):
            return "[solved for]"
        if isinstance(used[key], str):
            return str(used[key])
        values = np.unique(used[key])
        if values.size > 4:
            return f"{number(values[0])} to {number(values[-1])} ({values.size:,} values)"
        *others, last = map(number, values)
        return f"{', '.join(others)} or {last}" if others else last

    def nested(key: str) -> str:
        parts = [
            f"{name.partition('.')[2]} {show(name)}"
            for name in used
            if name.startswith(key + ".") and name != key + ".family"
        ]
        return f"{used.get(key + '.family', '')}({', '.join(parts)})"

    def effect(key: str) -> str:
        if used.get(key + ".family") == "prior":
            return "drawn from the analyst's prior"
        if key + ".lift" in used:
            return f"{show(key)}, which multiplies by 1 + {show(key + '.lift')}"
        return f"drawn from {nested(key)}" if key + ".family" in used else show(key)

    own = [
        f"{key} {show(key)}"
        for key in (*analyst.model.keys, *getattr(analyst.model, "names", ()))
        if key in used
    ]
    world = [f"Model {used['model']}, with n {show('n')}{''.join(', ' + text for text in own)}."]
    if design.observed:
        world.append(
            f"Draws follow the analyst's own beliefs, and are kept within {show('window')} of the data "
            f"{nested('observed')}."
        )
    else:
        world.append(
            f"H0 is true with probability {show('lambda')}, and the effect on {analyst.model.theta_name} is "
            "then "
            f"{effect('null_effect')}; otherwise it is {effect('effect')}."
        )
    if getattr(analyst.model, "drawn_rates", None):
        world.append("The control rate is drawn from that prior too, in place of the baseline.")
    if design.world.noise:
        world.append(f"The errors are really {nested('noise')}.")
    if looks := design.world.looks:
        ending = "decides" if looks.on_any_verdict else "rejects"
        world.append(
            f"A study has looks {nested('looks')} and stops once the {looks.stop_on} rule {ending}; the "
            f"boundary is {show('boundary')}."
        )
    if design.world.best_of > 1:
        world.append(
            f"The most significant of {show('best_of')} studies is reported, with correction "
            f"{show('correction')}."
        )
    beliefs = []
    if "prior.family" in used:
        beliefs.append(f"under H1 the prior on {analyst.model.theta_name} is {nested('prior')}")
    elif analyst.bayesian != "none":
        beliefs.append("the prior is the plugin's own")
    if not np.all(np.isnan(used["assumed_lambda"])):
        beliefs.append(f"P(H0) is taken as {show('assumed_lambda')}")
    sides = "two-sided" if analyst.alternative == "two-sided" else f"one-sided ({analyst.alternative})"
    sentence = "; ".join([*beliefs, f"the test is {sides}."])
    judge = [sentence[0].upper() + sentence[1:]]
    if not design.observed:
        judge += [
            f"The {school} {rule_in_words(used[school.lower()], show)}."
            for school in ("frequentist", "Bayesian")
        ]
    if np.any(analyst.validity < 1):
        judge.append(f"The frequentist's p-values are divided by {show('validity')}.")
    return {"world": " ".join(world), "analyst": " ".join(judge)}


def describe(experiment: Experiment) -> dict[str, list[str]]:
    """The distinct worlds and analysts, up to a few of each."""
    solved = experiment.goal.solve if experiment.goal else None
    described = [_describe(group, solved) for group in experiment.groups[:200]]
    found = {}
    for part in ("world", "analyst"):
        texts = list(dict.fromkeys(item[part] for item in described))
        found[part] = texts[:MOST_DESCRIBED] + (
            ["And more; the summary has every cell's parameters."] if texts[MOST_DESCRIBED:] else []
        )
    return found
