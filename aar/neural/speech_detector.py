"""The speech activity detector: a small TDNN for any language, whose weights are bundled."""

from functools import cache
from pathlib import Path

import numpy as np

from aar.neural.tdnn import DILATIONS, Layers, forward
from aar.signal.detector_features import detector_features

WEIGHTS = Path(__file__).parent / "speech_detector_weights" / "weights.npz"
LAYERS = 3  # hidden ones
_CONTEXT = sum(DILATIONS[:LAYERS])  # rows on each side of an output


def speech_log_odds(samples: np.ndarray, rate: int, weights: Path = WEIGHTS) -> np.ndarray:
    """(rows,) that someone speaks in each `detector_features.ROW_STEP` of the samples."""
    rows = np.pad(detector_features(samples, rate), ((_CONTEXT, _CONTEXT), (0, 0)), "symmetric")
    return forward(_load(weights), rows)[0][_CONTEXT:-_CONTEXT, 0]


@cache
def _load(weights: Path) -> Layers:
    with np.load(weights, allow_pickle=False) as arrays:
        return Layers(*(arrays[name].astype(np.float32) for name in Layers._fields))
