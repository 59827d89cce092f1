"""The network that the beam search walks: a prefix tree of all words, joined end to start.

A word ends one state early, at a hub. From the hub, its last state fans out by the next sound,
and leads to the pause or to the first states that fit. Words are ranked in the tree's order, so
the words still possible at a node are one range of ranks.
"""

from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import SILENCE_STATES
from aar.kernel import kernel
from aar.language.lexicon import SILENCE
from aar.language.ngrams import Ngrams
from aar.ragged import ranges, starts_of
from aar.search.word_hmms import WordHmms

# Fields of a node. Its words have ranks LOW:HIGH, and the first ENDS of those end here.
STATE, LOW, HIGH, ENDS, KIND, EDGES = range(6)
# Kinds of node. A recording may end in a CLOSING or a QUIET one.
PLAIN, OPENING, CLOSING, PAUSING, QUIET, HUB = range(6)
START_NODE = SILENCE_STATES  # a hub; the pause's states come before it


class PrefixTree(NamedTuple):
    nodes: np.ndarray  # (nodes + 1, 6); a node's edges end where the next one's start
    joints: int  # the nodes between words come first; this many
    targets: np.ndarray  # (edges,) the node that each leads to; self-loops are implied
    best_unigram: np.ndarray  # (nodes,) of the words still possible
    ranked_words: np.ndarray  # (ranks,)
    hubs: np.ndarray  # (words,) where each word leads
    follower_starts: np.ndarray  # (words + 1,) into the next two: each word's listed bigrams
    follower_ranks: np.ndarray  # ascending for each word
    follower_scores: np.ndarray


def build_prefix_tree(models: WordHmms, ngrams: Ngrams, allowed: np.ndarray) -> PrefixTree:
    """The network of the words marked in `allowed` (words,)."""
    vocabulary = len(allowed)
    unigrams = ngrams.log_prob[1 : 1 + vocabulary]
    ranked, labels, lengths = _rank_words(models, np.flatnonzero(allowed))
    tree, parents, best_unigram = _grow_tree(labels, lengths, unigrams[ranked])

    roots = np.flatnonzero(parents < 0)  # one for each class of first state
    openings = models.edge[models.word_rows[models.word_starts[ranked[tree[roots, LOW]]]]]
    all_endings = models.edge[models.word_rows[models.word_starts[1:] - 1]]
    endings = np.unique(all_endings[ranked])
    joints, opening_of, edges = _build_joints(models, openings, endings, len(ranked))
    hubs = (START_NODE + 1 + endings.searchsorted(all_endings)).astype(np.int32)

    # A first-state node stands in for its class's root: it has that root's words and children.
    firsts = np.flatnonzero(opening_of >= 0)
    root_of = roots[opening_of[firsts]]
    joints[firsts, LOW : HIGH + 1] = tree[root_of, LOW : HIGH + 1]
    joint_unigram = np.full(len(joints), best_unigram.max())
    joint_unigram[firsts] = best_unigram[root_of]
    child_starts, children = _group(parents, len(tree))
    counts = np.diff(child_starts)[root_of]
    into_tree = len(joints) + children[ranges(child_starts[root_of], counts)]
    sources = np.concatenate([edges[:, 0], np.repeat(firsts, counts)])
    edge_starts, by_source = _group(sources.astype(np.int32), len(joints))
    targets = [np.append(edges[:, 1], into_tree)[by_source], len(joints) + children]

    nodes = np.concatenate([joints, tree, tree[:1]])
    nodes[:, EDGES] = np.append(edge_starts[:-1], edge_starts[-1] + child_starts)
    return PrefixTree(
        nodes,
        len(joints),
        np.concatenate(targets, dtype=np.int32),
        np.append(joint_unigram, best_unigram),
        ranked,
        hubs,
        *_rank_followers(ngrams, ranked, vocabulary),
    )


def _build_joints(
    models: WordHmms, openings: np.ndarray, endings: np.ndarray, ranks: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes between words; for each, its place in `openings` or -1; and the edges (n, 2)."""
    first_states, last_states = models.edge_states[openings], models.edge_states[endings]
    count = len(models.stay)
    (first_class, first_state), first_node = _distinct_in_rows(first_states, count)
    (last_class, last_state), last_node = _distinct_in_rows(last_states, count)
    first_node += START_NODE + 1 + len(endings)
    last_node += START_NODE + 1 + len(endings) + len(first_class)

    hubs = np.zeros(1 + len(endings), int)
    states = np.concatenate([np.arange(SILENCE_STATES), hubs, first_state, last_state])
    joints = np.zeros((len(states), 6), np.int32)
    joints[:, STATE], joints[:, HIGH] = states, ranks
    joints[[0, SILENCE_STATES - 1], KIND] = PAUSING, QUIET
    joints[START_NODE : START_NODE + len(hubs), KIND] = HUB
    joints[first_node, KIND] = OPENING
    opens_inside, ends_inside = models.edge_in_word[openings], models.edge_in_word[endings]
    before_silence = last_node[~ends_inside, SILENCE]
    joints[before_silence, KIND] = CLOSING
    opening_of = np.full(len(states), -1)
    opening_of[first_node] = np.arange(len(openings))[:, None]

    after_silence = first_node[~opens_inside, SILENCE]
    fits = ends_inside[:, None] == opens_inside  # a piece that leaves its word open needs another
    leaving = last_node[:, models.edge_phone[openings]][fits]
    entering = first_node[:, models.edge_phone[endings]].T[fits]
    fan = np.union1d(leaving, before_silence)
    links: list[tuple[int | np.ndarray, int | np.ndarray]] = [
        (np.arange(SILENCE_STATES - 1), np.arange(1, SILENCE_STATES)),
        (SILENCE_STATES - 1, after_silence),
        (START_NODE, np.append(0, after_silence)),
        (START_NODE + 1 + last_class[fan - last_node.min()], fan),
        (before_silence, 0),
        (leaving, entering),
    ]
    pairs = [np.stack(np.broadcast_arrays(*link), axis=-1).reshape(-1, 2) for link in links]
    return joints, opening_of, np.concatenate(pairs)


def _distinct_in_rows(table: np.ndarray, count: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The distinct (row, value) pairs, and each cell's number among them."""
    keys, numbers = np.unique(np.arange(len(table))[:, None] * count + table, return_inverse=True)
    return np.divmod(keys, count), numbers.reshape(table.shape)


def _rank_followers(ngrams: Ngrams, ranked: np.ndarray, vocabulary: int) -> tuple[np.ndarray, ...]:
    rank_of = np.full(vocabulary, -1, np.int32)
    rank_of[ranked] = np.arange(len(ranked))
    limits = ngrams.children[1 : vocabulary + 2]
    history = np.repeat(np.arange(vocabulary), np.diff(limits))
    ranks, scores = (
        rank_of[ngrams.word[limits[0] : limits[-1]]],
        ngrams.log_prob[limits[0] : limits[-1]],
    )
    history, scores, ranks = history[ranks >= 0], scores[ranks >= 0], ranks[ranks >= 0]
    order = (history * vocabulary + ranks).argsort()
    return starts_of(np.bincount(history, minlength=vocabulary)), ranks[order], scores[order]


def _rank_words(models: WordHmms, words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort words by their states but the last: the words, those states' labels, and how many."""
    labels = (2 + 2 * models.state + models.opens).astype(np.int32)[models.word_rows]
    firsts = models.word_starts[:-1]
    labels[firsts] = 1 + models.edge[models.word_rows[firsts]]
    packed, limits = labels.astype(">u4").tobytes(), (4 * models.word_starts).tolist()
    ranked = np.array(sorted(words.tolist(), key=lambda w: packed[limits[w] : limits[w + 1] - 4]))
    lengths = np.diff(models.word_starts)[ranked] - 1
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
                nodes[size, KIND] = OPENING if label % 2 else PLAIN
                parents[size], best[size] = path[depth - 1] if depth else -1, -np.inf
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
