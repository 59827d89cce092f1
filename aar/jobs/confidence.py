"""How likely each recognized word is to be right: a logistic model on its lattice posteriors."""

from collections.abc import Sequence

import numpy as np

from aar.search.lattice import Lattice

# Where calibration starts, and what a model with nothing held back uses. See `word_cues`.
UNCALIBRATED = (-0.5, 0.45, 0.0, 0.1, 0.0)
_PRIOR_WORDS = 10.0  # how firmly calibration holds to that


def word_cues(lattice: Lattice, posteriors: np.ndarray, words: Sequence[np.ndarray]) -> np.ndarray:
    """(words, 5), from the arcs of each word's pieces.

    The cues are 1, the logit of the least sure piece, the log of the count of pieces, the
    neighbours' logits, and the log of the word's length.
    """
    starts, ends = lattice.frames[lattice.sources], lattice.frames[lattice.targets]

    def agreeing(arc: int) -> float:
        """The posterior of all arcs that say the same just before this one ends."""
        moment = ends[arc] - min((ends[arc] - starts[arc]) / 2, 10)
        same = (lattice.words == lattice.words[arc]) & (starts <= moment) & (moment < ends)
        return float(posteriors[same].sum())

    least = np.clip([min(map(agreeing, arcs)) for arcs in words], 1e-3, 1 - 1e-4)
    logits = np.log(least / (1 - least))
    around = np.concatenate([logits[:1], logits, logits[-1:]])
    frames = np.array([ends[arcs[-1]] - starts[arcs[0]] for arcs in words])
    return np.column_stack(
        [
            np.ones(len(words)),
            logits,
            np.log([len(arcs) for arcs in words]),
            (around[:-2] + around[2:]) / 2,
            np.log(frames.clip(10, 100) / 40),
        ]
    )


def confidences(cues: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(cues @ (calibration or UNCALIBRATED) / 2)


def calibrate(cues: np.ndarray, right: np.ndarray) -> list[float]:
    """The coefficients that best predict which words were right."""
    from scipy.optimize import minimize

    def loss(own: np.ndarray) -> float:
        surprise = np.logaddexp(0, np.where(right, -1, 1) * (cues @ own)).sum()
        return float(surprise + _PRIOR_WORDS / 8 * np.square(own - UNCALIBRATED).sum())

    return minimize(loss, UNCALIBRATED).x.round(3).tolist()
