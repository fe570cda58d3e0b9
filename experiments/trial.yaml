title: Which design needs fewest patients, at a type I error of 2.5% and 90% power?
# n is the size of each arm. The outcome has an sd of 1, so a difference of two patients has sqrt(2).
model: z
sigma: 1.41421356
effect: 0.3
alternative: greater
cases:
  - name: fixed size
    decision: frequentist
    alpha: 0.025
    bayesian: none
    calibrate: {solve: n, at_least: {power: 0.9}}
  - name: spending
    decision: frequentist
    bayesian: none
    looks: {count: 4}
    boundary: spending-obrien-fleming
    futility: {beta: 0.1}
    calibrate: {solve: [alpha, n], at_most: {type1_error: 0.025}, at_least: {power: 0.9}}
  - name: Bayes factor
    decision: bayesian
    bayesian: bayes-factor
    prior: {family: normal, scale: 0.3}
    bf01_threshold: 3
    looks: {count: 4}
    calibrate: {solve: [bf_threshold, n], at_most: {bayes_type1_error: 0.025}, at_least: {bayes_power: 0.9}}
replicates: 1e5
seed: 1
