"""How likely each recognized word is to be right: a logistic model on its lattice posteriors."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aar.language.lexicon import Lexicon
from aar.language.subwords import join_subwords
from aar.search.lattice import Lattice

# Coefficients of the features: a typical model's, and those of one that has shown nothing yet,
# which give no word more than 0.35. Calibration starts from the second.
UNCALIBRATED = (0.9, 0.16, 1.1, 0.19)
UNPROVEN = (-2.5, *UNCALIBRATED[1:])
_PRIOR_FIRMNESS = np.array([0.25, 100.0, 2.0, 20.0])  # how calibration holds to each of those
_MARGIN = 30  # frames beside a word, in which another path's subwords of it may lie


def word_posteriors(
    lattice: Lattice, posteriors: np.ndarray, words: Sequence[np.ndarray], lexicon: Lexicon
) -> np.ndarray:
    """(words,) the posterior that each is being said just before it ends. `words` holds arcs.

    Paths agree if they spell the word, in whatever subwords. One arc is taken to follow another
    by its share of their node's posterior.
    """
    starts, ends = lattice.frames[lattice.sources], lattice.frames[lattice.targets]
    onward = posteriors / np.bincount(lattice.sources, posteriors).clip(1e-30)[lattice.sources]
    texts = {word: join_subwords([lexicon.words[word]]) for word in set(lattice.words.tolist())}

    def agreeing(arcs: np.ndarray) -> float:
        start, end = starts[arcs[0]], ends[arcs[-1]]
        moment = end - min((end - start) / 2, 10)
        text = "".join(texts[word] for word in lattice.words[arcs].tolist())
        unfinished = defaultdict[int, list[tuple[str, float]]](list)  # by node: letters to come
        total = 0.0
        for arc in np.flatnonzero((ends > start - _MARGIN) & (starts < end + _MARGIN)).tolist():
            if (letters := texts[lattice.words[arc]]) not in text:
                continue
            joins_left, joins_right = lexicon.boundary_marks[lattice.words[arc]]
            if joins_left:
                paths = [(rest, p * onward[arc]) for rest, p in unfinished[lattice.sources[arc]]]
            else:
                paths = [(text, posteriors[arc])] if starts[arc] <= moment else []
            sums = defaultdict[str, float](float)
            for rest, probability in paths:
                if rest.startswith(letters):
                    sums[rest[len(letters) :]] += probability
            if joins_right:
                unfinished[lattice.targets[arc]] += sums.items()
            elif ends[arc] > moment:
                total += sums[""]
        return total

    return np.array([agreeing(arcs) for arcs in words])


def confidence_features(posteriors: np.ndarray, goodness: Sequence[float]) -> np.ndarray:
    """(words, 4): 1, the logit and the log of the word's posterior, and its fit.

    Its `goodness` of pronunciation is the mean score of its states less the best states', which
    shows a bad fit even where the lattice holds no rival.
    """
    probabilities = np.clip(posteriors, 1e-4, 1 - 1e-5)
    logs = np.log(probabilities)
    return np.column_stack([np.ones(len(logs)), logs - np.log1p(-probabilities), logs, goodness])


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
