"""Take music and other sounds out of a recording, by a speech detector's log odds.

Losing speech is worse than keeping music. So a stretch goes only if it is long, and no part of it
is surely speech. It is cut out and not muted, so that it sets neither the VAD's levels nor the
noise floor of the speech beside it.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from aar.signal.detector_features import ROW_STEP
from aar.signal.voicing import around, runs

Block = tuple[float, np.ndarray]  # seconds into the recording, and the samples from there
Span = tuple[float, float]  # start and end, in seconds
Detect = Callable[[np.ndarray, int], np.ndarray]  # samples and rate → each row's log odds of speech

POSSIBLE, SURE = -2.0, 1.0  # log odds: speech is a run above the first that reaches the second
_SHORTEST = 1.0  # seconds without speech
_MARGIN = (0.04, 0.4)  # seconds from the speech, between which the quietest place is the cut
_OVERSHOOT = 0.12  # seconds at the end of the detector's speech that are seldom speech
_MUCH_QUIETER = 10 ** (-15 / 10)
_FRAME = 0.02  # seconds
_PAUSE = 10 ** (-25 / 10)  # what stays this far below the speech beside it is only a pause
_CONTEXT = 2  # seconds of the neighbouring audio by which a block or a stretch is judged


def speech_parts(
    blocks: Iterable[Block], rate: int, detect: Detect, removed: list[Span] | None = None
) -> Iterator[Block]:
    """Consecutive blocks less their non-speech, whose times are added to `removed`.

    If nothing is left, there is one empty block, as there is for an empty recording.
    """
    start, found = 0.0, False
    for before, (start, samples), after in _with_context(blocks, _CONTEXT * rate):
        heard = np.concatenate([before, samples, after])
        stretches = _in_block(heard, len(before), len(samples), rate, detect)
        for first, end in np.concatenate([[0], stretches.ravel(), [len(samples)]]).reshape(-1, 2):
            if end > first:
                found = True
                yield start + int(first) / rate, samples[first:end]
        if removed is not None:
            for first, end in (start + stretches / rate).round(3).tolist():
                add_span(removed, first, end)
    if not found:
        yield start, np.zeros(0, np.float32)


def add_span(spans: list[Span], start: float, end: float) -> None:
    """One that goes on from the last is joined to it."""
    continued = spans and start < spans[-1][1] + _FRAME
    spans.append((spans.pop()[0] if continued else start, end))


def find_non_speech(samples: np.ndarray, rate: int, speech: np.ndarray) -> np.ndarray:
    """(stretches, 2) first sample and one past the last. `speech` is from `speech_rows`."""
    frame, per_row = round(_FRAME * rate), round(ROW_STEP / _FRAME)
    power = samples[: len(samples) // frame * frame].reshape(-1, frame).var(axis=1)
    smooth = around(power, 1).mean(axis=1)
    reach, stretches = round(_CONTEXT / _FRAME), []
    for start, end in (runs(~speech) * per_row).clip(max=len(power)):
        if (end - start) * _FRAME < _SHORTEST:
            continue
        sides = [smooth[max(start - reach, 0) : start], smooth[end : end + reach]]
        quieter = min((side.max() for side in sides if len(side)), default=0)
        if start > 0:
            start += _cut_after(smooth, start)
        if end < len(power):
            end -= _cut_after(smooth[::-1], len(smooth) - end)
        if smooth[start:end].max() > _PAUSE * quieter:
            stretches.append((start * frame, end * frame if end < len(power) else len(samples)))
    return np.array(stretches, int).reshape(-1, 2)


def _cut_after(power: np.ndarray, edge: int) -> int:
    """Frames from the edge of the speech to the quietest place in its margin.

    Where a loud sound starts at the edge, the pause just before it is a better place.
    """
    near, far, back = (round(seconds / _FRAME) for seconds in (*_MARGIN, _OVERSHOOT))
    after, before = power[edge + near : edge + far], power[max(edge - back, 0) : edge][::-1]
    if before.min() < _MUCH_QUIETER * after.min():
        return -1 - int(before.argmin())
    return near + int(after.argmin())


def speech_rows(log_odds: np.ndarray, sure: float = SURE) -> np.ndarray:
    """(rows,) bool, by hysteresis."""
    speech, smooth = np.zeros(len(log_odds), bool), around(log_odds, 1).mean(axis=1)
    for start, end in runs(log_odds > POSSIBLE):
        speech[start:end] = smooth[start:end].max() > sure
    return speech


def _in_block(heard: np.ndarray, offset: int, length: int, rate: int, detect: Detect) -> np.ndarray:
    """The stretches of non-speech in the block that starts at `offset` of `heard`."""
    if len(heard) < _SHORTEST * rate:
        return np.zeros((0, 2), int)
    stretches = find_non_speech(heard, rate, speech_rows(detect(heard, rate))) - offset
    stretches = stretches.clip(0, length)
    return stretches[stretches[:, 1] > stretches[:, 0]]


def _with_context(
    blocks: Iterable[Block], length: int
) -> Iterator[tuple[np.ndarray, Block, np.ndarray]]:
    """Each block between the end of the one before it and the start of the one after."""
    before = nothing = np.zeros(0, np.float32)
    current = None
    for following in chain(blocks, [(0.0, nothing)]):
        if current:
            yield before, current, following[1][:length]
            before = current[1][-length:]
        current = following
