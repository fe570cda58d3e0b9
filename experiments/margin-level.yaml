title: What level does a margin imply as n grows?
# A fair coin has sd 0.5. With alpha near 1 the interval shrinks to the estimate, so `overlap`
# rejects just when the estimate leaves the margin. The last n is that of the ESP trials.
model: z
sigma: 0.5
n: [{from: 1e4, to: 6.31e7, points: 20, spacing: log}, 104490000]
margin: [0.0005, 0.001]
frequentist: overlap
alpha: 0.999999999
effect: prior
measures: [type1_error]
replicates: 0
