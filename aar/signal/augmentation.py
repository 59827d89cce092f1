"""Data augmentation: speech as it would sound in another room, noise and channel.

Nothing here moves the speech in time, so a degraded copy keeps the clean one's alignment.
"""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import soundfile
import soxr
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from aar.signal.bandwidth import NARROW_RATE
from aar.signal.synthetic_sounds import Random, convolve, knocks, music, noise, random_gains

# The share of the conditions that have each.
_ROOM, _BACKGROUND, _TELEPHONE, _CODEC, _CLIPPING = 0.4, 0.65, 0.2, 0.1, 0.15
_BACKGROUND_SECONDS = 6  # it then repeats
_TELEPHONE_CODECS = ({"format": "WAV", "subtype": "ULAW"}, {"format": "WAV", "subtype": "GSM610"})
# The coarsest Vorbis. Opus would take eight times as long.
_LOSSY_CODEC = {"samplerate": 16_000, "format": "OGG", "subtype": "VORBIS", "compression_level": 1}


@dataclass(frozen=True)
class Condition:
    """One recording condition, applied in the order of its fields."""

    rate: int
    random: Random
    room: np.ndarray | None  # its impulse response
    background: np.ndarray | None  # beside speech whose level is 1
    band: tuple[float, float]  # Hz
    microphone: np.ndarray  # gains at even steps of frequency, up to half the rate
    clipping: float | None  # the largest sample, beside speech whose level is 1
    codec: dict[str, Any] | None  # soundfile's arguments
    gain: float

    @classmethod
    def draw(
        cls, rate: int, top: float, speech: np.ndarray, random: Random, snr_shift: float = 0
    ) -> Condition:
        """`top` is the highest frequency in Hz, `speech` makes babble, and `snr_shift` is in dB."""
        chances = [_ROOM, _BACKGROUND, _TELEPHONE, _CODEC, _CLIPPING]
        while not (drawn := random.random(len(chances)) < chances).any():
            pass
        has_room, has_background, is_telephone, is_coded, is_clipped = drawn
        band, codec = (random.uniform(20, 120), top), None
        if is_telephone:
            band = random.uniform(150, 400), random.uniform(3100, 3800)
            codec = {"samplerate": NARROW_RATE, **_TELEPHONE_CODECS[int(random.random() < 0.3)]}
        elif is_coded:
            codec = _LOSSY_CODEC
        return cls(
            rate=rate,
            random=random,
            room=room_response(rate, random) if has_room else None,
            background=_background(rate, speech, snr_shift, random) if has_background else None,
            band=band,
            microphone=random_gains(np.linspace(0, rate / 2, 129), 2, random.normal(0, 1), random),
            clipping=random.uniform(1, 3) if is_clipped else None,
            codec=codec,
            gain=10 ** (random.uniform(-3, 3) / 20),
        )

    def __call__(self, speech: np.ndarray) -> np.ndarray:
        """As many samples, at about the same level."""
        samples = speech if self.room is None else convolve(speech, self.room)
        samples = samples / active_level(samples)
        if self.background is not None:
            start = self.random.integers(len(self.background))
            samples += np.resize(np.roll(self.background, start), len(samples))
        samples = self._filtered(samples)
        if self.clipping:
            limit = self.clipping * active_level(samples)
            samples = samples.clip(-limit, limit)
        if self.codec:
            samples = _coded(samples * (0.1 / active_level(samples)), self.rate, self.codec)
        return samples * (self.gain * active_level(speech) / active_level(samples))

    def _filtered(self, samples: np.ndarray) -> np.ndarray:
        """Through the microphone and the band, with no delay."""
        size, (low, high) = next_fast_len(len(samples), real=True), self.band
        hertz = rfftfreq(size, 1 / self.rate).clip(1)
        gains = np.interp(hertz, np.linspace(0, self.rate / 2, 129), self.microphone)
        gains /= np.sqrt(1 + (low / hertz) ** 10)
        if high < self.rate / 2:
            gains /= np.sqrt(1 + (hertz / high) ** 40)
        return irfft(rfft(samples, size) * gains.astype(np.float32), size)[: len(samples)]


def active_level(samples: np.ndarray, frame: int = 320) -> float:
    """The RMS of the frames that are within 25 dB of the loudest."""
    starts = np.arange(0, len(samples), frame)
    power = np.add.reduceat(np.square(samples), starts) / frame + 1e-20
    return float(np.sqrt(power[power > power.max() * 10**-2.5].mean()))


def room_response(rate: int, random: Random) -> np.ndarray:
    """The direct sound, some early reflections, and a tail whose high frequencies die first."""
    rt60 = random.uniform(0.15, 0.9)  # seconds
    time = np.arange(round(rt60 * rate)) / rate
    white = random.standard_normal(len(time))
    low = np.convolve(white, np.hanning(9) / 4, "same")
    faster = random.uniform(1, 2)
    tail = low * 10 ** (-3 * time / rt60) + (white - low) * 10 ** (-3 * faster * time / rt60)
    early = random.integers(rate // 300, rate // 20, 8)
    tail[early] += random.normal(0, 6, len(early))
    tail[time < random.uniform(0.002, 0.01)] = 0
    direct_to_reverberant = random.uniform(-6, 9)  # dB
    response = tail * 10 ** (-direct_to_reverberant / 20) / np.linalg.norm(tail)
    response[0] = 1
    return response.astype(np.float32)


def _background(rate: int, speech: np.ndarray, snr_shift: float, random: Random) -> np.ndarray:
    length, kind = _BACKGROUND_SECONDS * rate, random.choice(4, p=[0.38, 0.12, 0.25, 0.25])
    if kind < 3:
        sound, snr = (noise, knocks, music)[kind](length, rate, random), random.uniform(3, 20)
    else:
        starts = random.integers(len(speech), size=(random.integers(3, 9), 1))
        sound = speech.take(starts + np.arange(length), mode="wrap").sum(axis=0)
        snr = random.uniform(8, 22)
    return sound * (10 ** (-(snr + snr_shift) / 20) / active_level(sound))


def _coded(samples: np.ndarray, rate: int, codec: dict[str, Any]) -> np.ndarray:
    coded_rate, file = codec["samplerate"], io.BytesIO()
    soundfile.write(file, soxr.resample(samples, rate, coded_rate).clip(-1, 1), **codec)
    decoded, _ = soundfile.read(io.BytesIO(file.getvalue()), dtype="float32")
    return np.resize(soxr.resample(decoded, coded_rate, rate), len(samples))
