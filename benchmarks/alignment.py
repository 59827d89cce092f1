"""Measure `aar align`: against TIMIT's word marks, on a two-hour file, and on wrong words.

    python benchmarks/alignment.py timit FOLDER      # FOLDER holds the audio and words.tsv
    python benchmarks/alignment.py long MANIFEST MODEL
    python benchmarks/alignment.py wrong MANIFEST MODEL

`timit` trains on the sample from its text alone. `long` joins the manifest's sentences, and
compares the command's times with those from aligning each sentence alone. `wrong` changes one
word in ten to another of the manifest's, adds one in thirty, and counts the doubtful words.
"""

import csv
import json
import sys
import tempfile
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

import numpy as np
from bulletins import make_bulletins
from common import measure

import aar
from aar.corpus.corpus import read_corpus
from aar.files.audio import read_header, read_samples
from aar.text.normalise import normalise


def timit(scratch, folder):
    words = defaultdict(list)
    with open(Path(folder, "words.tsv"), encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            words[Path(folder, row["path"]).resolve()].append(row)
    texts = {path: " ".join(row["word"] for row in rows) for path, rows in words.items()}
    lines = [f"{path}\t{path.name.split('_')[0]}\t{text}\n" for path, text in texts.items()]
    (scratch / "list.tsv").write_text("path\tspeaker\ttext\n" + "".join(lines), encoding="utf-8")
    model, errors = aar.train(scratch / "list.tsv"), []
    for path, rows in words.items():
        found = aar.align(path, model=model, transcript=texts[path]).words
        errors += [abs(w.start - float(row["start"])) for w, row in zip(found, rows, strict=True)]
    within = [np.mean(np.array(errors) <= limit) for limit in (0.025, 0.05)]
    print(f"{len(errors)} word starts: {within[0]:.1%} within 25 ms, {within[1]:.1%} within 50 ms")


def long(scratch, manifest, model):
    every = read_corpus(manifest).utterances
    before = accumulate((read_header(u.source)[0] for u in every), initial=0)
    chosen = [utterance for utterance, start in zip(every, before, strict=False) if start < 7200]
    ((name, events),) = make_bulletins(chosen, scratch / "long", minutes=999).items()
    audio = scratch / "long" / name
    cost = measure("align", audio, audio.with_suffix(".txt"), "-m", model, "--format", "json")
    together = np.array([(w["start"], w["end"]) for w in json.loads(cost.out)["words"]])
    loaded, alone = aar.load_model(model), []
    for _, start, _, utterance in events:
        found = aar.align(utterance.audio, model=loaded, transcript=utterance.text, jobs=1).words
        alone += [(start + word.start, start + word.end) for word in found]
    close = np.abs(together - alone) <= 0.1
    print(
        f"{events[-1][2] / 60:.0f} minutes, {len(alone)} words: {cost.megabytes:.0f} MB, "
        f"{cost.cpu:.0f} processor seconds; within 100 ms: "
        f"{close[:, 0].mean():.1%} of starts, {close.all(axis=1).mean():.1%} of starts and ends"
    )


def wrong(_, manifest, model):
    loaded, utterances = aar.load_model(model), read_corpus(manifest).utterances
    texts = [normalise(utterance.text, loaded.rules) for utterance in utterances]
    pool, random = [word for text in texts for word in text], np.random.default_rng(0)
    marked = []  # for each sentence, its words and whether each is wrong
    for text in texts:
        marked.append([])
        for word in text:
            luck, other = random.random(), word
            while other == word:
                other = pool[random.integers(len(pool))]
            marked[-1] += [(other, True)] * (luck < 0.133) + [(word, False)] * (luck >= 0.1)
    for size in (1, 20):
        flags = {True: [], False: []}
        for at in range(0, len(utterances), size):
            samples = [read_samples(u.source, 16000) for u in utterances[at : at + size]]
            words = [pair for own in marked[at : at + size] for pair in own]
            text = " ".join(word for word, _ in words)
            found = aar.align(np.concatenate(samples), None, loaded, 16000, transcript=text)
            for word, (_, is_wrong) in zip(found.words, words, strict=True):
                flags[is_wrong].append(word.doubtful)
        print(
            f"{size} sentences a file: doubtful are {np.mean(flags[True]):.1%} of "
            f"{len(flags[True])} wrong words, and {np.mean(flags[False]):.1%} of the right ones"
        )


if __name__ == "__main__":
    jobs = {"timit": timit, "long": long, "wrong": wrong}
    if len(sys.argv) < 3 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as work:
        jobs[sys.argv[1]](Path(work), *sys.argv[2:])
