"""The fast path: draw the statistic of fixed-size studies, and count it between cut points."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simlab.decisions.partition import Partition
from simlab.numerics.batch import Real, quietly
from simlab.protocols import intervals
from simlab.protocols.design import Design
from simlab.protocols.strata import strata
from simlab.sampling import tally

CHUNK = 1 << 18  # long calls, so that threads seldom wait for the GIL between them
FEW_EDGES = 8


@dataclass(frozen=True)
class FixedCounter:
    """Neighbouring cells with the same stream are counted on one set of draws."""

    design: Design
    cuts: Partition
    streams: list[bytes]

    @quietly
    def count(self, start: int, stop: int) -> Real:
        size = len(self.streams)
        if self.design.observed:
            edges = intervals.window_edges(self.design, size)
        else:
            edges = intervals.verdict_edges(self.cuts)
            if self.cuts.p_bins is not None:
                edges = np.concatenate([edges, self.cuts.p_bins], axis=1)
        below = self._count_below(edges - self.design.world.model.step / 2, start, stop)
        totals = np.array([(stop + 1) // 2 - (start + 1) // 2, stop // 2 - start // 2], float)

        def between(part: Real) -> Real:
            return np.diff(part, axis=2, prepend=0.0, append=np.broadcast_to(totals[:, None], (size, 2, 1)))

        if self.design.observed:
            return intervals.from_window(between(below))
        by_bin = None if self.cuts.p_bins is None else between(below[..., 8:])
        return intervals.from_intervals(self.cuts, between(below[..., :8]), by_bin)

    def _count_below(self, edges: Real, start: int, stop: int) -> Real:
        """[cell, truth, edge]: how many statistics fall below each edge."""
        below = np.empty((len(edges), 2, edges.shape[1]))
        firsts = [i for i, stream in enumerate(self.streams) if i == 0 or stream != self.streams[i - 1]]
        for first, end in pairwise([*firsts, len(edges)]):
            world, own = self.design.world.take(first), edges[first:end]
            merged = np.sort(own[0]) if end == first + 1 else np.unique(own)
            add = tally.tally if merged.size > FEW_EDGES else tally.tally_window
            counts = np.zeros((2, merged.size + 1))
            for truth, stream in strata(self.streams[first], start, stop, CHUNK):
                x = world.model.draw(stream, world.effect if truth else world.null, None, False)[0]
                add(x, merged, counts[truth])
            tally.count_below(counts, merged, own, below[first:end])
        return below
