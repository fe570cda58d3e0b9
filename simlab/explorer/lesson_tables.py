"""Every number of the lesson, worked out at every stop of its sliders."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from ruamel.yaml import YAML
from scipy.stats import norm

from simlab.analysis.evidence import Evidence
from simlab.analysis.inputs import evidence
from simlab.api import run
from simlab.explorer.shell import rounded
from simlab.numerics.arrays import Floats, Mask

STUDIES = 1000
Z_SCORES = np.linspace(-5, 5, 81)  # at which the predictions are drawn


class Stops(NamedTuple):
    """Where each slider stops. A margin of 0 stands for none."""

    n: list[float]
    p_value: list[float]
    scale: list[float]
    prior_null: list[float]
    margin: list[float]


class Step(TypedDict):
    """One step of the lesson: where it puts the sliders, what it says, and what the student should try."""

    title: str
    view: dict[str, float]
    text: str
    task: str


@dataclass(frozen=True)
class Plan:
    """The contents of lesson.yaml."""

    model: str
    prior_family: str
    rule_without_margin: str
    rule_with_margin: str
    stops: Stops
    examples: dict[str, Evidence]
    steps: list[Step]


def read_plan() -> Plan:
    """Read lesson.yaml, and judge its worked examples."""
    document = YAML(typ="safe", pure=True).load(
        (files(__package__) / "lesson.yaml").read_text(encoding="utf-8")
    )
    examples = {name: evidence(**keywords) for name, keywords in document["examples"].items()}
    return Plan(**document | {"stops": Stops(**document["stops"]), "examples": examples})


def lesson_tables(plan: Plan) -> dict[str, object]:
    """The tables that the page looks its numbers up in, as nested lists. Comments give their axes."""
    stops = plan.stops
    z_observed = norm.isf(np.array(stops.p_value) / 2)
    n, z, scale, prior_null = _grid(stops.n, z_observed, stops.scale, stops.prior_null)
    found = _judge(plan, n, z, prior_scale=scale, assumed_lambda=prior_null)
    bf10 = np.asarray(found.bf10)[..., 0]
    height_null = norm.pdf(z_observed)
    return {
        "zObserved": _rounded(z_observed),  # [p]
        "estimate": _rounded(np.asarray(found.estimate)[..., 0, 0]),  # [n, p]
        "frequentistRejects": _frequentist_rejects(plan, z_observed).astype(int).tolist(),  # [n, p, margin]
        "bf10": _rounded(bf10),  # [n, p, scale]
        "bf01": _rounded(np.asarray(found.bf01)[..., 0]),  # [n, p, scale]
        "posteriorNull": _rounded(np.asarray(found.posterior_null)),  # [n, p, scale, P(H0)]
        "bayesianRejects": _rejects(found.bayesian).astype(int).tolist(),  # [n, p, scale, P(H0)]
        "zScores": _rounded(Z_SCORES),
        "predictionNull": _rounded(norm.pdf(Z_SCORES)),  # [z]
        "predictionEffect": _rounded(_prediction_of_effect(plan)),  # [n, scale, z]
        "heightNull": _rounded(height_null),  # [p]
        "heightEffect": _rounded(bf10 * height_null[:, None]),  # [n, p, scale]
        "studies": _studies(plan).tolist(),  # [n, scale, P(H0), margin, truth, pair of verdicts]
    }


def _grid(*axes: ArrayLike) -> tuple[Floats, ...]:
    """Each list along an axis of its own, so that they broadcast to every combination."""
    return np.ix_(*(np.asarray(axis, np.float64) for axis in axes))


def _judge(plan: Plan, n: ArrayLike, z: ArrayLike, **keywords: ArrayLike) -> Evidence:
    """The evidence of studies whose mean lies z standard errors from no effect."""
    mean = np.asarray(z) / np.sqrt(n)
    given = {"n": n, "mean": mean, "prior_family": plan.prior_family, **keywords}
    return evidence(plan.model, **given)


def _rejects(verdicts: object) -> Mask:
    rejects: Mask = np.asarray(verdicts) == "reject"
    return rejects


def _frequentist_rejects(plan: Plan, z_observed: Floats) -> Mask:
    n, z, margin = _grid(plan.stops.n, z_observed, plan.stops.margin[1:])
    sharp = _judge(plan, n, z, frequentist=plan.rule_without_margin)
    with_margin = _judge(plan, n, z, frequentist=plan.rule_with_margin, margin=margin)
    return np.concatenate([_rejects(sharp.frequentist), _rejects(with_margin.frequentist)], axis=-1)


def _prediction_of_effect(plan: Plan) -> Floats:
    """The density of z under H1, which is BF10 times its density under H0."""
    n, scale, z = _grid(plan.stops.n, plan.stops.scale, Z_SCORES)
    density: Floats = np.asarray(_judge(plan, n, z, prior_scale=scale).bf10) * norm.pdf(z)
    return density


def _studies(plan: Plan) -> NDArray[np.int64]:
    """The expected counts among `STUDIES` studies, from an exact run in which effects follow the prior.

    The pairs of verdicts are in this order: neither rejects, the Bayesian alone, the frequentist alone, both.
    """
    stops = plan.stops
    experiment = {
        "model": plan.model,
        "n": stops.n,
        "lambda": stops.prior_null,
        "effect": "prior",
        "prior": {"family": plan.prior_family, "scale": stops.scale},
        "cases": [
            {"frequentist": plan.rule_without_margin},
            {"frequentist": plan.rule_with_margin, "margin": stops.margin[1:]},
        ],
        "replicates": 0,
    }
    results = run(experiment, jobs=1)
    axes = {"n": stops.n, "prior_scale": stops.scale, "lambda": stops.prior_null, "margin": stops.margin}
    cells = results.summary[["cell", *axes]].fillna({"margin": 0})
    rows = results.verdicts.merge(cells, on="cell")

    places = [np.searchsorted(values, rows[column]) for column, values in axes.items()]
    truth = (rows.truth == "H1").to_numpy(int)
    pair = 2 * _rejects(rows.frequentist) + _rejects(rows.bayesian)
    probabilities = np.zeros((*map(len, axes.values()), 2, 4))
    np.add.at(probabilities, (*places, truth, pair), rows.probability_exact.to_numpy(float))
    return _whole_counts(STUDIES * probabilities)


def _whole_counts(expected: Floats) -> NDArray[np.int64]:
    """Round counts so that they keep their total along the last axis: the largest remainders go up."""
    counts = np.floor(expected)
    missing = np.rint((expected - counts).sum(axis=-1, keepdims=True))
    rank_of_remainder = np.argsort(np.argsort(counts - expected, axis=-1), axis=-1)
    whole: NDArray[np.int64] = (counts + (rank_of_remainder < missing)).astype(np.int64)
    return whole


def _rounded(values: Floats) -> object:
    """Nested lists to six significant digits, which keeps the page small."""
    return np.reshape(np.array(rounded(values, digits=6)), values.shape).tolist()
