"""A toy language with synthetic speech, whose true word times are known."""

import numpy as np
import soundfile
from scipy.signal import lfilter

RATE = 16000
WORDS = ["sama", "tiku", "mosa", "kume", "tesomi", "lika", "mu", "solate", "kimo", "ta"]
_FORMANTS = {
    "a": (750, 1250), "i": (300, 2300), "u": (320, 750), "e": (500, 1850), "o": (520, 900),
    "m": (250, 1100), "l": (350, 1500), "s": (5500, 6500), "t": (3500, 4200), "k": (1700, 2400),
}  # fmt: skip


def _sound(letter, pitch, stretch, random):
    vowel = letter in "aiueo"
    size = int(RATE * random.uniform(0.85, 1.15) * (0.13 if vowel else 0.07))
    if letter in "stk":
        signal = random.standard_normal(size)
        signal[: size // 2 if letter != "s" else 0] = 0
    else:
        signal = np.diff(np.floor(np.arange(size + 1) * pitch * random.uniform(0.9, 1.1) / RATE))
    for formant in _FORMANTS[letter]:
        radius = 0.97 if formant < 3000 else 0.85
        angle = 2 * np.pi * formant * stretch * random.uniform(0.97, 1.03) / RATE
        signal = lfilter([1, -0.9], [1, -2 * radius * np.cos(angle), radius**2], signal)
    return signal / signal.std() * np.hanning(size) ** 0.3 * (0.1 if vowel else 0.015)


def say(words, speaker=0, seed=0):
    """Samples, and each word's start and end in seconds."""
    random = np.random.default_rng([speaker, seed])
    pitch, stretch = 100 + 37 * speaker % 110, 0.94 + 0.013 * (7 * speaker % 10)
    parts, times = [np.zeros(int(RATE * random.uniform(0.2, 0.6)))], []
    for word in words:
        start = sum(map(len, parts)) / RATE
        parts += [_sound(letter, pitch, stretch, random) for letter in word]
        times.append((start, sum(map(len, parts)) / RATE))
        parts.append(np.zeros(int(0.3 * RATE) * (random.random() < 0.3)))
    samples = np.concatenate([*parts, np.zeros(int(0.3 * RATE))])
    return (samples + 4e-4 * random.standard_normal(len(samples))).astype(np.float32), times


def write_corpus(folder, speakers, sentences, seed=0):
    """A folder corpus with a manifest of the same recordings; returns the manifest."""
    random, lines = np.random.default_rng(seed), ["path\tspeaker\ttext"]
    for speaker in speakers:
        (folder / f"s{speaker}").mkdir(parents=True)
        for number in range(sentences):
            words = random.choice(WORDS, random.integers(3, 7)).tolist()
            name = f"s{speaker}/{number}"
            soundfile.write(folder / f"{name}.wav", say(words, speaker, number)[0], RATE)
            (folder / f"{name}.txt").write_text(" ".join(words))
            lines.append(f"{name}.wav\ts{speaker}\t{' '.join(words)}")
    (folder / "list.tsv").write_text("\n".join(lines) + "\n")
    return folder / "list.tsv"
