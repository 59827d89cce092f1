"""Measure errors when speakers differ in level, and when a loud sound comes beside the speech.

    python benchmarks/levels.py FOLDER MODEL [--part train] [--recordings N] [--preset P] [--live]

Each recording joins two of the corpus's utterances, by two speakers, and is rounded to 16 bits.
The knocks, beeps, jingles and noise are synthetic. Levels are the power of a sound's active part.
"""

import argparse
import random
from functools import partial

import numpy as np

import aar
from aar.corpus.corpus import read_corpus
from aar.evaluation.edit_distance import Edits, word_edits
from aar.files.audio import read_samples
from aar.text.normalise import normalise

RATE, FRAME = 16000, 160


def amplitude(decibels):
    return 10 ** (decibels / 20)


def active_frames(samples):
    """The frames within 30 dB of the loudest, and their mean power."""
    power = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)
    frames = np.flatnonzero(power > power.max() / 1000)
    return frames, power[frames].mean()


def at_level(samples, decibels=0):
    return samples * amplitude(decibels) / active_frames(samples)[1] ** 0.5


def trimmed(samples):
    """With 50 ms left of the silence at each end."""
    frames, _ = active_frames(np.diff(samples))
    return samples[max(frames[0] - 5, 0) * FRAME : (frames[-1] + 6) * FRAME]


def knock(rng):
    times = np.arange(int(0.3 * RATE)) / RATE
    return rng.standard_normal(len(times)) * np.exp(-times / rng.uniform(0.03, 0.1))


def sudden_sound(rng):
    """A thud, a slam, a burst of noise or a beep, 0.05 to 1 s long."""
    seconds = 0.05 * 20 ** rng.random()
    times = np.arange(int(seconds * RATE)) / RATE
    noise, decay = rng.standard_normal(len(times)), np.exp(-5 * times / seconds)
    modes = np.sin(2 * np.pi * np.outer(rng.uniform(90, 900, 3), times)).sum(axis=0)
    sounds = [
        (modes + 0.1 * noise) * decay,
        np.convolve(noise, np.hanning(16), "same") * decay,
        noise,
        np.sin(2 * np.pi * rng.uniform(400, 3000) * times),
    ]
    return sounds[rng.integers(len(sounds))]


def jingle(rng):
    """Plucked notes, for 2 to 5 s."""
    times, beat = np.arange(int(rng.uniform(2, 5) * RATE)) / RATE, rng.uniform(0.15, 0.5)
    pitches = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12], 40)[(times // beat).astype(int)] / 12)
    tones = sum(np.sin(2 * np.pi * k * pitches * times) / k for k in range(1, 7))
    return tones * np.exp(-4 * (times % beat))


def speakers(pair, rng, down, quick=False):
    """Either speaker's recording is turned down, with its noise."""
    parts = [trimmed(samples) if quick else samples for samples in pair]
    gains = rng.permutation([1, amplitude(-down)])
    return np.concatenate([gain * part for gain, part in zip(gains, parts, strict=True)])


def over_noise(pair, rng, down, evened=False):
    """Over one noise, 25 dB under the quiet speaker. `evened` undoes the true difference."""
    gains = rng.permutation([1, amplitude(-down)])
    parts = []
    for gain, samples in zip(gains, pair, strict=True):
        noisy = gain * samples + amplitude(-down - 25) * rng.standard_normal(len(samples))
        parts.append(noisy / gain if evened else noisy)
    return np.concatenate(parts)


def with_sound(pair, rng, sound, up, close=False):
    """The sound comes before, between or after the utterances; if `close`, 50 ms from the words."""
    parts = [trimmed(samples) if close else samples for samples in pair]
    parts.insert(rng.integers(3), at_level(sound(rng), up))
    return np.concatenate(parts)


def comparisons():
    """Each group of conditions, by name. The first of a group is what the others are held to."""
    for name, quick in (("second speaker", False), ("second speaker, no pause", True)):
        yield {
            f"{name}, {down} dB down": partial(speakers, down=down, quick=quick)
            for down in (0, 20, 30, 40)
        }
    yield {
        "over one noise, evened by the true gain": partial(over_noise, down=30, evened=True),
        "over one noise, 30 dB down": partial(over_noise, down=30),
    }
    for where, close in (("", False), (" next to the words", True)):
        group = {f"no sound{where}": partial(speakers, down=0, quick=close)}
        for sound, levels in ((knock, (0, 30)), (sudden_sound, (30,)), (jingle, (30,))):
            for up in levels:
                name = f"{sound.__name__.replace('_', ' ')}{where}, {up} dB up"
                group[name] = partial(with_sound, sound=sound, up=up, close=close)
        yield group


def choose_pairs(folder, part, count):
    """Pairs of utterances by two speakers: their samples at one level, and their words."""
    waiting, pairs = list(read_corpus(folder, part).utterances), []
    random.Random(0).shuffle(waiting)
    while waiting and len(pairs) < count:
        first = waiting.pop()
        if second := next((u for u in waiting if u.speaker != first.speaker), None):
            waiting.remove(second)
            samples = [read_samples(u.source, RATE) for u in (first, second)]
            words = normalise(f"{first.text} {second.text}")
            pairs.append(([at_level(own - own.mean()) for own in samples], words))
    return pairs


def count_errors(recognizer, pairs, mix, live=False):
    total = Edits()
    for seed, (pair, said) in enumerate(pairs):
        mixed = mix(pair, np.random.default_rng(seed))
        samples = np.rint(mixed * 30000 / np.abs(mixed).max()).astype(np.int16)
        if live:
            listener = recognizer.live(RATE)
            words = [word for own in listener.feed(samples) + listener.finish() for word in own]
        else:
            words = recognizer.recognize(samples, RATE).words
        total += word_edits(said, normalise(" ".join(word.word for word in words)))
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("model")
    parser.add_argument("--part", default="test", choices=["train", "test"])
    parser.add_argument("--recordings", type=int, default=65)
    parser.add_argument("--preset")
    parser.add_argument("--live", action="store_true")
    args = parser.parse_args()
    recognizer = aar.Recognizer(args.model, preset=args.preset, jobs=1)
    pairs = choose_pairs(args.folder, args.part, args.recordings)
    print(f"{len(pairs)} recordings, {sum(len(words) for _, words in pairs)} words\n")
    print("| Condition | WER | Ratio |\n|---|---:|---:|")
    for group in comparisons():
        rates = []
        for name, mix in group.items():
            rates.append(count_errors(recognizer, pairs, mix, args.live).rate)
            ratio = f"{rates[-1] / rates[0]:.2f}" if rates[0] and rates[1:] else ""
            print(f"| {name} | {rates[-1]:.1%} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
