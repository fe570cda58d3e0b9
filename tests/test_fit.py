import json

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import simlab
from tests.support import DATA, command, run

TRUTH = {"lambda_": 0.7, "loc": 0.01, "scale": 0.03}
DROP = stats.chi2.isf(0.05, 1) / 2


def history(size, seed, scale=0.03, df=np.inf):
    rng = np.random.default_rng(seed)
    errors = rng.uniform(0.005, 0.02, size)
    effects = (rng.random(size) > 0.7) * stats.t.rvs(
        min(df, 1e9), scale / 3, scale, size=size, random_state=rng
    )
    return rng.normal(effects, errors), errors


@pytest.mark.parametrize(
    ("size", "histories"),
    [
        (100, 40),
        (2000, 25),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in [(100, 400), (1000, 400), (100_000, 60)]),
    ],
)
def test_intervals_cover_known_parameters(size, histories):
    fits = [simlab.fit(*history(size, seed)) for seed in range(histories)]
    for name, truth in TRUTH.items():
        low, high = np.transpose([getattr(fit, name.rstrip("_") + "_interval") for fit in fits])
        assert stats.binomtest(int(np.sum((low <= truth) & (truth <= high))), histories, 0.95).pvalue > 1e-3
        assert np.median(high - low) < 6 * (1 if name == "lambda_" else 0.07) / np.sqrt(size)


def log_likelihood_ratio(estimates, errors, lambda_, loc, scale):
    """From the definition. Parameters that are arrays need a last axis of length 1."""
    null = stats.norm.logpdf(estimates, 0, errors)
    log_bf10 = stats.norm.logpdf(estimates, loc, np.hypot(errors, scale)) - null
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log(lambda_), np.log1p(-lambda_) + log_bf10).sum(axis=-1)


def small_history(seed):
    """Often with weak or few effects, and with very unequal errors, where the likelihood has many peaks."""
    rng = np.random.default_rng(seed)
    size, scale = rng.choice([10, 20, 50]), rng.choice([0.5, 1.2, 3, 10])
    errors = rng.uniform(0.5, 2, size) if seed % 3 else rng.lognormal(0, 1, size)
    real = rng.random(size) > rng.choice([0.3, 0.7, 0.9])
    return rng.normal(real * rng.normal(scale * rng.choice([0, 0.3, 2]), scale, size), errors), errors


def assert_agrees_with_a_grid(estimates, errors, centred):
    found = simlab.fit(estimates, errors, centred=centred)
    top, best = found.log_likelihood_ratio, [found.lambda_, found.loc, found.scale]
    assert log_likelihood_ratio(estimates, errors, *best) == pytest.approx(top, abs=1e-6)

    reach = np.abs(estimates).max() + 5
    lambdas = np.r_[np.linspace(0, 0.9, 13), 1 - np.geomspace(0.07, 0.002, 7)]
    locs = np.r_[0.3 * np.sinh(np.linspace(-1, 1, 41) * np.arcsinh(reach / 0.3)), estimates]
    axes = lambdas, np.zeros(1) if centred else locs, np.r_[0, np.geomspace(0.1, 5 * reach, 20)]
    grid = np.meshgrid(*axes, indexing="ij", sparse=True)
    heights = log_likelihood_ratio(estimates, errors, *(values[..., None] for values in grid))
    assert heights.max() < top + 0.01
    intervals = found.lambda_interval, found.loc_interval, found.scale_interval
    for values, (low, high) in zip(grid, intervals, strict=True):
        assert not np.any((heights > top - DROP + 0.02) & ((values < low) | (values > high)))


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 150), marks=pytest.mark.slow)])
@pytest.mark.parametrize("centred", [False, True])
def test_no_point_of_a_grid_beats_the_maximum_or_is_wrongly_outside_an_interval(seeds, centred):
    for seed in seeds:
        assert_agrees_with_a_grid(*small_history(seed), centred)


@pytest.mark.parametrize("size", [200, 10_000])
def test_the_profile_likelihood_has_fallen_by_the_right_amount_at_each_end(size):
    estimates, errors = history(size, 4)
    found = simlab.fit(estimates, errors)
    best = np.array([found.lambda_, found.loc, found.scale])
    for which, ends in enumerate([found.lambda_interval, found.loc_interval, found.scale_interval]):
        for end in ends:
            lowest = optimize.minimize(
                lambda others, which=which, end=end: (
                    -log_likelihood_ratio(estimates, errors, *np.insert(others, which, end))
                ),
                np.delete(best, which),
                method="Nelder-Mead",
                options={"xatol": 1e-3, "fatol": 1e-3},
            )
            assert found.log_likelihood_ratio + lowest.fun == pytest.approx(DROP, abs=0.01)


def test_a_peak_with_no_spread_does_not_hide_the_many_small_effects_that_fit_as_well():
    found = simlab.fit(DATA / "fit-weak.csv")
    assert found.lambda_interval == pytest.approx((0, 0.986), abs=1e-3)
    assert not found.identified
    assert "cannot tell" in str(found)


def test_the_maximum_is_found_at_the_far_end_of_a_gentle_ridge():
    """The ridge has a lower peak, of 1.43, at lambda = 0.57; a fine grid finds 1.518 at lambda = 0."""
    found = simlab.fit(*small_history(8), family="cauchy")
    assert found.lambda_ == pytest.approx(0, abs=0.01)
    assert found.log_likelihood_ratio == pytest.approx(1.52, abs=0.02)


def test_centred_holds_the_effects_around_zero():
    estimates, errors = history(1000, 5)
    free, centred = simlab.fit(estimates, errors), simlab.fit(estimates, errors, centred=True)
    assert free.loc_interval[0] > 0
    assert (centred.loc, *centred.loc_interval) == (0, 0, 0)
    assert centred.log_likelihood_ratio < free.log_likelihood_ratio - DROP


def test_the_student_t_likelihood_is_the_integral_over_effects():
    estimates, errors = history(60, 1, df=3)
    found = simlab.fit(estimates, errors, family="student-t")
    theta = np.linspace(-3, 3, 30001)[:, None]
    real = integrate.trapezoid(
        stats.norm.pdf(estimates, theta, errors) * stats.t.pdf(theta, 3, found.loc, found.scale),
        theta,
        axis=0,
    )
    expected = np.log(found.lambda_ + (1 - found.lambda_) * real / stats.norm.pdf(estimates, 0, errors)).sum()
    assert found.log_likelihood_ratio == pytest.approx(expected, abs=1e-3)


def test_heavy_tails_are_pointed_out():
    assert "student-t" in simlab.fit(*history(3000, 1, df=2)).notes[-1]
    assert not simlab.fit(*history(3000, 1)).notes


@pytest.mark.parametrize("scale", [1e-9, 0.012])
def test_it_says_when_lambda_and_the_effects_cannot_be_told_apart(scale):
    found = simlab.fit(*history(300, 1, scale))
    assert not found.identified
    assert "cannot tell" in str(found)


def test_the_commands_output_can_be_pasted_into_an_experiment(tmp_path):
    estimates, errors = history(500, 2)
    rows = [
        f"test {i};{y:.6f};{se:.6f}".replace(".", ",")
        for i, (y, se) in enumerate(zip(estimates, errors, strict=True))
    ]
    (tmp_path / "past.csv").write_text(
        "\n".join(["Our tests", "Name;Estimate;Std. Error", *rows, "lost;;0,01"])
    )
    printed = command("fit", tmp_path / "past.csv").stdout
    assert "left out for a missing value: 1." in printed
    (tmp_path / "next.yaml").write_text(f"model: z\nn: 100\nreplicates: 0\n{printed}")
    found = json.loads(command("fit", tmp_path / "past.csv", "--json").stdout)
    assert found["lambda"] == pytest.approx(simlab.fit(estimates, errors).lambda_, abs=1e-3)
    pasted = simlab.run(tmp_path / "next.yaml").summary.power_exact[0]
    assert pasted == pytest.approx(
        run(model="z", n=100, effect=found["effect"], replicates=0).summary.power_exact[0], rel=0.01
    )


def test_bad_histories_are_named():
    with pytest.raises(simlab.InputError, match="experiment 3: a standard error must be positive"):
        simlab.fit(np.ones(20), np.arange(20) != 3)
    with pytest.raises(simlab.InputError, match="not 3"):
        simlab.fit([1, 2, 3], [1, 1, 1])


def test_winners_alone_and_ratios_are_pointed_out():
    estimates, errors = history(600, 3)
    won = estimates > 2 * errors
    assert "only winners" in simlab.fit(estimates[won], errors[won]).notes[0]
    assert "like ratios" in simlab.fit(np.exp(estimates), errors).notes[0]
