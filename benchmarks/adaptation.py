"""Measure `aar adapt` and live input.

    python benchmarks/adaptation.py voice MANIFEST MODEL SPEAKER...
    python benchmarks/adaptation.py words FOLDER [MINUTES]
    python benchmarks/adaptation.py live MANIFEST MODEL [PAUSE]

voice  adapts to a speaker's first five minutes, and scores the rest of that speaker's files.
words  holds back a quarter of the training speakers, trains on the others (or MINUTES of them),
       and adds 100 of the held-back words that were in no training text.
live   joins each speaker's files with a PAUSE (1 s), and recognizes them whole and in chunks.
"""

import random
import sys
import tempfile
import time
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from accuracy import shorten
from common import measure, write_manifest

import aar
from aar.corpus.corpus import read_corpus
from aar.evaluation.edit_distance import Edits, pair_words, word_edits
from aar.files.audio import read_header, read_samples
from aar.text.normalise import normalise
from aar.training.lm import without
from aar.training.texts import read_sentences

RATE = 16000


def voice(scratch, manifest, model, *speakers):
    old = aar.load_model(model)
    for speaker in speakers:
        own = [u for u in read_corpus(manifest).utterances if u.speaker == speaker]
        count = sum(end <= 300 for end in accumulate(read_header(u.source)[0] for u in own))
        said = {u.text for u in own[:count]}
        rest = write_manifest(scratch / "rest.tsv", [u for u in own if u.text not in said])
        new = aar.adapt(old, corpus=write_manifest(scratch / "first.tsv", own[:count]))
        for preset in (tuned.preset for tuned in old.tuned):
            for alone in (False, True):
                before, after = (aar.score(rest, m, preset=preset, alone=alone) for m in (old, new))
                print(
                    f"{speaker}, {preset}{', files alone' * alone}: {before.word_edits.errors} -> "
                    f"{after.word_edits.errors} errors in {before.words} words",
                    flush=True,
                )


def words(scratch, folder, minutes=1e9):
    every = read_corpus(folder).utterances
    held_speakers = sorted({u.speaker for u in every})[1::4]
    held = [u for u in every if u.speaker in held_speakers]
    hidden = [normalise(u.text) for u in held]
    kept = [u for u in every if u.speaker not in held_speakers and normalise(u.text) not in hidden]
    corpus = shorten(write_manifest(scratch / "kept.tsv", kept), float(minutes), scratch)
    text = without(read_sentences(Path(folder, "lm.txt")), hidden)
    (scratch / "lm.txt").write_text("\n".join(map(" ".join, text)), encoding="utf-8")
    aar.train(corpus, scratch / "old", text=scratch / "lm.txt")
    seen = {w for own in [*text, *(normalise(u.text) for u in kept)] for w in own}
    listed = random.Random(0).sample(sorted({w for own in hidden for w in own} - seen), 100)
    (scratch / "words.txt").write_text("\n".join(listed), encoding="utf-8")
    cost = measure(
        "adapt", scratch / "old", "-o", scratch / "new", "--words", scratch / "words.txt"
    )
    test = write_manifest(
        scratch / "held.tsv", [u for u in held if {*normalise(u.text)} & {*listed}]
    )
    print(f"Adding 100 words took {cost.wall:.1f} s ({cost.cpu:.1f} processor seconds)")
    for name in ("old", "new"):
        score = aar.score(test, scratch / name)
        pairs = [
            p
            for u in score.utterances
            for p in pair_words(u.reference.split(), u.hypothesis.split())
        ]
        wrong = [said != heard for said, heard in pairs if said in listed]
        print(f"{name}: {sum(wrong)} of their {len(wrong)} uses wrong; WER {score.wer:.1%}")


def live(_, manifest, model, pause="1"):
    """With a `pause` of 0 seconds, each clip is trimmed to its words."""
    recognizer, step = aar.Recognizer(model, jobs=1), RATE // 10
    whole, chunked, delays, spent = Edits(), Edits(), [], []
    for _, own in groupby(read_corpus(manifest, "test").utterances, lambda u: u.speaker):
        parts, said = [], []
        for utterance in own:
            clip = read_samples(utterance.source, RATE)
            if not float(pause) and (found := recognizer.recognize(clip, RATE).words):
                clip = clip[round(found[0].start * RATE) : round(found[-1].end * RATE)]
            parts += [clip, np.zeros(round(float(pause) * RATE), np.float32)]
            said += normalise(utterance.text)
        samples, listener, heard, clock = np.concatenate(parts), recognizer.live(RATE), [], 0.0
        for at in range(0, len(samples), step):
            began = time.thread_time()
            stretches = listener.feed(samples[at : at + step])
            spent.append(time.thread_time() - began)
            clock = max(clock, (at + step) / RATE) + spent[-1]
            delays += [clock - word.end for stretch in stretches for word in stretch]
            heard += stretches
        chunked += word_edits(said, [w.word for own in heard + listener.finish() for w in own])
        whole += word_edits(said, recognizer.recognize(samples, RATE).text.split())
    print(
        f"WER {whole.rate:.1%} as files, {chunked.rate:.1%} live. A word is final "
        f"{np.median(delays):.2f} s after it ends (median), and {max(delays):.2f} s at most; "
        f"{np.mean(np.array(delays) <= 3):.1%} within 3 s. "
        f"{np.mean(spent) * RATE / step:.2f} processor seconds for a second"
    )


if __name__ == "__main__":
    jobs = {"voice": voice, "words": words, "live": live}
    if len(sys.argv) < 3 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as work:
        jobs[sys.argv[1]](Path(work), *sys.argv[2:])
