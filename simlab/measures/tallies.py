"""What is counted. A batch's tallies are an array [cell, truth, column]; these name the columns.

They are doubles, which add whole numbers exactly up to 9e15.
"""

import numpy as np

P_EDGES = np.array([0, *(float(f"1e{k}") for k in range(-10, -2)), 0.005, *(np.arange(1, 101) / 100)])
TRUTHS = ("H0", "H1")

VERDICT_PAIRS = slice(0, 9)  # 3 x the frequentist verdict + the Bayesian, each reject, accept, undecided
P_BINS = slice(9, 9 + P_EDGES.size - 1)
(
    STUDIES,  # that gave a result
    FAILURES,
    IN_WINDOW,
    ANY_NULL_REJECTED,
    WRONG_SIGN,
    SHIPPED,
    FALSELY_SHIPPED,
    BAYES_SHIPPED,
    BAYES_FALSELY_SHIPPED,
    REPLICATED,
    IN_CONFLICT,
    REAL_DISCOVERIES,  # rejections of an effect that is not 0
) = range(P_BINS.stop, P_BINS.stop + 12)
# Over real discoveries, with y = |estimate| and d = |effect|: the sums of y, d, yy, yd and dd.
MAGNITUDES = slice(REAL_DISCOVERIES + 1, REAL_DISCOVERIES + 6)
STOPS = MAGNITUDES.stop  # from here on: 3 x the look + the verdict that stopped the study
