"""The first pass: a time-synchronous Viterbi beam search with a bigram language model.

A token is a path's node in the prefix tree and its last word. It carries the best bigram score of
the words that it can still become (the LM look-ahead). Once none of them has a listed bigram,
it pays the back-off weight and merges with every other such token. That loses nothing.
Where a word ends, its path's longer history corrects the bigram, which keeps better paths alive.
"""

from typing import NamedTuple

import numpy as np

from aar.config import SearchSettings, Weights
from aar.decoding.prefix_tree import (
    ARCS,
    ENDS,
    HIGH,
    KIND,
    LOW,
    START_NODE,
    STATE,
    Kind,
    PrefixTree,
)
from aar.decoding.scorer import Scorer
from aar.decoding.word_hmms import WordHmms
from aar.kernel import as_int, inlined, kernel
from aar.language.lexicon import END, START
from aar.language.ngrams import Ngrams, advance, lower_bound

_TOKEN = np.dtype(
    [("node", "i4"), ("word", "i4"), ("back", "i4"), ("look_ahead", "f4"), ("score", "f4")]
)
_CACHED_BIGRAM = np.dtype([("node", "i4"), ("word", "i4"), ("best", "f4")])
_WORD_END = np.dtype(
    [("word", "i4"), ("frame", "i4"), ("back", "i4"), ("history", "i4"), ("score", "f4")]
)
_BACKED_OFF = -1  # in place of a token's last word
_CACHE_SIZE = 2**15
_HISTOGRAM_BINS = 64
_LOOK_AHEAD_SCALE = 0.7  # how far the acoustic look-ahead is trusted


class SearchOptions(NamedTuple):
    lm_weight: float
    word_penalty: float
    pause_penalty: float
    beam: float
    word_beam: float
    max_active: int
    look_ahead_scale: float  # multiplies the acoustic look-ahead


class WordEnds(NamedTuple):
    """Every word that the search ended, in time order. Entry 0 is the start of the speech."""

    entries: np.ndarray  # of _WORD_END: `frame` is one past the last, `back` the entry before
    best: int  # the best entry for END
    score: float
    cut_off: bool  # whether no path reached the end of a word


def search(
    tree: PrefixTree,
    hmms: WordHmms,
    ngrams: Ngrams,
    scorer: Scorer,
    onsets: np.ndarray,
    settings: SearchSettings,
    weights: Weights,
    look_ahead: np.ndarray | None = None,
) -> WordEnds:
    """The acoustic `look_ahead` (frames, states), in nats, only guides pruning. It ends in 0s."""
    scores = scorer.scores()
    if look_ahead is None:
        look_ahead = np.zeros((1, scores.shape[1]), np.float32)
    if scores.shape != (len(onsets), len(hmms.self_loop)) or not len(scores):
        raise ValueError(f"scores of shape {scores.shape} do not fit the frames and the states")
    lm_weight = float(weights.language)
    options = SearchOptions(
        lm_weight=lm_weight,
        word_penalty=float(weights.word_penalty),
        pause_penalty=float(weights.pause_penalty),
        beam=lm_weight * settings.beam,
        word_beam=lm_weight * settings.word_beam,
        max_active=settings.most_active,
        look_ahead_scale=lm_weight * _LOOK_AHEAD_SCALE,
    )
    capacity = 1 << (8 * options.max_active + 4096).bit_length()
    tokens = np.empty((2, capacity), _TOKEN)  # for even and odd frames
    tokens[0, 0] = START_NODE, START, 0, 0, 0
    table = np.zeros(2 * capacity, np.int64)
    cache = np.zeros(_CACHE_SIZE, _CACHED_BIGRAM)
    cache["node"] = -1
    entries = np.empty(2 * capacity, _WORD_END)
    entries[0] = START, 0, 0, 1 + START, 0
    frame, active, count, offset = 0, 1, 1, 0.0
    while frame < len(scores):
        if len(entries) - count < capacity:
            entries = np.concatenate([entries, entries])
        frame, active, count, offset = _run(
            tree, hmms, ngrams, scores, look_ahead, onsets, options,
            tokens, table, cache, entries, frame, active, count, offset,
        )  # fmt: skip
    endings, cut_off = _finish(tree, hmms, ngrams, tokens[frame % 2, :active], entries, options)
    endings["frame"] = frame
    endings["score"] += offset
    best = int(endings["score"].argmax())
    entries = np.append(entries[:count], endings)
    return WordEnds(entries, count + best, float(endings["score"][best]), cut_off)


def _finish(
    tree: PrefixTree,
    hmms: WordHmms,
    ngrams: Ngrams,
    tokens: np.ndarray,
    entries: np.ndarray,
    options: SearchOptions,
) -> tuple[np.ndarray, bool]:
    """Entries that end the sentence. If the speech is cut off inside a word, that word is lost."""
    kinds = tree.nodes[tokens["node"], KIND]
    final = (kinds == Kind.BEFORE_PAUSE) | (kinds == Kind.PAUSE_END)
    cut_off = not final.any()
    tokens = tokens[kinds != Kind.FAN_OUT if cut_off else final]
    tokens = tokens[np.argsort(-tokens["score"])[:200]]
    nodes, histories = tree.nodes[tokens["node"]], entries["history"][tokens["back"]]
    log_probs = np.array([advance(ngrams, history, END)[0] for history in histories.tolist()])
    endings = np.zeros(len(tokens), _WORD_END)
    endings["word"], endings["back"] = END, tokens["back"]
    endings["score"] = tokens["score"] + hmms.forward[nodes[:, STATE]]
    endings["score"] += options.lm_weight * (log_probs - (0 if cut_off else tokens["look_ahead"]))
    trailing = (nodes[:, KIND] == Kind.PAUSE_END) & (tokens["back"] > 0)
    endings["score"] += np.where(trailing, options.pause_penalty, 0)  # it was not between words
    return endings, cut_off


@kernel
def _run(
    tree: PrefixTree,
    hmms: WordHmms,
    ngrams: Ngrams,
    scores: np.ndarray,
    look_ahead: np.ndarray,
    onsets: np.ndarray,
    options: SearchOptions,
    tokens: np.ndarray,
    table: np.ndarray,
    cache: np.ndarray,
    entries: np.ndarray,
    frame: int,
    active: int,
    count: int,
    offset: float,
) -> tuple[int, int, int, float]:
    """Go on until the speech ends or `entries` may fill. Token scores are less `offset`."""
    emission, self_loop, forward = np.empty((3, scores.shape[1]), np.float32)
    scale = np.float32(options.look_ahead_scale)
    while frame < len(scores) and len(entries) - count >= tokens.shape[1]:
        # A token holds the acoustic look-ahead of its state. Its next transition gives that back.
        previous = look_ahead[max(frame - 1, 0) % len(look_ahead)]
        current = look_ahead[frame % len(look_ahead)]
        for state in range(len(emission)):
            emission[state] = scores[frame, state] + scale * current[state]
            self_loop[state] = hmms.self_loop[state] - scale * previous[state]
            forward[state] = hmms.forward[state] - scale * previous[state]
        old, new = tokens[frame % 2, :active], tokens[1 - frame % 2]
        active = _step(
            tree, ngrams.backoff, self_loop, forward, emission, onsets[frame], options,
            old, new, table, cache, frame + 1,
        )  # fmt: skip
        active, best = _prune(new[:active], options.beam, options.max_active)
        frame, offset = frame + 1, offset + best
        for state in range(len(emission)):
            forward[state] = hmms.forward[state] - scale * current[state]
        active, count = _end_words(
            tree, ngrams, forward, options, new, active, entries, count, frame, offset
        )
    return frame, active, count, offset


@kernel
def _step(
    tree: PrefixTree,
    backoffs: np.ndarray,
    self_loop: np.ndarray,
    forward: np.ndarray,
    emission: np.ndarray,
    onset: float,
    options: SearchOptions,
    old: np.ndarray,
    new: np.ndarray,
    table: np.ndarray,
    cache: np.ndarray,
    stamp: int,
) -> int:
    """Move every token on by one frame, merging those that meet. Returns how many there are."""
    nodes, targets = tree.nodes, tree.targets
    beam = _adaptive_beam(nodes, old, options)
    cutoff, count = -np.inf, 0
    for token in old:
        source = token.node
        emitting = nodes[source, KIND] != Kind.FAN_OUT
        exit_score = token.score + (forward[nodes[source, STATE]] if emitting else 0)
        first_arc = nodes[source, ARCS]  # the number before it stands for the self-loop
        for arc in range(first_arc - 1 if emitting else first_arc, nodes[source + 1, ARCS]):
            word, look_ahead = token.word, token.look_ahead
            node = source if arc < first_arc else targets[arc]
            state, low, high = nodes[node, STATE], nodes[node, LOW], nodes[node, HIGH]
            if arc < first_arc:
                score = token.score + self_loop[state] + emission[state]
            else:
                score = exit_score + emission[state]
                if nodes[node, KIND] == Kind.SYLLABLE_START:
                    if onset == -np.inf and node < tree.cross_word_nodes:
                        break  # between words, the rest of the arcs start syllables too
                    score += onset
                elif nodes[node, KIND] == Kind.PAUSE_START and emitting:
                    score -= options.pause_penalty
                if score <= cutoff:  # the LM look-ahead can only lower it
                    continue
                if not emitting or low != nodes[source, LOW] or high != nodes[source, HIGH]:
                    look_ahead, backs_off = _lm_look_ahead(tree, backoffs, cache, node, word)
                    if backs_off:
                        score += options.lm_weight * backoffs[1 + word]
                        word = _BACKED_OFF
                    score += options.lm_weight * (look_ahead - token.look_ahead)
            if score <= cutoff:
                continue
            cutoff = max(cutoff, score - beam)
            index = _find_or_add(table, stamp, new, count, node, word)
            if index == len(new) or (index < count and new[index].score >= score):
                continue
            count = max(count, index + 1)
            kept = new[index]
            kept.node, kept.word, kept.back = node, word, token.back
            kept.look_ahead, kept.score = look_ahead, score
    return count


@kernel
def _adaptive_beam(nodes: np.ndarray, tokens: np.ndarray, options: SearchOptions) -> float:
    """Near `max_active`, look no further than the last frame's pruning did, with a margin."""
    if len(tokens) < 0.8 * options.max_active:
        return options.beam
    worst = 0.0
    for token in tokens:
        if nodes[token.node, KIND] != Kind.FAN_OUT:
            worst = min(worst, token.score)
    return min(options.beam, 0.03 * options.beam - worst)


@inlined
def _find_or_add(
    table: np.ndarray, stamp: int, tokens: np.ndarray, count: int, node: int, word: int
) -> int:
    """The index of the token for (node, word), or `count` for a new one, by linear probing.

    A slot holds stamp << 32 | index. Each frame has a new stamp, so the table is never cleared.
    """
    slot = (node * 0x9E3779B1 + word * 0x85EBCA6B) >> 7 & (len(table) - 1)
    while table[slot] >> 32 == stamp:
        index = table[slot] & 0xFFFFFFFF
        if tokens[index].node == node and tokens[index].word == word:
            return index
        slot = (slot + 1) & (len(table) - 1)
    if count < len(tokens):
        table[slot] = stamp << 32 | count
    return count


@inlined
def _lm_look_ahead(
    tree: PrefixTree, backoffs: np.ndarray, cache: np.ndarray, node: int, word: int
) -> tuple[float, bool]:
    """The best log probability of the node's words after `word`, and whether to back off now."""
    unigram, low, high = tree.best_unigram[node], tree.nodes[node, LOW], tree.nodes[node, HIGH]
    if word == _BACKED_OFF:
        return unigram, False
    bigram = cache[(node * 31 + word * 7919) % _CACHE_SIZE]
    if bigram.node != node or bigram.word != word:
        bigram.node, bigram.word = node, word
        bigram.best = _best_successor(tree, word, low, high)
    if bigram.best == -np.inf and high - low < len(tree.ranked_words):
        return unigram, True
    return max(bigram.best, unigram + backoffs[1 + word]), False


@kernel
def _best_successor(tree: PrefixTree, word: int, low: int, high: int) -> float:
    """The best listed bigram from `word` to a word ranked low:high."""
    index, end = tree.successor_starts[word], tree.successor_starts[word + 1]
    index += lower_bound(tree.successor_ranks[index:end], low)
    best = -np.inf
    while index < end and tree.successor_ranks[index] < high:
        best = max(best, tree.successor_scores[index])
        index += 1
    return best


@kernel
def _prune(tokens: np.ndarray, beam: float, max_active: int) -> tuple[int, float]:
    """Beam and histogram pruning. Scores become relative to the best; returns count and best."""
    top = 0
    for index in range(len(tokens)):
        if tokens[index].score > tokens[top].score:
            top = index
    best = tokens[top].score
    if len(tokens) > max_active:
        histogram = np.zeros(_HISTOGRAM_BINS + 1, np.int64)
        for token in tokens:
            histogram[int(min((best - token.score) / beam, 1) * _HISTOGRAM_BINS)] += 1
        bins, total = 1, histogram[0]
        while bins < _HISTOGRAM_BINS and total + histogram[bins] <= max_active:
            bins, total = bins + 1, total + histogram[bins]
        beam *= bins / _HISTOGRAM_BINS
    count = 0
    for index in range(len(tokens)):
        tokens[index].score -= best
        if tokens[index].score >= -beam:
            tokens[count] = tokens[index]
            top = count if index == top else top
            count += 1
    if count < len(tokens):  # swap the best to the front, where it sets a tight cutoff for the rest
        tokens[count] = tokens[top]
        tokens[top] = tokens[0]
        tokens[0] = tokens[count]
    return count, best


@kernel
def _end_words(
    tree: PrefixTree,
    ngrams: Ngrams,
    forward: np.ndarray,
    options: SearchOptions,
    tokens: np.ndarray,
    active: int,
    entries: np.ndarray,
    count: int,
    frame: int,
    offset: float,
) -> tuple[int, int]:
    """Record the words that end here, and start a token at the fan-out for the best of each."""
    nodes = tree.nodes
    total, max_count = active, count + len(tokens)
    for token in tokens[:active]:
        low = nodes[token.node, LOW]
        for rank in range(low, low + nodes[token.node, ENDS]):
            word = tree.ranked_words[rank]
            log_prob = advance(ngrams, 1 + token.word, as_int(word))[0]  # backed off: no history
            score = token.score + options.lm_weight * (log_prob - token.look_ahead)
            if score < -options.word_beam or total == len(tokens) or count == max_count:
                continue
            score += forward[nodes[token.node, STATE]] - options.word_penalty
            entry, before = entries[count], entries[token.back]
            ngram, entry.history = advance(ngrams, as_int(before.history), as_int(word))
            bigram = advance(ngrams, 1 + before.word, as_int(word))[0]
            score += options.lm_weight * (ngram - bigram)
            entry.word, entry.frame, entry.back = word, frame, token.back
            entry.score = score + offset
            index = active
            while index < total and tokens[index].word != word:
                index += 1
            started = tokens[index]
            if index == total or score > started.score:
                started.node, started.word, started.back = tree.fan_outs[word], word, count
                started.look_ahead, started.score = 0, score
            total, count = max(total, index + 1), count + 1
    return total, count
