"""Track the pitch of a voice, by the normalised autocorrelation, and its loudness."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft

RATE = 4000  # Hz; the first few harmonics are enough
STEP = 0.02  # seconds; frame t is centred t steps into the recording

_WIDTH, _SIZE, _HOP = 192, 256, round(STEP * RATE)  # samples
_LAGS = np.arange(RATE // 450, RATE // 64 + 1)
_VOICED = 0.6  # the least autocorrelation of a voice
_OCTAVE_COST = 0.03  # a multiple of the period fits as well as the period does


def track_prosody(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """(frames, 2) semitones and dB, or NaN where there is no voice. `blocks` are at RATE."""
    tracks, waiting = [np.zeros((0, 2))], np.zeros(_WIDTH // 2, np.float32)
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        if len(waiting) >= _WIDTH:
            frames = sliding_window_view(waiting, _WIDTH)[::_HOP]
            tracks.append(_track(frames))
            waiting = waiting[len(frames) * _HOP :]
    return np.concatenate(tracks)


def _track(frames: np.ndarray) -> np.ndarray:
    window = np.hanning(_WIDTH).astype(np.float32)
    products = _autocorrelation((frames - frames.mean(axis=1, keepdims=True)) * window)
    power, taper = products[:, 0] + 1e-12, _autocorrelation(window)
    fit = products[:, _LAGS] / power[:, None] * (taper[0] / taper[_LAGS])
    best = (fit - _OCTAVE_COST * np.log2(_LAGS)).argmax(axis=1)
    track = np.column_stack([12 * np.log2(RATE / _LAGS[best]), 10 * np.log10(power)])
    track[fit.max(axis=1) < _VOICED] = np.nan
    return track


def _autocorrelation(frames: np.ndarray) -> np.ndarray:
    return irfft(np.abs(rfft(frames, _SIZE)) ** 2)
