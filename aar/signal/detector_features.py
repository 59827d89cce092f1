"""The speech detector's input: log-mel spectra, pitch, and how still the harmonics hold.

Only the telephone band is used, and levels are relative to the second around each frame. So the
features depend on neither the sample rate nor the gain.
"""

from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft, rfftfreq

RATE = 8000  # Hz
ROW_STEP = 0.08  # seconds; row t describes t to t + 1 steps into the samples
_HOP, _WINDOW, _FFT = 160, 320, 512  # samples
_STACKED = round(ROW_STEP * RATE / _HOP)  # frames in a row
_MEL_BANDS, _MEL_RANGE = 32, (80, 3800)  # Hz
_REACH = 25  # frames on each side that set the level
_FLOOR = 10 ** (-70 / 10)  # in each bin, beside the loudest frame in reach
_HARMONIC_BANDS = np.array([4, 48, 112, 224])  # edges, in bins
_LAGS = (1, 4)  # frames between the spectra that are compared
_ENVELOPE = 12  # cepstral coefficients that hold the formants and not the harmonics
_PERIODS = slice(RATE // 1000, RATE // 60)  # samples; cries and barks go far above a voice's pitch


def detector_features(samples: np.ndarray, rate: int) -> np.ndarray:
    """(rows, size), each of about unit spread. The last row may be padded with silence."""
    samples = soxr.resample((samples - samples.mean()).astype(np.float32), rate, RATE)
    count = max(-(-len(samples) // (_STACKED * _HOP)), 1) * _STACKED
    padded = np.pad(samples, ((_WINDOW - _HOP) // 2, _STACKED * _HOP + _WINDOW))
    frames = sliding_window_view(padded, _WINDOW)[::_HOP][:count]
    window, mel_filters, envelope = _design()
    spectra = rfft(frames * window, _FFT)
    power = spectra.real**2 + spectra.imag**2
    power += _nearby(power.sum(axis=1)).max(axis=1, keepdims=True) * _FLOOR + np.float32(1e-20)

    log_mel = np.log(power @ mel_filters)
    height = log_mel.mean(axis=1)
    loudness = np.log(power.sum(axis=1))
    levels = [values - _nearby(values).mean(axis=1) for values in (height, loudness)]
    log_power = np.log(power)
    harmonics = log_power - log_power @ envelope @ envelope.T
    columns = [(log_mel - height[:, None]) / 2, *levels, *_stability(harmonics), *_pitch(harmonics)]
    return np.column_stack(columns).astype(np.float32).reshape(count // _STACKED, -1)


def _nearby(values: np.ndarray) -> np.ndarray:
    return sliding_window_view(np.pad(values, _REACH, "symmetric"), 2 * _REACH + 1)


def _earlier(values: np.ndarray, lag: int) -> np.ndarray:
    return values[(np.arange(len(values)) - lag).clip(0)]


def _stability(harmonics: np.ndarray) -> list[np.ndarray]:
    """(frames, bands) for each lag: the cosine with an earlier frame. Notes hold; voices glide."""

    def by_band(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, _HARMONIC_BANDS, axis=1)[:, :-1]

    norms = np.sqrt(by_band(harmonics**2)) + 1  # an empty band is like no other
    return [
        4 * by_band(harmonics * _earlier(harmonics, lag)) / (norms * _earlier(norms, lag))
        for lag in _LAGS
    ]


def _pitch(harmonics: np.ndarray) -> list[np.ndarray]:
    """(frames,) each: the cepstral peak's height, its pitch, and how far that has just moved."""
    cepstra = irfft(harmonics)[:, _PERIODS]
    strength = 4 * cepstra.max(axis=1)
    octaves = np.log2(RATE / 200 / (_PERIODS.start + cepstra.argmax(axis=1))).astype(np.float32)
    glide = np.abs(octaves - _earlier(octaves, 1))
    return [strength, octaves, np.minimum(8 * glide, 2)]


@cache
def _design() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window, (bins, bands) mel filters, and an orthonormal basis of smooth log spectra."""
    mels = np.log1p(rfftfreq(_FFT, 1 / RATE) / 700)
    low, high = np.log1p(np.array(_MEL_RANGE) / 700)
    centres, spacing = np.linspace(low, high, _MEL_BANDS, retstep=True)
    filters = (1 - np.abs(mels[:, None] - centres) / spacing).clip(0)
    cosines = np.cos(np.outer(np.linspace(0, np.pi, len(mels)), np.arange(_ENVELOPE)))
    return (
        np.hanning(_WINDOW).astype(np.float32),
        (filters / filters.sum(axis=0)).astype(np.float32),
        np.linalg.qr(cosines).Q.astype(np.float32),
    )
