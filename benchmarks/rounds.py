"""Draft, correct and retrain, by the commands of docs/tutorial.md. pympi stands in for the person.

    python benchmarks/rounds.py TRAIN.tsv TEST.tsv WORK [--minutes M] [--rounds N] [--jobs N]

The first M minutes train the first model. The next are joined into recordings of M minutes. Each
round drafts them all again, corrects one more, and trains. A sentence is corrected only where its
limits hold whole utterances, since the times of the true words are not known.
"""

import argparse
import random
import re
from pathlib import Path

import numpy as np
import pympi
import soundfile
from common import measure, write_manifest

from aar.corpus.corpus import read_corpus
from aar.files.audio import read_samples

RATE, PAUSE = 16000, 1.0  # Hz; seconds between utterances
DRAFT = "[draft]"


def take(utterances, minutes):
    """Remove about that much speech from the list. Returns each with its samples."""
    taken = []
    while sum(len(samples) for _, samples in taken) < 60 * minutes * RATE:
        utterance = utterances.pop()
        taken.append((utterance, read_samples(utterance.source, RATE)))
    return sorted(taken, key=lambda pair: pair[0].speaker)


def join(taken, path):
    """Write one recording. Returns the start, end and text of each utterance, in ms."""
    parts, truth = [], []
    for utterance, samples in taken:
        start = sum(map(len, parts)) * 1000 // RATE
        truth.append((start, start + len(samples) * 1000 // RATE, utterance.text))
        parts += [samples, np.zeros(round(PAUSE * RATE), np.float32)]
    soundfile.write(path, np.concatenate(parts), RATE)
    return truth


def correct(path, truth):
    """Type the true text over the drafts. Returns how many sentences were corrected."""
    eaf = pympi.Eaf(path)
    tiers = [name for name in eaf.get_tier_names() if name.startswith("sentences@")]
    drafts = [
        (tier, *span[:2]) for tier in tiers for span in eaf.get_annotation_data_for_tier(tier)
    ]
    held = {d: [t for t in truth if t[0] < d[2] and d[1] < t[1]] for d in drafts}
    done = 0
    for tier in tiers:
        annotations = eaf.tiers[tier][0]
        for name, (first, last, _, svg) in annotations.items():
            own = held[tier, eaf.timeslots[first], eaf.timeslots[last]]
            if own and all(sum(t in others for others in held.values()) == 1 for t in own):
                annotations[name] = (first, last, " ".join(text for *_, text in own), svg)
                eaf.timeslots[first] = min(eaf.timeslots[first], own[0][0])
                eaf.timeslots[last] = max(eaf.timeslots[last], own[-1][1])
                done += 1
    eaf.to_file(path)
    return done


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("train", "test", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    (folder := args.work / "recordings").mkdir(parents=True)
    utterances = read_corpus(args.train).utterances
    random.Random(0).shuffle(utterances)
    seed = write_manifest(args.work / "seed.tsv", [u for u, _ in take(utterances, args.minutes)])
    audio = [folder / f"talk-{number}.wav" for number in range(args.rounds)]
    truths = [join(take(utterances, args.minutes), path) for path in audio]
    model, jobs = args.work / "model", ["--jobs", args.jobs]
    training = ["-o", model, "--test", args.test, "--overwrite", *jobs]
    print(measure("train", seed, *training).out, end="", flush=True)
    corrected = 0
    for path, truth in zip(audio, truths, strict=True):
        drafting = ["--model", model, "--format", "eaf", "-o", folder, "--overwrite", *jobs]
        measure("recognize", *audio, *drafting)
        corrected += correct(path.with_suffix(".eaf"), truth)
        marked = sum(p.read_text("utf-8").count(DRAFT) for p in folder.glob("*.eaf"))
        usable = re.search(r"(\d+) usable", measure("check", folder).out)[1]
        counts = f"{corrected} sentences corrected, {usable} usable, {marked} still marked"
        print(counts, measure("train", seed, folder, *training).out, sep="\n", end="", flush=True)


if __name__ == "__main__":
    main()
