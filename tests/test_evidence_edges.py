"""What `evidence` says is true at the edges, and one input does not break the rest."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simlab
from tests.support import examples


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "binomial", "n": 20, "successes": 17},
        {"model": "z", "n": 20, "statistic": 3, "prior": {"family": "moment", "scale": 0.45}},
    ],
)
def test_a_bound_that_the_bayes_factor_breaks_is_not_shown(keys):
    found = simlab.evidence(**keys)
    assert found.bf01 < found.min_bf01
    assert "BF01 >= 0" not in repr(found)


def test_the_bound_is_shown_with_its_condition():
    text = " ".join(repr(simlab.evidence("z", n=20, statistic=2)).split())
    assert "for any H1 under which p is beta(a, 1)" in text


def test_only_the_posterior_rule_is_said_to_flip_with_lambda():
    assert (
        f"P(H0) = {1 / (1 + 21**0.5 * np.exp(-40 / 21)):.4}"
        in repr(simlab.evidence("z", n=20, statistic=2)).partition("flips at")[2]
    )
    by_bayes_factor = repr(simlab.evidence("z", n=20, statistic=2, bf_threshold=3))
    assert "P(H0)" not in by_bayes_factor.partition("flips at")[2].splitlines()[0]


@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ({"model": "correlation", "n": 20, "r": 0.1, "margin": 0.5}, 2 * stats.beta.sf(0.75, 9, 9)),
        ({"model": "t", "n": 9, "statistic": 1, "margin": 0.5}, 2 * stats.t.sf(1.5, 8)),
        (
            {"model": "binomial", "n": 50, "successes": 1, "theta0": 0.02, "margin": 0.05},
            stats.binom.sf(3, 50, 0.02),
        ),
        (  # 4 and 6 of 10 lie on the margin, which is not outside it
            {"model": "binomial", "n": 10, "successes": 1, "margin": 0.1, "alternative": "less"},
            stats.binom.cdf(3, 10, 0.5),
        ),
        (
            {"model": "poisson", "n": 2.5, "count": 1, "theta0": 2, "margin": 1},
            stats.poisson.cdf(2, 5) + stats.poisson.sf(7, 5),
        ),
    ],
)
def test_the_level_of_a_margin_is_the_chance_of_leaving_it(keys, level):
    assert simlab.evidence(**keys).margin_alpha == pytest.approx(level)


@pytest.mark.parametrize("validity", [1, 0.5])
def test_the_tost_p_value_is_the_larger_of_its_two(validity):
    found = simlab.evidence("z", n=100, mean=0.05, margin=0.2, validity=validity)
    assert found.tost_p_value == pytest.approx(stats.norm.sf(1.5) / validity)


@examples(12)
@given(
    st.sampled_from(["z", "t", "two-sample-t", "correlation"]),
    st.floats(0.12, 0.9),
    st.floats(-4, 4),
    st.sampled_from(["interval", "rope", "bayes-factor"]),
)
def test_a_uniform_prior_with_a_margin_gives_the_whole_table(model, reach, statistic, rule):
    prior = {"family": "uniform", "low": -reach, "high": reach}
    found = simlab.evidence(model, n=100, statistic=statistic, prior=prior, margin=0.1, bayesian=rule)
    assert f"rule {rule}, chosen" in repr(found)
    assert np.isfinite(found.log_bf10_interval)


@pytest.mark.parametrize(("low", "high"), [(-1e6, 1e6), (-1e20, 1e20), (-1, 1e16)])
def test_a_very_wide_uniform_prior_keeps_its_digits(low, high):
    found = simlab.evidence("z", n=100, statistic=2, prior={"family": "uniform", "low": low, "high": high})
    assert found.log_bf10 == pytest.approx(2 + np.log(np.sqrt(2 * np.pi) * 0.1 / (high - low)), abs=1e-7)


def test_a_missing_value_costs_its_own_row_alone():
    found = simlab.evidence("t", n=[[20], [30]], mean=[0.5, np.nan, 1], sd=1, margin=0.2)
    clean = simlab.evidence("t", n=[[20], [30]], mean=[0.5, 1], sd=1, margin=0.2)
    for name, values in found.to_dict().items():
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            assert np.isnan(values[:, 1]).all(), name
            assert values[:, ::2] == pytest.approx(getattr(clean, name), nan_ok=True), name
    assert found.frequentist.tolist() == [["reject", None, "reject"]] * 2
    assert found.difference_interval[0][:, ::2] == pytest.approx(clean.difference_interval[0])
    assert found.notes == ["Rows with a missing value have no results: (0, 1), (1, 1)."]


def test_an_invalid_value_is_named_by_its_row():
    with pytest.raises(simlab.InputError, match="row 2: `sd`"):
        simlab.evidence("t", n=20, mean=[np.nan, 1, 1], sd=[1, 1, -1])


@pytest.mark.parametrize("rule", ["posterior", "interval"])
def test_a_margin_that_covers_the_prior_costs_its_own_row_alone(rule):
    keys = {"n": 100, "statistic": 2, "prior": {"family": "uniform", "low": -0.3, "high": 0.3}}
    found = simlab.evidence("z", margin=[0.1, 0.5], bayesian=rule, **keys)
    inside, whole = (np.diff(stats.norm.cdf([-end - 2, end - 2]))[0] for end in (1, 3))
    expected = [np.log((whole - inside) / inside / 2), np.nan]
    assert found.log_bf10_interval == pytest.approx(expected, nan_ok=True)
    assert found.verdicts["interval"].tolist() == ["undecided", None]


def test_with_no_prior_there_is_no_bayesian_side():
    found = simlab.evidence("poisson", n=12.5, count=31, theta0=1.6, alternative="greater")
    assert found.p_value == pytest.approx(stats.poisson.sf(30, 20))
    assert (found.log_bf10, found.posterior_null, found.bayesian) == (None, None, None)
    assert found.to_dict()["verdicts"] == {"p": "reject"}
    assert "give a prior" in repr(found)


def test_a_margin_too_wide_for_the_digits_of_its_posterior_is_refused():
    with pytest.raises(simlab.InputError, match="1e7 standard errors"):
        simlab.evidence("z", n=1e12, mean=100, margin=100)
