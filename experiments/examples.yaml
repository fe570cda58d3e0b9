title: The worked examples, by rejection sampling
model: binomial
cases:
  - {n: 1e6, observed: {successes: 498800}, test: normal}  # a million coin flips
  - {n: 1e6, observed: {successes: 498800}, test: normal, prior: {family: point, loc: 0.4988}}
  - {n: 104490000, observed: {successes: 52263471}, test: normal, window: 300}  # the ESP trials
  - {n: 527135, theta0: 0.2, observed: {successes: 106298}, test: normal}  # particle collisions
  # One letter, then two. A letter reaches 99% of wizards and 1% of others; one child in 1000 is a wizard.
  - &letter {n: 1, theta0: 0.01, prior: {family: point, loc: 0.99}, lambda: 0.999, observed: {successes: 1}}
  - {<<: *letter, n: 2, observed: {successes: 2}}
  - {model: t, n: 27, theta0: 73, observed: {mean: 78.1, sd: 7.1}, alternative: greater}  # a new textbook
replicates: 2e7
seed: 1
