"""Energy-based voice activity detection (VAD), gain control, and cutting audio into chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from aar.signal.levels import Levels, find_levels

ENERGY_STEP = 0.004  # seconds
LONGEST_CHUNK = 25  # seconds; a chunk is analysed and decoded at once
_ENERGY_WINDOW = 5  # steps
_VOWEL_BAND = (400, 3000)  # Hz: vowels are strong here; hum, nasals and hiss are not
_VOICE_BAND = (100, 500)  # Hz: the first harmonics, which bursts and hiss lack
_PEAK_STEPS = 20  # the loudest 80 ms are passed over, so that a click does not set the level
_LEAST_CONTRAST = 10 ** (8 / 10)  # steady noise and tones vary by less than 8 dB
_LEAST_PEAK = 10 ** (-85 / 10)  # about one step of 16-bit audio
_PAUSE_STEPS = 75  # a chunk ends in the quietest 0.3 s
_FADE = 0.008  # seconds on each side of a change of gain, so that it does not click


@dataclass(frozen=True)
class Vad:
    """All is measured on `samples`."""

    samples: np.ndarray  # after gain control
    energy: np.ndarray  # (steps,) power in the vowel band
    active: np.ndarray  # (steps,) whether each step is loud enough to be speech
    voicing: np.ndarray  # (steps,) power in the voice band, as a share of the active steps' mean
    level: float  # mean power of the active steps; 0 if there are none
    is_speech: bool  # whether it is like speech, and not only loud enough


def energy_vad(samples: np.ndarray, rate: int) -> Vad:
    levels = find_levels(samples, rate)
    step = round(ENERGY_STEP * rate)
    samples = control_gain(samples, rate, levels)
    energy = _band_energy(samples, rate)
    # Gain raises a quiet speaker's noise too, so each region has a separate threshold.
    regions = np.split(energy, [edge // step for edge in levels.edges[1:-1]])
    active = np.concatenate([_active(region) for region in regions])
    if not active.any():
        return Vad(
            samples, energy, active, voicing=np.zeros_like(energy), level=0.0, is_speech=False
        )
    voicing = _band_energy(samples, rate, _VOICE_BAND)
    voicing /= voicing[active].mean()
    return Vad(samples, energy, active, voicing, float(energy[active].mean()), levels.is_speech)


def control_gain(samples: np.ndarray, rate: int, levels: Levels | None = None) -> np.ndarray:
    """Mute non-speech events, and raise each speaker to the loudest. One level is left alone."""
    levels = levels or find_levels(samples, rate)
    if len(levels.edges) == 2 and not len(levels.events):
        return samples
    kept = np.ones(len(samples), np.float32)
    fade = _FADE * rate
    for start, end in [*levels.events, *((edge, edge) for edge in levels.edges[1:-1])]:
        near = np.arange(max(start - round(fade), 0), min(end + round(fade), len(kept)))
        kept[near] *= (np.maximum(start - near, near - end) / fade).clip(0, 1)
    parts, powers = [], []
    for start, end in pairwise(levels.edges):
        part, share = samples[start:end], kept[start:end]
        offset = part @ share / max(share.sum(), 1)  # it would be raised with the speech
        parts.append((part - offset) * share)
        energy = _band_energy(parts[-1], rate)
        active = _active(energy)
        powers.append(float(energy[active].mean()) if active.any() else 0.0)
    gains = [(max(powers) / power) ** 0.5 if power else 1.0 for power in powers]
    return np.concatenate([part * gain for part, gain in zip(parts, gains, strict=True)])


def cut_at_pauses(blocks: Iterable[np.ndarray], rate: int) -> Iterator[tuple[float, np.ndarray]]:
    """Regroup a stream of samples into chunks that end at quiet places: (start time, samples)."""
    longest = LONGEST_CHUNK * rate
    waiting, start = np.zeros(0, np.float32), 0
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        while len(waiting) > longest:
            earliest = longest // 3
            cut = earliest + _quietest_place(waiting[earliest:longest], rate)
            yield start / rate, waiting[:cut]
            waiting, start = waiting[cut:], start + cut
    yield start / rate, waiting


def _quietest_place(samples: np.ndarray, rate: int) -> int:
    """The sample amid the best pause. A quiet speaker's words and a muted event are no pauses."""
    levels = find_levels(samples, rate)
    step = round(ENERGY_STEP * rate)
    energy = _band_energy(control_gain(samples, rate, levels), rate)
    for start, end in levels.events // step:
        energy[start:end] = energy.max()
    quietest = int(np.convolve(energy, np.hanning(_PAUSE_STEPS), "valid").argmin())
    return (quietest + _PAUSE_STEPS // 2) * step


def _active(energy: np.ndarray) -> np.ndarray:
    """The steps that are loud enough to be speech, in a region at one level."""
    silent = np.zeros(len(energy), bool)
    if len(energy) <= _PEAK_STEPS:
        return silent
    peak = np.partition(energy, -_PEAK_STEPS)[-_PEAK_STEPS]
    if peak < _LEAST_PEAK:
        return silent
    noise = np.percentile(energy[energy > peak * 1e-7], 10)  # digital zeros say nothing of noise
    if peak < noise * _LEAST_CONTRAST:
        return silent
    return energy > max(peak * 10 ** (-35 / 10), noise**0.7 * peak**0.3)


def _band_energy(samples: np.ndarray, rate: int, band: tuple[int, int] = _VOWEL_BAND) -> np.ndarray:
    step = round(ENERGY_STEP * rate)
    steps = len(samples) // step
    if steps < _ENERGY_WINDOW:
        return np.zeros(steps)
    filtered = np.convolve(samples - samples.mean(), _band_filter(rate, band), "same")
    rows = filtered[: steps * step].reshape(steps, step)
    power = np.einsum("ij,ij->i", rows, rows, dtype=np.float64) / step
    return np.convolve(power, np.full(_ENERGY_WINDOW, 1 / _ENERGY_WINDOW), "same")


@cache
def _band_filter(rate: int, band: tuple[int, int]) -> np.ndarray:
    """A windowed-sinc band-pass filter, 6 ms long."""
    half = 3 * rate // 1000
    taps = np.arange(-half, half + 1)
    low, high = (2 * edge / rate * np.sinc(2 * edge / rate * taps) for edge in band)
    return ((high - low) * np.hamming(len(taps))).astype(np.float32)
