"""Noise, music-like sound and sudden sounds made from random numbers, for data augmentation."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

Random = np.random.Generator
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])  # semitones
_PERIOD = 512  # samples in the table that holds one period of a tone


def noise(length: int, rate: int, random: Random) -> np.ndarray:
    """One to three layers of coloured noise or engine hum, each steady, drifting or throbbing."""
    time, total = np.arange(length, dtype=np.float32) / rate, np.zeros(length, np.float32)
    for _ in range(random.integers(1, 4)):
        if random.random() < 0.25:
            drift = np.exp(random.uniform(0, 0.2) * _wander(length, random))
            layer = _tone(_log_uniform(random, 45, 400) * drift, rate, random)
        else:
            layer = _coloured_noise(length, rate, random)
        layer *= np.exp(random.choice([0, 0.3, 0.7]) * _wander(length, random))
        if random.random() < 0.25:
            throb = np.sin(np.float32(2 * np.pi * _log_uniform(random, 1, 30)) * time)
            layer *= 1 + random.uniform(0.3, 1) * throb
        total += layer * (_log_uniform(random, 0.2, 1) / layer.std())
    return total


def music(length: int, rate: int, random: Random) -> np.ndarray:
    """Two to five instruments that play notes of one scale to one beat, often with drums."""
    total, key = np.zeros(length, np.float32), 55 * 2 ** random.random()
    beat = round(random.uniform(0.12, 0.3) * rate)
    for _ in range(random.integers(2, 6)):
        root, held = key * 2 ** random.integers(4), beat * 2 ** int(random.integers(4))
        count = length // held + 1
        notes = root * 2 ** (random.choice(_SCALE, count) / 12 + random.integers(2, size=count))
        loudness = random.uniform(0.3, 1, count) * (random.random(count) < 0.85)
        envelope = np.outer(loudness, _envelope(held, rate, random)).ravel()[:length]
        vibrato = 1 + random.choice([0, 0.01]) * np.sin(np.arange(length) * (2 * np.pi * 6 / rate))
        tone = _tone(np.repeat(notes, held)[:length] * vibrato, rate, random)
        total += tone * envelope * _log_uniform(random, 0.3, 1)
    for _ in range(random.integers(3)):
        decay = np.exp(-np.arange(beat) / (rate * _log_uniform(random, 0.01, 0.1)))
        strokes = np.resize(np.outer(random.random(8) < 0.5, decay), length)
        total += _coloured_noise(length, rate, random) * strokes * _log_uniform(random, 0.3, 2)
    return total


def knocks(length: int, rate: int, random: Random) -> np.ndarray:
    """Clicks, crackles and bangs at random times, over faint noise."""
    count = 1 + random.poisson(length / rate * _log_uniform(random, 1, 30))
    onsets = np.zeros(length, np.float32)
    onsets[random.integers(length, size=count)] = random.lognormal(0, 0.7, count)
    decay = np.exp(-np.arange(rate // 4) / (rate * _log_uniform(random, 0.002, 0.05)))
    envelope = convolve(onsets, decay.astype(np.float32)) + random.uniform(0.01, 0.2)
    return _coloured_noise(length, rate, random) * envelope


def convolve(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """As many samples as before."""
    size = next_fast_len(len(samples) + len(response), real=True)
    return irfft(rfft(samples, size) * rfft(response, size), size)[: len(samples)]


def random_gains(hertz: np.ndarray, ripple: float, tilt: float, random: Random) -> np.ndarray:
    """A smooth frequency response. `ripple` is in dB, and `tilt` in dB an octave."""
    octaves, knots = np.log2(np.maximum(hertz, 60) / 1000), np.linspace(-4, 3, 9)
    decibels = np.interp(octaves, knots, random.normal(0, ripple, len(knots)) + tilt * knots)
    return (10 ** (decibels / 20)).astype(np.float32)


def _coloured_noise(length: int, rate: int, random: Random) -> np.ndarray:
    size = next_fast_len(length, real=True)
    gains = random_gains(rfftfreq(size, 1 / rate), 5, random.uniform(-7, 1), random)
    samples = irfft(rfft(random.standard_normal(size, np.float32)) * gains, size)[:length]
    return samples / samples.std()


def _tone(hertz: np.ndarray, rate: int, random: Random) -> np.ndarray:
    """A harmonic sound with a random timbre, and this pitch at each sample."""
    harmonics = np.arange(1, np.clip(rate / 2 // hertz.max(), 1, 40) + 1)
    strengths = harmonics ** -random.uniform(0.3, 2) * random.lognormal(0, 0.8, len(harmonics))
    phases = np.exp(2j * np.pi * random.random(len(harmonics)))
    table = irfft(np.append(0, strengths * phases), _PERIOD).astype(np.float32)
    return table.take(np.cumsum(hertz * (_PERIOD / rate)).astype(int) % _PERIOD) / table.std()


def _envelope(length: int, rate: int, random: Random) -> np.ndarray:
    """Of one note: plucked, struck or bowed."""
    time = np.arange(length) / rate
    attack, decay = _log_uniform(random, 0.003, 0.15), _log_uniform(random, 0.1, 3)
    return np.minimum(np.minimum(time / attack, time[::-1] / 0.02), 1) * np.exp(-time / decay)


def _wander(length: int, random: Random) -> np.ndarray:
    """A slow random curve of about unit spread."""
    knots = random.standard_normal(random.integers(3, 20))
    return np.interp(np.linspace(0, len(knots) - 1, length), range(len(knots)), knots)


def _log_uniform(random: Random, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())
