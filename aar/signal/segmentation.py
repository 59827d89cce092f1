"""Two-level group-delay segmentation into syllable-like segments.

The inverted energy contour is treated as a magnitude spectrum. The group delay of its
minimum-phase signal peaks at the energy dips, and resolves close ones better than smoothing does.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aar.config import SegmentationSettings
from aar.signal.vad import ENERGY_STEP, Vad
from aar.signal.voicing import runs

_GAMMA = 0.01  # compresses the inverted energy
_FLOOR = 1e-5  # energy floor, as a share of the speech level
_NUCLEUS = 0.1  # a syllable reaches this share of the usual voicing somewhere
_BLOCK, _OVERLAP = 512, 128  # steps: 2 s are kept of each block, with 0.5 s more on each side


def group_delay(energy: np.ndarray, modulation_hz: float) -> np.ndarray:
    """The minimum-phase group delay of (1/energy)^γ, one value for each step."""
    size = _BLOCK + 2 * _OVERLAP
    padded = np.pad(energy**-_GAMMA, (_OVERLAP, _OVERLAP + 1 + -len(energy) % _BLOCK), "edge")
    spectra = sliding_window_view(padded, size + 1)[::_BLOCK]
    # Sample n of the inverse DFT is energy modulation at n / (2 * size * step) Hz.
    kept = round(modulation_hz * 2 * size * ENERGY_STEP)
    signal = np.fft.irfft(spectra)[:, :kept] * np.hanning(2 * kept + 1)[kept:-1]
    delay = np.fft.rfft(signal * np.arange(kept), 2 * size) / np.fft.rfft(signal, 2 * size)
    return delay.real[:, _OVERLAP : _OVERLAP + _BLOCK].ravel()[: len(energy)]


def level_delays(vad: Vad, settings: SegmentationSettings) -> list[np.ndarray]:
    """The group delay that each level cuts by; none if there is no speech."""
    if not vad.level:
        return []
    cutoffs = [settings.coarse_hz, settings.fine_hz][: settings.levels]
    return [group_delay(vad.energy / vad.level + _FLOOR, hz) for hz in cutoffs]


def find_segments(vad: Vad, settings: SegmentationSettings) -> np.ndarray:
    """Syllable-like segments: (segments, 2) of start and end in seconds, in order."""
    if not vad.level:
        return np.zeros((0, 2))
    shortest, longest, pause = (
        round(ms / 1000 / ENERGY_STEP)
        for ms in (settings.shortest_ms, settings.longest_ms, settings.pause_ms)
    )
    spans = _between_pauses(vad.active, pause, shortest // 2)
    for delay, too_long in zip(level_delays(vad, settings), (0, longest), strict=False):
        inner = delay[1:-1]
        peaks = 1 + np.flatnonzero((inner > 0) & (inner > delay[:-2]) & (inner >= delay[2:]))
        candidates = _Candidates(peaks, delay[peaks], vad.voicing > _NUCLEUS, shortest, too_long)
        spans = [part for span in spans for part in candidates.cut(*span)]
    return np.array(spans, float).reshape(-1, 2) * ENERGY_STEP


def _between_pauses(active: np.ndarray, pause: int, shortest: int) -> list[tuple[int, int]]:
    loud = runs(active)
    breaks = np.flatnonzero(loud[1:, 0] - loud[:-1, 1] >= pause) + 1
    spans = [(loud[a, 0], loud[b - 1, 1]) for a, b in pairwise([0, *breaks, len(loud)])]
    return [(start, end) for start, end in spans if end - start >= shortest]


@dataclass(frozen=True)
class _Candidates:
    """One level's candidate boundaries. Places and lengths are in energy steps."""

    peaks: np.ndarray
    heights: np.ndarray
    vowel_like: np.ndarray
    shortest: int
    too_long: int

    def cut(self, start: int, end: int) -> list[tuple[int, int]]:
        """Cut at the highest peak that leaves a vowel on each side, then cut the parts."""
        if end - start > self.too_long:
            first, last = self.peaks.searchsorted([start + self.shortest, end - self.shortest + 1])
            for peak in self.peaks[first:last][np.argsort(-self.heights[first:last])]:
                if self.vowel_like[start:peak].any() and self.vowel_like[peak:end].any():
                    return self.cut(start, peak) + self.cut(peak, end)
        return [(start, end)]
