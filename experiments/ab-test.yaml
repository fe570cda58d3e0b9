title: What share of the winners of a daily-peeked A/B test are duds?
# 3% of users convert, and one idea in ten works, with a lift of about 2%.
model: two-proportions
baseline: 0.03
n: [1e5, 1e6, 1e7]
looks: {count: 28}
stop_on: [frequentist, bayesian]
lambda: 0.9
effect: {family: normal, loc: 0.02, scale: 0.01, low: 0}
prior: {family: normal, scale: 0.02}
alternative: greater
bayesian: bayes-factor
bf_threshold: 10
measures: [false_discovery_rate]
replicates: 2e5
seed: 1
