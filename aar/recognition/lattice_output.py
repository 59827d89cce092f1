"""What lies beside the best words: a recording's lattices joined in one, and its n-best list."""

import heapq
from collections.abc import Sequence
from itertools import islice

import numpy as np

from aar.decoding.nbest import nbest_paths
from aar.decoding.rescoring import (
    ExpandedLattice,
    expand_histories,
    expanded_posteriors,
    expanded_scores,
)
from aar.language.lexicon import END
from aar.model.model import Model
from aar.recognition.decoder import Decoded
from aar.transcript import Alternative, Arc, WordLattice


class Rescored:
    """A chunk's pruned lattice under the full language model: the arcs that lie on a whole path."""

    def __init__(self, decoded: Decoded, model: Model):
        weights, lattice, acoustic = model.config.weights, decoded.lattice, decoded.acoustic
        expanded = expand_histories(lattice, acoustic, model.ngrams, weights)
        log_probs = expanded_scores(expanded, lattice, acoustic, weights) / weights.language
        posteriors = expanded_posteriors(expanded, log_probs)
        kept = posteriors > 0
        self.decoded, self.log_probs, self.posteriors = decoded, log_probs[kept], posteriors[kept]
        self.expanded = ExpandedLattice(*(column[kept] for column in expanded))


def join_lattices(parts: Sequence[Rescored], model: Model) -> WordLattice:
    """The chunks' lattices in time order. Nodes are split by history, so each arc has one score."""
    times, arcs, weights = [0.0], list[Arc](), model.config.weights
    step = model.front_end({}).extractor.step
    for part in (part for part in parts if len(part.expanded.arcs)):
        decoded, expanded, lattice = part.decoded, part.expanded, part.decoded.lattice
        first = len(times)
        nodes, numbers = np.unique([expanded.sources, expanded.targets], return_inverse=True)
        sources, targets = first + numbers.reshape(2, -1)
        frames = np.zeros(len(nodes))
        frames[targets - first] = lattice.frames[lattice.targets[expanded.arcs]]
        times += (decoded.start + frames * step).round(3).tolist()
        words = [None if w == END else model.lexicon.words[w] for w in lattice.words[expanded.arcs]]
        arcs.append(Arc(first - 1, first, None, 0.0, 0.0, 1.0))
        scores = (decoded.acoustic[expanded.arcs], expanded.log_probs, part.posteriors)
        columns = (sources.tolist(), targets.tolist(), words, *(s.tolist() for s in scores))
        arcs += map(Arc, *columns, strict=True)
    if not arcs:
        times, arcs = [0.0, 0.0], [Arc(0, 1, None, 0.0, 0.0, 1.0)]
    return WordLattice(times, arcs, weights.language, weights.word_penalty)


def alternatives(parts: Sequence[Rescored], model: Model, count: int) -> list[Alternative]:
    """Up to `count` texts, best first. Scores are log probabilities less the best one's."""
    best = [(0.0, list[str]())]
    for part in parts:
        paths = nbest_paths(part.expanded, part.decoded.lattice, part.log_probs)
        texts: dict[tuple[str, ...], float] = {}
        for score, subwords in islice(paths, 4 * count):
            texts.setdefault(tuple(model.lexicon.decode(np.array(subwords, int))), score)
        joined = ((a + b, [*words, *more]) for a, words in best for more, b in texts.items())
        best = heapq.nlargest(count, joined) or best
    return [Alternative(" ".join(words), round(score - best[0][0], 3)) for score, words in best]
