"""The best few paths through a lattice that differ in their words."""

import heapq
from collections.abc import Iterator

import numpy as np

from aar.language.lexicon import END
from aar.search.lattice import Lattice
from aar.search.rescoring import ExpandedLattice


def nbest_paths(
    paths: ExpandedLattice, lattice: Lattice, scores: np.ndarray
) -> Iterator[tuple[float, tuple[int, ...]]]:
    """(score, words), best first: an A* search whose estimate of the rest is exact."""
    if not len(scores):
        return
    end = int(paths.targets[-1])
    steps = (paths.sources, paths.targets, lattice.words[paths.arcs], scores)
    rest, onward = {end: 0.0}, dict[int, list[tuple[int, int, float]]]()
    for source, target, word, score in zip(*(part[::-1].tolist() for part in steps), strict=True):
        if target in rest:
            rest[source] = max(rest.get(source, -np.inf), score + rest[target])
            onward.setdefault(source, []).append((target, word, score))
    waiting: list[tuple[float, int, tuple[int, ...], float]] = [(-rest[0], 0, (), 0.0)]
    reached = set()
    while waiting:
        _, state, words, total = heapq.heappop(waiting)
        if (state, words) in reached:  # only the times differ
            continue
        reached.add((state, words))
        if state == end:
            yield total, words
        for target, word, score in onward.get(state, ()):
            longer = words if word == END else (*words, word)
            heapq.heappush(
                waiting, (-(total + score + rest[target]), target, longer, total + score)
            )
