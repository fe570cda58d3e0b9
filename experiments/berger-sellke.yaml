title: How likely is H0 at a given p-value?
model: z
observed: {p: [0.1, 0.05, 0.01, 0.001]}
n: [1, 5, 10, 20, 50, 100, 1000]
replicates: 2e7
seed: 1
