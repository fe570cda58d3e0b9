title: How often is H0 true among studies whose mean rounds to 0.75?
# Rolke's rejection sampler: draw studies from the analyst's beliefs, keep those that match the data.
model: z
prior: {family: normal, scale: 10}
observed: {mean: 0.75}
window: 0.005
cases:
  - {n: 10, lambda: 0.5}
  - {n: 10, lambda: 0.3}
  - {n: 20, lambda: 0.5}
replicates: 1e8
seed: 1
