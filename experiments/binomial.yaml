title: Is the coin fair? The exact test against a uniform prior
model: binomial
n: {from: 100, to: 1e8, points: 7, spacing: log}
effect: [0.0012, 0.02, prior]
replicates: 1e6
seed: 1
