title: How much does the rejection sampler vary with a million draws?
model: z
prior: {family: normal, scale: 10}
observed: {mean: 0.75}
window: 0.005
cases:
  - {n: 10, lambda: 0.5}
  - {n: 10, lambda: 0.3}
  - {n: 20, lambda: 0.5}
replicates: 1e6
seed: {from: 1, to: 300, step: 1}
