import json

import numpy as np
import pytest
from scipy import integrate, stats

import simlab
from tests.support import command, run

TRUTH = {"lambda_": 0.7, "loc": 0.01, "scale": 0.03}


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
        (100_000, 2),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in [(100, 400), (1000, 400), (100_000, 60)]),
    ],
)
def test_intervals_cover_known_parameters(size, histories):
    fits = [simlab.fit(*history(size, seed)) for seed in range(histories)]
    for name, truth in TRUTH.items():
        low, high = np.transpose([getattr(fit, name.rstrip("_") + "_interval") for fit in fits])
        assert stats.binomtest(int(np.sum((low <= truth) & (truth <= high))), histories, 0.95).pvalue > 1e-3
        assert np.median(high - low) < 6 * (1 if name == "lambda_" else 0.07) / np.sqrt(size)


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
