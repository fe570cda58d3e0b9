"""The families of tests, one file each."""

from simlab.models.anova import Anova
from simlab.models.base import Model
from simlab.models.binomial import Binomial
from simlab.models.chi_square import ChiSquare
from simlab.models.correlation import Correlation
from simlab.models.poisson import Poisson
from simlab.models.regression import Regression
from simlab.models.t import TTest
from simlab.models.two_proportions import TwoProportions
from simlab.models.two_sample_t import TwoSampleT
from simlab.models.z import ZTest
from simlab.parts import by_name

MODELS: dict[str, type[Model]] = by_name(
    ZTest, TTest, TwoSampleT, Correlation, Binomial, Poisson, TwoProportions, Regression, Anova, ChiSquare
)
