title: What do unequal variances do to Welch's test and to the default Bayes factor?
# The model is in welch.py: run this with --plugin experiments/welch.py, or `make welch`.
model: welch
n: 20
n2: 60
sd_ratio: [0.25, 0.5, 1, 2, 4]
effect: 1
bayesian: bayes-factor
replicates: 1e5
seed: 1
