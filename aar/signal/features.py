"""MFCC and modified group-delay features (MODGDF), on the same frames.

A frame's vector is MFCC's block and then MODGDF's. Each block is log energy and cepstra, then
their deltas, then their accelerations.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, rfft

from aar.config import FeatureSettings

ALL_COLUMNS = "joint"  # the input that is the whole vector
_PRE_EMPHASIS = 0.97
_NOISE_FLOOR = 10 ** (-50 / 20)  # added below the speech level, so that zeros look like a room
_BLOCK = 256  # frames at a time, to stay in the cache
_TINY = np.float32(1e-12)


class Features(NamedTuple):
    cepstra: np.ndarray  # (frames, size) the vectors
    log_mel: np.ndarray  # (frames, bands)
    # (frames, 2 (bands - 1)) both streams' cepstra up to the highest, which tell voices apart
    speaker_cepstra: np.ndarray


@dataclass(frozen=True)
class CepstralExtractor:
    settings: FeatureSettings
    mel_filters: np.ndarray  # (bands, bins)

    @classmethod
    def design(cls, settings: FeatureSettings) -> CepstralExtractor:
        from librosa.filters import mel  # slow to import, so models store its result

        size = 1 << (round(settings.window_ms * settings.rate / 1000) - 1).bit_length()
        top = 0.475 * settings.rate  # resamplers and codecs weaken what lies above
        filters = mel(
            sr=settings.rate, n_fft=size, n_mels=settings.mel_bands, fmin=60, fmax=top, htk=True
        )
        return cls(settings, filters / filters.sum(axis=1, keepdims=True))

    @property
    def step(self) -> float:
        """Seconds between frames."""
        return self.step_samples(self.settings.step_ms) / self.settings.rate

    def step_samples(self, step_ms: float) -> int:
        return round(step_ms * self.settings.rate / 1000)

    def extract(
        self, samples: np.ndarray, level: float, framing: tuple[float, float] | None = None
    ) -> Features:
        """Features of speech whose power is `level`; frame t is centred in step t.

        `framing` is a window and a step in ms, for multiple frame sizes and rates.
        """
        window_ms, step_ms = framing or (self.settings.window_ms, self.settings.step_ms)
        size = 2 * (self.mel_filters.shape[1] - 1)
        width, step = min(self.step_samples(window_ms), size), self.step_samples(step_ms)
        signal = (samples - samples.mean()) * np.float32(level**-0.5)  # MODGDF depends on gain
        signal += np.resize(_noise(), len(signal))
        signal[1:] -= np.float32(_PRE_EMPHASIS) * signal[:-1]
        signal[0] *= 1 - _PRE_EMPHASIS
        padded = np.pad(signal, (max(width - step, 0) // 2, width), "reflect")
        frames = sliding_window_view(padded, width)[::step][: len(samples) // step]
        blocks = [self._statics(frames[t : t + _BLOCK]) for t in range(0, len(frames), _BLOCK)]
        all_statics, log_mel = map(np.concatenate, zip(*blocks, strict=True))
        statics = all_statics[:, :, : 1 + self.settings.cepstra]
        deltas = _deltas(statics)
        vectors = np.concatenate([statics, deltas, _deltas(deltas)], axis=2)
        count = len(frames)
        return Features(
            vectors.reshape(count, -1), log_mel, all_statics[:, :, 1:].reshape(count, -1)
        )

    def _statics(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(frames, 2, bands) each stream's log energy and cepstra, and the log mel energies."""
        settings, width = self.settings, frames.shape[1]
        bands, bins = self.mel_filters.shape
        windowed = frames * np.hamming(width).astype(np.float32)
        plain = rfft(windowed, 2 * (bins - 1))
        ramped = rfft(windowed * np.arange(width, dtype=np.float32), 2 * (bins - 1))
        power = plain.real**2 + plain.imag**2 + _TINY
        mel_power = power @ self.mel_filters.T

        basis = _dct_matrix(bins, settings.modgdf_smoothing)
        smooth_log_power = np.log(power) @ basis @ basis.T
        delay = plain.real * ramped.real + plain.imag * ramped.imag
        delay *= np.exp(np.float32(-settings.modgdf_gamma) * smooth_log_power)  # / S^(2γ)
        if settings.modgdf_warp == "before":
            delay = delay @ self.mel_filters.T
        compressed = np.exp(np.float32(settings.modgdf_alpha) * np.log(np.abs(delay) + _TINY))
        delay = np.copysign(compressed, delay)
        if settings.modgdf_warp == "after":
            delay = delay @ self.mel_filters.T

        statics, log_mel = np.empty((len(frames), 2, bands), np.float32), np.log(mel_power)
        statics[:, 0] = log_mel @ _dct_matrix(bands, bands)
        statics[:, 1] = delay @ _dct_matrix(delay.shape[1], bands)
        statics[:, :, 0] = np.log(mel_power.sum(axis=1, keepdims=True))
        return statics, log_mel


def input_columns(features: np.ndarray, part: str) -> np.ndarray:
    """A GMM stream's input: its part of the feature vectors."""
    half = features.shape[1] // 2
    return {"mfcc": features[:, :half], "modgdf": features[:, half:], ALL_COLUMNS: features}[part]


def _deltas(values: np.ndarray) -> np.ndarray:
    """The regression slope over five frames."""
    padded = np.concatenate([values[:1], values[:1], values, values[-1:], values[-1:]])
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) * np.float32(0.1)


@cache
def _dct_matrix(size: int, count: int) -> np.ndarray:
    """The first `count` vectors of the orthonormal DCT-II, as (size, count)."""
    return np.ascontiguousarray(dct(np.eye(size, dtype=np.float32), norm="ortho")[:, :count])


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(2**16, np.float32) * np.float32(_NOISE_FLOOR)
