"""The one-way analysis of variance; theta is Cohen's f and x is F."""

from __future__ import annotations

from dataclasses import dataclass

from simlab.data.record import Summary
from simlab.data.supplied import Supplied
from simlab.distributions.reading import Defaults, TestedTerms
from simlab.keys.declaration import Key, whole
from simlab.keys.reader import Reader
from simlab.models.base import sample_size
from simlab.models.omnibus.f_test import FTest
from simlab.models.omnibus.group_size import read_group_size
from simlab.models.omnibus.model import MAX_DF
from simlab.models.omnibus.published import ONE_WAY_F
from simlab.numerics.arrays import Real

GROUPS = Key("groups", whole(2, MAX_DF), help="how many groups are compared", role="world", solvable=False)


@dataclass(frozen=True, kw_only=True)
class Anova(FTest):
    """Groups of `n` each, with one sd."""

    groups: Real

    name = "anova"
    size_key = sample_size(2)
    size_name = "the size of each group"
    published = ONE_WAY_F
    keys = (GROUPS,)

    def prior_defaults(self) -> Defaults:
        """BayesFactor's "medium" scale, which is that of one group's effect (Rouder and others 2012)."""
        terms = TestedTerms(self.tested_df, self.rows, jzs_scale=0.5, jzs_unit=self.groups**-0.5)
        return Defaults("jzs", terms=terms)

    @classmethod
    def read(cls, reader: Reader) -> Anova:
        groups = reader.number(GROUPS)
        return cls(groups=groups, n=read_group_size(reader, cls.size_key, groups))

    @property
    def tested_df(self) -> Real:
        return self.groups - 1

    @property
    def residual_df(self) -> Real:
        return self.rows - self.groups

    @property
    def rows(self) -> Real:
        return self.groups * self.n

    @classmethod
    def read_data(cls, supplied: Supplied) -> Summary:
        from simlab.data.many_groups import summarise_groups  # it imports pandas

        return summarise_groups(supplied)
