"""Find a sequence of phones in lattices by weighted edit distance, and score it again by CTC.

A query is CTC's labels: its phones, with a word boundary before, between and after its words.
Costs are in nats, but `_packed` inside the lattice match.
"""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.keywords.shard import CTC_STEP, Shard
from aar.language.lexicon import Lexicon
from aar.neural.ctc import BLANK

_TONE, _ALIKE, _UNLIKE = 1.5, 4.0, 6.0  # for another mark, another phone of the kind, any other
_GAP, _BOUNDARY = 4.0, 3.0  # for a phone too many or too few; the same for a word boundary
_LATTICE_WEIGHT = 0.5  # of a path's negative log posterior
_CTC_MARGIN = 6  # outputs beside a match, where CTC may have put its labels
# A cost and the node where its match starts share one integer, so that `min` needs no branch.
_NAT_STEP, _NODE_BITS, _NONE = 2**-10, 32, 2**61


class EditCosts(NamedTuple):
    substitutions: np.ndarray  # (labels, labels)
    gaps: np.ndarray  # (labels,)

    @classmethod
    def of(cls, lexicon: Lexicon) -> EditCosts:
        bases, vowels = lexicon.bases_and_marks[0], lexicon.vowels
        costs = np.where(vowels[:, None] == vowels, _ALIKE, _UNLIKE)
        costs = np.where(bases[:, None] == bases, _TONE, costs)
        costs = np.pad(costs, (0, 1), constant_values=_GAP + _BOUNDARY)
        np.fill_diagonal(costs, 0)
        gaps = np.append(np.full(len(vowels), _GAP), _BOUNDARY)
        return cls(_packed(costs), _packed(gaps))


class Matches(NamedTuple):
    starts: np.ndarray  # nodes
    ends: np.ndarray
    costs: np.ndarray


class Matcher:
    """For one shard."""

    def __init__(self, shard: Shard, word_labels: tuple[np.ndarray, np.ndarray], costs: EditCosts):
        self._shard, self._word_labels, self._costs = shard, word_labels, costs
        posteriors, nodes = shard.posteriors.clip(1e-9), len(shard.times)
        leaving = np.bincount(shard.sources, posteriors, nodes).clip(1e-9)
        self._entry = _packed(-_LATTICE_WEIGHT * np.log(leaving.clip(max=1)))
        self._onward = _packed(-_LATTICE_WEIGHT * np.log(posteriors / leaving[shard.sources]))

    def matches(self, query: np.ndarray, most_cost: float) -> Matches:
        """The best one that ends in each arc."""
        shard = self._shard
        best = _match(
            query, shard.sources, shard.targets, shard.words, self._entry, self._onward,
            *self._word_labels, *self._costs,
        )  # fmt: skip
        arcs = np.flatnonzero(best <= _packed(np.array(most_cost)))
        costs, starts = np.divmod(best[arcs], 1 << _NODE_BITS)
        return Matches(starts, shard.targets[arcs], costs * _NAT_STEP)

    def ctc_costs(self, query: np.ndarray, matches: Matches) -> np.ndarray | None:
        """What the best path with the query loses to the best of all, around each match."""
        shard = self._shard
        if shard.ctc.shape[1] != len(self._costs.gaps):
            return None
        firsts = (shard.rows[matches.starts] - _CTC_MARGIN).clip(0, len(shard.ctc))
        lasts = (shard.rows[matches.ends] + _CTC_MARGIN).clip(0, len(shard.ctc))
        return CTC_STEP * _ctc_costs(query[1:], shard.ctc, firsts, lasts)


def _packed(nats: np.ndarray) -> np.ndarray:
    return np.rint(nats / _NAT_STEP).astype(np.int64) << _NODE_BITS


@kernel
def _match(
    query: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    words: np.ndarray,
    entry: np.ndarray,
    onward: np.ndarray,
    label_starts: np.ndarray,
    labels: np.ndarray,
    substitutions: np.ndarray,
    gaps: np.ndarray,
) -> np.ndarray:
    """(arcs,) the least cost of a match that ends in each, plus the node before its first arc.

    A column has that for each prefix of the query. A match may start at any label. It has its
    opening boundary for nothing where a word has just ended, or the chunk starts.
    """
    size, boundary = len(query), len(gaps) - 1
    missing = gaps[query]
    skipped = np.cumsum(missing) - missing[0]  # the cost of starting at each place of the query
    by_label = np.ascontiguousarray(substitutions[query].T)
    at_node, starts_word = np.full((len(entry), size), _NONE), np.ones(len(entry), np.bool_)
    column, best = np.empty(size, np.int64), np.full(len(words), _NONE)
    for arc in range(len(words)):
        source, target = sources[arc], targets[arc]
        for place in range(size):
            column[place] = at_node[source, place] + onward[arc]
        is_after_word = starts_word[source]
        for index in range(label_starts[words[arc]], label_starts[words[arc] + 1]):
            label = labels[index]
            fresh = source + entry[source] + onward[arc] + (0 if is_after_word else gaps[boundary])
            diagonal = min(column[0], fresh)
            column[0] = cost = diagonal + gaps[label]
            for place in range(1, size):
                before = min(column[place], fresh + skipped[place])
                cost = min(cost + missing[place], diagonal + by_label[label, place])
                column[place] = cost = min(cost, before + gaps[label])
                diagonal = before
            best[arc] = min(best[arc], cost)
            is_after_word = label == boundary
        starts_word[target] = is_after_word
        for place in range(size):
            at_node[target, place] = min(at_node[target, place], column[place])
    return best


@kernel
def _ctc_costs(
    labels: np.ndarray, ctc: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> np.ndarray:
    """Viterbi through the labels, which may start and end anywhere in outputs first:last."""
    best = np.full(len(firsts), np.inf)
    in_label, in_blank = np.empty(len(labels)), np.empty(len(labels))  # the blank after each
    for match in range(len(firsts)):
        in_label[:], in_blank[:] = np.inf, np.inf
        for output in range(firsts[match], lasts[match]):
            for place in range(len(labels) - 1, -1, -1):
                came = min(in_label[place], in_blank[place - 1]) if place else 0.0
                if place and labels[place] != labels[place - 1]:
                    came = min(came, in_label[place - 1])
                in_blank[place] = min(in_blank[place], in_label[place]) + ctc[output, BLANK]
                in_label[place] = came + ctc[output, labels[place]]
            best[match] = min(best[match], in_label[-1])
    return best


def suppress_overlaps(starts: np.ndarray, ends: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Non-maximum suppression: the spans that share under half of the shorter with a better one."""
    by_start = np.argsort(starts, kind="stable")
    best_first = np.argsort(costs[by_start], kind="stable")
    return by_start[_unsuppressed(starts[by_start], ends[by_start], best_first)]


@kernel
def _unsuppressed(starts: np.ndarray, ends: np.ndarray, best_first: np.ndarray) -> np.ndarray:
    kept, longest = np.zeros(len(starts), np.bool_), 0.0
    for span in range(len(starts)):
        longest = max(longest, ends[span] - starts[span])
    for span in best_first:
        is_free = True
        for other in range(np.searchsorted(starts, starts[span] - longest), len(starts)):
            if starts[other] > ends[span] or not is_free:
                break
            shared = min(ends[span], ends[other]) - max(starts[span], starts[other])
            shorter = min(ends[span] - starts[span], ends[other] - starts[other])
            is_free = not kept[other] or 2 * shared < shorter
        kept[span] = is_free
    return kept
