"""Each syllable's weights of the MFCC and MODGDF streams."""

from dataclasses import dataclass

import numpy as np

from aar.config import Weights

WEIGHT_GRID = np.linspace(0, 1, 11, dtype=np.float32)  # the MFCC weights that line search tries
_PRIOR_FRAMES = 50  # of the average syllable, added to each syllable's own in line search
_EPSILON = 0.05  # nats for each example; keeps two tiny entropy gaps from giving an extreme ratio


@dataclass(frozen=True)
class StreamStatistics:
    """What training learned about the streams, for each syllable."""

    examples: np.ndarray  # (syllables,) real examples measured
    entropies: np.ndarray  # (syllables, 3) summed over the examples: MFCC, MODGDF, joint
    line_search: np.ndarray  # (syllables, 1 + weights) frames tried, and those right with each

    def padded(self, syllables: int) -> StreamStatistics:
        """With room for the syllables that training had no example of."""
        more = syllables - len(self.examples)
        tables = (np.pad(t, ((0, more), (0, 0))) for t in (self.entropies, self.line_search))
        return StreamStatistics(np.pad(self.examples, (0, more)), *tables)

    @property
    def entropy_weights(self) -> np.ndarray:
        """MFCC's weight: the published 1 / |H_joint - H_stream|, normalised over both streams."""
        gaps = np.abs(self.entropies[:, 2:] - self.entropies[:, :2])
        gaps += _EPSILON * np.maximum(self.examples, 1)[:, None]
        return gaps[:, 1] / gaps.sum(axis=1)

    @property
    def line_search_weights(self) -> np.ndarray:
        """The weight that got most frames right; a seldom tried syllable follows the average."""
        overall = self.line_search[:, 1:].sum(axis=0) / max(self.line_search[:, 0].sum(), 1)
        return WEIGHT_GRID[(self.line_search[:, 1:] + _PRIOR_FRAMES * overall).argmax(axis=1)]

    @property
    def mfcc_advantage(self) -> np.ndarray:
        """Frames that MFCC alone got right, less those that MODGDF alone did; 0 if untried."""
        return self.line_search[:, -1] - self.line_search[:, 1]

    def mfcc_weights(self, choice: str, weights: Weights) -> np.ndarray:
        """(syllables,) MFCC's weight, for a way to combine the two streams."""
        if choice == "equal":
            return np.full(len(self.examples), 0.5)
        if choice == "line-search":
            return self.line_search_weights
        if choice == "switch":
            advantage, tried = self.mfcc_advantage, self.line_search[:, 0] > 0
            return (np.where(tried, advantage, advantage.sum()) >= 0).astype(float)
        entropy = self.entropy_weights
        trust = self.examples / np.maximum(self.examples + weights.entropy_examples, 1e-9)
        shift = (entropy / (1 - entropy)) ** (weights.entropy * trust)  # a shift of the logit
        return weights.mfcc * shift / (weights.mfcc * shift + 1 - weights.mfcc)
