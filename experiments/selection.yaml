title: What does reporting the best of m studies do to each school?
model: z
n: 50
best_of: [1, 3, 10, 30, 100]
alpha: 0.01
effect: prior
cases:
  - {lambda: 1, assumed_lambda: 0.9, correction: [none, sidak]}
  - {lambda: 0.9}
replicates: 1e5
seed: 1
