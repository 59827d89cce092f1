"""All that the search sees of the acoustics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Scorer(Protocol):
    """One stream's opinion of one stretch of speech."""

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        """Log scores (frames, states) as float32, for these states or for all."""
        ...


@dataclass(frozen=True)
class Evidence:
    """What a path through one stretch of speech is scored by."""

    scorers: Sequence[Scorer]
    shares: np.ndarray  # (syllables, scorers) float32: each scorer's weight in each syllable
    onsets: np.ndarray  # (frames,) float32: added where a syllable starts
    pause_penalty: float  # taken for each pause between words

    def gather(self, states: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Score only these of `count` states: (scorers, frames, columns), and each one's column."""
        needed = np.flatnonzero(np.bincount(states, minlength=count))
        columns = np.zeros(count, np.int32)
        columns[needed] = np.arange(len(needed))
        return np.stack([scorer.scores(needed) for scorer in self.scorers]), columns


@dataclass(frozen=True)
class TableScorer:
    """Scores that are known already."""

    values: np.ndarray  # (frames, states)

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        return self.values if states is None else self.values.take(states, axis=1)


class Remembering:
    """A scorer that keeps its last answer, for trying many weights on one lattice."""

    def __init__(self, scorer: Scorer):
        self._scorer = scorer
        self._last: tuple[np.ndarray | None, np.ndarray] | None = None

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        if self._last is None or not np.array_equal(np.asarray(self._last[0]), np.asarray(states)):
            self._last = states, self._scorer.scores(states)
        return self._last[1]
