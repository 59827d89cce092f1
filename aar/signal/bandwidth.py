"""Notice telephone-band audio, whatever rate it was saved at."""

import numpy as np
from scipy.fft import rfft, rfftfreq

from aar.signal.vad import control_gain

NARROW_RATE = 8000  # Hz
_KEPT, _LOST = (2500, 3300), (4400, 5400)  # Hz
_CLIFF = 10 ** (-37 / 10)  # no voice or microphone falls this fast between the two


def is_narrow(samples: np.ndarray, rate: int) -> bool:
    if rate < 2 * _LOST[1]:
        return True
    # A loud, dull noise would hide the high frequencies of the speech.
    return _has_cliff(samples, rate) and _has_cliff(control_gain(samples, rate), rate)


def _has_cliff(samples: np.ndarray, rate: int) -> bool:
    size = rate // 32
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    frames = frames[:: 1 + len(frames) // 200] * np.blackman(size).astype(np.float32)
    power = (np.abs(rfft(frames)) ** 2).sum(axis=0)
    hertz = rfftfreq(size, 1 / rate)
    kept, lost = (power[(hertz >= low) & (hertz < high)].mean() for low, high in (_KEPT, _LOST))
    return bool(lost < _CLIFF * kept)
