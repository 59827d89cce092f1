"""Join a corpus's sentences into 20-minute bulletins, each with an untimed transcript.

    python benchmarks/make_bulletins.py MANIFEST FOLDER [--flawed] [--unbroken] [--minutes 20]

--flawed leaves 10% of the sentences out of the text and 5% out of the audio, and puts synthetic
music or noise after 5%. --unbroken writes the text with no line breaks. FOLDER/truth.json holds
where everything really is; training does not read it.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import soundfile

from aar.files.audio import read_samples
from aar.files.corpus import read_corpus

RATE = 16000


def interlude(random, loudness):
    """A tune of plucked notes, or a swell of noise, 3 to 10 seconds long."""
    times = np.arange(int(random.uniform(3, 10) * RATE)) / RATE
    if random.random() < 0.5:
        signal = random.standard_normal(len(times)) * (1.2 + np.sin(times * random.uniform(2, 6)))
    else:
        beat = random.uniform(0.2, 0.5)
        pitches = 220 * 2 ** (
            random.choice([0, 2, 4, 7, 9, 12], 60)[(times // beat).astype(int)] / 12
        )
        signal = sum(np.sin(2 * np.pi * k * pitches * times) / k for k in range(1, 7)) * np.exp(
            -4 * (times % beat)
        )
    return signal / signal.std() * loudness


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--flawed", action="store_true")
    parser.add_argument("--unbroken", action="store_true")
    parser.add_argument("--minutes", type=float, default=20)
    args = parser.parse_args()
    args.folder.mkdir(parents=True)
    random, truth, waiting = (
        np.random.default_rng(0),
        {},
        read_corpus(args.manifest).utterances[::-1],
    )
    while waiting:
        name, lines, events = f"bulletin{len(truth):02}", [], []
        with soundfile.SoundFile(args.folder / f"{name}.wav", "w", RATE, 1) as file:

            def add(kind, samples, utterance, file=file, events=events):
                start = file.frames / RATE
                file.write(samples.clip(-1, 1))
                events.append(
                    [kind, start, file.frames / RATE, utterance.text, str(utterance.audio)]
                )

            while waiting and file.frames < args.minutes * 60 * RATE:
                utterance, luck = waiting.pop(), random.random() if args.flawed else 1
                kind = "unscripted" if luck < 0.1 else "unread" if luck < 0.15 else "sentence"
                samples = read_samples(utterance.source, RATE)
                add(kind, samples[:0] if kind == "unread" else samples, utterance)
                lines += [utterance.text] * (kind != "unscripted")
                if args.flawed and random.random() < 0.05:
                    add("interlude", interlude(random, samples.std()), utterance)
        text = (" " if args.unbroken else "\n").join(lines)
        (args.folder / f"{name}.txt").write_text(text + "\n", encoding="utf-8")
        truth[f"{name}.wav"] = events
    (args.folder / "truth.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    main()
