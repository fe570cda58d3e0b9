title: What happens to P(H0 | data) as n grows, at a fixed p and at a fixed mean?
model: z
cases:
  - {observed: {statistic: 1.96}, n: {from: 1, to: 1e9, points: 19, spacing: log}}
  - {observed: {mean: 0.1}, n: {from: 1, to: 1e4, points: 17, spacing: log}}
replicates: 1e7
seed: 1
