title: Does a margin of indifference end the paradox?
# "No effect" is really a tiny one here. Both schools test a sharp null, or both allow a margin.
model: z
n: {from: 10, to: 1e6, points: 11, spacing: log}
null_effect: {family: uniform, low: -0.005, high: 0.005}
effect: prior
cases:
  - {frequentist: p, bayesian: bayes-factor}
  - {frequentist: overlap, bayesian: interval, margin: 0.05}
  - {frequentist: tost, bayesian: interval, margin: 0.05}
replicates: 1e6
seed: 1
