"""A long recording's clips on one count of frames, which leaves out the silence between them."""

from collections.abc import Sequence

import numpy as np

from aar.ragged import starts_of
from aar.signal.chunks import Chunk, frames_in, joined_segments


class Timeline:
    def __init__(self, clips: Sequence[Chunk], step: float):
        self.starts = starts_of(np.array([clip.frames for clip in clips]))
        self.segments = joined_segments(clips)
        self.speech = np.zeros(self.starts[-1], bool)
        self.speech[frames_in(self.segments)] = True
        self._times, self._step = np.array([clip.start for clip in clips] or [0.0]), step

    def seconds(self, spans: np.ndarray) -> np.ndarray:
        """Times in the recording for (n, 2) first frames and ones past the last."""
        inside = np.maximum(spans - [0, 1], spans[:, :1])
        clips = (self.starts.searchsorted(inside, "right") - 1).clip(0, len(self._times) - 1)
        return (self._times[clips] + (spans - self.starts[clips]) * self._step).round(3)
