title: How many participants does a sequential Bayes factor need?
# A design from the manual of the BFDA package.
model: two-sample-t
n: [100, 300]
looks: {first: 20, every: 10}
stop_on: bayesian
bayesian: bayes-factor
bf_threshold: 10
alternative: greater
effect: 0.5
replicates: 1e6
seed: 1
