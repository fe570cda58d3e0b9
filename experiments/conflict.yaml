title: How often do the data contradict the prior?
model: z
n: 10
effect: {from: 0, to: 2, step: 0.1}
prior: {family: normal, scale: [0.1, 0.5, 10]}
lambda: 0
assumed_lambda: 0.5
measures: [prior_conflict_rate]
replicates: 2e5
seed: 1
