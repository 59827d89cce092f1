"""Compare training from 20-minute bulletins with training from the same audio as sentences.

    python benchmarks/bulletins.py FOLDER WORK [--unbroken] [--jobs N]

FOLDER holds train.tsv, test.tsv and perhaps lm.txt. The bulletins are its training sentences,
joined. In the flawed ones, 10% of the sentences are missing from the text and 5% from the audio,
and synthetic music or noise follows 5%. --unbroken writes the text with no line breaks.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
import soundfile

import aar
from aar.corpus.corpus import read_corpus
from aar.files.audio import read_samples

RATE = 16000


def interlude(random, vad):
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
    return signal / signal.std() * vad


def make_bulletins(utterances, folder, flawed=False, unbroken=False, minutes=20):
    """Write the audio and text. Returns each file's events: kind, start, end and utterance."""
    folder.mkdir(parents=True)
    random, truth, waiting = np.random.default_rng(0), {}, utterances[::-1]
    while waiting:
        path, lines, events = folder / f"bulletin{len(truth):02}.wav", [], []
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            while waiting and file.frames < minutes * 60 * RATE:
                utterance, luck = waiting.pop(), random.random() if flawed else 1
                kind = "unscripted" if luck < 0.1 else "unread" if luck < 0.15 else "sentence"
                samples = read_samples(utterance.source, RATE)
                parts = {kind: samples[:0] if kind == "unread" else samples}
                if flawed and random.random() < 0.05:
                    parts["interlude"] = interlude(random, samples.std())
                for name, part in parts.items():
                    start = file.frames / RATE
                    file.write(part.clip(-1, 1))
                    events.append((name, start, file.frames / RATE, utterance))
                lines += [utterance.text] * (kind != "unscripted")
        text = (" " if unbroken else "\n").join(lines)
        path.with_suffix(".txt").write_text(text + "\n", encoding="utf-8")
        truth[path.name] = events
    return truth


def reported(truth, model):
    """For each flaw, whether a listed stretch overlaps it. An unread sentence has only a moment,
    so a stretch within a second of that counts."""
    with open(f"{model}.left-out.tsv", encoding="utf-8") as file:
        listed = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    found = {}
    for name, events in truth.items():
        spans = [(float(row["start"]), float(row["end"])) for row in listed if row["path"] == name]
        for kind, start, end, _ in events:
            slack = 1.0 if kind == "unread" else 0.0
            found.setdefault(kind, []).append(
                any(a < end + slack and b > start - slack for a, b in spans)
            )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--unbroken", action="store_true")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    text = args.folder / "lm.txt" if (args.folder / "lm.txt").exists() else None
    utterances, base = read_corpus(args.folder).utterances, None
    print("| From | Hours used | WER % | Ratio | Processor s | Ratio |\n|---|" + "---:|" * 5)
    for name in ("sentences", "bulletins", "flawed"):
        corpus, output = args.work / name if base else args.folder, args.work / f"{name}-model"
        truth = base and make_bulletins(utterances, corpus, name == "flawed", args.unbroken)
        began = time.process_time()
        model = aar.train(corpus, output, text=text, jobs=args.jobs)
        seconds, wer = (
            time.process_time() - began,
            aar.score(args.folder, model, jobs=args.jobs).wer,
        )
        base = base or (wer, seconds)
        cells = f"{100 * wer:.1f} | {wer / base[0]:.2f} | {seconds:.0f} | {seconds / base[1]:.2f}"
        print(f"| {name} | {model.summary.hours:.2f} | {cells} |", flush=True)
    found = reported(truth, output)
    found["all flaws"] = [hit for kind, hits in found.items() if kind != "sentence" for hit in hits]
    print("Reported:", ", ".join(f"{kind} {np.mean(hits):.0%}" for kind, hits in found.items()))


if __name__ == "__main__":
    main()
