title: Which alpha makes the t test agree with the default Bayes factor?
model: two-sample-t
n: {from: 10, to: 1e6, points: 11, spacing: log}
effect: prior
calibrate: {solve: alpha, minimize: mismatch_rate}
replicates: 0
