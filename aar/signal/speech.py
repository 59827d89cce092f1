"""Find where a recording holds speech, and how loud that speech is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

ENERGY_STEP = 0.004  # seconds
PIECE_SECONDS = 25  # the longest stretch that is analysed and searched at once
_ENERGY_WINDOW = 5  # steps
_VOWEL_BAND = (400, 3000)  # Hz: vowels are strong here; hum, nasals and hiss are not
_VOICE_BAND = (100, 500)  # Hz: the first harmonics, which bursts and hiss lack
_PEAK_STEPS = 20  # the loudest 80 ms are passed over, so that a click does not set the level
_LEAST_CONTRAST = 10 ** (8 / 10)  # steady noise and tones vary by less than 8 dB
_LEAST_PEAK = 10 ** (-85 / 10)  # about one step of 16-bit audio


@dataclass(frozen=True)
class Loudness:
    energy: np.ndarray  # (steps,) power in the vowel band
    active: np.ndarray  # (steps,) whether each step is loud enough to be speech
    voicing: np.ndarray  # (steps,) power in the voice band, as a share of the active steps' mean
    level: float  # mean power of the active steps; 0 if there is no speech


def measure_loudness(samples: np.ndarray, rate: int) -> Loudness:
    energy = _band_energy(samples, rate)
    silent = Loudness(energy, np.zeros(len(energy), bool), 0 * energy, 0.0)
    if len(energy) <= _PEAK_STEPS:
        return silent
    peak = np.partition(energy, -_PEAK_STEPS)[-_PEAK_STEPS]
    if peak < _LEAST_PEAK:
        return silent
    noise = np.percentile(energy[energy > peak * 1e-7], 10)  # digital zeros say nothing of noise
    if peak < noise * _LEAST_CONTRAST:
        return silent
    active = energy > max(peak * 10 ** (-35 / 10), noise**0.7 * peak**0.3)
    voicing = _band_energy(samples, rate, _VOICE_BAND)
    return Loudness(energy, active, voicing / voicing[active].mean(), float(energy[active].mean()))


def cut_at_pauses(blocks: Iterable[np.ndarray], rate: int) -> Iterator[tuple[float, np.ndarray]]:
    """Regroup a stream of samples into pieces that end at quiet places: (start time, samples)."""
    longest, step = PIECE_SECONDS * rate, round(ENERGY_STEP * rate)
    waiting, start = np.zeros(0, np.float32), 0
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        while len(waiting) > longest:
            earliest, span = longest // 3, 75  # steps: the quietest 0.3 s wins
            energy = _band_energy(waiting[earliest:longest], rate)
            quietest = int(np.convolve(energy, np.hanning(span), "valid").argmin())
            cut = earliest + (quietest + span // 2) * step
            yield start / rate, waiting[:cut]
            waiting, start = waiting[cut:], start + cut
    yield start / rate, waiting


def runs(mask: np.ndarray) -> np.ndarray:
    """The stretches where `mask` is true: (stretches, 2) of first index and one past the last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _band_energy(
    samples: np.ndarray, rate: int, edges: tuple[int, int] = _VOWEL_BAND
) -> np.ndarray:
    step = round(ENERGY_STEP * rate)
    steps = len(samples) // step
    if steps < _ENERGY_WINDOW:
        return np.zeros(steps)
    band = np.convolve(samples - samples.mean(), _band_filter(rate, edges), "same")
    rows = band[: steps * step].reshape(steps, step)
    power = np.einsum("ij,ij->i", rows, rows, dtype=np.float64) / step
    return np.convolve(power, np.full(_ENERGY_WINDOW, 1 / _ENERGY_WINDOW), "same")


@cache
def _band_filter(rate: int, edges: tuple[int, int]) -> np.ndarray:
    """A windowed-sinc band-pass filter, 6 ms long."""
    taps = np.arange(-(half := 3 * rate // 1000), half + 1)
    low, high = (2 * edge / rate * np.sinc(2 * edge / rate * taps) for edge in edges)
    return ((high - low) * np.hamming(len(taps))).astype(np.float32)
