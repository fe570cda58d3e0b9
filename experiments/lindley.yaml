title: When do the z test and the posterior disagree?
model: z
n: {from: 10, to: 1e6, points: 6, spacing: log}
lambda: [0.3, 0.5, 0.9]
effect: [0.1, 0.5, prior]
prior: {family: normal, scale: [1, 10]}
replicates: 1e6
seed: 1
