"""Two groups' means, by Student's test or by Welch's."""

from simlab.models.two_sample_t.model import TwoSampleT

__all__ = ["TwoSampleT"]
