"""Train on a corpus with the defaults, and measure errors and confidences on its test set.

    python benchmarks/accuracy.py FOLDER [--preset P] [--model MODEL] [--minutes N] [--train FILE]

FOLDER holds train.tsv, test.tsv and perhaps lm.txt. --model skips the training, and --minutes
trains on about that much, drawn evenly from all speakers. --train names another manifest.
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np
from common import write_manifest
from sklearn.metrics import roc_auc_score

import aar
from aar.corpus.corpus import read_corpus
from aar.evaluation.edit_distance import pair_words
from aar.files.audio import read_header


def shorten(folder, minutes, scratch):
    utterances = read_corpus(folder).utterances
    seconds = sum(read_header(u.source)[0] for u in utterances)
    kept = random.Random(0).sample(
        utterances, round(len(utterances) * min(60 * minutes / seconds, 1))
    )
    return write_manifest(scratch / "train.tsv", kept)


def calibration_error(confidences, right):
    """Over ten equal bins."""
    gaps = np.bincount((10 * confidences).astype(int).clip(max=9), confidences - right)
    return np.abs(gaps).sum() / len(right)


def judge_confidences(score):
    """The calibration error, and the area under the ROC curve."""
    pairs = (pair_words(u.reference.split(), u.hypothesis.split()) for u in score.utterances)
    right = np.array([said == heard for own in pairs for said, heard in own if heard])
    confidences = np.concatenate([u.confidences for u in score.utterances])
    return calibration_error(confidences, right), roc_auc_score(right, confidences)


def report(label, score):
    (low, high), (error, area) = score.wer_interval, judge_confidences(score)
    print(
        f"{label}: WER {score.wer:.1%} ({low:.1%} to {high:.1%}), "
        f"CER {score.cer:.1%}, cannot come out {score.unseen_rate:.1%}, "
        f"calibration error {error:.3f}, AUC {area:.3f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--model")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--train")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    text = args.folder / "lm.txt"
    with tempfile.TemporaryDirectory() as scratch:
        corpus = args.folder / args.train if args.train else args.folder
        corpus = shorten(corpus, args.minutes, Path(scratch)) if args.minutes else corpus
        options = {
            "text": text if text.exists() else None,
            "preset": args.preset,
            "jobs": args.jobs,
        }
        model = aar.load_model(args.model) if args.model else aar.train(corpus, **options)
    runs = {own.preset: {"preset": own.preset} for own in model.tuned}
    if not (args.minutes or args.train):
        runs |= {f"{name}, files alone": own | {"alone": True} for name, own in runs.items()}
    for label, options in runs.items():
        report(label, aar.score(args.folder, model, jobs=args.jobs, **options))


if __name__ == "__main__":
    main()
