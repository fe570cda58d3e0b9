"""Replicates to streams. Even replicates are drawn under H0 and odd ones under H1."""

from collections.abc import Iterator

from simlab.sampling.stream import Stream


def strata(
    key: bytes, start: int, stop: int, chunk: int, replaying: bool = False
) -> Iterator[tuple[int, Stream]]:
    """The truth and the stream of each chunk of replicates from `start` up to `stop`."""
    for truth in (0, 1):
        first, end = (start + 1 - truth) // 2, (stop + 1 - truth) // 2
        for at in range(first, end, chunk):
            yield truth, Stream(key + b"/H%d" % truth, range(at, min(at + chunk, end)), replaying)
