"""Each syllable's balance between the MFCC and MODGDF streams."""

from dataclasses import dataclass

import numpy as np

from aar.files.config import Weights

_EPSILON = 0.05  # nats for each example; keeps two tiny entropy gaps from giving an extreme ratio


@dataclass(frozen=True)
class StreamEvidence:
    """What training learned about the streams, for each syllable."""

    examples: np.ndarray  # (syllables,) real examples measured
    entropies: np.ndarray  # (syllables, 3) summed over the examples: MFCC, MODGDF, joint

    @property
    def entropy_shares(self) -> np.ndarray:
        """MFCC's weight: the published 1 / |H_joint - H_stream|, normalised over both streams."""
        gaps = np.abs(self.entropies[:, 2:] - self.entropies[:, :2])
        gaps += _EPSILON * np.maximum(self.examples, 1)[:, None]
        return gaps[:, 1] / gaps.sum(axis=1)

    def mfcc_shares(self, choice: str, weights: Weights) -> np.ndarray:
        """(syllables,) MFCC's share of the score, for a way to combine the two streams."""
        if choice == "equal":
            return np.full(len(self.examples), 0.5)
        shares = self.entropy_shares
        if choice == "switch":
            return (shares >= 0.5).astype(float)
        trust = self.examples / np.maximum(self.examples + weights.entropy_examples, 1e-9)
        shift = (shares / (1 - shares)) ** (weights.entropy * trust)  # a shift of the logit
        return weights.mfcc * shift / (weights.mfcc * shift + 1 - weights.mfcc)
