"""Measure `aar align`: against TIMIT's word marks, and on a two-hour file.

    python benchmarks/alignment.py timit FOLDER      # FOLDER holds the audio and words.tsv
    python benchmarks/alignment.py long MANIFEST MODEL

`timit` trains on the sample from its text alone. `long` joins the manifest's sentences, and
compares the command's times with those from aligning each sentence alone.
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
from aar.files.audio import read_header
from aar.files.corpus import read_corpus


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


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("timit", "long"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as work:
        {"timit": timit, "long": long}[sys.argv[1]](Path(work), *sys.argv[2:])
