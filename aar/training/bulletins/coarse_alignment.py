"""A coarse alignment of a bulletin's text with its audio, from pauses and syllable counts alone.

Each burst of speech between pauses takes some words. Its length should fit their syllables, and
long pauses should meet sentence ends. Forward-backward gives each match's posterior.
"""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.ragged import starts_of

_BAND = 1000  # syllables that it may stray from an even pace
_MISSED_BREAK = 3.0  # cost of a sentence end with no pause


class Match(NamedTuple):
    first: int  # words first:last
    last: int
    start: int  # frames
    end: int
    log_posterior: float


def coarse_alignment(
    segments: np.ndarray, times: np.ndarray, syllables: np.ndarray, breaks: np.ndarray, frames: int
) -> list[Match]:
    """Likely matches in the first `frames`.

    segments: (segments, 2) frames. times: (segments, 2) the same in seconds.
    syllables: (words,) in each word. breaks: (words + 1,) sentence ends.
    """
    opens = np.flatnonzero(np.append(True, times[1:, 0] - times[:-1, 1] > 0.1))
    limits, written = np.append(opens, len(segments)), starts_of(syllables).astype(float)
    counts, lengths = np.diff(limits), np.diff(starts_of(np.diff(segments).ravel())[limits])
    sizes = written[-1] * (counts / counts.sum() + lengths / lengths.sum()) / 2  # in syllables
    pauses = times[opens[1:], 0] - times[opens[1:] - 1, 1]
    odds = np.concatenate([[0], _break_odds(pauses, breaks[1:-1].sum(), len(syllables)), [0]])

    # Aligning somewhat past `frames`, with a free end, keeps the cost apart from the length.
    bursts = min(len(opens), max(1, segments[opens, 0].searchsorted(frames + 30_000)))
    spoken = np.append(0, sizes[:bursts].cumsum())
    words = len(syllables)
    if bursts < len(opens):
        words = min(words, written.searchsorted(spoken[-1] + _BAND))
    odds, written, breaks = odds[: bursts + 1], written[: words + 1], breaks[: words + 1]
    start, end = np.where(np.arange(words + 1), -np.inf, 0), np.zeros(words + 1)
    end[:-1] = -np.inf if bursts == len(opens) else 0
    forward = _sum_alignments(spoken, odds, written, breaks, start)
    mirrored = (np.ascontiguousarray(a[::-1]) for a in (-spoken, odds, -written, breaks, end))
    with np.errstate(invalid="ignore"):
        posterior = forward + _sum_alignments(*mirrored)[::-1, ::-1] - odds[:, None] * breaks
        posterior -= np.logaddexp.reduce(posterior, axis=1, keepdims=True)
    places, sure = posterior.argmax(axis=1), np.nan_to_num(posterior.max(axis=1), nan=-np.inf)
    matches = []
    for burst in range(bursts):
        first, last = places[burst : burst + 2].tolist()
        span = int(segments[limits[burst], 0]), int(segments[limits[burst + 1] - 1, 1])
        pace = (written[last] - written[first]) / sizes[burst]
        if span[1] <= frames and first < last and abs(np.log(pace)) < 0.5:
            matches.append(Match(first, last, *span, float(sure[burst : burst + 2].sum())))
    return matches


def _break_odds(pauses: np.ndarray, sentences: int, words: int) -> np.ndarray:
    """Log odds that each pause ends a sentence, beyond a word's: the longest ones are taken to."""
    if not sentences or not len(pauses):
        return np.zeros(len(pauses))
    typical = np.sort(pauses)[-min(sentences, len(pauses))]
    probability = np.clip(1 / (1 + (typical / pauses) ** 4), 0.02, 0.95)
    return np.log(probability / (1 - probability)) + np.log(max(words - sentences, 1) / sentences)


@kernel
def _sum_alignments(
    spoken: np.ndarray, odds: np.ndarray, written: np.ndarray, breaks: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """(pauses, word boundaries) the log weight of all alignments in which the two meet.

    `spoken` and `written` are the syllables so far, at each pause and at each word boundary.
    """
    total = np.full((len(spoken), len(written)), -np.inf)
    total[0] = start
    for i in range(len(spoken)):
        size = spoken[i] - spoken[i - 1] if i else 0.0
        variance = 0.02 * size * size + 0.2 * size + 0.3
        sentence = 0  # the last break
        for j in range(len(written)):
            if abs(spoken[i] - written[j]) <= _BAND:
                weight = total[i, j]
                if i:  # first, as speech that is not in the text
                    weight = total[i - 1, j] - 2 - 0.3 * size - max(odds[i], 0) * breaks[j]
                    missed = 0.0
                    for k in range(j - 1, -1, -1):
                        excess = written[j] - written[k] - size
                        if excess > 0 and excess * excess > 16 * variance:
                            break
                        fit = -0.5 * (excess * excess / variance + np.log(variance)) - missed
                        weight = np.logaddexp(weight, total[i - 1, k] + fit)
                        missed += _MISSED_BREAK * breaks[k]
                    weight += odds[i] * breaks[j]
                if j and (breaks[j] or j - sentence > 60):  # a sentence that was not read
                    unread = 3 + 0.1 * (written[j] - written[sentence])
                    weight = np.logaddexp(weight, total[i, sentence] - unread)
                total[i, j] = weight
            sentence = j if breaks[j] or j - sentence > 60 else sentence
    return total
