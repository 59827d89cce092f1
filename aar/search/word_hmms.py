"""Each word as a chain of tied states, whose two ends depend on the neighbouring sounds."""

from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import (
    LEFT,
    PHONE,
    PLACE,
    RIGHT,
    SYLLABLE,
    WORD_EDGE,
    WORD_END,
    WORD_START,
    Topology,
)
from aar.acoustic.tree import DecisionTree
from aar.language.lexicon import SILENCE


class WordHmms(NamedTuple):
    """A word is a run of rows; a row is one state of one syllable in one setting."""

    word_starts: np.ndarray  # (words + 1,) into word_rows
    word_rows: np.ndarray
    state: np.ndarray  # (rows,) the tied state, for a row inside a word
    syllable: np.ndarray  # (rows,)
    opens: np.ndarray  # (rows,) whether a spoken syllable starts here
    edge: np.ndarray  # (rows,) for a word's first or last row, its class
    edge_phone: np.ndarray  # (classes,) the sound that the neighbouring word sees
    edge_in_word: np.ndarray  # (classes,) whether it is the edge of a piece, inside a word
    edge_states: np.ndarray  # (classes, sounds) the tied state beside each sound
    stay: np.ndarray  # (states,) log probability of one more frame
    leave: np.ndarray  # (states,) log probability of moving on


def with_cross_word_context(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Descriptions with the sound across the word's edge filled in; -1 leaves a row as it is."""
    rows = rows.copy()
    at_edge = np.flatnonzero(neighbours >= 0)
    rows[at_edge, np.where(rows[at_edge, PLACE] == 0, LEFT, RIGHT)] = neighbours[at_edge]
    return rows


def build_word_hmms(topology: Topology, tree: DecisionTree, self_loops: np.ndarray) -> WordHmms:
    rows, word_rows, word_starts = topology.words
    sounds = topology.edge
    at_edge = np.zeros(len(rows), bool)
    at_edge[word_rows[word_starts[:-1]]] = at_edge[word_rows[word_starts[1:] - 1]] = True
    ends = rows[at_edge]
    in_context = with_cross_word_context(
        np.repeat(ends, sounds, axis=0), np.tile(np.arange(sounds), len(ends))
    )
    states = tree.states(in_context).reshape(-1, sounds)
    joins = ends[:, WORD_EDGE] & np.where(ends[:, PLACE] > 0, WORD_END, WORD_START) == 0
    signatures = np.column_stack([ends[:, PLACE] > 0, joins, ends[:, PHONE], states])
    _, example, classes = np.unique(_as_keys(signatures), return_index=True, return_inverse=True)
    edge = np.full(len(rows), -1, np.int32)
    edge[at_edge] = classes
    return WordHmms(
        word_starts,
        word_rows,
        tree.states(rows),
        rows[:, SYLLABLE].copy(),
        (rows[:, PLACE] == 0) & (rows[:, SYLLABLE] != SILENCE),
        edge,
        ends[example, PHONE],
        joins[example],
        states[example],
        np.log(self_loops).astype(np.float32),
        np.log1p(-self_loops).astype(np.float32),
    )


def _as_keys(table: np.ndarray) -> np.ndarray:
    """Each row as one byte string; these sort far faster than rows do."""
    return np.ascontiguousarray(table, ">u4").view(f"S{4 * table.shape[1]}").ravel()
