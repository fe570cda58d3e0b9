"""F and chi-square tests on raw data: design matrices fitted by least squares, and multinomial tables."""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Design(NamedTuple):
    """Matrices [row, column]. `kept` has the intercept."""

    kept: np.ndarray
    tested: np.ndarray

    def first(self, rows):
        return Design(self.kept[:rows], self.tested[:rows])


def repeated(block, kept, rows):
    """Copies of a block whose first columns are kept, so that X'X is proportional to the rows after each."""
    matrix = np.resize(block, (rows, block.shape[1]))
    return Design(matrix[:, : kept + 1], matrix[:, kept + 1 :])


def correlated_predictors(rng, tested, kept, block_rows, rows):
    predictors = rng.standard_normal((block_rows, kept + tested)) + rng.standard_normal((block_rows, 1))
    return repeated(np.column_stack([np.ones(block_rows), predictors]), kept, rows)


def equal_groups(groups, n):
    return repeated(np.column_stack([np.ones(groups), np.eye(groups)[:, 1:]]), 0, groups * n)


def residuals(matrix, outcomes):
    return outcomes - matrix @ np.linalg.lstsq(matrix, outcomes, rcond=None)[0]


def outcomes(rng, design, effects):
    """[row, study], each with its Cohen's f in a direction of its own, and kept predictors that matter."""
    signal = design.tested @ rng.standard_normal((design.tested.shape[1], effects.size))
    signal *= effects / np.sqrt(np.mean(residuals(design.kept, signal) ** 2, axis=0))
    nuisance = design.kept @ rng.normal(3, 2, (design.kept.shape[1], effects.size))
    return 1.7 * (signal + nuisance + rng.standard_normal(signal.shape))


def f_test(design, outcomes):
    """The p-value, and log BF10 under the g-prior with g equal to the number of rows."""
    rows, tested = design.tested.shape
    reduced_df = rows - design.kept.shape[1]
    df = reduced_df - tested
    reduced = np.sum(residuals(design.kept, outcomes) ** 2, axis=0)
    full = np.sum(residuals(np.hstack(design), outcomes) ** 2, axis=0)
    p = stats.f.sf((reduced - full) / tested / (full / df), tested, df)
    return p, df / 2 * np.log1p(rows) - reduced_df / 2 * np.log1p(rows * full / reduced)


def cell_shares(row_shares, column_shares, effect):
    """A table [row, column] with these margins, and this Cohen's w."""
    independent = np.outer(row_shares, column_shares)
    scores = [np.arange(len(shares)) for shares in (row_shares, column_shares)]
    trend = np.outer(scores[0] - scores[0] @ row_shares, scores[1] - scores[1] @ column_shares)
    return independent * (1 + effect * trend / np.sqrt(np.sum(independent * trend**2)))


def pearson_test(counts):
    """The same two results for tables [study, row, column], each tested for independence."""
    n = counts[0].sum()
    expected = counts.sum(axis=2, keepdims=True) * counts.sum(axis=1, keepdims=True) / n
    statistic = np.sum((counts - expected) ** 2 / expected, axis=(1, 2))
    df = (counts.shape[1] - 1) * (counts.shape[2] - 1)
    return stats.chi2.sf(statistic, df), n * statistic / (2 * (1 + n)) - df / 2 * np.log1p(n)
