"""Find the louder and quieter speakers in a recording, and its loud non-speech events.

Muting speech would lose it, and raising noise would make words of it. So a loud region counts as
speech on slight evidence, and a quiet one only on strong evidence.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aar.signal.level_tracking import HEADROOM, Region, find_peaks, track_level
from aar.signal.voicing import STEP, Voicing, measure_voicing, runs

_SHORTEST = 0.3  # seconds; less has no room for two levels
_BODY, _BODY_REACH = 12, 10  # a region is judged within so many dB and frames of its peaks
_FEWEST_VOICED, _VOICED_SHARE = 3, 0.15  # of those frames, in speech
_HELD_SHARE = 0.5  # of them, in music
_LONGEST_EVENT = 1.5  # seconds; unvoiced audio that is longer may be a whisper
_FLAT, _FLAT_SECONDS = 6, 3  # speech never stays within so many dB for so long
_CLEARLY_PERIODIC = 0.7  # rumble and distant chatter are less so
_MURKY, _CLEAR = 13, 23  # dB of prominence at which such a frame counts for nothing, and in full
_FEWEST_CLEAR = 10  # frames, in quiet speech
_FAR, _FEWEST_FAR = 48, 21  # and in speech that is so many dB down
_TAIL, _RISE, _FALL = 4, 3, 1  # dB; see `_event_frames`
_LEAD = 0.5  # seconds before its first vowel and after its last that quieter speech may take
_LEAN = 25  # dB a second, by which a boundary prefers to be near the louder side


@dataclass(frozen=True)
class Levels:
    """Places are in samples."""

    edges: list[int]  # of the regions at one level, from 0 to the end
    events: np.ndarray  # (events, 2) start and end of knocks, beeps and music above the speech
    is_speech: bool  # whether any of it is like speech


def find_levels(samples: np.ndarray, rate: int) -> Levels:
    unknown = Levels([0, len(samples)], np.zeros((0, 2), int), is_speech=False)
    if len(samples) < _SHORTEST * rate:
        return unknown
    voicing = measure_voicing(samples, rate)
    peaks = find_peaks(voicing)
    muted = np.zeros(len(voicing.decibels), bool)
    while True:  # each round tracks the level again, without the peaks that are not speech
        regions = track_level(voicing, peaks)
        speech = [region for region in regions if _is_speech(voicing, region)]
        if not speech:
            return unknown
        faint = np.zeros(len(muted), bool)
        for region in regions:
            level = _level_beside(region, speech)
            if region.level < level:
                faint[region.peaks] = not _is_clear_speech(voicing, region, level - region.level)
            elif region not in speech:
                muted |= _event_frames(voicing, region, level)
        kept = peaks[~(faint | muted)[peaks]]
        if len(kept) in (0, len(peaks)):
            break
        peaks = kept
    inner = [_boundary(samples, rate, *pair) for pair in pairwise(regions)]
    hop = round(STEP * rate)
    events = (runs(muted) * hop - hop // 2).clip(0, len(samples))
    return Levels([0, *inner, len(samples)], events, is_speech=True)


def _level_beside(region: Region, speech: list[Region]) -> float:
    """Of the nearest other region of speech, if there is one."""
    others = [other for other in speech if other is not region] or [region]
    return min(others, key=lambda o: max(o.first - region.last, region.first - o.last)).level


def _body(voicing: Voicing, region: Region) -> np.ndarray:
    start = max(region.first - _BODY_REACH, 0)
    decibels = voicing.decibels[start : region.last + _BODY_REACH + 1]
    return start + np.flatnonzero(np.abs(decibels - region.level) < _BODY)


def _is_speech(voicing: Voicing, region: Region) -> bool:
    frames = _body(voicing, region)
    if voicing.held[frames].sum() > _HELD_SHARE * len(frames):
        return False
    if len(frames) * STEP > _FLAT_SECONDS:
        low, high = np.percentile(voicing.decibels[frames[0] : frames[-1]], [10, 90])
        return high - low > _FLAT
    if len(frames) * STEP > _LONGEST_EVENT:
        return True
    return voicing.voiced[frames].sum() >= max(_FEWEST_VOICED, _VOICED_SHARE * len(frames))


def _is_clear_speech(voicing: Voicing, region: Region, down: float) -> bool:
    frames = _body(voicing, region)
    periodic = frames[voicing.periodicity[frames] > _CLEARLY_PERIODIC]
    clear = np.interp(voicing.prominence[periodic], [_MURKY, _CLEAR], [0, 1]).sum()
    fewest = _FEWEST_CLEAR if down < _FAR else _FEWEST_FAR
    return clear >= fewest and _is_speech(voicing, region)


def _event_frames(voicing: Voicing, event: Region, level: float) -> np.ndarray:
    """Whether each frame is in a non-speech event that is louder than speech at `level`.

    The event is followed down from its peaks. Once as low as the speech, it ends at the floor, at
    a new rise, or where a voice stops its fall.
    """
    decibels = voicing.decibels
    frames = np.zeros(len(decibels), bool)
    loud = decibels[event.peaks] > max(level + HEADROOM, event.level - _BODY)
    for peak in event.peaks[loud]:
        frames[peak] = True
        for onward in (range(peak - 1, -1, -1), range(peak + 1, len(frames))):
            least = decibels[peak]
            for at in onward:
                highest = least - _FALL if voicing.voiced[at] else least + _RISE
                falling = voicing.floor[at] + _FALL < decibels[at] < highest
                if frames[at] or (least < level + _TAIL and not falling):
                    break
                frames[at] = True
                least = min(least, decibels[at])
    return frames


def _boundary(samples: np.ndarray, rate: int, before: Region, after: Region) -> int:
    """The quietest place between two regions, leaning to leave the quieter its consonants."""
    hop, lead = round(STEP * rate), round(_LEAD * rate)
    start, end = before.last * hop, after.first * hop
    if before.level > after.level:
        start, lean = max(start, end - lead), _LEAN
    else:
        end, lean = min(end, start + lead), -_LEAN
    places = np.arange(0, end - start - hop + 1, hop // 10)
    power = sliding_window_view(samples[start:end], hop)[places].var(axis=1)
    quietest = (10 * np.log10(power + 1e-14) + lean * places / rate).argmin()
    return int(start + places[quietest] + hop // 2)
