title: Which rule should decide whether a change ships?
# lambda and effect are what `simlab fit experiments/past-tests-simulated.csv` prints.
lambda: 0.8122
effect: {family: normal, loc: 0.00586, scale: 0.0334}
model: two-proportions
baseline: 0.03
n: 1e6
alternative: greater
prior: {family: normal, scale: 0.03}
cases:
  - {name: fixed horizon, decision: frequentist, bayesian: none}
  - {name: daily peeking, decision: frequentist, bayesian: none, looks: {count: 28}}
  - name: spending
    decision: frequentist
    bayesian: none
    looks: {count: 28}
    boundary: spending-obrien-fleming
  - {name: always valid, decision: frequentist, frequentist: always-valid, looks: {count: 28}}
  - {name: chance to beat, decision: bayesian, bayesian: directional, posterior_threshold: 0.05, looks: {count: 28}}
  - {name: risk, decision: bayesian, bayesian: risk, risk_threshold: 0.0001, looks: {count: 28}}
  - {name: Bayes factor, decision: bayesian, bayesian: bayes-factor, bf_threshold: 10, looks: {count: 28}}
stop_when: reject
replicates: 4e5
seed: 1
