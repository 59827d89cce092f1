"""All that the search sees of the acoustics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np


class Scorer(Protocol):
    """One stream's acoustic scores for one chunk (Kaldi's decodable)."""

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        """Log scores (frames, states) as float32, for these states or for all."""
        ...


class GatheredScores(NamedTuple):
    """`WeightedScores` as kernels take them, computed for only some states."""

    scores: np.ndarray  # (scorers, frames, columns)
    columns: np.ndarray  # (states,) the column of each state that was scored
    stream_weights: np.ndarray
    onsets: np.ndarray
    pause_penalty: float


@dataclass(frozen=True)
class WeightedScores:
    """What a path through one chunk is scored by."""

    scorers: Sequence[Scorer]
    stream_weights: np.ndarray  # (syllables, scorers) float32
    onsets: np.ndarray  # (frames,) float32: added where a syllable starts
    pause_penalty: float  # taken for each pause between words

    def gather(self, states: np.ndarray, count: int) -> GatheredScores:
        """Score only these of `count` states."""
        needed = np.flatnonzero(np.bincount(states, minlength=count))
        columns = np.zeros(count, np.int32)
        columns[needed] = np.arange(len(needed))
        scores = np.empty((len(self.scorers), len(self.onsets), len(needed)), np.float32)
        for stream, scorer in enumerate(self.scorers):
            scores[stream] = scorer.scores(needed)
        penalty = float(self.pause_penalty)
        return GatheredScores(scores, columns, self.stream_weights, self.onsets, penalty)


@dataclass(frozen=True)
class TableScorer:
    """Scores that are known already."""

    values: np.ndarray  # (frames, states)

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        return self.values if states is None else self.values.take(states, axis=1)


class CachedScorer:
    """A scorer that keeps its answer for some states, to rescore and time one lattice's paths."""

    def __init__(self, scorer: Scorer):
        self._scorer = scorer
        self._states, self._scores = np.zeros(0, int), np.zeros((0, 0))

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        """`states` are in ascending order."""
        if states is None:
            return self._scorer.scores()
        if not np.isin(states, self._states).all():
            self._states, self._scores = states, self._scorer.scores(states)
        if len(states) == len(self._states):
            return self._scores
        return self._scores.take(self._states.searchsorted(states), axis=1)
