"""A word lattice: made from the search's word ends, and rescored with the weighted streams."""

from typing import NamedTuple

import numpy as np

from aar.decoding.beam import WordEnds
from aar.decoding.scorer import GatheredScores, WeightedScores
from aar.decoding.viterbi import FIELDS, LINK_EXTRA, STATE, add_link, run_viterbi
from aar.decoding.word_hmms import WordHmms
from aar.kernel import as_int, kernel
from aar.language.lexicon import END
from aar.language.ngrams import Ngrams, advance
from aar.ragged import ranges

_MAX_ENDS_PER_FRAME = 4  # on average; bounds the work on speech that fits no word well


class Lattice(NamedTuple):
    """Node 0 is the start and the last node the end. Arcs are sorted by source, word and target.

    An arc is a link (see `viterbi`), so words that end alike at the same frame share a node.
    """

    frames: np.ndarray  # (nodes,) ascending
    last_words: np.ndarray  # (nodes,) the best word that ends there
    sources: np.ndarray  # (arcs,)
    targets: np.ndarray
    words: np.ndarray  # END on the arcs into the last node

    def select(self, arcs: np.ndarray) -> Lattice:
        return self._replace(
            sources=self.sources[arcs], targets=self.targets[arcs], words=self.words[arcs]
        )


def build_lattice(
    ends: WordEnds, hmms: WordHmms, ngrams: Ngrams, lm_weight: float, beam: float
) -> Lattice:
    """Let each word that ends near the best path follow any other that ended where it starts."""
    entries = ends.entries
    in_word = hmms.edge_in_word[hmms.final_class(entries["word"])].astype(np.int64)
    totals = _best_totals(entries, in_word, ngrams, float(lm_weight))
    limit = min(_MAX_ENDS_PER_FRAME * int(entries["frame"][-1]), len(totals) - 1)
    kept = totals >= max(ends.score - beam, -np.partition(-totals, limit)[limit])
    entry = ends.best
    while entry:
        kept[entry] = True
        entry = entries["back"][entry]
    kept[0] = True
    starts = entries["frame"][entries["back"][kept]]
    entries = entries[kept]

    classes = len(hmms.edge_phone)
    finals = hmms.final_class(entries["word"])
    keys = entries["frame"].astype(np.int64) * (classes + 1)
    keys += np.where(entries["word"] == END, classes, finals)
    by_score = np.argsort(-entries["score"], kind="stable")
    _, best, node_by_score = np.unique(keys[by_score], return_index=True, return_inverse=True)
    node = np.empty_like(node_by_score)
    node[by_score] = node_by_score
    frames, last_words = entries["frame"][by_score[best]], entries["word"][by_score[best]]

    first = frames.searchsorted(starts[1:])
    counts = frames.searchsorted(starts[1:], "right") - first
    sources, words = ranges(first, counts), np.repeat(entries["word"][1:], counts)
    ends_inside = hmms.edge_in_word[hmms.final_class(last_words)]
    fits = ends_inside[sources] == hmms.edge_in_word[hmms.initial_class(words)]
    if ends.cut_off:
        fits |= words == END
    arcs = (sources[fits], words[fits], np.repeat(node[1:], counts)[fits])
    shape = (len(frames), len(hmms.word_starts), len(frames))
    sources, words, targets = np.unravel_index(np.unique(np.ravel_multi_index(arcs, shape)), shape)
    parts = (frames, last_words, sources, targets, words)
    return Lattice(*(np.ascontiguousarray(part, np.int64) for part in parts))


def score_arcs(lattice: Lattice, hmms: WordHmms, scores: WeightedScores) -> np.ndarray:
    """Each arc's acoustic score, from its best alignment under the weighted streams."""
    sizes = hmms.word_starts[lattice.words + 1] - hmms.word_starts[lattice.words]
    graph = np.empty((sizes.max() + LINK_EXTRA, FIELDS), np.int32)
    used = _states_in_use(lattice, hmms, graph)
    return _score_arcs(lattice, hmms, graph, scores.gather(np.flatnonzero(used), len(used)))


@kernel
def _best_totals(
    entries: np.ndarray, in_word: np.ndarray, ngrams: Ngrams, lm_weight: float
) -> np.ndarray:
    """For each word end, its forward plus backward score.

    A word may also follow another than the search gave it, if both or neither end `in_word`. It
    then gets no more than its unigram probability: a subword is likely only in its own context,
    and paths that kept that score elsewhere would crowd the true rivals out of the lattice.
    """
    backward = np.full(len(entries), -np.inf)  # the best score from each entry to the end
    after_any = np.full((entries[-1].frame + 1, 2), -np.inf)  # the same, by frame and `in_word`
    totals = np.empty(len(entries))
    for index in range(len(entries) - 1, -1, -1):
        entry = entries[index]
        before = entries[entry.back]
        rest = max(backward[index], after_any[entry.frame, in_word[index]])
        totals[index] = entry.score + (0.0 if entry.word == END else rest)
        onward = totals[index] - before.score
        if onward > -np.inf:
            backward[entry.back] = max(backward[entry.back], onward)
            log_prob = advance(ngrams, as_int(before.history), as_int(entry.word))[0]
            onward -= lm_weight * max(log_prob - ngrams.log_prob[1 + entry.word], 0)
            place = before.frame, in_word[entry.back]
            after_any[place] = max(after_any[place], onward)
    return totals


@kernel
def _states_in_use(lattice: Lattice, hmms: WordHmms, graph: np.ndarray) -> np.ndarray:
    used = np.zeros(len(hmms.self_loop), np.bool_)
    arc = 0
    while arc < len(lattice.words):
        arc, size, _ = _link_arcs(lattice, hmms, graph, arc)
        for node in range(size):
            used[graph[node, STATE]] = True
    return used


@kernel
def _link_arcs(
    lattice: Lattice, hmms: WordHmms, graph: np.ndarray, arc: int
) -> tuple[int, int, int]:
    """Build the link for `arc` and those after it that only end later; say where they stop."""
    source, word = lattice.sources[arc], lattice.words[arc]
    size, other_exit = add_link(hmms, graph, as_int(0), lattice.last_words[source], word)
    while (
        arc < len(lattice.words) and lattice.sources[arc] == source and lattice.words[arc] == word
    ):
        arc += 1
    return arc, size, other_exit


@kernel
def _score_arcs(
    lattice: Lattice, hmms: WordHmms, graph: np.ndarray, gathered: GatheredScores
) -> np.ndarray:
    acoustic = np.empty(len(lattice.words))
    backpointers = np.empty((len(gathered.onsets), len(graph)), np.int8)
    first = as_int(0)
    while first < len(acoustic):
        last, size, other_exit = _link_arcs(lattice, hmms, graph, first)
        start = lattice.frames[lattice.sources[first]]
        span = lattice.frames[lattice.targets[last - 1]] - start
        exits, _ = run_viterbi(hmms, graph[:size], other_exit, gathered, start, backpointers[:span])
        for arc in range(first, last):
            acoustic[arc] = exits[lattice.frames[lattice.targets[arc]] - start - 1]
        first = last
    return acoustic
