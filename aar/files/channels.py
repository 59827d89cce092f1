"""Mix channels to one without cancelling or burying speech.

An average cancels a copy of opposite polarity, comb-filters a delayed one, and lets in a channel
of noise. So the clearest channel is taken, and another only if it adds speech.
"""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aar.errors import AarError

_FRAME_SECONDS = 0.04
_BAND = (300, 3000)  # Hz; rumble and hum lie below, and hiss above
_FLOOR_FRAMES = 39  # audio that holds its level for this long is noise or hum
_DELAY_FRAMES = 13  # the span in which a delayed copy still counts as a copy
_SPEECH_FRAMES = 3  # the least that counts as speech
_SPEECH_DB = 6  # above the channel's noise floor, and above the SNR of the channels taken
_SAME_DB = 3
_NEARER_DB = 9  # a speaker this much stronger in one channel than in those taken belongs to it
_LOUD_DB = 24  # the range below its peak in which that is judged, clear of echoes
_RANGE_DB = 60  # below the loudest, nothing counts
_CLEAR_DB = 30  # noise this far below another channel's speech does it no harm
_STEADY_DB = 1.5  # the quietest frames of a speaker's channel are steady noise, or else far down
_DEEPEST_MUSIC_DB = 35
_LIVE_STEP_FRAMES, _LIVE_STEPS = 3, 250  # live weights follow the last 30 seconds


def mixing_weights(blocks: Iterable[np.ndarray], rate: int, channels: int) -> np.ndarray:
    """(channels,) for a whole recording, given as blocks of (samples, channels)."""
    size = round(_FRAME_SECONDS * rate)
    energies = [np.zeros((0, channels))]
    covariance = np.zeros((channels, channels))
    rest = np.zeros((0, channels), np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        whole = len(rest) // size * size
        energy, products = _measure(rest[:whole], size)
        energies.append(energy)
        covariance += products
        rest = rest[whole:]
    weights = _choose_weights(np.concatenate(energies), covariance)
    if weights is None:  # nothing like speech, so nothing to bury
        weights = np.eye(channels)[covariance.diagonal().argmax()]
    return weights.astype(np.float32)


def _measure(samples: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Energies (frames, channels) and the covariance, in the band where speech is strongest."""
    channels = samples.shape[1]
    frames = samples.T.reshape(channels, -1, size) * np.hanning(size).astype(np.float32)
    low, high = (round(hertz * _FRAME_SECONDS) for hertz in _BAND)
    band = np.fft.rfft(frames)[:, :, low:high].astype(complex, "C").view(float)
    flat = band.reshape(channels, -1)
    return np.einsum("cfs,cfs->fc", band, band), flat @ flat.T


def _choose_weights(energies: np.ndarray, covariance: np.ndarray) -> np.ndarray | None:
    """Weights, or None if no channel varies as speech does."""
    if len(energies) < _SPEECH_FRAMES:
        return None
    levels = 10 * np.log10(energies + 1e-30)
    levels = np.maximum(levels, levels.max(axis=0) - _RANGE_DB)
    floors = _around(_around(levels, _FLOOR_FRAMES).min(axis=-1), _FLOOR_FRAMES).max(axis=-1)
    snr = levels - floors
    clarity = _sustained(snr)
    peaks = _sustained(np.where(snr > _SPEECH_DB, levels, -np.inf))
    speaking = np.flatnonzero((clarity > _SPEECH_DB) & (peaks > peaks.max() - _RANGE_DB))
    if not len(speaking):
        return None
    clearest = speaking[clarity[speaking] > clarity[speaking].max() - _SAME_DB]
    best = clearest[peaks[clearest] > peaks[clearest].max() - _SAME_DB][0]  # ties must not waver
    taken = [best]
    loud = np.where(snr > _SPEECH_DB, levels - peaks, -np.inf).clip(-_LOUD_DB, 0)
    for channel in sorted(set(speaking.tolist()) - {best}, key=lambda channel: -clarity[channel]):
        clearer = _excess(snr, channel, taken) > _SPEECH_DB
        nearer = _excess(loud, channel, taken) > _NEARER_DB
        if (clearer or nearer) and not _is_background(levels, snr, peaks, channel, best):
            taken.append(channel)
    noise = np.median(floors[:, taken], axis=0)
    harmless = np.maximum(noise, peaks[taken] - _CLEAR_DB).min()
    weights = np.zeros(len(covariance))
    weights[taken] = 10 ** (np.minimum(harmless - noise, 0) / 20)
    weights /= weights.sum()
    scales = np.sqrt(covariance[best, best] * covariance.diagonal())
    weights[covariance[best] < -0.1 * scales] *= -1  # what leaks between them must add up
    return weights * np.sign(weights[min(taken)])


def _is_background(
    levels: np.ndarray, snr: np.ndarray, peaks: np.ndarray, channel: int, speech: int
) -> bool:
    """Whether a channel goes on as music does: with no pauses, and no heed of turns."""
    lowest, low = np.percentile(levels[:, channel], [5, 25])
    pauses = low - lowest < _STEADY_DB or peaks[channel] - lowest > _DEEPEST_MUSIC_DB
    spoken = (snr[:, speech] > _SPEECH_DB) & (levels[:, speech] > peaks[speech] - _LOUD_DB)
    turns = _around(spoken, _DELAY_FRAMES).any(axis=-1)
    if pauses or turns.all():
        return False
    # A second speaker is loudest between the first one's turns.
    during, between = (np.percentile(levels[when, channel], 98) for when in (turns, ~turns))
    return bool(between - during < _SPEECH_DB)


def _excess(values: np.ndarray, channel: int, others: list[int]) -> np.ndarray:
    """The most by which a channel's values stand above those of all `others` near that time."""
    covered = _around(values[:, others].max(axis=1), _DELAY_FRAMES).max(axis=-1)
    return _sustained(values[:, channel] - covered)


def _around(values: np.ndarray, frames: int) -> np.ndarray:
    """Each frame's neighbours, on a new last axis."""
    padding = [(frames // 2, frames // 2)] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(np.pad(values, padding, "reflect"), frames, axis=0)


def _sustained(values: np.ndarray) -> np.ndarray:
    """The highest value that holds for a few frames, so that a click does not count."""
    return sliding_window_view(values, _SPEECH_FRAMES, axis=0).min(axis=-1).max(axis=0)


class LiveMixer:
    """Mixes audio as it arrives, on a fixed grid, so that the blocks' sizes do not matter."""

    def __init__(self, rate: int, channels: int):
        self._frame = round(_FRAME_SECONDS * rate)
        self._step = _LIVE_STEP_FRAMES * self._frame
        self._waiting = np.zeros((0, channels), np.float32)
        self._measures: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_LIVE_STEPS)
        self._weights: np.ndarray | None = None
        self._channels = channels

    def mix(self, samples: np.ndarray) -> np.ndarray:
        """Mono samples for (samples, channels). A quarter of a second may be held back."""
        if samples.shape[1] != self._channels:
            raise AarError(
                f"a chunk has {samples.shape[1]} channels after chunks of {self._channels}; "
                "give them all one shape"
            )
        if self._channels == 1:
            return samples[:, 0]
        self._waiting = np.concatenate([self._waiting, samples])
        return np.concatenate([[], *self._steps(last=False)], dtype=np.float32)

    def finish(self) -> np.ndarray:
        """The samples that were held back."""
        return np.concatenate([[], *self._steps(last=True)], dtype=np.float32)

    def _steps(self, last: bool) -> Iterator[np.ndarray]:
        step = self._step
        while len(self._waiting) >= (1 if last else 2 * step):
            # The next step is measured too, so that a new speaker is let in from the first phone.
            unmeasured = self._waiting[step if self._measures else 0 : 2 * step]
            whole = len(unmeasured) // self._frame * self._frame
            self._measures.append(_measure(unmeasured[:whole], self._frame))
            energies, products = zip(*self._measures, strict=True)
            chosen = _choose_weights(np.concatenate(energies), np.sum(products, axis=0))
            before = self._weights
            self._weights = before if chosen is None else chosen
            quietest = np.eye(self._channels)[self._waiting[:step].std(axis=0).argmin()]
            after = quietest if self._weights is None else self._weights
            now, self._waiting = self._waiting[:step], self._waiting[step:]
            faded = np.linspace(after if before is None else before, after, self._frame)
            mixed = now @ after
            mixed[: self._frame] = (now[: self._frame] * faded[: len(now)]).sum(axis=1)
            yield mixed
