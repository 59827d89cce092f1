"""Maximum entropy classification of frames into states, as scores for the search.

The training frames stand reduced to cluster centres, a few for each state, so memory does not
follow the corpus. They are the means that training found for the state's Gaussians.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aar.acoustic.gmm_stream import GmmStream
from aar.acoustic.tree import BACKGROUND
from aar.config import MecSettings
from aar.maxent.newton import Neighbours, solve_newton

_BLOCK = 128  # frames


class Codebook:
    """One stream's centres, scaled so that the std within a state is about 1 in each dimension."""

    def __init__(self, stream: GmmStream, settings: MecSettings):
        gmm = stream.gmm
        self.settings = settings
        self.states = len(stream.state_frames)
        state_of = np.repeat(np.arange(self.states), np.diff(gmm.starts))  # each Gaussian
        occupancy = gmm.weights * stream.state_frames[state_of]
        self.std = np.sqrt(np.average(gmm.variances, axis=0, weights=occupancy))
        kept = state_of != BACKGROUND
        self.labels = state_of[kept]
        self.centres = (gmm.means / self.std)[kept].astype(np.float32)
        self.prior = gmm.weights[kept]  # so that every state has the same in all
        self._half_norms = 0.5 * (self.centres**2).sum(axis=1)

    def weigh(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each frame, its nearest centres' states and their weights: both (frames, count)."""
        count = min(self.settings.neighbours, len(self.centres))
        frames = (features / self.std).astype(np.float32)
        blocks = np.split(frames, range(_BLOCK, len(frames), _BLOCK))
        distances = (self._half_norms - block @ self.centres.T for block in blocks)
        nearest = np.concatenate([block.argpartition(count - 1)[:, :count] for block in distances])
        neighbours = Neighbours(count * np.arange(len(frames) + 1), nearest.ravel())
        gamma = self.settings.gamma
        weights = solve_newton(self.centres, self.prior, frames, neighbours, gamma, tolerance=0.05)
        return self.labels[nearest].astype(np.int32), weights.reshape(-1, count).astype(np.float32)


@dataclass(frozen=True)
class MaxEntScorer:
    """Scores one chunk by the log of each state's weight, smoothed by a floor."""

    codebook: Codebook
    features: np.ndarray  # (frames, size) projected and adapted

    @cached_property
    def _weighed(self) -> tuple[np.ndarray, np.ndarray]:
        return self.codebook.weigh(self.features)

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        labels, weights = self._weighed
        settings = self.codebook.settings
        shares = np.zeros((len(labels), self.codebook.states), np.float32)
        np.add.at(shares, (np.arange(len(labels))[:, None], labels), weights)
        shares = shares if states is None else shares[:, states]
        return np.float32(settings.scale) * np.log(shares + np.float32(settings.floor), order="C")
