"""A GMM stream: its LDA+MLLT projection, its Gaussians, and its scorer."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from aar.acoustic.eigenvoices import fit_eigenvoice
from aar.acoustic.fmllr import TransformStatistics, estimate_fmllr, fmllr_prior
from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_estimation import Occupancy
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.signal.features import input_columns


@dataclass(frozen=True)
class Projection:
    input: str
    context: int  # frames before and after that are spliced to each frame; 0 for none
    matrix: np.ndarray  # (inputs, size); empty to leave the features as they are

    @classmethod
    def identity(cls, part: str, context: int = 0) -> Projection:
        return cls(part, context, np.zeros((0, 0), np.float32))

    def splice(self, features: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The stream's columns with their context, which stops at each chunk's `starts`."""
        columns = input_columns(features, self.input)
        if not self.context:
            return np.ascontiguousarray(columns)
        first = np.repeat(starts[:-1], np.diff(starts))[:, None]
        last = np.repeat(starts[1:] - 1, np.diff(starts))[:, None]
        frames = np.arange(len(columns))[:, None] + [-self.context, 0, self.context]
        return columns[frames.clip(first, last)].reshape(len(columns), -1)

    def apply(self, features: np.ndarray, starts: np.ndarray) -> np.ndarray:
        spliced = self.splice(features, starts)
        return spliced @ self.matrix if self.matrix.size else spliced


@dataclass(frozen=True)
class GmmStream:
    projection: Projection
    gmm: DiagGmm
    state_frames: np.ndarray  # (states,) training frames in each
    scale: float = 1.0  # puts its scores on the footing of the primary stream's
    eigenvoices: np.ndarray = field(default_factory=lambda: np.zeros(0))  # none if not adapted

    def fit_eigenvoice(self, features: np.ndarray, states: np.ndarray) -> np.ndarray:
        return fit_eigenvoice(self.eigenvoices, self.gmm, features, _speech(states))

    def estimate_fmllr(
        self,
        features: np.ndarray,
        states: np.ndarray,
        prior_frames: float,
        start: np.ndarray | None,
    ) -> np.ndarray:
        """A speaker's transform, from projected frames and their states. Silence is left out."""
        occupancy = _speech(states)
        return estimate_fmllr(self.gmm, features, start, occupancy, self._prior, prior_frames)

    @cached_property
    def _prior(self) -> TransformStatistics:
        speech = np.arange(len(self.state_frames)) >= FIRST_SPEECH_STATE
        return fmllr_prior(self.gmm, self.state_frames * speech)


@dataclass(frozen=True)
class GmmSystem:
    """GMM streams over one set of tied states."""

    tree: DecisionTree
    self_loops: np.ndarray  # (states,) the probability of staying for one more frame
    gmms: dict[str, GmmStream]


@dataclass(frozen=True)
class GmmScorer:
    """Scores one chunk by how much better than the background each state explains each frame."""

    stream: GmmStream
    features: np.ndarray  # (frames, size) projected and adapted

    def scores(self, states: np.ndarray | None = None) -> np.ndarray:
        if states is None:
            scores = self.stream.gmm.score(self.features)
            scores -= scores[:, BACKGROUND, None].copy()
        else:
            both = self.stream.gmm.score(self.features, np.append(states, BACKGROUND))
            scores = both[:, :-1]
            scores -= both[:, -1:].copy()
        scores *= np.float32(self.stream.scale)
        return scores


def _speech(states: np.ndarray) -> Occupancy:
    frames = np.flatnonzero(states >= FIRST_SPEECH_STATE)
    return Occupancy(frames, states[frames], np.ones(len(frames)))
