"""The graph that the beam search walks: a prefix tree of all words, with cross-word context.

A word ends one state early, at a non-emitting node. From there its last state fans out by the next
phone, and leads to the pause or to the first states that fit (the fan-in). Words are ranked in the
tree's order, so the words still possible at a node are one range of ranks.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import SILENCE_STATES
from aar.decoding.word_hmms import WordHmms
from aar.kernel import kernel
from aar.language.lexicon import SILENCE
from aar.language.ngrams import Ngrams
from aar.ragged import ranges, starts_of

# Fields of a node. Its words have ranks LOW:HIGH, and the first ENDS of those end here.
STATE, LOW, HIGH, ENDS, KIND, ARCS = range(6)
START_NODE = SILENCE_STATES  # a fan-out node; the pause's states come before it


class Kind(IntEnum):
    """Of a node. The speech may end in BEFORE_PAUSE, a word's last state, or in PAUSE_END."""

    PLAIN, SYLLABLE_START, BEFORE_PAUSE, PAUSE_START, PAUSE_END, FAN_OUT = range(6)


class PrefixTree(NamedTuple):
    nodes: np.ndarray  # (nodes + 1, 6); a node's arcs end where the next one's start
    cross_word_nodes: int  # the nodes between words come first; this many
    targets: np.ndarray  # (arcs,) the node that each leads to; self-loops are implied
    best_unigram: np.ndarray  # (nodes,) of the words still possible
    ranked_words: np.ndarray  # (ranks,)
    fan_outs: np.ndarray  # (words,) the node that each word leads to
    successor_starts: np.ndarray  # (words + 1,) into the next two: each word's listed bigrams
    successor_ranks: np.ndarray  # ascending for each word
    successor_scores: np.ndarray


def build_prefix_tree(hmms: WordHmms, ngrams: Ngrams, allowed: np.ndarray) -> PrefixTree:
    """The tree of the words marked in `allowed` (words,)."""
    vocabulary = len(allowed)
    unigrams = ngrams.log_prob[1 : 1 + vocabulary]
    ranked, labels, lengths = _rank_words(hmms, np.flatnonzero(allowed))
    tree, parents, best_unigram = _grow_tree(labels, lengths, unigrams[ranked])

    roots = np.flatnonzero(parents < 0)  # one for each class of first state
    initials = hmms.initial_class(ranked[tree[roots, LOW]])
    all_finals = hmms.final_class(np.arange(vocabulary))
    finals = np.unique(all_finals[ranked])
    cross_word, initial_of, arcs = _build_cross_word(hmms, initials, finals, len(ranked))
    fan_outs = (START_NODE + 1 + finals.searchsorted(all_finals)).astype(np.int32)

    # A fan-in node stands in for its class's root: it has that root's words and children.
    fan_in = np.flatnonzero(initial_of >= 0)
    root_of = roots[initial_of[fan_in]]
    cross_word[fan_in, LOW : HIGH + 1] = tree[root_of, LOW : HIGH + 1]
    cross_word_unigram = np.full(len(cross_word), best_unigram.max())
    cross_word_unigram[fan_in] = best_unigram[root_of]
    child_starts, children = _group(parents, len(tree))
    counts = np.diff(child_starts)[root_of]
    into_tree = len(cross_word) + children[ranges(child_starts[root_of], counts)]
    sources = np.concatenate([arcs[:, 0], np.repeat(fan_in, counts)])
    arc_starts, by_source = _group(sources.astype(np.int32), len(cross_word))
    targets = [np.append(arcs[:, 1], into_tree)[by_source], len(cross_word) + children]

    nodes = np.concatenate([cross_word, tree, tree[:1]])
    nodes[:, ARCS] = np.append(arc_starts[:-1], arc_starts[-1] + child_starts)
    return PrefixTree(
        nodes,
        len(cross_word),
        np.concatenate(targets, dtype=np.int32),
        np.append(cross_word_unigram, best_unigram),
        ranked,
        fan_outs,
        *_rank_successors(ngrams, ranked, vocabulary),
    )


def _build_cross_word(
    hmms: WordHmms, initials: np.ndarray, finals: np.ndarray, ranks: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes between words; for each, its index in `initials` or -1; and the arcs (n, 2)."""
    first_states, last_states = hmms.edge_states[initials], hmms.edge_states[finals]
    count = len(hmms.self_loop)
    (first_class, first_state), first_node = _distinct_in_rows(first_states, count)
    (last_class, last_state), last_node = _distinct_in_rows(last_states, count)
    first_node += START_NODE + 1 + len(finals)
    last_node += START_NODE + 1 + len(finals) + len(first_class)

    non_emitting = np.zeros(1 + len(finals), int)
    states = np.concatenate([np.arange(SILENCE_STATES), non_emitting, first_state, last_state])
    nodes = np.zeros((len(states), 6), np.int32)
    nodes[:, STATE], nodes[:, HIGH] = states, ranks
    nodes[[0, SILENCE_STATES - 1], KIND] = Kind.PAUSE_START, Kind.PAUSE_END
    nodes[START_NODE : START_NODE + len(non_emitting), KIND] = Kind.FAN_OUT
    nodes[first_node, KIND] = Kind.SYLLABLE_START
    starts_inside, ends_inside = hmms.edge_in_word[initials], hmms.edge_in_word[finals]
    before_silence = last_node[~ends_inside, SILENCE]
    nodes[before_silence, KIND] = Kind.BEFORE_PAUSE
    initial_of = np.full(len(states), -1)
    initial_of[first_node] = np.arange(len(initials))[:, None]

    after_silence = first_node[~starts_inside, SILENCE]
    fits = ends_inside[:, None] == starts_inside  # word-boundary marks must match
    leaving = last_node[:, hmms.edge_phone[initials]][fits]
    entering = first_node[:, hmms.edge_phone[finals]].T[fits]
    fan = np.union1d(leaving, before_silence)
    arcs: list[tuple[int | np.ndarray, int | np.ndarray]] = [
        (np.arange(SILENCE_STATES - 1), np.arange(1, SILENCE_STATES)),
        (SILENCE_STATES - 1, after_silence),
        (START_NODE, np.append(0, after_silence)),
        (START_NODE + 1 + last_class[fan - last_node.min()], fan),
        (before_silence, 0),
        (leaving, entering),
    ]
    pairs = [np.stack(np.broadcast_arrays(*ends), axis=-1).reshape(-1, 2) for ends in arcs]
    return nodes, initial_of, np.concatenate(pairs)


def _distinct_in_rows(table: np.ndarray, count: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The distinct (row, value) pairs, and each cell's number among them."""
    keys, numbers = np.unique(np.arange(len(table))[:, None] * count + table, return_inverse=True)
    return np.divmod(keys, count), numbers.reshape(table.shape)


def _rank_successors(ngrams: Ngrams, ranked: np.ndarray, vocabulary: int) -> tuple[np.ndarray, ...]:
    rank_of = np.full(vocabulary, -1, np.int32)
    rank_of[ranked] = np.arange(len(ranked))
    limits = ngrams.children[1 : vocabulary + 2]
    history = np.repeat(np.arange(vocabulary), np.diff(limits))
    bigrams = slice(limits[0], limits[-1])
    ranks, scores = rank_of[ngrams.word[bigrams]], ngrams.log_prob[bigrams]
    history, scores, ranks = history[ranks >= 0], scores[ranks >= 0], ranks[ranks >= 0]
    order = (history * vocabulary + ranks).argsort()
    return starts_of(np.bincount(history, minlength=vocabulary)), ranks[order], scores[order]


def _rank_words(hmms: WordHmms, words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort words by their states but the last: the words, those states' labels, and how many."""
    labels = 2 * (1 + hmms.state) + np.where(hmms.starts_syllable, 1, 0)  # `_grow_tree` unpacks it
    labels = labels.astype(np.int32)[hmms.word_rows]
    firsts = hmms.word_starts[:-1]
    labels[firsts] = 1 + hmms.edge[hmms.word_rows[firsts]]
    packed, limits = labels.astype(">u4").tobytes(), (4 * hmms.word_starts).tolist()
    ranked = np.array(sorted(words.tolist(), key=lambda w: packed[limits[w] : limits[w + 1] - 4]))
    lengths = np.diff(hmms.word_starts)[ranked] - 1
    return ranked.astype(np.int32), labels[ranges(firsts[ranked], lengths)], lengths


@kernel
def _grow_tree(
    labels: np.ndarray, lengths: np.ndarray, unigrams: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes, their parents and their best unigrams, from sorted words laid end to end."""
    nodes = np.zeros((len(labels), 6), np.int32)
    parents, best = np.empty(len(labels), np.int32), np.empty(len(labels), np.float32)
    path = np.empty(len(labels), np.int32)  # the nodes of the word before
    size = start = length = 0
    for rank in range(len(lengths)):
        before, start, shared = start, start + length, length
        length = lengths[rank]
        for depth in range(length):
            label = labels[start + depth]
            if depth >= shared or label != labels[before + depth]:
                shared = 0
                nodes[size, STATE], nodes[size, LOW] = label // 2 - 1, rank
                nodes[size, KIND] = Kind.SYLLABLE_START if label % 2 else Kind.PLAIN
                parents[size] = path[depth - 1] if depth else -1
                best[size] = -np.inf
                path[depth] = size
                size += 1
            nodes[path[depth], HIGH] = rank + 1
            best[path[depth]] = max(best[path[depth]], unigrams[rank])
        nodes[path[length - 1], ENDS] += 1
    return nodes[:size], parents[:size], best[:size]


def _group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each key's items start (count + 1,), and the items in key order. -1 is left out."""
    sizes = np.bincount(keys + 1, minlength=count + 1)
    return starts_of(sizes[1:]), keys.argsort(kind="stable")[sizes[0] :]
