title: Which Bayes factor keeps the duds among shipped changes at 5%, under daily peeking?
# lambda and effect are what `simlab fit experiments/past-tests-simulated.csv` prints.
lambda: 0.8122
effect: {family: normal, loc: 0.00586, scale: 0.0334}
model: two-proportions
baseline: 0.03
n: 1e6
looks: {count: 28}
stop_on: bayesian
stop_when: reject
alternative: greater
prior: {family: normal, scale: 0.03}
bayesian: bayes-factor
calibrate: {solve: bf_threshold, at_most: {bayes_false_ship_rate: 0.05}}
seed: 1
