"""Align speech with its known words."""

from typing import NamedTuple

import numpy as np

from aar.kernel import kernel
from aar.language.lexicon import END, SILENCE, START
from aar.ragged import starts_of
from aar.search.scorer import WeightedScores
from aar.search.viterbi import FIELDS, LINK_EXTRA, NEIGHBOUR, ROW, STATE, add_link, run_viterbi
from aar.search.word_hmms import WordHmms


class Alignment(NamedTuple):
    """The states passed through, in order."""

    rows: np.ndarray  # rows of the word models
    neighbours: np.ndarray  # the sound across the word's edge, or -1 inside a word
    lengths: np.ndarray  # frames in each


class BestPath(NamedTuple):
    alignment: Alignment
    frame_states: np.ndarray  # (frames,) tied states
    score: float


def align(models: WordHmms, words: np.ndarray, evidence: WeightedScores) -> BestPath | None:
    """The best path through `words`, with optional pauses; None if the speech is too short."""
    graph, other_exit = _build_graph(models, np.asarray(words, np.int64))
    scores, columns = evidence.gather(graph[:, STATE], len(models.stay))
    choices = np.empty((len(evidence.onsets), len(graph)), np.int8)
    exits, node = run_viterbi(
        models, graph, other_exit, scores, columns,
        evidence.stream_weights, evidence.onsets, float(evidence.pause_penalty), 0, choices,
    )  # fmt: skip
    if not exits[-1] > -np.inf:
        return None
    lengths = _trace_back(graph, choices, node)
    path, lengths = graph[lengths > 0], lengths[lengths > 0]
    alignment = Alignment(path[:, ROW], path[:, NEIGHBOUR], lengths)
    return BestPath(alignment, np.repeat(path[:, STATE], lengths), exits[-1])


def syllable_frames(models: WordHmms, words: np.ndarray, alignment: Alignment) -> list[np.ndarray]:
    """For each word, (syllables, 2): each one's first frame and one past its last."""
    edges, spoken = starts_of(alignment.lengths), models.syllable[alignment.rows] != SILENCE
    opens = models.opens[alignment.rows]
    closes = spoken & np.append(opens[1:] | ~spoken[1:], True)
    frames = np.column_stack([edges[:-1][opens], edges[1:][closes]])
    word_ends = np.cumsum(models.word_starts[words + 1] - models.word_starts[words])
    return np.split(frames, np.cumsum(opens[spoken])[word_ends[:-1] - 1])


@kernel
def _build_graph(models: WordHmms, words: np.ndarray) -> tuple[np.ndarray, int]:
    room = LINK_EXTRA
    for word in words:
        room += models.word_starts[word + 1] - models.word_starts[word] + LINK_EXTRA
    graph = np.empty((room, FIELDS), np.int32)
    size = other_exit = 0
    for place in range(len(words) + 1):
        before = words[place - 1] if place else START
        size, other_exit = add_link(
            models, graph, size, before, words[place] if place < len(words) else END
        )
    return graph[:size], other_exit


@kernel
def _trace_back(graph: np.ndarray, choices: np.ndarray, node: int) -> np.ndarray:
    """The frames that the best path spends in each node."""
    lengths = np.zeros(len(graph), np.int32)
    for frame in range(len(choices) - 1, -1, -1):
        lengths[node] += 1
        if choices[frame, node]:
            node = graph[node, choices[frame, node]]
    return lengths
