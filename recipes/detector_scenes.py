"""Random scenes of speech and other sounds, whose labels are known. See speech_detector.py."""

from dataclasses import replace

import numpy as np
import soxr
from scipy.fft import irfft, rfft
from scipy.ndimage import binary_closing, uniform_filter1d

from aar.signal import synthetic_sounds
from aar.signal.augmentation import Condition, active_level
from aar.signal.detector_features import RATE, ROW_STEP

ROW = round(ROW_STEP * RATE)  # samples
_SPEECH = {"sentences": 0.68, "words": 0.2, "synthetic": 0.12}
_SOUNDS = {
    "music": 0.42,
    "effects": 0.15,
    "cries": 0.17,
    "calls": 0.09,
    "tune": 0.06,
    "noise": 0.07,
    "knocks": 0.04,
}
_WHISPERED, _CHILDLIKE = 0.05, 0.12  # shares of the speech
_OVER_SOUND, _OVER_BABBLE, _DEGRADED = 0.4, 0.08, 0.55  # of the turns; the last, of the scenes


class Scenes:
    def __init__(self, sources, seed):
        self._sources, self._random = sources, np.random.default_rng(seed)
        talk = self._talk(20 * RATE)[0]
        conditions = (Condition.draw(RATE, RATE / 2, talk, self._random) for _ in range(500))
        # A scene brings its own background, which is then as likely with speech as without.
        # Opus is left out: coding with it would take as long as all the rest.
        self._conditions = [
            replace(condition, background=None)
            for condition in conditions
            if not condition.codec or condition.codec["subtype"] != "OPUS"
        ]

    def draw(self, rows, turn_seconds=(1, 7)):
        """Samples, and (rows,) whether each holds speech. Turns differ by up to 30 dB."""
        random, parts, labels = self._random, [], []
        while (left := rows - sum(map(len, labels))) > 0:
            count = min(round(random.uniform(*turn_seconds) / ROW_STEP), left)
            if random.random() < 0.5 and count > 5:
                samples, speech = self._speech_turn(count * ROW)
            else:
                samples, speech = self._sound(count * ROW), np.zeros(count, bool)
            parts.append(samples * 10 ** (random.uniform(-30, 0) / 20))
            labels.append(speech)
        samples = np.concatenate(parts).astype(np.float32)
        hiss = 10 ** (random.uniform(-100, -55) / 20)
        samples += hiss * random.standard_normal(len(samples), np.float32)
        if random.random() < _DEGRADED:
            samples = self._pick(self._conditions)(samples)
        return samples, np.concatenate(labels)

    def _speech_turn(self, length):
        random = self._random
        samples, speech = self._talk(length)
        chance = random.random()
        if chance < _OVER_SOUND:
            samples += self._sound(length) * 10 ** (-random.uniform(-2, 22) / 20)
        elif chance < _OVER_SOUND + _OVER_BABBLE:
            babble = sum(self._talk(length)[0] for _ in range(random.integers(3, 6)))
            samples += _at_unit_level(babble) * 10 ** (-random.uniform(0, 20) / 20)
        return samples, speech

    def _talk(self, length):
        """Clips of one source with pauses between them, at a level of 1, and each row's label."""
        random, parts, labels = self._random, [], []
        kind = random.choice(list(_SPEECH), p=list(_SPEECH.values()))
        clips, whispered = self._pick(self._sources[kind]), random.random() < _WHISPERED
        speed = random.uniform(*((1.15, 1.45) if random.random() < _CHILDLIKE else (0.85, 1.15)))
        while sum(map(len, parts)) < length:
            clip = _at_speed(self._pick(clips), speed)
            clip = _at_unit_level(np.pad(clip, (0, -len(clip) % ROW + ROW * random.integers(6))))
            speech = _speech_rows(clip)
            first = random.integers(speech.argmax() + 1)
            if len(clip) > 2 * length and random.random() < 0.5:
                first = random.integers(len(speech) - length // ROW)
            clip = clip[first * ROW :][:length]
            parts.append(_whisper(clip, random) if whispered else clip)
            labels.append(speech[first:][: length // ROW])
        return np.concatenate(parts)[:length], np.concatenate(labels)[: length // ROW]

    def _sound(self, length):
        random = self._random
        kind = random.choice(list(_SOUNDS), p=list(_SOUNDS.values()))
        if kind not in self._sources:
            make = {
                "calls": _calls,
                "tune": synthetic_sounds.music,
                "noise": synthetic_sounds.noise,
                "knocks": synthetic_sounds.knocks,
            }[kind]
            return _at_unit_level(make(max(length, RATE), RATE, random)[:length])
        clips, parts = self._pick(self._sources[kind]), []
        clip, speed = self._pick(clips), 2 ** random.uniform(-0.45, 0.45)
        while sum(map(len, parts)) < length:  # a short sound is repeated, or others follow it
            start = random.integers(max(len(clip) - round(speed * length), 1))
            part = _at_speed(clip[start:][: 2 * length], speed * random.uniform(0.95, 1.05))
            pause = 0 if kind == "music" else int(random.exponential(0.25) * RATE)
            parts.append(np.pad(_at_unit_level(part), (0, pause)))
            clip = self._pick(clips) if random.random() < 0.3 else clip
        return np.concatenate(parts)[:length]

    def _pick(self, items):
        return items[self._random.integers(len(items))]


def _at_unit_level(samples):
    return (samples / active_level(samples)).astype(np.float32)


def _at_speed(samples, speed):
    """Pitch, formants and pace change together."""
    return soxr.resample(samples, 100 * round(RATE * speed / 100), RATE, "LQ")


def _speech_rows(clip):
    """The rows well above the clip's noise, and the gaps of up to 0.24 s between them."""
    power = np.diff(clip, prepend=clip[0]).reshape(-1, ROW).var(axis=1)
    peak = power.max()
    noise = np.percentile(power[power > peak * 1e-7], 10)
    loud = power > np.clip(4 * noise, peak * 10**-3, peak * 10**-1.5)
    return binary_closing(np.pad(loud, 4), np.ones(4, bool))[4:-4]


def _whisper(samples, random, hop=80):
    """Noise in place of the voice, under the same spectral envelope, less its lowest part."""
    window = np.sin(np.pi * np.arange(2 * hop) / (2 * hop))
    halves = np.pad(samples, hop).reshape(-1, hop)
    power = np.abs(rfft(np.hstack([halves[:-1], halves[1:]]) * window)) ** 2
    envelope = np.sqrt(uniform_filter1d(power, 5, axis=1).clip(0))
    envelope *= np.linspace(0, 5, hop + 1).clip(max=1) ** 2
    frames = irfft(envelope * rfft(random.standard_normal((len(power), 2 * hop)))) * window
    return _at_unit_level((frames[1:, :hop] + frames[:-1, hop:]).ravel())


def _calls(length, rate, random):
    """Barks, howls or cries: one rough call above a speaking pitch, repeated through one throat."""
    pitch, usual = 320 * 3 ** random.random(), 0.12 * 12 ** random.random()  # Hz, seconds
    formants, widths = random.uniform([500, 1200, 2400], [1300, 2400, 3600]), [250, 350, 450]
    arch, roughness, parts = random.uniform(0.05, 0.5), random.uniform(0, 0.25) ** 2, []
    while sum(map(len, parts)) < length:
        place = np.linspace(0, 1, round(usual * random.uniform(0.6, 1.4) * rate), dtype=np.float32)
        wobble = np.interp(place, np.linspace(0, 1, 8), random.normal(0, 0.04, 8))
        hertz = pitch * np.exp(arch * (np.sin(np.pi * place**0.7) - 0.5) + wobble)
        jitter = 1 + 8 * roughness * random.standard_normal(len(place))
        phase = (2 * np.pi / rate * np.cumsum(hertz * jitter)).astype(np.float32)
        call = 3 * roughness * random.standard_normal(len(place))
        for harmonic in range(1, int(rate / 2 / hertz.max()) + 1):
            peaks = zip(formants, widths, strict=True)
            gain = sum(1 / (1 + ((harmonic * hertz - at) / width) ** 2) for at, width in peaks)
            call += gain * np.sin(harmonic * phase) / harmonic**0.5
        call *= np.minimum(10 * place, 1) * (1 - place) ** random.uniform(0.2, 1.5)
        parts.append(np.pad(call, (0, round(random.uniform(0.05, 0.6) * rate))))
    return np.concatenate(parts)[:length]
