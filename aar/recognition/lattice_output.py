"""What lies beside the best words: a recording's lattices joined in one, and its n-best list."""

import heapq
from collections.abc import Sequence
from itertools import islice

import numpy as np

from aar.language.lexicon import END
from aar.model.model import Model
from aar.recognition.decoder import Decoded
from aar.search.nbest import nbest_paths
from aar.search.rescoring import (
    ExpandedLattice,
    expand_histories,
    expanded_posteriors,
    expanded_scores,
)
from aar.transcript import Alternative, Arc, WordLattice


def join_lattices(parts: Sequence[Decoded], model: Model) -> WordLattice:
    """The clips' lattices in time order. Nodes are split by history, so each arc has one score."""
    times, arcs, weights = [0.0], list[Arc](), model.config.weights
    for part in parts:
        paths, _, posteriors = _expand(part, model)
        if not len(paths.arcs):
            continue
        lattice, first = part.lattice, len(times)
        states, numbers = np.unique([paths.sources, paths.targets], return_inverse=True)
        sources, targets = first + numbers.reshape(2, -1)
        frames = np.zeros(len(states))
        frames[targets - first] = lattice.frames[lattice.targets[paths.arcs]]
        times += (part.start + frames * model.front_end.step).round(3).tolist()
        words = [None if w == END else model.lexicon.words[w] for w in lattice.words[paths.arcs]]
        arcs.append(Arc(first - 1, first, None, 0.0, 0.0, 1.0))
        scores = (part.acoustic[paths.arcs], paths.language, posteriors)
        arcs += map(Arc, sources.tolist(), targets.tolist(), words, *(s.tolist() for s in scores))
    if not arcs:
        times, arcs = [0.0, 0.0], [Arc(0, 1, None, 0.0, 0.0, 1.0)]
    return WordLattice(times, arcs, weights.language, weights.word_penalty)


def alternatives(parts: Sequence[Decoded], model: Model, count: int) -> list[Alternative]:
    """Up to `count` texts, best first. Scores are log probabilities less the best one's."""
    best = [(0.0, list[str]())]
    for part in parts:
        paths, scores, _ = _expand(part, model)
        own: dict[tuple[str, ...], float] = {}
        for score, pieces in islice(nbest_paths(paths, part.lattice, scores), 4 * count):
            own.setdefault(tuple(model.lexicon.decode(np.array(pieces, int))), score)
        joined = ((a + b, [*words, *more]) for a, words in best for more, b in own.items())
        best = heapq.nlargest(count, joined) or best
    return [Alternative(" ".join(words), round(score - best[0][0], 3)) for score, words in best]


def _expand(part: Decoded, model: Model) -> tuple[ExpandedLattice, np.ndarray, np.ndarray]:
    """The steps that lie on a whole path, their log probabilities and their posteriors."""
    weights = model.config.weights
    paths = expand_histories(part.lattice, part.acoustic, model.ngrams, weights)
    scores = expanded_scores(paths, part.lattice, part.acoustic, weights) / weights.language
    posteriors = expanded_posteriors(paths, scores)
    kept = posteriors > 0
    return ExpandedLattice(*(column[kept] for column in paths)), scores[kept], posteriors[kept]
