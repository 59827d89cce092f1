"""The first alignment, made with no model: pair group-delay segments with the text's syllables."""

from itertools import zip_longest

import numpy as np

from aar.acoustic.topology import SILENCE_STATES, Topology
from aar.decoding.alignment import Alignment
from aar.kernel import kernel
from aar.ragged import ranges, starts_of
from aar.signal.chunks import Chunk
from aar.training.dataset import SpeakerBatch, TrainingUtterance

_MOST_JOINED = 4  # segments for one syllable, or syllables for one segment
_MISSED_BOUNDARY = 0.5  # costs, beside the squared log ratio of actual to expected duration
_PAUSE_IN_WORD = 2.0
_NOISE = 1.5  # for a segment that is left to silence


def initial_alignment(batch: SpeakerBatch, topology: Topology) -> Alignment:
    parts = [
        _align_chunk(chunk, words, _word_frames(item, chunk), topology)
        for chunk, words, item in zip_longest(batch.chunks, batch.transcripts, batch.utterances)
    ]
    rows, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Alignment(rows, np.full(len(rows), -1, np.int32), lengths)


def _word_frames(item: TrainingUtterance | None, chunk: Chunk) -> np.ndarray | None:
    """(words, 2) frames, where the user has given the times of every word."""
    if item is None or len(item.utterance.word_times) != len(item.words):
        return None
    frames = np.rint((np.ravel(item.utterance.word_times) - chunk.start) / chunk.step).astype(int)
    return np.maximum.accumulate(frames.clip(0, chunk.frames)).reshape(-1, 2)


def pair_segments(segments: np.ndarray, sizes: np.ndarray, opens_word: np.ndarray) -> np.ndarray:
    """(syllables, 2) frames, for syllables whose durations should follow `sizes`."""
    expected = starts_of(sizes) * (np.diff(segments).sum() / sizes.sum())
    moves = _best_moves(segments, expected, opens_word)
    spans = np.empty((len(sizes), 2), np.int64)
    segment, syllable = len(segments), len(sizes)
    while syllable:
        taken, said = moves[segment, syllable]
        if not taken:  # the counts are too far apart to pair, so spread the text evenly
            taken, said = segment, syllable
        if said:
            first, last = segments[segment - taken, 0], segments[segment - 1, 1]
            paired = slice(syllable - said, syllable)
            spans[paired] = _divide(first, last, sizes[paired])
        segment, syllable = segment - taken, syllable - said
    return spans


def _align_chunk(
    chunk: Chunk, words: np.ndarray, timed: np.ndarray | None, topology: Topology
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their lengths: a pause, perhaps of no frames, before and after each syllable."""
    _, word_rows, word_starts = topology.words
    lexicon = topology.lexicon
    counts = lexicon.word_starts[words + 1] - lexicon.word_starts[words]
    sizes = topology.sizes[lexicon.word_syllables[ranges(lexicon.word_starts[words], counts)]]
    opens_word = np.zeros(len(sizes) + 1, bool)
    opens_word[starts_of(counts)] = True
    if timed is None:
        spans = pair_segments(chunk.segments, sizes, opens_word)
    else:
        by_word = zip(timed, np.split(sizes, np.cumsum(counts)[:-1]), strict=True)
        spans = np.concatenate([_divide(a, b, states) for (a, b), states in by_word])
    edges = np.concatenate([[0], spans.ravel(), [chunk.frames]])

    chains = np.full(len(edges) - 1, SILENCE_STATES)
    chains[1::2] = sizes
    places = ranges(0 * chains, chains)
    spoken = np.repeat(np.arange(len(chains)) % 2 == 1, chains)
    rows = word_rows[places * ~spoken]  # the first word is silence
    rows[spoken] = word_rows[ranges(word_starts[words], np.diff(word_starts)[words])]
    frames, states = np.repeat(np.diff(edges), chains), np.repeat(chains, chains)
    return rows, frames * (places + 1) // states - frames * places // states


def _divide(first: int, last: int, sizes: np.ndarray) -> np.ndarray:
    cuts = first + (last - first) * starts_of(sizes) // sizes.sum()
    return np.column_stack([cuts[:-1], cuts[1:]])


@kernel
def _best_moves(segments: np.ndarray, expected: np.ndarray, opens_word: np.ndarray) -> np.ndarray:
    """For each count of segments and syllables, how many of each the cheapest last move takes."""
    costs = np.full((len(segments) + 1, len(expected)), np.inf)
    moves = np.zeros((len(segments) + 1, len(expected), 2), np.int64)
    costs[0, 0] = 0
    for i in range(1, len(segments) + 1):
        paused = i < len(segments) and segments[i, 0] > segments[i - 1, 1]
        for j in range(len(expected)):
            bridged = 0.0
            for taken in range(1, min(i, _MOST_JOINED) + 1):
                actual = segments[i - 1, 1] - segments[i - taken, 0] + 1
                for said in range(taken > 1, min(j, _MOST_JOINED if taken == 1 else 1) + 1):
                    if taken > 1 and segments[i - taken + 1, 0] > segments[i - taken, 1]:
                        bridged = _PAUSE_IN_WORD
                    if said:
                        cost = np.log(actual / (expected[j] - expected[j - said] + 1)) ** 2
                        cost += _MISSED_BOUNDARY * (taken + said - 2) + bridged
                    else:
                        cost = _NOISE if opens_word[j] else np.inf
                    cut_word = paused and not opens_word[j]
                    cost += costs[i - taken, j - said] + (_PAUSE_IN_WORD if cut_word else 0.0)
                    if cost < costs[i, j]:
                        costs[i, j], moves[i, j, 0], moves[i, j, 1] = cost, taken, said
    return moves
