title: How extreme are given data under the prior?
# alpha is the p-value of the data, so `power` is the chance of data as extreme under the effect's prior.
cases:
  - {model: z, n: 10, alpha: {sigma: 2.371708245}, prior: {scale: [0.1, 10]}, effect: prior}  # a mean of 0.75
  - model: binomial  # 12 successes in 20 trials, against a beta(2, 8) proportion
    n: 20
    alternative: greater
    alpha: 0.26
    effect: {family: beta, a: 2, b: 8, low: -0.5, high: 0.5}
measures: [power]
replicates: 1e6
seed: 1
