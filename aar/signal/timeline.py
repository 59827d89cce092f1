"""A long recording's clips on one count of frames, which leaves out the silence between them."""

from collections.abc import Sequence

import numpy as np

from aar.ragged import ranges, starts_of
from aar.signal.voice import Clip


class Timeline:
    def __init__(self, clips: Sequence[Clip], step: float):
        self.starts = starts_of(np.array([clip.frames for clip in clips]))
        parts = [start + clip.segments for start, clip in zip(self.starts, clips, strict=False)]
        self.segments = np.concatenate([np.zeros((0, 2), np.int64), *parts])
        self.speech = np.zeros(self.starts[-1], bool)
        self.speech[ranges(self.segments[:, 0], np.diff(self.segments).ravel())] = True
        self._times, self._step = np.array([clip.start for clip in clips] or [0.0]), step

    def seconds(self, spans: np.ndarray) -> np.ndarray:
        """Times in the recording for (n, 2) first frames and ones past the last."""
        inside = np.maximum(spans - [0, 1], spans[:, :1])
        clips = (self.starts.searchsorted(inside, "right") - 1).clip(0, len(self._times) - 1)
        return (self._times[clips] + (spans - self.starts[clips]) * self._step).round(3)
