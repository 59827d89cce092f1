"""Find each speaker's channel, where each spoke into a microphone of their own."""

from itertools import combinations
from pathlib import Path

import numpy as np

from aar.corpus.annotations.intervals import covered_seconds
from aar.errors import AarError
from aar.files.audio import Excerpt, count_channels, read_header, read_samples

_RATE, _FRAME = 8000, 400  # Hz; samples
_WINDOW, _WINDOWS = 15, 4  # seconds, and how many such are read for each speaker
_OVERLAP_WEIGHT = 0.02  # of a frame in which others speak too; it decides if there is no other
_DEEPEST = 20  # dB under a speaker's loudest channel; lower levels tell only of the noise
_LEAST_CONTRAST = 14  # dB by which two speakers must differ in their balance of two channels
_ABOVE_FLOOR = 10  # times the power of a channel's pauses, for there to be speech on it


def find_channels(audio: Path, speakers: list[np.ndarray]) -> list[int] | None:
    """A channel, from 1, for each speaker's (intervals, 2) times. None if they share channels."""
    try:
        if len(speakers) < 2 or count_channels(audio) < 2:
            return None
        frames, power = _frame_power(audio, speakers)
    except AarError:  # it is named when its utterances are read
        return None
    active = np.array([covered_seconds(frames, spans) > _FRAME / _RATE / 2 for spans in speakers])
    if not active.any(axis=1).all() or not power.any():
        return None
    weights = active * np.where(active.sum(axis=0) > 1, _OVERLAP_WEIGHT, 1)
    power = power / (np.quantile(power, 0.98, axis=0) + 1e-20)  # microphones differ in gain
    levels = 10 * np.log10(weights @ power + 1e-20)  # (speakers, channels)
    levels = np.maximum(levels - levels.max(axis=1, keepdims=True), -_DEEPEST)
    # A channel is judged against what it has of the others.
    best = np.argmax(levels - (levels.max(axis=0) + levels.min(axis=0)) / 2, axis=1)
    contrasts = [
        levels[a, best[a]] - levels[a, best[b]] + levels[b, best[b]] - levels[b, best[a]]
        for a, b in combinations(range(len(speakers)), 2)
        if best[a] != best[b]
    ]
    floors = np.quantile(power, 0.05, axis=0)
    are_audible = all(
        power[is_active, channel].mean() > _ABOVE_FLOOR * floors[channel]
        for is_active, channel in zip(active, best, strict=True)
    )
    if not contrasts or min(contrasts) < _LEAST_CONTRAST or not are_audible:
        return None
    return (best + 1).tolist()


def _frame_power(audio: Path, speakers: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(frames, 2) times and (frames, channels) power, from where each speaker says most."""
    seconds, _ = read_header(audio)
    channels = range(1, count_channels(audio) + 1)
    starts = np.arange(0, seconds, _WINDOW)
    windows = np.column_stack([starts, np.minimum(starts + _WINDOW, seconds)])
    rankings = [np.argsort(-covered_seconds(windows, spans), kind="stable") for spans in speakers]
    chosen = np.unique([ranking[:_WINDOWS] for ranking in rankings])
    times, powers = [np.zeros(0)], [np.zeros((0, len(channels)))]
    for start, end in windows[chosen].tolist():
        samples = [read_samples(Excerpt(audio, start, end, number), _RATE) for number in channels]
        count = min(map(len, samples)) // _FRAME
        framed = np.array([mono[: count * _FRAME].reshape(count, _FRAME) for mono in samples])
        times.append(start + np.arange(count) * _FRAME / _RATE)
        powers.append(framed.var(axis=2).T)
    first = np.concatenate(times)
    return np.column_stack([first, first + _FRAME / _RATE]), np.concatenate(powers)
