"""Forced alignment of speech with its known words."""

from typing import NamedTuple

import numpy as np

from aar.decoding.scorer import WeightedScores
from aar.decoding.viterbi import FIELDS, LINK_EXTRA, NEIGHBOUR, ROW, STATE, add_link, run_viterbi
from aar.decoding.word_hmms import WordHmms
from aar.kernel import kernel
from aar.language.lexicon import END, SILENCE, START
from aar.ragged import starts_of


class Alignment(NamedTuple):
    """The states passed through, in order."""

    rows: np.ndarray  # rows of the word HMMs
    neighbours: np.ndarray  # the phone across the word's edge, or -1 inside a word
    lengths: np.ndarray  # frames in each


class BestPath(NamedTuple):
    alignment: Alignment
    frame_states: np.ndarray  # (frames,) tied states
    score: float


def align(hmms: WordHmms, words: np.ndarray, scores: WeightedScores) -> BestPath | None:
    """The best path through `words`, with optional pauses; None if the speech is too short."""
    graph, other_exit = _build_graph(hmms, np.asarray(words, np.int64))
    gathered = scores.gather(graph[:, STATE], len(hmms.self_loop))
    backpointers = np.empty((len(scores.onsets), len(graph)), np.int8)
    exits, node = run_viterbi(hmms, graph, other_exit, gathered, 0, backpointers)
    if not exits[-1] > -np.inf:
        return None
    lengths = _trace_back(graph, backpointers, node)
    path, lengths = graph[lengths > 0], lengths[lengths > 0]
    alignment = Alignment(path[:, ROW], path[:, NEIGHBOUR], lengths)
    return BestPath(alignment, np.repeat(path[:, STATE], lengths), exits[-1])


def syllable_frames(hmms: WordHmms, words: np.ndarray, alignment: Alignment) -> list[np.ndarray]:
    """For each word, (syllables, 2): each one's first frame and one past its last."""
    return _unit_frames(hmms, words, alignment, hmms.starts_syllable)


def phone_frames(hmms: WordHmms, words: np.ndarray, alignment: Alignment) -> list[np.ndarray]:
    return _unit_frames(hmms, words, alignment, hmms.starts_phone)


def _unit_frames(
    hmms: WordHmms, words: np.ndarray, alignment: Alignment, starts_unit: np.ndarray
) -> list[np.ndarray]:
    limits = starts_of(alignment.lengths)
    spoken = hmms.syllable[alignment.rows] != SILENCE
    is_first = starts_unit[alignment.rows]
    is_last = spoken & np.append(is_first[1:] | ~spoken[1:], True)
    frames = np.column_stack([limits[:-1][is_first], limits[1:][is_last]])
    word_ends = np.cumsum(hmms.word_starts[words + 1] - hmms.word_starts[words])
    return np.split(frames, np.cumsum(is_first[spoken])[word_ends[:-1] - 1])


@kernel
def _build_graph(hmms: WordHmms, words: np.ndarray) -> tuple[np.ndarray, int]:
    capacity = LINK_EXTRA
    for word in words:
        capacity += hmms.word_starts[word + 1] - hmms.word_starts[word] + LINK_EXTRA
    graph = np.empty((capacity, FIELDS), np.int32)
    size = other_exit = 0
    for index in range(len(words) + 1):
        before = words[index - 1] if index else START
        word = words[index] if index < len(words) else END
        size, other_exit = add_link(hmms, graph, size, before, word)
    return graph[:size], other_exit


@kernel
def _trace_back(graph: np.ndarray, backpointers: np.ndarray, node: int) -> np.ndarray:
    """The frames that the best path spends in each node."""
    lengths = np.zeros(len(graph), np.int32)
    for frame in range(len(backpointers) - 1, -1, -1):
        lengths[node] += 1
        if backpointers[frame, node]:
            node = graph[node, backpointers[frame, node]]
    return lengths
