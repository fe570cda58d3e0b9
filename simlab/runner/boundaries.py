"""The boundaries of a batch of cells with looks: where the stopping rule ends a study, look by look."""

import numpy as np

from simlab.evaluation.evaluate import Evaluation
from simlab.evaluation.plan import Plan
from simlab.keys.declaration import LARGEST
from simlab.models.base import Model
from simlab.numerics.arrays import Floats, Mask
from simlab.numerics.batch import ignore_fp_errors
from simlab.rules.analyst import Analyst
from simlab.verdicts import REJECT, VERDICTS, CutPoints

H0 = 0  # its place among the truths
NEAR_ZERO = 1e-10  # a cut on 0 is moved by less than this, so that a tie falls on the right side


@ignore_fp_errors
def boundary_columns(found: Evaluation) -> dict[str, Floats]:
    """The cuts, the evidence at the cut that rejects, and `spent`, with a row for each cell and look.

    What has no single value is left out, or is NaN.
    """
    analyst, cuts = found.plan.rules.analyst, _applied_cuts(found.plan)
    columns = {"spent": _spent(found)}
    if cuts is None:
        return columns
    for name, cut in cuts._asdict().items():
        statistic = _as_statistic(analyst.model, cut)
        columns[name] = np.where(np.abs(statistic) < NEAR_ZERO, 0.0, statistic)
    # A test of `less` rejects downwards alone, so its evidence is that of the highest value that does.
    edge = cuts.reject_below - analyst.model.step if analyst.alternative == "less" else cuts.reject_from
    return columns | _evidence_at(analyst, edge)


def _applied_cuts(plan: Plan) -> CutPoints | None:
    """The cuts that stop a study at each interim look, and all the rule's cuts at the last."""
    protocol = plan.design.protocol
    assert protocol.stop_on
    cuts = plan.cuts.of(protocol.stop_on)
    if cuts is None:
        return None
    applied = np.array(protocol.stopping_cuts(cuts))
    last_looks = plan.first_rows[1:] - 1
    applied[:, last_looks] = cuts.take(last_looks)
    return _without_overlap(CutPoints(*applied))


def _without_overlap(cuts: CutPoints) -> CutPoints:
    """The same verdicts, with acceptance cut back to where the rule does not reject; if nowhere, to inf."""
    accept_from = np.maximum(cuts.accept_from, cuts.reject_below)
    accept_below = np.minimum(cuts.accept_below, cuts.reject_from)
    is_empty = accept_from >= accept_below
    return cuts._replace(
        accept_from=np.where(is_empty, np.inf, accept_from),
        accept_below=np.where(is_empty, np.inf, accept_below),
    )


def _as_statistic(model: Model, cut: Floats) -> Floats:
    """A cut on the score, on the scale of the reported statistic. An infinite one stays so."""
    is_finite = np.isfinite(cut)
    if model.statistic_rows == 1:
        return np.where(is_finite, model.statistic(np.where(is_finite, cut, 0.0)), cut)
    return cut if model.reports_score else np.where(is_finite, np.nan, cut)


def _evidence_at(analyst: Analyst, edge: Floats) -> dict[str, Floats]:
    """The p-value, log BF10 and estimate at each finite cut, where the score alone decides them."""
    is_finite = np.abs(edge) <= LARGEST  # a strict cut on t with few observations may be too large to square
    if not is_finite.any():
        return {}
    if not is_finite.all():
        analyst, edge = analyst.take(np.flatnonzero(is_finite)), edge[is_finite]
    model = analyst.model
    if model.statistic_rows == 1:
        evidence = {"p_value": analyst.p_value(edge), "estimate": model.estimate(edge)}
        if analyst.has_prior:
            evidence["log_bf10"] = analyst.log_bf10(edge)
    else:
        outwards = -edge if analyst.alternative == "less" else edge
        evidence = {"p_value": analyst.adjusted(analyst.tails * model.null_tail(outwards))}
    return {name: _placed(values, is_finite) for name, values in evidence.items()}


def _placed(values: Floats, places: Mask) -> Floats:
    """These values at those places, and NaN at the others."""
    column = np.full(places.size, np.nan)
    column[places] = values
    return column


def _spent(found: Evaluation) -> Floats:
    """The chance under H0 of having rejected by each look: exact, or else as the bounds were planned."""
    plan, exact = found.plan, found.exact
    spent = np.full(plan.first_rows[-1], np.nan)
    if exact:
        stops = exact.tallies[:, H0, exact.layout.stops].reshape(plan.size, -1, len(VERDICTS))
        so_far = np.cumsum(stops[..., REJECT], axis=1) / exact.studies[:, H0, None]
        spent = so_far[np.arange(so_far.shape[1]) < plan.looks[:, None]]
    is_planned = np.isnan(spent) & np.repeat(_spends_as_planned(plan), plan.looks)
    return np.where(is_planned, plan.spent, spent) if is_planned.any() else spent


def _spends_as_planned(plan: Plan) -> Mask:
    """The cells with a boundary that plans its spending, in a world where its test is valid."""
    protocol, world = plan.design.protocol, plan.design.world
    is_valid = world.model.draws_as_assumed and not world.noise and world.has_sharp_null
    return np.broadcast_to(
        np.logical_and(protocol.plans_spending and is_valid, world.model.spends_as_z()), plan.size
    )
