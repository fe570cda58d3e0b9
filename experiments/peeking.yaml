title: How often does peeking at p reject a true null?
# Armitage, McPherson and Rowe's repeated significance tests.
model: z
n: 3000
looks: {count: [1, 2, 3, 4, 5, 10, 20, 25, 50, 100, 200, 500, 1000]}
stop_on: frequentist
effect: 0.1
replicates: 2e5
seed: 1
