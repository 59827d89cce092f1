"""How likely each recognized word is to be right: a logistic model on its posterior and its fit."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aar.decoding.lattice import Lattice
from aar.language.lexicon import Lexicon
from aar.language.subwords import join_subwords
from aar.neural.tdnn import SUBSAMPLING, TdnnScorer
from aar.ragged import ranges

# Coefficients of the features: a typical model's, and those of one that has shown nothing yet,
# which give no word more than 0.35. Calibration starts from the second.
UNCALIBRATED = (0.9, 0.16, 1.1, 0.19, 0.0)
UNPROVEN = (-2.5, *UNCALIBRATED[1:])
_PRIOR_FIRMNESS = np.array([0.25, 100.0, 2.0, 20.0, 0.5])  # how calibration holds to each of those
_AROUND = 150  # frames on each side of a word, whose speech shows how hard the recording is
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


def entropies_around(nnet: TdnnScorer | None, spans: np.ndarray) -> list[float]:
    """The network's mean entropy in the words near each. `spans` is (words, 2) frames."""
    if not nnet:
        return [0.0] * len(spans)
    frames = ranges(spans[:, 0], spans[:, 1] - spans[:, 0])[::SUBSAMPLING]
    logs = nnet.log_posteriors(frames)
    entropies = -(np.exp(logs) * logs).sum(axis=1)
    limits = frames.searchsorted(spans + np.array([-_AROUND, _AROUND]))
    return [entropies[a:b].mean() for a, b in limits]


def confidence_features(
    posteriors: np.ndarray, goodness: Sequence[float], entropies: Sequence[float]
) -> np.ndarray:
    """(words, 5): 1, the logit and the log of the word's posterior, its fit, and less the entropy.

    Its `goodness` of pronunciation is the mean score of its states less the best states', which
    shows a bad fit even where the lattice holds no rival.
    """
    probabilities = np.clip(posteriors, 1e-4, 1 - 1e-5)
    logs = np.log(probabilities)
    logits = logs - np.log1p(-probabilities)
    return np.column_stack([np.ones(len(logs)), logits, logs, goodness, np.negative(entropies)])


def confidences(features: np.ndarray, calibration: Sequence[float] | None) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(features @ (calibration or UNCALIBRATED) / 2)


def calibrate(features: np.ndarray, right: np.ndarray) -> tuple[float, ...]:
    """The coefficients that best predict which words were right."""
    from scipy.optimize import minimize

    def loss(coefficients: np.ndarray) -> float:
        surprise = np.logaddexp(0, np.where(right, -1, 1) * (features @ coefficients)).sum()
        return float(surprise + _PRIOR_FIRMNESS @ np.square(coefficients - UNPROVEN))

    best = minimize(loss, UNPROVEN, bounds=[(None, None), *[(0, None)] * 4])
    return tuple(best.x.round(3).tolist())
