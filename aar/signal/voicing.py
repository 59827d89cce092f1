"""Tell voiced speech from other audio: it is periodic, rises and falls, and never holds still."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

STEP = 0.02  # seconds; frame t is centred t steps into the samples
_WINDOW, _PADDED = 0.048, 0.064  # seconds; the padding leaves room for the longest period
_PITCH = (64, 450)  # Hz
_TOP = 4000  # Hz: power above this counts a tenth, so that hiss does not rival vowels
_PERIODIC = 0.5  # the least periodicity of a voice
_DIP_REACH = 40  # frames on each side in which a syllable's dips are looked for
_SHALLOWER = 4  # dB by which one of the two may be shallower, as it is beside a louder voice
_ALIKE = 0.98  # the cosine between two spectra of one note, or of one ringing object
_NOTE_FRAMES, _RING_FRAMES = 7, 2  # how far apart those spectra are
_SAME = 0.99999  # the cosine between neighbouring spectra of a note, however short it is
_DECAY = 0.75  # dB a frame, by which ringing dies away at the least
_TONE_BINS, _TONE_SHARE = 3, 0.99  # a beep has this share of its power this near one frequency
_LOWEST_TONE = 400  # Hz; below, a nasal or a high "u" can be nearly one tone too
_BLOCK = 256  # frames at a time, to stay in the cache


@dataclass(frozen=True)
class Voicing:
    """One value for each frame."""

    decibels: np.ndarray
    floor: np.ndarray  # dB, of the deepest dip nearby
    prominence: np.ndarray  # dB above the dips on both sides
    periodicity: np.ndarray  # the normalised autocorrelation at the pitch period
    periodic: np.ndarray
    held: np.ndarray  # whether it is part of a note or a beep
    voiced: np.ndarray  # periodic, and neither held nor ringing


def measure_voicing(samples: np.ndarray, rate: int) -> Voicing:
    width = round(_WINDOW * rate)
    size = next_fast_len(round(_PADDED * rate), real=True)
    padded = np.pad(samples, width // 2, "reflect")
    frames = sliding_window_view(padded, width)[:: round(STEP * rate)]
    blocks = [
        _frame_features(frames[t : t + _BLOCK], rate, size) for t in range(0, len(frames), _BLOCK)
    ]
    decibels, periodicity, tone, magnitudes = map(np.concatenate, zip(*blocks, strict=True))
    periodic = periodicity > _PERIODIC
    held = tone | _alike(magnitudes, _NOTE_FRAMES, _ALIKE) | _alike(magnitudes, 1, _SAME)
    ringing = _alike(magnitudes, _RING_FRAMES, _ALIKE) & (np.gradient(decibels) < -_DECAY)
    voiced = periodic & ~ringing & ~around(held, 2).any(axis=1)  # windows overlap a note's ends
    nearby = around(decibels, _DIP_REACH)
    dips = nearby[:, :_DIP_REACH].min(axis=1), nearby[:, -_DIP_REACH:].min(axis=1)
    floor = np.minimum(*dips)
    prominence = decibels - np.maximum(floor, np.maximum(*dips) - _SHALLOWER)
    return Voicing(decibels, floor, prominence, periodicity, periodic, held, voiced)


def around(values: np.ndarray, reach: int) -> np.ndarray:
    """(values, 2 * reach + 1): each value among its neighbours."""
    return values.take(np.arange(len(values))[:, None] + np.arange(-reach, reach + 1), mode="clip")


def runs(mask: np.ndarray) -> np.ndarray:
    """The runs where `mask` is true: (runs, 2) of first index and one past the last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _alike(magnitudes: np.ndarray, lag: int, cosine: float) -> np.ndarray:
    """Whether each spectrum is like the one that many frames before or after it."""
    alike = np.einsum("ij,ij->i", magnitudes[lag:], magnitudes[:-lag]) > cosine
    ends = np.zeros(lag, bool)
    return np.append(ends, alike) | np.append(alike, ends)


def _frame_features(frames: np.ndarray, rate: int, size: int) -> tuple[np.ndarray, ...]:
    """For each frame: dB, periodicity, whether one tone, and magnitudes at unit length."""
    window, weights, periods, taper = _design(rate, frames.shape[1], size)
    spectra = rfft((frames - frames.mean(axis=1, keepdims=True)) * window, size)
    power = (spectra.real**2 + spectra.imag**2) * weights + np.float32(1e-14)
    low = power[:, : _TOP * size // rate + 1]
    shares = low / low.sum(axis=1, keepdims=True)
    periodicity = (irfft(shares)[:, periods] / taper).max(axis=1) * (low.shape[1] - 1)
    strongest = shares.argmax(axis=1)
    beside = (strongest[:, None] + np.arange(-_TONE_BINS, _TONE_BINS + 1)).clip(0, low.shape[1] - 1)
    tone = np.take_along_axis(shares, beside, 1).sum(axis=1) > _TONE_SHARE
    tone &= strongest * rate / size > _LOWEST_TONE
    return 10 * np.log10(power.sum(axis=1)), periodicity, tone, np.sqrt(shares)


@cache
def _design(rate: int, width: int, size: int) -> tuple[np.ndarray, np.ndarray, slice, np.ndarray]:
    """The window, each bin's weight, the lags of pitch periods, and how the window tapers them."""
    window = np.hanning(width).astype(np.float32)
    weights = np.interp(rfftfreq(size, 1 / rate), [60, 160, _TOP, 1.1 * _TOP], [0, 1, 1, 0.1])
    autocorrelation = irfft(np.abs(rfft(window, size)[: _TOP * size // rate + 1]) ** 2)
    lag_rate = len(autocorrelation) * rate / size
    periods = slice(round(lag_rate / _PITCH[1]), round(lag_rate / _PITCH[0]))
    taper = autocorrelation[periods] / autocorrelation[0]
    return window, weights.astype(np.float32), periods, taper
