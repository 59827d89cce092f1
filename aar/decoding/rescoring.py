"""Apply the full language model to a lattice; find its best path and its arcs' posteriors."""

from typing import NamedTuple

import numpy as np

from aar.config import Weights
from aar.decoding.lattice import Lattice
from aar.kernel import kernel
from aar.language.lexicon import END, START
from aar.language.ngrams import Ngrams, advance

_HISTORIES = 8  # kept at each lattice node


class ExpandedLattice(NamedTuple):
    """A lattice whose nodes are split into states by word history, in topological order."""

    sources: np.ndarray  # (expanded arcs,) state 0 is the start, and the highest state the end
    targets: np.ndarray
    arcs: np.ndarray  # the lattice arc that each one copies
    log_probs: np.ndarray  # its word's log probability


def expand_histories(
    lattice: Lattice, acoustic: np.ndarray, ngrams: Ngrams, weights: Weights
) -> ExpandedLattice:
    """Split each node by its best few histories, as ranked with these scores and weights."""
    incoming = np.argsort(lattice.targets, kind="stable")
    limits = lattice.targets[incoming].searchsorted(np.arange(len(lattice.frames) + 1))
    arc_scores = acoustic - np.where(lattice.words == END, 0, weights.word_penalty)
    lm_weight = float(weights.language)
    return ExpandedLattice(*_expand(lattice, incoming, limits, arc_scores, ngrams, lm_weight))


def expanded_scores(
    expanded: ExpandedLattice, lattice: Lattice, acoustic: np.ndarray, weights: Weights
) -> np.ndarray:
    penalties = np.where(lattice.words[expanded.arcs] == END, 0, weights.word_penalty)
    return acoustic[expanded.arcs] + weights.language * expanded.log_probs - penalties


def best_arcs(expanded: ExpandedLattice, scores: np.ndarray) -> np.ndarray:
    """The lattice arcs of the best path, less the one that ends the sentence."""
    return expanded.arcs[_best_path(expanded.sources, expanded.targets, scores)][:0:-1]


def arc_posteriors(expanded: ExpandedLattice, scores: np.ndarray, arcs: int) -> np.ndarray:
    """The probability that the path takes each lattice arc; `scores` are log probabilities."""
    return np.bincount(expanded.arcs, expanded_posteriors(expanded, scores), arcs)


def expanded_posteriors(expanded: ExpandedLattice, scores: np.ndarray) -> np.ndarray:
    sources, targets = expanded.sources, expanded.targets
    end = int(targets.max(initial=0))
    forward = _sum_paths(sources, targets, scores, 0, end)
    backward = _sum_paths(targets[::-1].copy(), sources[::-1].copy(), scores[::-1].copy(), end, end)
    return np.exp(forward[sources] + scores + backward[targets] - forward[end])


@kernel
def _expand(
    lattice: Lattice,
    incoming: np.ndarray,
    limits: np.ndarray,
    arc_scores: np.ndarray,
    ngrams: Ngrams,
    lm_weight: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    nodes, capacity = len(lattice.frames), _HISTORIES * len(incoming)
    history = np.full(nodes * _HISTORIES, -1, np.int64)  # by state: node × _HISTORIES + slot
    best = np.full(nodes * _HISTORIES, -np.inf)
    history[0], best[0] = 1 + START, 0
    sources, targets, arcs = np.empty((3, capacity), np.int64)
    log_probs = np.empty(capacity)
    count = 0
    for node in range(1, nodes):
        slots, first = range(node * _HISTORIES, (node + 1) * _HISTORIES), count
        for arc in incoming[limits[node] : limits[node + 1]]:
            first_source = lattice.sources[arc] * _HISTORIES
            for source in range(first_source, first_source + _HISTORIES):
                if best[source] + arc_scores[arc] == -np.inf:
                    break
                log_prob, after = advance(ngrams, history[source], lattice.words[arc])
                after = 0 if node == nodes - 1 else after
                sources[count], targets[count] = source, after
                arcs[count], log_probs[count] = arc, log_prob
                count += 1
                chosen = node * _HISTORIES  # the slot with this history, or else the worst
                for slot in slots:
                    if history[slot] == after:
                        chosen = slot
                        break
                    chosen = slot if best[slot] < best[chosen] else chosen
                score = best[source] + arc_scores[arc] + lm_weight * log_prob
                if score > best[chosen]:
                    history[chosen], best[chosen] = after, score
        last, count = count, first
        for index in range(first, last):  # keep the arcs whose history won a slot
            for slot in slots:
                if history[slot] == targets[index]:
                    sources[count], targets[count] = sources[index], slot
                    arcs[count], log_probs[count] = arcs[index], log_probs[index]
                    count += 1
                    break
    if history[(nodes - 1) * _HISTORIES] < 0:  # no path reaches the end
        count = 0
    return sources[:count], targets[:count], arcs[:count], log_probs[:count]


@kernel
def _best_path(sources: np.ndarray, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The best path's expanded arcs, last first."""
    state = targets[-1] if len(targets) else 0
    best, backpointers = np.full(state + 1, -np.inf), np.full(state + 1, -1, np.int64)
    best[0] = 0
    for arc in range(len(scores)):
        score = best[sources[arc]] + scores[arc]
        if score > best[targets[arc]]:
            best[targets[arc]], backpointers[targets[arc]] = score, arc
    path, count = np.empty(len(scores), np.int64), 0
    while backpointers[state] >= 0:
        path[count] = backpointers[state]
        state = sources[path[count]]
        count += 1
    return path[:count]


@kernel
def _sum_paths(
    sources: np.ndarray, targets: np.ndarray, scores: np.ndarray, start: int, highest: int
) -> np.ndarray:
    totals = np.full(highest + 1, -np.inf)
    totals[start] = 0
    for arc in range(len(scores)):
        score = totals[sources[arc]] + scores[arc]
        totals[targets[arc]] = np.logaddexp(totals[targets[arc]], score)
    return totals
