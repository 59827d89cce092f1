"""How likely each recognized word is to be right: a logistic model on its lattice posteriors."""

from collections.abc import Sequence

import numpy as np

from aar.search.lattice import Lattice

# Coefficients of `word_cues`: a typical model's, and those of one that has shown nothing yet,
# which give no word more than 0.35. Calibration starts from the second.
UNCALIBRATED = (0.9, 0.16, 1.1, 0.19)
UNPROVEN = (-2.5, *UNCALIBRATED[1:])
_PRIOR_FIRMNESS = np.array([0.25, 100.0, 2.0, 20.0])  # how calibration holds to each of those


def word_cues(
    lattice: Lattice,
    posteriors: np.ndarray,
    words: Sequence[np.ndarray],
    shortfalls: Sequence[float],
) -> np.ndarray:
    """(words, 4): 1, the logit and the log of the word's posterior, and its shortfall.

    `words` holds the arcs of each one's pieces. A shortfall is the mean score of its states less
    the best states', which shows a bad fit even where the lattice holds no rival.
    """
    starts, ends = lattice.frames[lattice.sources], lattice.frames[lattice.targets]

    def agreeing(arc: int) -> float:
        """The posterior of all arcs that say the same just before this one ends."""
        moment = ends[arc] - min((ends[arc] - starts[arc]) / 2, 10)
        same = (lattice.words == lattice.words[arc]) & (starts <= moment) & (moment < ends)
        return float(posteriors[same].sum())

    chances = np.array(
        [np.clip(list(map(agreeing, arcs)), 1e-4, 1 - 1e-5).prod() for arcs in words]
    )
    logs = np.log(chances)
    return np.column_stack([np.ones(len(words)), logs - np.log1p(-chances), logs, shortfalls])


def confidences(cues: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(cues @ (calibration or UNCALIBRATED) / 2)


def calibrate(cues: np.ndarray, right: np.ndarray) -> tuple[float, float, float, float]:
    """The coefficients that best predict which words were right."""
    from scipy.optimize import minimize

    def loss(own: np.ndarray) -> float:
        surprise = np.logaddexp(0, np.where(right, -1, 1) * (cues @ own)).sum()
        return float(surprise + _PRIOR_FIRMNESS @ np.square(own - UNPROVEN))

    best = minimize(loss, UNPROVEN, bounds=[(None, None), *[(0, None)] * 3])
    return tuple(best.x.round(3).tolist())
