title: What do p-values look like when H0 is false?
# The one-sided p-value of a single N(effect, 1) draw, as in Rolke's notes.
model: z
n: 1
effect: [0, 0.5, 1, 2, 3]
alternative: greater
measures: [power]
replicates: 1e6
seed: 1
