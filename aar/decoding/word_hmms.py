"""Each word as a chain of tied states, whose two ends depend on the neighbouring phones."""

from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import (
    LEFT,
    PART,
    PHONE,
    POSITION,
    RIGHT,
    SPAN,
    SYLLABLE,
    WORD_EDGE,
    WORD_END,
    WORD_START,
    Topology,
)
from aar.acoustic.tree import DecisionTree
from aar.language.lexicon import SILENCE


class WordHmms(NamedTuple):
    """A word is a run of rows; a row is one state of one syllable in one context."""

    word_starts: np.ndarray  # (words + 1,) into word_rows
    word_rows: np.ndarray
    state: np.ndarray  # (rows,) the tied state, for a row inside a word
    syllable: np.ndarray  # (rows,)
    starts_syllable: np.ndarray  # (rows,) whether a spoken syllable starts here
    starts_phone: np.ndarray  # (rows,) the same for a phone
    edge: np.ndarray  # (rows,) for a word's first or last row, its cross-word class
    edge_phone: np.ndarray  # (classes,) the phone that the neighbouring word sees
    edge_in_word: np.ndarray  # (classes,) whether it is the edge of a subword, inside a word
    edge_states: np.ndarray  # (classes, phones) the tied state beside each phone
    self_loop: np.ndarray  # (states,) log probability of one more frame
    forward: np.ndarray  # (states,) log probability of moving on

    def initial_class(self, words: np.ndarray) -> np.ndarray:
        return self.edge[self.word_rows[self.word_starts[words]]]

    def final_class(self, words: np.ndarray) -> np.ndarray:
        return self.edge[self.word_rows[self.word_starts[words + 1] - 1]]


def with_cross_word_context(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Contexts with the phone across the word's edge filled in; -1 leaves a row as it is."""
    rows = rows.copy()
    at_edge = np.flatnonzero(neighbours >= 0)
    rows[at_edge, np.where(rows[at_edge, POSITION] == 0, LEFT, RIGHT)] = neighbours[at_edge]
    return rows


def build_word_hmms(topology: Topology, tree: DecisionTree, self_loops: np.ndarray) -> WordHmms:
    rows, word_rows, word_starts = topology.words
    phones = len(topology.lexicon.phones)
    at_edge = np.zeros(len(rows), bool)
    at_edge[word_rows[word_starts[:-1]]] = at_edge[word_rows[word_starts[1:] - 1]] = True
    ends = rows[at_edge]
    neighbours = np.tile(np.arange(phones), len(ends))
    contexts = with_cross_word_context(np.repeat(ends, phones, axis=0), neighbours)
    states = tree.states(contexts).reshape(-1, phones)
    is_final = ends[:, POSITION] > 0
    in_word = (ends[:, WORD_EDGE] & np.where(is_final, WORD_END, WORD_START)) == 0
    signatures = np.column_stack([is_final, in_word, ends[:, PHONE], states])
    _, example, classes = np.unique(_as_keys(signatures), return_index=True, return_inverse=True)
    edge = np.full(len(rows), -1, np.int32)
    edge[at_edge] = classes
    return WordHmms(
        word_starts=word_starts,
        word_rows=word_rows,
        state=tree.states(rows),
        syllable=rows[:, SYLLABLE].copy(),
        starts_syllable=(rows[:, POSITION] == 0) & (rows[:, SYLLABLE] != SILENCE),
        starts_phone=((rows[:, PART] == 0) | (rows[:, SPAN] == 1)) & (rows[:, SYLLABLE] != SILENCE),
        edge=edge,
        edge_phone=ends[example, PHONE],
        edge_in_word=in_word[example],
        edge_states=states[example],
        self_loop=np.log(self_loops).astype(np.float32),
        forward=np.log1p(-self_loops).astype(np.float32),
    )


def _as_keys(table: np.ndarray) -> np.ndarray:
    """Each row as one byte string; these sort far faster than rows do."""
    return np.ascontiguousarray(table, ">u4").view(f"S{4 * table.shape[1]}").ravel()
