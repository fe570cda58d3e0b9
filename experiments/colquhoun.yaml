title: What is the false positive risk of a result that is just significant?
# The cells share their draws, so the rejections that a larger alpha adds are the studies in between.
model: two-sample-t
n: 16
effect: 1
lambda: [0.5, 0.9]
alpha: [0.00095, 0.00105, 0.045, 0.05]
measures: [false_discovery_rate]
replicates: 4e7
seed: 1
