"""Cepstral mean normalisation (CMN), and with the variance (CMVN). Only speech frames count."""

from collections.abc import Sequence

import numpy as np

_MEAN_PRIOR = 50  # frames' worth of trust in the training speakers' mean


def map_mean(total: np.ndarray, frames: int, prior: np.ndarray) -> np.ndarray:
    """The mean of some frames, drawn toward `prior` while there are few."""
    return ((total + _MEAN_PRIOR * prior) / (frames + _MEAN_PRIOR)).astype(np.float32)


def apply_cmn(
    features: np.ndarray, speech: np.ndarray, speakers: Sequence[np.ndarray], prior: np.ndarray
) -> None:
    """Take each speaker's mean from that speaker's frames, in place."""
    for frames in speakers:
        spoken = features[frames[speech[frames]]]
        features[frames] -= map_mean(spoken.sum(axis=0, dtype=np.float64), len(spoken), prior)


def cmvn(features: np.ndarray, speech: np.ndarray) -> np.ndarray:
    return (features - features[speech].mean(axis=0)) / (features[speech].std(axis=0) + 1e-6)
