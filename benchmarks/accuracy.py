"""Train on a corpus with the defaults, and measure errors and processor time on its test set.

    python benchmarks/accuracy.py FOLDER [--model MODEL] [--mec] [--jobs N]

FOLDER holds train.tsv, test.tsv and perhaps lm.txt. --model skips the training.
"""

import argparse
import time
from pathlib import Path

import aar
from aar.files.audio import read_header
from aar.files.corpus import read_corpus


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--mec", action="store_true", help="measure that scorer too")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    model, text = args.model, args.folder / "lm.txt"
    if not model:
        wall, processor = time.perf_counter(), time.process_time()
        model = aar.train(args.folder, text=text if text.exists() else None, jobs=args.jobs)
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        print(f"Training: {wall:.0f} s, {processor:.0f} processor seconds")
    seconds = sum(read_header(u.source)[0] for u in read_corpus(args.folder, "test").utterances)
    for options in [{}, {"streams": "mfcc"}, *[{"scorer": "mec"}] * args.mec]:
        began = time.process_time()
        recognizer = aar.Recognizer(model, jobs=args.jobs, **options)
        score = aar.score(args.folder, recognizer)
        cost, (low, high) = (time.process_time() - began) / seconds, score.wer_interval
        print(
            f"{recognizer.describe()}\n  WER {score.wer:.1%} ({low:.1%} to {high:.1%}; "
            f"{score.word_edits.errors} errors), CER {score.cer:.1%}, "
            f"unseen {score.unseen_rate:.1%}, "
            f"{cost:.3f} processor seconds for a second of audio",
            flush=True,
        )


if __name__ == "__main__":
    main()
