"""Errors and confidences on degraded copies of a test set, and on a programme made from it.

    python benchmarks/robustness.py FOLDER MODEL [--preset PRESET] [--only NAME...]

FOLDER has a folder with a test.tsv for each condition, and one of them is `clean`. That named
`programme` holds one long recording, with turns.rttm (a line for each sentence) and other.tsv
(the start and end of each stretch with no speech).
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from accuracy import calibration_error, judge_confidences
from scipy.optimize import linear_sum_assignment

import aar
from aar.corpus.corpus import read_corpus
from aar.evaluation.edit_distance import count_edits, pair_words
from aar.text.normalise import normalise


def conditions(folders, recognizer):
    rates = {}
    for folder in folders:
        score = aar.score(folder / "test.tsv", recognizer, alone=True)
        rates[folder.name], (error, _) = score.cer, judge_confidences(score)
        print(
            f"{folder.name}: WER {score.wer:.1%}, CER {score.cer:.1%}, "
            f"calibration error {error:.3f}",
            flush=True,
        )
    if (clean := rates.pop("clean", None)) and rates:
        print(f"Mean CER over clean CER: {np.mean(list(rates.values())) / clean:.2f}")


def speaker_error(sentences, turns):
    """The share of the speech in both that has the wrong speaker, under the best naming."""
    true, found = sorted({who for *_, who in sentences}), sorted({turn.speaker for turn in turns})
    shared = np.zeros((len(true), len(found)))
    for start, end, who in sentences:
        for turn in turns:
            overlap = max(min(end, turn.end) - max(start, turn.start), 0)
            shared[true.index(who), found.index(turn.speaker)] += overlap
    return 1 - shared[linear_sum_assignment(-shared)].sum() / shared.sum()


def programme(folder, recognizer):
    (item,) = read_corpus(folder / "test.tsv", "test").utterances
    samples, rate = soundfile.read(item.audio, dtype="float32")
    rows = [line.split() for line in (folder / "turns.rttm").read_text().splitlines()]
    sentences = [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]
    other = np.loadtxt(folder / "other.tsv", skiprows=1, usecols=(0, 1), ndmin=2)
    said, whole = normalise(item.text, recognizer.model.rules), recognizer.recognize(item.audio)
    clips = [samples[round(start * rate) : round(end * rate)] for start, end, _ in sentences]
    alone = [word.word for own in recognizer.recognize_all(clips, rate) for word in own.words]
    pairs = pair_words(said, [word.word for word in whole.words])
    wer, wer_alone = count_edits(pairs).rate, count_edits(pair_words(said, alone)).rate
    right = np.array([true == found for true, found in pairs if found])
    error = calibration_error(np.array([word.confidence for word in whole.words]), right)
    stray = sum(a < (w.start + w.end) / 2 < b for w in whole.words for a, b in other)
    count = len({who for *_, who in sentences})
    told = recognizer.recognize(item.audio, speaker_count=count)
    print(
        f"programme: WER {wer:.1%}, {wer / wer_alone:.2f} times its sentences' alone; "
        f"{60 * stray / np.diff(other).sum():.1f} words a minute with no speech; "
        f"calibration error {error:.3f}; {len({turn.speaker for turn in whole.turns})} of {count} "
        f"speakers, speaker error {speaker_error(sentences, whole.turns):.1%}, and "
        f"{speaker_error(sentences, told.turns):.1%} given the count"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model")
    parser.add_argument("--preset")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    recognizer = aar.Recognizer(args.model, preset=args.preset, jobs=args.jobs)
    names = args.only or sorted(path.parent.name for path in args.folder.glob("*/test.tsv"))
    conditions([args.folder / name for name in names if name != "programme"], recognizer)
    if "programme" in names:
        programme(args.folder / "programme", recognizer)


if __name__ == "__main__":
    main()
