"""How much a group-delay boundary says about where a syllable starts."""

import numpy as np

REACH = 8  # frames; boundaries further off than this all count alike
_MISPLACED = 3.0  # log-likelihood cost of a boundary that was inserted or deleted


def distances(segments: np.ndarray, frames: int) -> np.ndarray:
    """For each frame, REACH plus its offset from the nearest segment start, within 0..2 REACH."""
    starts = np.concatenate([[-np.inf], segments[:, 0], [np.inf]])
    times = np.arange(frames)
    after = starts.searchsorted(times)
    late, early = times - starts[after - 1], times - starts[after]
    return (REACH + np.where(late < -early, late, early).clip(-REACH, REACH)).astype(np.int64)


def count_starts(segments: np.ndarray, starts: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """(2, offsets): aligned syllable starts, and speech frames, at each offset."""
    offsets = distances(segments, len(speech))
    return np.stack([np.bincount(offsets[at], minlength=2 * REACH + 1) for at in (starts, speech)])


def log_ratios(counts: np.ndarray) -> np.ndarray:
    """log P(a syllable starts | offset) / P(a syllable starts), from `count_starts` totals."""
    overall = (counts[0].sum() + 1) / (counts[1].sum() + 2)
    return np.log((counts[0] + 20 * overall) / (counts[1] + 20) / overall).astype(np.float32)


def onset_scores(
    segments: np.ndarray, frames: int, ratios: np.ndarray, use: str, weight: float
) -> np.ndarray:
    """(frames,) what a path gains by starting a syllable at each frame."""
    if use == "unused":
        return np.zeros(frames, np.float32)
    if use == "fixed":
        return _fixed_scores(segments, frames, weight)
    return (weight * ratios[distances(segments, frames)]).astype(np.float32)


def _fixed_scores(segments: np.ndarray, frames: int, weight: float) -> np.ndarray:
    """A syllable starts only where a segment does, but for two kinds of extra path.

    One runs across a boundary that was inserted, and forgoes its reward. The other cuts a segment
    in halves or thirds, where a boundary was deleted, and pays for it.
    """
    scores = np.full(frames + 1, -np.inf, np.float32)
    cuts = segments[:, :1] + np.diff(segments) * [1 / 3, 1 / 2, 2 / 3]
    scores[np.rint(cuts).astype(int)] = -weight * _MISPLACED
    scores[segments[:, 0]] = weight * _MISPLACED
    return scores[:frames]
