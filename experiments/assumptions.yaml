title: Does dividing p by the chance that the assumptions hold restore the level?
# In one study in five the errors are correlated, so the assumptions hold with probability 0.8.
model: t
n: 100
noise: {family: ar1, rho: [0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8], share: 0.2}
validity: [1, 0.8]
effect: 0.3
replicates: 5e5
seed: 1
