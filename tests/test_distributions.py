import numpy as np
import pytest
from scipy import stats

from simlab.distributions.families import Beta, Cauchy, Gamma, Moment, Normal, StudentT, Uniform
from simlab.numerics.batch import ignore_fp_errors
from simlab.sampling.stream import Stream
from tests.support import assert_counts_fit


class MomentLaw:
    def cdf(self, theta):
        return 0.5 + np.sign(theta - 1) * stats.maxwell.cdf(np.abs(theta - 1) / 2) / 2

    def ppf(self, q):
        return 1 + 2 * np.sign(q - 0.5) * stats.maxwell.ppf(np.abs(2 * q - 1))


LAWS = [
    (Normal(loc=1.0, scale=2.0), stats.norm(1, 2)),
    (Cauchy(loc=1.0, scale=2.0), stats.cauchy(1, 2)),
    (StudentT(loc=1.0, scale=2.0, df=3.0), stats.t(3, 1, 2)),
    (Moment(loc=1.0, scale=2.0), MomentLaw()),
    (Uniform(loc=1.0, scale=2.0), stats.uniform(1, 2)),
    (Beta(a=0.5, b=0.5), stats.beta(0.5, 0.5)),
    (Beta(a=20.0, b=3.0, loc=-1.0, scale=2.0), stats.beta(20, 3, -1, 2)),
    (Gamma(a=0.5, scale=3.0), stats.gamma(0.5, scale=3)),
]


@pytest.mark.parametrize(("ours", "law"), LAWS, ids=lambda value: getattr(value, "family", ""))
@pytest.mark.parametrize("kept", [(0, 1), (0.3, 0.9), (0.01, 0.03), (0.98, 1)], ids=str)
@ignore_fp_errors
def test_tails_integrals_and_draws_follow_scipy(ours, law, kept):
    if kept != (0, 1):
        ours = ours.truncate(*law.ppf(np.array(kept, float)))
    shares = np.r_[1e-4, np.linspace(0.02, 0.98, 25), 1 - 1e-4]
    edges = law.ppf(kept[0] + shares * (kept[1] - kept[0]))
    np.testing.assert_allclose(ours.tails(edges), [shares, 1 - shares], rtol=1e-4)
    integrated = ours.log_expectation(lambda _, theta: 0 * theta, [], high=edges)
    np.testing.assert_allclose(np.exp(integrated), shares, rtol=1e-4)
    np.testing.assert_allclose(np.exp(integrated[1:-1]), shares[1:-1], rtol=1e-8)
    draws = ours.draw(Stream(b"draws", range(200_000)))
    assert_counts_fit(
        np.bincount(np.searchsorted(edges, draws), minlength=28), np.diff(shares, prepend=0, append=1)
    )


@ignore_fp_errors
def test_a_mass_is_right_where_its_tail_underflows():
    assert Normal().log_mass(1000.0, np.inf) == pytest.approx(stats.norm.logsf(1000), rel=1e-12)


@pytest.mark.parametrize(
    ("prior", "name", "width"),
    [
        (Normal(loc=1.0, scale=0.3), "scale", 0.3),
        (Uniform(loc=-1.0, scale=3.0), "half-width", 1.5),
        (Beta(a=3.0, b=5.0, scale=2.0), "sd", stats.beta(3, 5, scale=2).std()),
        (Gamma(a=4.0, scale=0.5), "sd", stats.gamma(4, scale=0.5).std()),
    ],
)
def test_a_prior_widens_around_its_centre(prior, name, width):
    assert (prior.width_name, prior.width) == (name, pytest.approx(width))
    wider = prior.widened(2.0)
    assert wider.centre == pytest.approx(prior.centre)
    # A beta's variance is proportional to 1 / (a + b + 1), and a + b goes from 8 to 2.
    assert wider.width / width == pytest.approx(3**0.5 if prior.family == "beta" else 2)
