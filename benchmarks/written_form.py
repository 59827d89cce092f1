"""Sentence ends and capitals, on held-out sentences joined with short, uneven pauses.

    python benchmarks/written_form.py VOICE WORK [--dev] [--also MODEL CORPUS]

VOICE is a Festvox folder, such as Debian's festvox-ru in
/usr/share/festival/voices/russian/msu_ru_nsh_clunits. Every fifth prompt is the test. `--dev`
leaves those out, and tests on a third of the rest. A model in WORK is used again.
`--also` joins each speaker's clips in another corpus, and takes every join for a sentence end.
"""

import argparse
import re
from collections import Counter
from itertools import batched, pairwise
from pathlib import Path

import numpy as np
import soundfile

import aar
from aar.corpus.corpus import read_corpus
from aar.evaluation.edit_distance import count_edits, pair_words

PAUSES = [(0.2, 0.8), (0.1, 0.5)]  # seconds between prompts, drawn evenly from each range
PROMPTS = 25  # in a recording
TOLERANCE = 0.1  # seconds between a found gap and the true one
WORD = re.compile(r"[\w']+")


def read_prompts(voice, dev):
    """Names and texts to train on, and to test on. `+` marks stress, and is no part of a word."""
    listed = (voice / "etc/txt.done.data").read_text(encoding="utf-8").replace("+", "")
    rest = re.findall(r'\( (\S+) "(.*)" \)', listed)
    for every in (5, 3) if dev else (5,):
        held, rest = rest[::every], [prompt for n, prompt in enumerate(rest) if n % every]
    return rest, held


def cut(samples, rate, start, end):
    """Where the clip has too little quiet at an end, silence makes up the rest."""
    return np.pad(samples, rate)[rate + round(start * rate) : rate + round(end * rate)]


def join(voice, names, pauses, random):
    """Samples and their rate. A pause is made of the quiet at its two prompts' own ends."""
    parts, halves = [], random.uniform(*pauses, len(names) + 1) / 2
    for name, (before, after) in zip(names, pairwise(halves), strict=True):
        samples, rate = soundfile.read(voice / f"wav/{name}.wav", dtype="float32")
        labels = [line.split() for line in (voice / f"lab/{name}.lab").read_text().splitlines()[1:]]
        spoken = [(float(a[0]), float(b[0])) for a, b in pairwise(labels) if b[2] != "pau"]
        parts.append(cut(samples, rate, spoken[0][0] - before, spoken[-1][1] + after))
    return np.concatenate(parts), rate


def recordings(voice, prompts, pauses):
    random = np.random.default_rng(0)
    for batch in batched(prompts, PROMPTS, strict=False):
        names, texts = zip(*batch, strict=True)
        yield *join(voice, names, pauses, random), " ".join(texts)


def speakers_clips(corpus, pauses):
    """Each speaker's clips as one recording: samples, their rate, and the gaps at the joins."""
    random, by_speaker = np.random.default_rng(0), {}
    for utterance in read_corpus(corpus).utterances:
        by_speaker.setdefault(utterance.speaker, []).append(utterance.audio)
    for paths in by_speaker.values():
        parts, spans, paths = [], [], paths[:PROMPTS]
        halves = random.uniform(*pauses, len(paths) + 1) / 2
        for path, (before, after) in zip(paths, pairwise(halves), strict=True):
            samples, rate = soundfile.read(path, dtype="float32")
            if syllables := aar.segment(samples, rate):
                start, end = syllables[0].start, syllables[-1].end
                parts.append(cut(samples, rate, start - before, end + after))
                reached = sum(map(len, parts)) / rate
                spans.append((reached - after - (end - start), reached - after))
        yield np.concatenate(parts), rate, [(a[1], b[0]) for a, b in pairwise(spans)]


def true_gaps(aligned):
    """Between an end mark and a capital, inside a prompt too."""
    return [
        (word.end, following.start)
        for word, following in pairwise(aligned.words)
        if re.search(r"[.!?]\W*$", word.word) and WORD.search(following.word)[0][0].isupper()
    ]


def count_ends(true, segments):
    """Each true gap is matched at most once. A recording's own end does not count."""
    left, found = list(true), [(a.end, b.start) for a, b in pairwise(segments)]
    for start, end in found:
        near = [gap for gap in left if start - TOLERANCE <= gap[1] and gap[0] <= end + TOLERANCE]
        if near:
            left.remove(near[0])
    return Counter(true=len(true), found=len(found), right=len(true) - len(left))


def count_capitals(reference, hypothesis):
    """Over the words that were recognized rightly: all of them, and those inside a sentence."""
    words = list(WORD.finditer(reference)), WORD.findall(hypothesis)
    pairs = pair_words([w[0].lower() for w in words[0]], [w.lower() for w in words[1]])
    ref, hyp = map(iter, words)
    every, inner = Counter(), Counter()
    for said, heard in pairs:
        word, written = said and next(ref), heard and next(hyp)
        if said == heard:
            true, found = word[0][0].isupper(), written[0].isupper()
            counts = Counter(true=true, found=found, right=true and found)
            every += counts
            if not re.search(r"(^|[.!?])\W*$", reference[: word.start()][-9:]):
                inner += counts
    return every, inner, count_edits(pairs)


def cells(counts):
    true, found, right = counts["true"], counts["found"], counts["right"]
    return f"{2 * right / (true + found):.2f} ({right / found:.2f}, {right / true:.2f}) of {true}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--also", nargs=2, metavar=("MODEL", "CORPUS"))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    voice, folder = options.voice.resolve(), options.work / ("dev" if options.dev else "test")
    training, held = read_prompts(voice, options.dev)
    if not folder.exists():
        options.work.mkdir(parents=True, exist_ok=True)
        rows = [f"{voice}/wav/{name}.wav\tone\t{text}\n" for name, text in training]
        manifest = folder.with_suffix(".tsv")
        manifest.write_text("path\tspeaker\ttext\n" + "".join(rows), encoding="utf-8")
        aar.train(manifest, folder, jobs=options.jobs)
    recognizer = aar.Recognizer(folder, jobs=options.jobs)

    print("| Pauses, s | WER % | Sentence ends: F (P, R) | Capitals | Capitals inside sentences |")
    for pauses in PAUSES:
        ends, capitals, names, errors, words = Counter(), Counter(), Counter(), 0, 0
        for samples, rate, text in recordings(voice, held, pauses):
            found = recognizer.recognize(samples, rate, written=True)
            aligned = aar.align(samples, None, recognizer.model, rate, transcript=text, jobs=1)
            ends += count_ends(true_gaps(aligned), found.segments)
            every, inner, edits = count_capitals(text, found.text)
            capitals, names = capitals + every, names + inner
            errors, words = errors + edits.errors, words + edits.length
        figures = " | ".join(map(cells, (ends, capitals, names)))
        print(f"| {pauses[0]} to {pauses[1]} | {100 * errors / words:.1f} | {figures} |")
    if options.also:
        model, corpus = options.also
        recognizer, ends = aar.Recognizer(model, jobs=options.jobs), Counter()
        for samples, rate, gaps in speakers_clips(corpus, PAUSES[0]):
            ends += count_ends(gaps, recognizer.recognize(samples, rate).segments)
        print(f"{corpus}: sentence ends {cells(ends)}")


if __name__ == "__main__":
    main()
