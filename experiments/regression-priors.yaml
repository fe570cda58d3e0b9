title: At a fixed p in a regression, which priors turn to H0 as n grows?
model: regression
tested: 3
n: {from: 10, to: 1e6, points: 16, spacing: log}
observed: {p: 0.05}
prior: {family: [jzs, g, hyper-g]}
replicates: 1e6
seed: 1
