"""Split a recording into regions at one level, by a Viterbi search over the peaks of its power.

No peak may be far above the level, and no vowel far below it. Breaths and noise have no vowels,
so they never draw the level down.
"""

from dataclasses import dataclass

import numpy as np

from aar.signal.voicing import Voicing, around

HEADROOM = 8  # dB by which any peak may top the level
_REACH = 3  # frames on each side that a peak tops
_VOWEL_REACH = 8  # frames on each side that may be its vowel
_VOWEL_DEPTH, _VOWEL_FRAMES = 8, 5  # so many periodic frames within so many dB count as one vowel
_PROMINENCE = 12  # dB, of a vowel at the least
_GRID = 2  # dB between the levels that are tried
_LEAST_CHANGE = 14  # dB; one voice varies by less, and models cope with that
_PAUSE_REACH = 30  # frames

# Costs are in dB by which one vowel is astray.
_TOLERANCE = 4  # what costs nothing
_MOST_COST = 40  # of one vowel
_OVERLOAD_COST = 4  # for each dB past the headroom
_CHANGE_COST = 9
_NO_PAUSE_COST = 0.4  # more for a change, for each dB by which its place is above the nearest pause


@dataclass(frozen=True, eq=False)
class Region:
    level: float  # dB, of its usual peak
    peaks: np.ndarray  # their frames
    first: int  # the first and last of them that could not be in the neighbouring region
    last: int


def find_peaks(voicing: Voicing) -> np.ndarray:
    return np.flatnonzero(voicing.decibels == around(voicing.decibels, _REACH).max(axis=1))


def track_level(voicing: Voicing, peaks: np.ndarray) -> list[Region]:
    """The regions that these peaks fall into, in order."""
    heights = voicing.decibels[peaks]
    vowels = _vowel_weights(voicing, peaks)
    lowest = heights[vowels > 0].min(initial=heights.max())
    grid = np.arange(lowest, heights.max() + _GRID, _GRID)
    over = heights[:, None] - grid  # (peaks, levels)
    costs = vowels[:, None] * (np.abs(over) - _TOLERANCE).clip(0, _MOST_COST)
    costs += _OVERLOAD_COST * (over - HEADROOM).clip(0)
    path = viterbi(costs, _change_costs(voicing, peaks))
    groups = np.split(np.arange(len(peaks)), np.flatnonzero(np.diff(path)) + 1)
    while True:
        levels = grid[[_middle_argmin(costs[group].sum(axis=0)) for group in groups]]
        changes = np.abs(np.diff(levels))
        if changes.min(initial=np.inf) > _LEAST_CHANGE - _GRID / 2:
            break
        least = changes.argmin()
        groups[least : least + 2] = [np.concatenate(groups[least : least + 2])]

    def binding(group: np.ndarray, level: float) -> np.ndarray:
        bound = group[(vowels[group] > 0) | (heights[group] > level + HEADROOM)]
        return peaks[bound if len(bound) else group]

    return [
        Region(level, peaks[group], binding(group, before)[0], binding(group, after)[-1])
        for group, (before, level, after) in zip(groups, around(levels, 1), strict=True)
    ]


def _vowel_weights(voicing: Voicing, peaks: np.ndarray) -> np.ndarray:
    """How much of a vowel each peak is. One periodic frame may be chance, and counts for none."""
    frames = np.flatnonzero(voicing.periodic)
    nearest = ((peaks[:-1] + peaks[1:]) / 2).searchsorted(frames)
    depths = np.abs(voicing.decibels[peaks[nearest]] - voicing.decibels[frames])
    in_vowel = (depths < _VOWEL_DEPTH) & (np.abs(peaks[nearest] - frames) <= _VOWEL_REACH)
    weights = (np.bincount(nearest[in_vowel], minlength=len(peaks)) - 1).clip(0) / _VOWEL_FRAMES
    return np.where(voicing.prominence[peaks] > _PROMINENCE, weights, 0)


def _change_costs(voicing: Voicing, peaks: np.ndarray) -> np.ndarray:
    """Of a change after each peak."""
    smooth = around(voicing.decibels, 2).mean(axis=1)
    above_pause = smooth - around(smooth, _PAUSE_REACH).min(axis=1)
    return _CHANGE_COST + _NO_PAUSE_COST * np.minimum.reduceat(above_pause, peaks)


def viterbi(costs: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """A column of `costs` for each row; `changes` are paid for moving after a row."""
    totals = costs.copy()
    for row in range(1, len(costs)):
        totals[row] += np.minimum(totals[row - 1], totals[row - 1].min() + changes[row - 1])
    path = totals.argmin(axis=1)
    for row in reversed(range(len(costs) - 1)):
        if totals[row, path[row + 1]] <= totals[row, path[row]] + changes[row]:
            path[row] = path[row + 1]
    return path


def _middle_argmin(costs: np.ndarray) -> int:
    tied = np.flatnonzero(costs < costs.min() + 1e-6)
    return tied[len(tied) // 2]
