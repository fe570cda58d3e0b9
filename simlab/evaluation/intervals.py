"""The fast path: draw the statistic of fixed-size studies, and only count it between edges."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simlab import sampling
from simlab.measures.tallies import Layout
from simlab.numerics.arrays import Floats
from simlab.numerics.batch import ignore_fp_errors
from simlab.protocols.design import Design
from simlab.protocols.simulator import strata
from simlab.rules.partition import Partition

CHUNK = 1 << 18  # long calls, so that threads seldom wait for the GIL between them
NORMAL_CHUNK = 1 << 22  # normals that are counted as they are drawn take no memory
FEW_EDGES = 8


@dataclass(frozen=True)
class IntervalCounter:
    """Neighbouring cells with the same stream are counted on one set of draws."""

    design: Design
    cuts: Partition
    streams: list[bytes]
    layout: Layout

    @ignore_fp_errors
    def count(self, start: int, stop: int) -> Floats:
        """The tallies [cell, truth, column] of the replicates from `start` up to `stop`."""
        size, protocol = len(self.streams), self.design.protocol
        edge_sets = protocol.edge_sets(self.cuts, size)
        half_step = self.design.world.model.step / 2  # a count is compared between whole numbers
        below = self._count_below(np.concatenate(edge_sets, axis=1) - half_step, start, stop)

        in_strata = np.array([(stop + 1) // 2 - (start + 1) // 2, stop // 2 - start // 2], float)
        totals = np.broadcast_to(in_strata[:, None], (size, 2, 1))
        ends = np.cumsum([0, *(edges.shape[1] for edges in edge_sets)])
        masses = [
            np.diff(below[..., first:last], axis=2, prepend=0.0, append=totals)
            for first, last in pairwise(ends)
        ]
        return protocol.tallies_from_masses(self.cuts, masses, self.layout)

    def _count_below(self, edges: Floats, start: int, stop: int) -> Floats:
        """[cell, truth, edge]: how many statistics fall below each edge."""
        below = np.empty((len(edges), 2, edges.shape[1]))
        firsts = [i for i, stream in enumerate(self.streams) if i == 0 or stream != self.streams[i - 1]]
        for first, end in pairwise([*firsts, len(edges)]):
            own = edges[first:end]
            merged = np.sort(own[0]) if end == first + 1 else np.unique(own)
            counts = self._count_between(merged, first, start, stop)
            sampling.tally.count_below(counts, merged, own, below[first:end])
        return below

    def _count_between(self, edges: Floats, cell: int, start: int, stop: int) -> Floats:
        """[truth, interval]: how many of one cell's statistics fall between the sorted edges."""
        tally, world = sampling.tally, self.design.world.take(cell)
        if edges.size > FEW_EDGES:
            add, add_normals = tally.tally, tally.tally_normals
        else:
            add, add_normals = tally.tally_window, tally.tally_normals_window
        thetas = [world.theta(truth) for truth in (0, 1)]
        normals = [world.model.drawn_as_normal(theta) for theta in thetas]
        counts = np.zeros((2, edges.size + 1))
        for truth, stream in strata(self.streams[cell], start, stop, NORMAL_CHUNK if all(normals) else CHUNK):
            if normal := normals[truth]:
                add_normals(stream.normal_run(*normal), edges, counts[truth])
            else:
                add(world.model.checked_draw(stream, thetas[truth], None, False).x, edges, counts[truth])
        return counts
