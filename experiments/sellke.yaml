title: What share of studies with p between 0.049 and 0.05 have a true null?
model: z
n: 1
observed: {p: 0.0495}
window: 0.0005
prior:
  - {family: normal, scale: [0.5, 1, 1.5, 2, 3, 4, 6, 8]}
  - {family: uniform, low: -1, high: 1}
  - {family: uniform, low: -2, high: 2}
  - {family: uniform, low: -4, high: 4}
  - {family: uniform, low: -8, high: 8}
replicates: 2e7
seed: 1
