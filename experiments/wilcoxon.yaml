title: On skewed data with five looks, does the t test or Wilcoxon's find a shift more often, and sooner?
# The model is in wilcoxon.py: run this with --plugin experiments/wilcoxon.py, or `make wilcoxon`.
model: skewed
sigma: [0.1, 0.5, 1]  # of the logarithms: nearly normal, skewed, and very skewed
method: [t, wilcoxon]  # the sampler does not name it, so both tests see the same draws
n: 100
effect: 0.3
looks: {count: 5}
boundary: spending-obrien-fleming
decision: frequentist
replicates: 4e4
seed: 1
