"""N-best lists: the best paths through a lattice that differ in their words."""

import heapq
from collections.abc import Iterator

import numpy as np

from aar.decoding.lattice import Lattice
from aar.decoding.rescoring import ExpandedLattice
from aar.language.lexicon import END


def nbest_paths(
    expanded: ExpandedLattice, lattice: Lattice, scores: np.ndarray
) -> Iterator[tuple[float, tuple[int, ...]]]:
    """(score, words), best first: an A* search whose heuristic, the backward score, is exact."""
    if not len(scores):
        return
    end = int(expanded.targets[-1])
    arcs = (expanded.sources, expanded.targets, lattice.words[expanded.arcs], scores)
    backward = {end: 0.0}
    outgoing: dict[int, list[tuple[int, int, float]]] = {}
    for source, target, word, score in zip(*(part[::-1].tolist() for part in arcs), strict=True):
        if target in backward:
            backward[source] = max(backward.get(source, -np.inf), score + backward[target])
            outgoing.setdefault(source, []).append((target, word, score))
    queue: list[tuple[float, int, tuple[int, ...], float]] = [(-backward[0], 0, (), 0.0)]
    reached = set()
    while queue:
        _, state, words, total = heapq.heappop(queue)
        if (state, words) in reached:  # only the times differ
            continue
        reached.add((state, words))
        if state == end:
            yield total, words
        for target, word, score in outgoing.get(state, ()):
            longer = words if word == END else (*words, word)
            forward = total + score
            heapq.heappush(queue, (-(forward + backward[target]), target, longer, forward))
