"""The first pass: a time-synchronous beam search with bigram word links.

A token is a path's place in the network and its last word. It carries the best bigram score of
the words that it can still become (the look-ahead). Once none of those words has a listed bigram,
it pays the back-off weight and merges with every other such token. That loses nothing.
Where a word ends, its path's longer history corrects the bigram, which keeps better paths alive.
"""

from typing import NamedTuple

import numpy as np

from aar.config import SearchSettings, Weights
from aar.kernel import as_int, kernel
from aar.language.lexicon import END, START
from aar.language.ngrams import Ngrams, advance, lower_bound
from aar.search import prefix_tree as net
from aar.search.prefix_tree import EDGES, ENDS, HIGH, KIND, LOW, STATE, PrefixTree
from aar.search.scorer import Scorer
from aar.search.word_hmms import WordHmms

_TOKEN = np.dtype(
    [("node", "i4"), ("word", "i4"), ("back", "i4"), ("ahead", "f4"), ("score", "f4")]
)
_CACHED = np.dtype([("node", "i4"), ("word", "i4"), ("best", "f4")])
WORD_END = np.dtype(
    [("word", "i4"), ("frame", "i4"), ("back", "i4"), ("history", "i4"), ("score", "f4")]
)
_BACKED_OFF = -1  # in place of a token's last word
_CACHE_SIZE = 2**15
_BINS = 64
_FORESIGHT = 0.7  # how far the guessed futures are trusted


class _Terms(NamedTuple):
    language: float
    word_penalty: float
    pause_penalty: float
    beam: float
    word_beam: float
    most_active: int
    foresight: float  # multiplies the futures


class WordEnds(NamedTuple):
    """Every word that the search ended, in time order. Entry 0 is the start of the speech."""

    entries: np.ndarray  # of WORD_END: `frame` is one past the last, `back` the entry before
    best: int  # the best entry for END
    score: float
    cut_off: bool  # whether no path reached the end of a word

    def best_words(self) -> np.ndarray:
        words, entry = [], self.entries[self.best]["back"]
        while entry:
            words.append(self.entries[entry]["word"])
            entry = self.entries[entry]["back"]
        return np.array(words[::-1], np.int32)


def search(
    network: PrefixTree,
    models: WordHmms,
    ngrams: Ngrams,
    scorer: Scorer,
    onsets: np.ndarray,
    settings: SearchSettings,
    weights: Weights,
    futures: np.ndarray | None = None,
) -> WordEnds:
    """`futures` (frames, states) guesses the rest of a path in nats, for pruning. It ends in 0s."""
    scores = scorer.scores()
    futures = np.zeros((1, scores.shape[1]), np.float32) if futures is None else futures
    if scores.shape != (len(onsets), len(models.stay)) or not len(scores):
        raise ValueError(f"scores of shape {scores.shape} do not fit the frames and the states")
    language = float(weights.language)
    terms = _Terms(
        language,
        float(weights.word_penalty),
        float(weights.pause_penalty),
        language * settings.beam,
        language * settings.word_beam,
        settings.most_active,
        language * _FORESIGHT,
    )
    room = 1 << (8 * settings.most_active + 4096).bit_length()
    tokens, cache = np.empty((2, room), _TOKEN), np.zeros(_CACHE_SIZE, _CACHED)
    cache["node"] = -1
    entries = np.empty(2 * room, WORD_END)
    entries[0] = START, 0, 0, 1 + START, 0
    tokens[0, 0] = net.START_NODE, START, 0, 0, 0
    table = np.zeros(2 * room, np.int64)
    frame, active, count, shift = 0, 1, 1, 0.0
    while frame < len(scores):
        if len(entries) - count < room:
            entries = np.concatenate([entries, entries])
        frame, active, count, shift = _run(
            network, ngrams, models.stay, models.leave, scores, futures, onsets, terms,
            tokens, table, cache, entries, frame, active, count, shift,
        )  # fmt: skip
    last = tokens[frame % 2, :active]
    endings, cut_off = _finish(network, models, ngrams, last, entries, terms)
    endings["frame"] = frame
    endings["score"] += shift
    best = int(endings["score"].argmax())
    return WordEnds(
        np.append(entries[:count], endings), count + best, float(endings["score"][best]), cut_off
    )


def _finish(
    network: PrefixTree,
    models: WordHmms,
    ngrams: Ngrams,
    tokens: np.ndarray,
    entries: np.ndarray,
    terms: _Terms,
) -> tuple[np.ndarray, bool]:
    """Entries that end the sentence. If the speech is cut off inside a word, that word is lost."""
    kinds = network.nodes[tokens["node"], KIND]
    complete = (kinds == net.CLOSING) | (kinds == net.QUIET)
    tokens = tokens[complete if complete.any() else kinds != net.HUB]
    tokens = tokens[np.argsort(-tokens["score"])[:200]]
    closing = [advance(ngrams, int(own), END)[0] for own in entries["history"][tokens["back"]]]
    endings = np.zeros(len(tokens), WORD_END)
    endings["word"], endings["back"] = END, tokens["back"]
    endings["score"] = tokens["score"] + models.leave[network.nodes[tokens["node"], STATE]]
    endings["score"] += terms.language * (closing - tokens["ahead"] * complete.any())
    trailing = (network.nodes[tokens["node"], KIND] == net.QUIET) & (tokens["back"] > 0)
    endings["score"] += terms.pause_penalty * trailing  # that pause was not between words
    return endings, not complete.any()


@kernel
def _run(
    network: PrefixTree,
    ngrams: Ngrams,
    stay: np.ndarray,
    leave: np.ndarray,
    scores: np.ndarray,
    futures: np.ndarray,
    onsets: np.ndarray,
    terms: _Terms,
    tokens: np.ndarray,
    table: np.ndarray,
    cache: np.ndarray,
    entries: np.ndarray,
    frame: int,
    active: int,
    count: int,
    shift: float,
) -> tuple[int, int, int, float]:
    """Go on until the speech ends or `entries` may fill. Token scores are less `shift`."""
    heard, staying, leaving = np.empty((3, len(stay)), np.float32)
    foresight = np.float32(terms.foresight)
    while frame < len(scores) and len(entries) - count >= tokens.shape[1]:
        # A token holds the future of its state. Its next move gives that back.
        past, future = futures[max(frame - 1, 0) % len(futures)], futures[frame % len(futures)]
        for state in range(len(stay)):
            heard[state] = scores[frame, state] + foresight * future[state]
            staying[state] = stay[state] - foresight * past[state]
            leaving[state] = leave[state] - foresight * past[state]
        old, new = tokens[frame % 2, :active], tokens[1 - frame % 2]
        active = _step(
            network, ngrams.backoff, staying, leaving, heard, onsets[frame], terms,
            old, new, table, cache, frame + 1,
        )  # fmt: skip
        active, best = _prune(new[:active], terms.beam, terms.most_active)
        frame, shift = frame + 1, shift + best
        for state in range(len(stay)):
            leaving[state] = leave[state] - foresight * future[state]
        active, count = _end_words(
            network, ngrams, leaving, terms, new, active, entries, count, frame, shift
        )
    return frame, active, count, shift


@kernel
def _step(
    network: PrefixTree,
    backoffs: np.ndarray,
    stay: np.ndarray,
    leave: np.ndarray,
    scores: np.ndarray,
    onset: float,
    terms: _Terms,
    old: np.ndarray,
    new: np.ndarray,
    table: np.ndarray,
    cache: np.ndarray,
    stamp: int,
) -> int:
    """Move every token on by one frame, merging those that meet. Returns how many there are."""
    nodes, targets, best_unigram = network.nodes, network.targets, network.best_unigram
    ranks, language = len(network.ranked_words), terms.language
    # Look no further than the last frame's pruning did, with a margin.
    beam = terms.beam
    if len(old) >= 0.8 * terms.most_active:
        worst = 0.0
        for token in old:
            if nodes[token.node, KIND] != net.HUB:
                worst = min(worst, token.score)
        beam = min(beam, 0.03 * beam - worst)
    floor, count = -np.inf, 0
    for token in old:
        source = token.node
        kind = nodes[source, KIND]
        moved = token.score + (0 if kind == net.HUB else leave[nodes[source, STATE]])
        first_edge = nodes[source, EDGES]
        for edge in range(first_edge - (kind != net.HUB), nodes[source + 1, EDGES]):
            word, ahead = token.word, token.ahead
            node = source if edge < first_edge else targets[edge]
            state, low, high = nodes[node, STATE], nodes[node, LOW], nodes[node, HIGH]
            if edge < first_edge:
                score = token.score + stay[state] + scores[state]
            else:
                score = moved + scores[state]
                if nodes[node, KIND] == net.OPENING:
                    if onset == -np.inf and node < network.joints:
                        break  # between words, the rest of the edges open syllables too
                    score += onset
                elif nodes[node, KIND] == net.PAUSING and kind != net.HUB:
                    score -= terms.pause_penalty
                if score <= floor:  # the look-ahead can only lower it
                    continue
                if kind == net.HUB or low != nodes[source, LOW] or high != nodes[source, HIGH]:
                    ahead = best_unigram[node]
                    if word != _BACKED_OFF:
                        known = cache[(node * 31 + word * 7919) % _CACHE_SIZE]
                        if known.node != node or known.word != word:
                            known.node, known.word = node, word
                            known.best = _best_follower(network, word, low, high)
                        if known.best == -np.inf and high - low < ranks:
                            score += language * backoffs[1 + word]
                            word = _BACKED_OFF
                        else:
                            ahead = max(known.best, ahead + backoffs[1 + word])
                    score += language * (ahead - token.ahead)
            if score <= floor:
                continue
            floor = max(floor, score - beam)
            slot = (node * 0x9E3779B1 + word * 0x85EBCA6B) >> 7 & (len(table) - 1)
            place = table[slot] & 0xFFFFFFFF
            while table[slot] >> 32 == stamp and (
                new[place].node != node or new[place].word != word
            ):
                slot = (slot + 1) & (len(table) - 1)
                place = table[slot] & 0xFFFFFFFF
            if table[slot] >> 32 != stamp:
                if count == len(new):
                    continue
                table[slot], place = stamp << 32 | count, count
                count += 1
            elif new[place].score >= score:
                continue
            kept = new[place]
            kept.node, kept.word, kept.back, kept.ahead, kept.score = (
                node,
                word,
                token.back,
                ahead,
                score,
            )
    return count


@kernel
def _best_follower(network: PrefixTree, word: int, low: int, high: int) -> float:
    """The best listed bigram from `word` to a word ranked low:high."""
    place, last = network.follower_starts[word], network.follower_starts[word + 1]
    place += lower_bound(network.follower_ranks[place:last], low)
    best = -np.inf
    while place < last and network.follower_ranks[place] < high:
        best = max(best, network.follower_scores[place])
        place += 1
    return best


@kernel
def _prune(tokens: np.ndarray, beam: float, most_active: int) -> tuple[int, float]:
    """Keep the best tokens, rescored to top out at 0 and led by the best. Returns count and top."""
    leader = 0
    for index in range(len(tokens)):
        if tokens[index].score > tokens[leader].score:
            leader = index
    best = tokens[leader].score
    if len(tokens) > most_active:
        histogram = np.zeros(_BINS + 1, np.int64)
        for token in tokens:
            histogram[int(min((best - token.score) / beam, 1) * _BINS)] += 1
        bins, total = 1, histogram[0]
        while bins < _BINS and total + histogram[bins] <= most_active:
            bins, total = bins + 1, total + histogram[bins]
        beam *= bins / _BINS
    count = 0
    for index in range(len(tokens)):
        tokens[index].score -= best
        if tokens[index].score >= -beam:
            tokens[count] = tokens[index]
            leader = count if index == leader else leader
            count += 1
    if count < len(tokens):  # going first, the leader sets a tight floor for the rest
        tokens[count] = tokens[leader]
        tokens[leader] = tokens[0]
        tokens[0] = tokens[count]
    return count, best


@kernel
def _end_words(
    network: PrefixTree,
    ngrams: Ngrams,
    leave: np.ndarray,
    terms: _Terms,
    tokens: np.ndarray,
    active: int,
    entries: np.ndarray,
    count: int,
    frame: int,
    shift: float,
) -> tuple[int, int]:
    """Record the words that end here, and start a token at a hub for the best of each word."""
    nodes, total, first_entry = network.nodes, active, count
    for token in tokens[:active]:
        low = nodes[token.node, LOW]
        for rank in range(low, low + nodes[token.node, ENDS]):
            word = network.ranked_words[rank]
            log_prob = advance(ngrams, 1 + token.word, as_int(word))[0]  # backed off: no history
            score = token.score + terms.language * (log_prob - token.ahead)
            if (
                score < -terms.word_beam
                or total == len(tokens)
                or count - first_entry == len(tokens)
            ):
                continue
            score += leave[nodes[token.node, STATE]] - terms.word_penalty
            entry, before = entries[count], entries[token.back]
            longer, entry.history = advance(ngrams, as_int(before.history), as_int(word))
            shorter = advance(ngrams, 1 + before.word, as_int(word))[0]
            score += terms.language * (longer - shorter)
            entry.word, entry.frame, entry.back, entry.score = (
                word,
                frame,
                token.back,
                score + shift,
            )
            place = active
            while place < total and tokens[place].word != word:
                place += 1
            hub = tokens[place]
            if place == total or score > hub.score:
                hub.node, hub.word, hub.back, hub.ahead, hub.score = (
                    network.hubs[word],
                    word,
                    count,
                    0,
                    score,
                )
            total, count = max(total, place + 1), count + 1
    return total, count
