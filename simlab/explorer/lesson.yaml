# The lesson on the paradox: the test that it is about, where its sliders stop, and its steps.
# Effects are in standard deviations of one observation. A fair coin's is 0.5, so an effect of 0.1 is 55% heads.
model: z
prior_family: normal
rule_without_margin: p
rule_with_margin: overlap

stops:
  n: [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000, 50000, 100000, 200000, 500000, 1000000,
      2000000, 5000000, 10000000, 20000000, 50000000, &esp_n 104490000, 200000000, 500000000, 1000000000]
  # No stop is at 0.05 itself, where rounding would decide the verdict.
  p_value: [0.00001, 0.0001, &esp_p 0.00030156, 0.001, 0.005, 0.01, &coins_p 0.016395, 0.03, 0.049, 0.1, 0.2, 0.5]
  # Near no effect, a scale of 0.8 has the density of the uniform prior on a coin that the examples use.
  scale: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.8, 2, 5, 10]
  prior_null: [0.1, 0.3, 0.5, 0.7, 0.9]
  margin: [0, 0.001, 0.01, 0.1]

# Keywords of `simlab.evidence`. The steps quote the results by these names.
examples:
  hundred: {model: binomial, n: 100, successes: 62, test: normal}
  coins: {model: binomial, n: 1000000, successes: 498800, test: normal}
  esp: {model: binomial, n: *esp_n, successes: 52263471, test: normal}

steps:
  - title: A hundred flips
    view: &hundred {n: 100, p_value: *coins_p, scale: 0.8, prior_null: 0.5, margin: 0}
    text: >-
      Is a coin fair (H0) or biased (H1)? It shows 62 heads in 100 flips, so p = {hundred.p_value:.3f}. The frequentist
      rejects H0, as p is under 0.05. So does the Bayesian, as H0 is now less likely than not.
    task: Drag n to the right. The p-value stays the same. Does the Bayesian's verdict?
  - title: A million flips
    view: &coins {<<: *hundred, n: 1000000}
    text: >-
      Another coin shows 498,800 heads in a million flips. Again p = {coins.p_value:.3f}, yet H0 now has a probability of
      {coins.posterior_null:.0%}. This is the Jeffreys-Lindley paradox. Such data are rare for a fair coin, but
      {coins.bf01:.0f} times rarer under H1, which spreads its bets over every bias.
    task: Drag n down and up again, and watch the prediction of H1 sink past that of H0.
  - title: The prior matters
    view: {<<: *coins, scale: 0.003}
    text: >-
      The same million flips, but now H1 expects only a tiny bias. It predicts these data better than H0 does, and the
      paradox is gone. The p-value asks about H0 alone. The Bayes factor compares H0 with a rival, so it depends on the rival.
    task: Widen the prior's scale until the Bayesian keeps H0. Then see whether a lower P(H0) undoes that.
  - title: The ESP trials
    view: &esp {<<: *hundred, n: *esp_n, p_value: *esp_p}
    text: >-
      Can thought sway a random machine? A test of extrasensory perception (ESP) scored 52,263,471 hits in 104,490,000 trials:
      {esp.estimate:.3%}, where chance gives 50%. With p = {esp.p_value:.4f}, the frequentist rejects chance. Yet the data are
      {esp.bf01:.0f} times as likely under H0 as under H1, and the Bayesian gives H0 a probability of {esp.posterior_null:.0%}.
    task: How small must the p-value be before this Bayesian rejects H0?
  - title: A margin as remedy
    view: {<<: *esp, margin: 0.001}
    text: >-
      Suppose that no hit rate from 49.95% to 50.05% matters: a margin of 0.001 standard deviations. The frequentist now keeps
      H0 if the 95% confidence interval meets that margin. Here it runs from {esp.interval[0]:.3%} to {esp.interval[1]:.3%}, so
      the two agree. The question is now whether the effect is big enough to matter.
    task: Move the margin back to none, and the paradox returns.
  - title: The margin's price
    view: {<<: *hundred, margin: 0.1}
    text: >-
      Back to 62 heads in 100, with a margin from 45% to 55%. A small study has a wide interval, which meets the margin
      easily. So the frequentist keeps H0 for want of data, and misses more real effects. Keeping H0 does not show that it is true.
    task: Count the real effects that only the Bayesian finds, with the margin and without.
