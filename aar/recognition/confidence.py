"""How likely each recognized word is to be right: a logistic model on its lattice posteriors."""

from collections.abc import Sequence

import numpy as np

from aar.search.lattice import Lattice

# Coefficients of the features: a typical model's, and those of one that has shown nothing yet,
# which give no word more than 0.35. Calibration starts from the second.
UNCALIBRATED = (0.9, 0.16, 1.1, 0.19)
UNPROVEN = (-2.5, *UNCALIBRATED[1:])
_PRIOR_FIRMNESS = np.array([0.25, 100.0, 2.0, 20.0])  # how calibration holds to each of those


def confidence_features(
    lattice: Lattice,
    posteriors: np.ndarray,
    words: Sequence[np.ndarray],
    goodness: Sequence[float],
) -> np.ndarray:
    """(words, 4): 1, the logit and the log of the word's posterior, and its fit.

    `words` holds each one's arcs. Its `goodness` of pronunciation is the mean score of its states
    less the best states', which shows a bad fit even where the lattice holds no rival.
    """
    starts, ends = lattice.frames[lattice.sources], lattice.frames[lattice.targets]

    def agreeing(arc: int) -> float:
        """The posterior of all arcs that say the same just before this one ends."""
        moment = ends[arc] - min((ends[arc] - starts[arc]) / 2, 10)
        same = (lattice.words == lattice.words[arc]) & (starts <= moment) & (moment < ends)
        return float(posteriors[same].sum())

    by_subword = (np.clip(list(map(agreeing, arcs)), 1e-4, 1 - 1e-5) for arcs in words)
    probabilities = np.array([subwords.prod() for subwords in by_subword])
    logs = np.log(probabilities)
    return np.column_stack([np.ones(len(words)), logs - np.log1p(-probabilities), logs, goodness])


def confidences(features: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(features @ (calibration or UNCALIBRATED) / 2)


def calibrate(features: np.ndarray, right: np.ndarray) -> tuple[float, float, float, float]:
    """The coefficients that best predict which words were right."""
    from scipy.optimize import minimize

    def loss(coefficients: np.ndarray) -> float:
        surprise = np.logaddexp(0, np.where(right, -1, 1) * (features @ coefficients)).sum()
        return float(surprise + _PRIOR_FIRMNESS @ np.square(coefficients - UNPROVEN))

    best = minimize(loss, UNPROVEN, bounds=[(None, None), *[(0, None)] * 3])
    return tuple(best.x.round(3).tolist())
