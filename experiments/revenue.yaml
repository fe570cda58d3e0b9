title: From which n can the t tests be trusted on revenue per user, and which alpha restores the level below it?
# The file is simulated: 96% zeros and a long tail. The first group is the 10% who get the change.
model: two-sample-t
test: [student, welch]
ratio: 9
noise: {family: resample, file: revenue-simulated.csv, column: revenue, frequency: users}
effect: 10%
bayesian: none
replicates: 2e5
seed: 1
cases:
  - name: at 5%
    n: [200, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000]
  - name: restored
    n: [200, 1000, 2000, 5000, 10_000]
    calibrate: {solve: alpha, at_most: {type1_error: 0.05}}
