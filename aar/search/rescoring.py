"""Apply the full language model to a lattice; find its best path and its arcs' posteriors."""

from typing import NamedTuple

import numpy as np

from aar.config import Weights
from aar.kernel import kernel
from aar.language.lexicon import END, START
from aar.language.ngrams import Ngrams, advance
from aar.search.lattice import Lattice

_HISTORIES = 8  # kept at each lattice node


class ExpandedLattice(NamedTuple):
    """A lattice whose nodes are split by word history. Steps are in topological order."""

    sources: np.ndarray  # (steps,) state 0 is the start, and the highest state the end
    targets: np.ndarray
    arcs: np.ndarray  # the lattice arc that each step takes
    language: np.ndarray  # its word's log probability


def expand_histories(
    lattice: Lattice, acoustic: np.ndarray, ngrams: Ngrams, weights: Weights
) -> ExpandedLattice:
    """Split each node by its best few histories, as ranked with these scores and weights."""
    incoming = np.argsort(lattice.targets, kind="stable")
    limits = lattice.targets[incoming].searchsorted(np.arange(len(lattice.frames) + 1))
    own = acoustic - weights.word_penalty * (lattice.words != END)
    return ExpandedLattice(
        *_expand(lattice, incoming, limits, own, ngrams, float(weights.language))
    )


def expanded_scores(
    paths: ExpandedLattice, lattice: Lattice, acoustic: np.ndarray, weights: Weights
) -> np.ndarray:
    penalties = weights.word_penalty * (lattice.words[paths.arcs] != END)
    return acoustic[paths.arcs] + weights.language * paths.language - penalties


def best_arcs(paths: ExpandedLattice, scores: np.ndarray) -> np.ndarray:
    """The lattice arcs of the best path, less the one that ends the sentence."""
    return paths.arcs[_best_steps(paths.sources, paths.targets, scores)][:0:-1]


def arc_posteriors(paths: ExpandedLattice, scores: np.ndarray, arcs: int) -> np.ndarray:
    """The probability that the path takes each lattice arc; `scores` are log probabilities."""
    return np.bincount(paths.arcs, expanded_posteriors(paths, scores), arcs)


def expanded_posteriors(paths: ExpandedLattice, scores: np.ndarray) -> np.ndarray:
    end = int(paths.targets.max(initial=0))
    forward = _sum_paths(paths.sources, paths.targets, scores, 0, end)
    targets, sources, reverse = (a[::-1].copy() for a in (paths.targets, paths.sources, scores))
    backward = _sum_paths(targets, sources, reverse, end, end)
    through = forward[paths.sources] + scores + backward[paths.targets] - forward[end]
    return np.exp(through)


@kernel
def _expand(
    lattice: Lattice,
    incoming: np.ndarray,
    limits: np.ndarray,
    own: np.ndarray,
    ngrams: Ngrams,
    language_weight: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    nodes, room = len(lattice.frames), _HISTORIES * len(incoming)
    history = np.full(nodes * _HISTORIES, -1, np.int64)  # by state: node × _HISTORIES + slot
    best = np.full(nodes * _HISTORIES, -np.inf)
    history[0], best[0] = 1 + START, 0
    sources, targets, arcs = (
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
    )
    language = np.empty(room)
    count = 0
    for node in range(1, nodes):
        slots, first = range(node * _HISTORIES, (node + 1) * _HISTORIES), count
        for arc in incoming[limits[node] : limits[node + 1]]:
            for source in range(
                lattice.sources[arc] * _HISTORIES, (lattice.sources[arc] + 1) * _HISTORIES
            ):
                if best[source] + own[arc] == -np.inf:
                    break
                log_prob, after = advance(ngrams, history[source], lattice.words[arc])
                after = 0 if node == nodes - 1 else after
                sources[count], targets[count], arcs[count], language[count] = (
                    source,
                    after,
                    arc,
                    log_prob,
                )
                count += 1
                chosen = node * _HISTORIES  # the slot with this history, or else the worst
                for slot in slots:
                    if history[slot] == after:
                        chosen = slot
                        break
                    chosen = slot if best[slot] < best[chosen] else chosen
                score = best[source] + own[arc] + language_weight * log_prob
                if score > best[chosen]:
                    history[chosen], best[chosen] = after, score
        last, count = count, first
        for step in range(first, last):  # keep the steps whose history won a slot
            for slot in slots:
                if history[slot] == targets[step]:
                    sources[count], arcs[count], language[count] = (
                        sources[step],
                        arcs[step],
                        language[step],
                    )
                    targets[count] = slot
                    count += 1
                    break
    if history[(nodes - 1) * _HISTORIES] < 0:  # no path reaches the end
        count = 0
    return sources[:count], targets[:count], arcs[:count], language[:count]


@kernel
def _best_steps(sources: np.ndarray, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The best path's steps, last first."""
    state = targets[-1] if len(targets) else 0
    best, came_by = np.full(state + 1, -np.inf), np.full(state + 1, -1, np.int64)
    best[0] = 0
    for step in range(len(scores)):
        if best[sources[step]] + scores[step] > best[targets[step]]:
            best[targets[step]], came_by[targets[step]] = best[sources[step]] + scores[step], step
    steps, count = np.empty(len(scores), np.int64), 0
    while came_by[state] >= 0:
        steps[count] = came_by[state]
        state, count = sources[came_by[state]], count + 1
    return steps[:count]


@kernel
def _sum_paths(
    sources: np.ndarray, targets: np.ndarray, scores: np.ndarray, start: int, highest: int
) -> np.ndarray:
    totals = np.full(highest + 1, -np.inf)
    totals[start] = 0
    for step in range(len(scores)):
        totals[targets[step]] = np.logaddexp(
            totals[targets[step]], totals[sources[step]] + scores[step]
        )
    return totals
